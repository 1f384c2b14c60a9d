//! Finds the settings files, and takes from each what its layer and the folder's trust let in.

use std::path::{Path, PathBuf};

use nibiru_policy::{Behavior, Mode, Origin, Permission, Rule, RuleError};
use serde_json::Value;

use super::admit::Filter;
use super::check::good_entries;
use super::managed::unenforced;
use super::meant::{as_meant, gather_restrictions};
use super::merge::merged;
use crate::disk::Watch;
use crate::json::{Document, Node, or_report};
use crate::places::folders_in;
use crate::trust::FolderTrust;
use crate::{Flags, HeldBack, Hook, Layer, Places, Problem, Scope, Source, Trust, hooks};

const MAX_PROBLEMS_PER_FILE: usize = 50;

/// A managed switch, and the list that it reserves for managed settings.
const RESERVED_LISTS: [(&str, &str, &str); 4] = [
    ("/allowManagedPermissionRulesOnly", "/permissions", "allow"),
    ("/allowManagedMcpServersOnly", "", "allowedMcpServers"),
    ("/sandbox/network/allowManagedDomainsOnly", "/sandbox/network", "allowedDomains"),
    ("/sandbox/filesystem/allowManagedReadPathsOnly", "/sandbox/filesystem", "allowRead"),
];

/// What counts of one file.
#[derive(Clone)]
pub(crate) struct LayerFile {
    pub(crate) source: Source,
    /// The folder that its paths start from.
    pub(crate) anchor: PathBuf,
    pub(crate) value: Value,
}

/// All that is well-formed in one file, before trust has its say.
pub(crate) struct Parsed {
    pub(crate) file: LayerFile,
    pub(crate) rules: Vec<Permission>,
    pub(crate) hooks: Vec<Hook>,
    /// It lies above the start directory, so only its restrictions and guards count.
    pub(crate) is_parent: bool,
}

/// Each list has the weakest layer first.
#[derive(Default)]
pub(crate) struct Found {
    pub(crate) files: Vec<LayerFile>,
    pub(crate) rules: Vec<Permission>,
    pub(crate) hooks: Vec<Hook>,
    pub(crate) held_back: Vec<HeldBack>,
    pub(crate) held_back_guards: Vec<Hook>,
    /// See [`crate::Config::runs_unseen`].
    pub(crate) runs_unseen: bool,
    /// The managed restrictions that cannot be enforced.
    pub(crate) unenforced: Vec<Problem>,
    pub(crate) denies_unknown: bool,
    pub(crate) problems: Vec<Problem>,
}

pub(crate) fn read_all(places: &Places, flags: &Flags, trust: &FolderTrust, watch: &mut Watch) -> Found {
    let mut found = Found::default();
    let mut all = Vec::new();
    for (scope, path) in scope_files(places, flags) {
        let anchor = if scope == Scope::User { path.parent().unwrap_or(&places.home) } else { &places.start };
        watch.add(&path);
        let Some(mut parsed) = found.parse(Document::read(&path), scope.layer(), anchor) else { continue };
        if scope == Scope::Local && places.start != places.top() && !path.starts_with(&places.start) {
            parsed.hold_from(places.top());
        }
        if flags.bare {
            parsed.hooks.clear();
        }
        all.push(parsed);
    }
    for (dir, path) in parent_files(places, flags) {
        watch.add(&path);
        let Some(mut parsed) = found.parse(Document::read(&path), Layer::Project, dir) else { continue };
        parsed.is_parent = true;
        let written = std::mem::take(&mut parsed.rules);
        parsed.rules = anchored(&written, dir);
        parsed.start_guards_in(dir);
        all.push(parsed);
    }
    if let Some(argument) = &flags.settings {
        let path = places.start.join(argument);
        let is_file = !argument.trim_start().starts_with('{');
        let anchor = path.parent().filter(|_| is_file).unwrap_or(&places.start);
        watch.add(&path);
        let document = Document::from_flag("--settings", argument, &places.start);
        all.extend(found.parse(document.map(Some), Layer::Flag, anchor));
    }
    for path in managed_files(places, watch) {
        watch.add(&path);
        all.extend(found.parse(Document::read(&path), Layer::Managed, &places.start));
    }
    all.sort_by_key(|parsed| (parsed.file.source.layer, !parsed.is_parent));
    found.take(all, flags, trust);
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

/// The project files above the start directory, up to the top of the repository, each with its directory.
fn parent_files<'p>(places: &'p Places, flags: &Flags) -> Vec<(&'p Path, PathBuf)> {
    let mut files = Vec::new();
    for dir in places.up_to_top().skip(1).filter(|_| flags.discovers(Scope::Project)) {
        let folders = folders_in(dir).into_iter().rev().filter(|folder| !places.is_user_folder(folder));
        files.extend(folders.map(|folder| (dir, folder.join(file_name(Scope::Project)))));
    }
    files.reverse();
    files
}

