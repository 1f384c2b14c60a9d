//! Finds the settings files, and takes from each what its layer and the folder's trust let in.

use std::path::{Path, PathBuf};

use nibiru_policy::{Behavior, Origin, Permission, Rule, RuleError};
use serde_json::Value;

use super::check::{DEFAULTS, good_entries, is_section};
use super::doubts::doubt;
use crate::disk::Watch;
use crate::json::{Document, Node, or_report};
use crate::{Flags, HeldBack, Hook, Layer, Places, Problem, Scope, Source, Trust, hooks};

const MAX_PROBLEMS_PER_FILE: usize = 50;

/// A managed switch, and the list that it reserves for managed settings.
const RESERVED_LISTS: [(&str, &str, &str); 3] = [
    ("/allowManagedPermissionRulesOnly", "/permissions", "allow"),
    ("/allowManagedMcpServersOnly", "", "allowedMcpServers"),
    ("/sandbox/network/allowManagedDomainsOnly", "/sandbox/network", "allowedDomains"),
];

/// What counts of one file.
#[derive(Clone)]
pub(crate) struct LayerFile {
    pub(crate) source: Source,
    /// The folder that its paths start from.
    pub(crate) anchor: PathBuf,
    pub(crate) value: Value,
}

/// Each list has the weakest layer first.
#[derive(Default)]
pub(crate) struct Found {
    pub(crate) files: Vec<LayerFile>,
    pub(crate) rules: Vec<Permission>,
    pub(crate) hooks: Vec<Hook>,
    pub(crate) held_back: Vec<HeldBack>,
    pub(crate) denies_unknown: bool,
    pub(crate) problems: Vec<Problem>,
}

pub(crate) fn read_all(places: &Places, flags: &Flags, trust: Trust, watch: &mut Watch) -> Found {
    let mut found = Found::default();
    for (scope, path) in scope_files(places, flags) {
        let layer = scope.layer();
        let anchor = if scope == Scope::User { path.parent().unwrap_or(&places.home) } else { &places.start };
        watch.add(&path);
        found.add(
            Document::read(&path),
            layer,
            anchor,
            if layer.is_in_folder() { trust } else { Trust::Trusted },
        );
    }
    if flags.bare {
        found.hooks.clear();
    }
    if let Some(argument) = &flags.settings {
        let path = places.start.join(argument);
        let is_file = !argument.trim_start().starts_with('{');
        let anchor = path.parent().filter(|_| is_file).unwrap_or(&places.start);
        watch.add(&path);
        let document = Document::from_flag("--settings", argument, &places.start);
        found.add(document.map(Some), Layer::Flag, anchor, Trust::Trusted);
    }
    for path in managed_files(places, watch) {
        watch.add(&path);
        found.add(Document::read(&path), Layer::Managed, &places.start, Trust::Trusted);
    }
    found.reserve_lists_for_managed();
    found
}

pub(crate) fn file_name(scope: Scope) -> &'static str {
    if scope == Scope::Local { "settings.local.json" } else { "settings.json" }
}

pub(crate) fn managed_value<'a>(files: &'a [LayerFile], pointer: &str) -> Option<&'a Value> {
    files
        .iter()
        .rev()
        .filter(|file| file.source.layer == Layer::Managed)
        .find_map(|file| file.value.pointer(pointer))
}

pub(crate) fn parse_rule(text: &str, behavior: Behavior) -> Result<Rule, RuleError> {
    // A command that was copied from a web page has no-break spaces, and its deny would never match.
    let rule = if text.starts_with("Bash") {
        Rule::parse(&text.replace('\u{a0}', " "))?
    } else {
        Rule::parse(text)?
    };
    if behavior == Behavior::Allow {
        rule.check_as_allow()?;
    }
    Ok(rule)
}

fn scope_files(places: &Places, flags: &Flags) -> Vec<(Scope, PathBuf)> {
    let mut files = Vec::new();
    for scope in Scope::ALL {
        if !flags.chooses(scope) || flags.bare && scope != Scope::User {
            continue;
        }
        let mut folders = places.folders(scope).to_vec();
        if scope == Scope::Local && places.start != places.project() {
            // Claude Code keeps the local file in the start directory when an SDK runs it.
            folders.insert(1, places.start.join(crate::places::CLAUDE_FOLDER));
        }
        folders.retain(|folder| scope != Scope::Project || !places.is_user_folder(folder));
        files.extend(folders.into_iter().map(|folder| (scope, folder.join(file_name(scope)))));
    }
    files
}

fn managed_files(places: &Places, watch: &mut Watch) -> Vec<PathBuf> {
    let mut files = watch.list(&places.managed_dir.join("managed-settings.d"));
    files.retain(|path| path.extension().is_some_and(|extension| extension == "json"));
    files.insert(0, places.managed_dir.join("managed-settings.json"));
    files
}