/// The deny and ask rules as they would hold in a session that started in `dir`.
fn anchored(rules: &[Permission], dir: &Path) -> Vec<Permission> {
    let mut all = Vec::new();
    for held in rules.iter().filter(|held| held.behavior != Behavior::Allow) {
        let rules = held.rule.anchored().into_iter();
        all.extend(rules.map(|rule| Permission { rule, anchor: dir.into(), ..held.clone() }));
    }
    all
}

impl Parsed {
    /// Makes the restrictions of a file at the top of the repository hold from there as well.
    fn hold_from(&mut self, top: &Path) {
        let mut more = anchored(&self.rules, top);
        more.retain(|added| {
            added.rule.specifier().is_some_and(|text| text.trim_start_matches('!').starts_with('/'))
        });
        self.rules.extend(more);
        self.start_guards_in(top);
    }

    fn start_guards_in(&mut self, dir: &Path) {
        for hook in self.hooks.iter_mut().filter(|hook| hook.is_guard()) {
            hook.project_dir = Some(dir.into());
        }
    }
}

/// Whether a run with nobody to ask has said by other means that the folder's programs may start.
fn runs_unseen(flags: &Flags, own: &Value, all: &Value) -> bool {
    let bypass = Mode::BypassPermissions;
    let is_chosen =
        flags.mode.map_or(own["permissions"]["defaultMode"] == bypass.name(), |mode| mode == bypass);
    let is_bypass = is_chosen && all["permissions"].get("disableBypassPermissionsMode").is_none();
    let names_project = flags.setting_sources.as_ref().is_some_and(|scopes| scopes.contains(&Scope::Project));
    flags.headless && (is_bypass || names_project)
}

fn managed_files(places: &Places, watch: &mut Watch) -> Vec<PathBuf> {
    let mut files = watch.list(&places.managed_dir.join("managed-settings.d"));
    files.retain(|path| path.extension().is_some_and(|extension| extension == "json"));
    files.insert(0, places.managed_dir.join("managed-settings.json"));
    files
}

impl Found {
    pub(crate) fn parse(
        &mut self,
        read: Result<Option<Document>, Problem>,
        layer: Layer,
        anchor: &Path,
    ) -> Option<Parsed> {
        let mut document = match read {
            Ok(document) => document?,
            Err(problem) => {
                self.unenforced.extend((layer == Layer::Managed).then(|| Problem {
                    message: format!("{}; nibiru does not start without its restrictions", problem.message),
                    ..problem.clone()
                }));
                self.lose_denies(problem);
                return None;
            }
        };
        let mut problems = Vec::new();
        gather_restrictions(&mut document, &mut problems);
        let top = document.top();
        let source = Source::trusted(layer, top.path);
        let value = good_entries(&top, layer, &mut problems);
        let rules = rules_in(&top, anchor, &mut problems);
        let hooks =
            top.get("hooks").map(|table| hooks::parse(&table, &source, &mut problems)).unwrap_or_default();
        self.report(problems, top.path);
        if let Some(node) = unreadable_denies(&top) {
            self.lose_denies(node.problem("cannot be read"));
        }
        if layer == Layer::Managed {
            let lost = unenforced(&top, &value);
            // This holds a session that was running when the file changed.
            self.denies_unknown |= !lost.is_empty();
            self.problems.extend(lost.iter().cloned());
            self.unenforced.extend(lost);
        }
        Some(Parsed {
            file: LayerFile { source, anchor: anchor.into(), value },
            rules,
            hooks,
            is_parent: false,
        })
    }

    /// Keeps of the folder's files what its trust lets in, and the others whole.
    fn take(&mut self, all: Vec<Parsed>, flags: &Flags, trust: &FolderTrust) {
        let files: Vec<LayerFile> = all.iter().map(|parsed| parsed.file.clone()).collect();
        let own: Vec<LayerFile> =
            files.iter().filter(|file| !file.source.layer.is_in_folder()).cloned().collect();
        let own = merged(&own);
        self.runs_unseen = runs_unseen(flags, &own, &merged(&files));
        for mut parsed in all {
            if parsed.file.source.layer.is_in_folder() {
                parsed.file.source.trusted = trust.trust == Trust::Trusted;
                let filter =
                    Filter { trust, runs_unseen: self.runs_unseen, own: &own, below: merged(&self.files) };
                let taken = filter.apply(&mut parsed);
                self.held_back.extend(taken.held_back);
                self.held_back_guards.extend(taken.guards);
                self.files.extend(taken.child_env);
            }
            self.rules.extend(parsed.rules);
            self.hooks.extend(parsed.hooks);
            self.files.push(parsed.file);
        }
    }

    fn lose_denies(&mut self, mut problem: Problem) {
        problem.message.push_str("; its deny rules are unknown, so nothing runs unasked until it is fixed");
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
            let origin = Origin::File { path: top.path.into(), line: item.line() };
            for rule in rule.map(|rule| as_meant(rule, behavior, anchor)).unwrap_or_default() {
                rules.push(Permission { rule, behavior, origin: origin.clone(), anchor: anchor.into() });
            }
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