impl Found {
    pub(crate) fn add(
        &mut self,
        read: Result<Option<Document>, Problem>,
        layer: Layer,
        anchor: &Path,
        trust: Trust,
    ) {
        let document = match read {
            Ok(Some(document)) => document,
            Ok(None) => return,
            Err(problem) => return self.lose_denies(problem),
        };
        let top = document.top();
        let source = Source { layer, path: top.path.into(), trusted: trust == Trust::Trusted };
        let mut problems = Vec::new();
        let mut value = good_entries(&top, layer, &mut problems);
        self.hold_back(&mut value, "", &DEFAULTS, top.path, trust);

        let mut rules = rules_in(&top, anchor, &mut problems);
        rules.retain(|rule| trust.lets_in(&format!("permissions.{}", rule.behavior.name())));
        self.rules.extend(rules);

        let hooks =
            top.get("hooks").map(|table| hooks::parse(&table, &source, &mut problems)).unwrap_or_default();
        if trust.lets_in("hooks") {
            self.hooks.extend(hooks);
        } else {
            self.held_back.extend(hooks.iter().map(Hook::held_back));
        }

        self.report(problems, top.path);
        if let Some(node) = unreadable_denies(&top) {
            self.lose_denies(node.problem("cannot be read"));
        }
        self.files.push(LayerFile { source, anchor: anchor.into(), value });
    }

    /// Moves all that trust does not let in from a section to the list of what is held back.
    fn hold_back(&mut self, section: &mut Value, prefix: &str, defaults: &Value, path: &Path, trust: Trust) {
        let Some(fields) = section.as_object_mut() else { return };
        fields.retain(|name, value| {
            let key = format!("{prefix}{name}");
            if trust.lets_in(&key) {
                return true;
            }
            if is_section(&defaults[name]) {
                self.hold_back(value, &format!("{key}."), &defaults[name], path, trust);
                return value.as_object().is_some_and(|rest| !rest.is_empty());
            }
            if key != "hooks" && *value != defaults[name] {
                self.held_back.push(HeldBack::setting(path, key, value));
            }
            false
        });
    }

    fn lose_denies(&mut self, mut problem: Problem) {
        problem.message.push_str("; its deny rules are unknown, so nothing runs unasked until it is mended");
        self.problems.push(problem);
        self.denies_unknown = true;
    }

    fn report(&mut self, mut problems: Vec<Problem>, path: &Path) {
        problems.sort_by_key(|problem| (!problem.is_warning(), problem.line));
        let rest = problems.split_off(problems.len().min(MAX_PROBLEMS_PER_FILE));
        self.problems.extend(problems);
        if let Some(next) = rest.first() {
            self.problems.push(Problem {
                level: next.level,
                ..Problem::new(path, format!("has {} more problems", rest.len()))
            });
        }
    }

    fn reserve_lists_for_managed(&mut self) {
        for (switch, section, list) in RESERVED_LISTS {
            if !managed_value(&self.files, switch).is_some_and(|on| on == true) {
                continue;
            }
            for file in self.files.iter_mut().filter(|file| file.source.layer != Layer::Managed) {
                let section = file.value.pointer_mut(section).and_then(Value::as_object_mut);
                if section.and_then(|section| section.shift_remove(list)).is_none() {
                    continue;
                }
                let path = &file.source.path;
                self.problems.push(
                    Problem::new(path, format!("{list}: counts only in managed settings here")).into_note(),
                );
                let is_here =
                    |rule: &Permission| matches!(&rule.origin, Origin::File { path: at, .. } if at == path);
                self.rules.retain(|rule| rule.behavior.name() != list || !is_here(rule));
            }
        }
    }
}

fn rules_in(top: &Node<'_>, anchor: &Path, problems: &mut Vec<Problem>) -> Vec<Permission> {
    let mut rules = Vec::new();
    for behavior in Behavior::ALL {
        let list = top.get("permissions").and_then(|section| section.get(behavior.name()));
        for item in list.iter().flat_map(Node::items) {
            let Some(text) = item.value.as_str() else { continue };
            let rule = or_report(parse_rule(text, behavior).map_err(|error| item.problem(error)), problems);
            problems.extend(
                rule.iter().filter_map(|rule| doubt(rule, behavior, anchor)).map(|why| item.problem(why)),
            );
            let origin = Origin::File { path: top.path.into(), line: item.line() };
            rules.extend(rule.map(|rule| Permission { rule, behavior, origin, anchor: anchor.into() }));
        }
    }
    rules
}

/// The place of a deny list that is so misshapen that no rule can be told from another.
fn unreadable_denies<'a>(top: &Node<'a>) -> Option<Node<'a>> {
    let section = top.get("permissions")?;
    match section.value {
        Value::Object(_) => {
            section.get("deny").filter(|list| list.value.as_object().is_some_and(|it| !it.is_empty()))
        }
        Value::Array(items) if !items.is_empty() => Some(section),
        _ => None,
    }
}
