//! A rule, ready to be tried on tools, commands, paths and hosts.

use std::path::Path;

use serde_json::Value;

use crate::path_pattern::PathPattern;
use crate::paths::Resolved;
use crate::shell::{Line, Step};
use crate::wildcard::{HOLE, fits, listed, might_fit, with_holes};
use crate::{Action, Behavior, Effect, Origin, Permission, Setup};

/// Inputs that rules match by their own grammar, and never as `Tool(field:value)`.
const CONTENT_FIELDS: &str = "command file_path path notebook_path url";

#[derive(Debug)]
pub(crate) struct Matcher {
    pub permission: Permission,
    pub scope: Scope,
}

#[derive(Debug)]
pub(crate) enum Scope {
    /// Every call of the tool.
    Whole,
    /// The pattern, and without its trailing ` *` if it has one.
    Command(Vec<String>),
    Read(PathRule),
    Write(PathRule),
    /// A host, a subagent's type, a skill or a field.
    Other,
}

#[derive(Debug, Clone)]
pub(crate) struct PathRule {
    pub pattern: PathPattern,
    /// The `!pattern` rules that follow it in the same list.
    pub exceptions: Vec<PathPattern>,
}

/// How a deny or ask rule bears on a command with parts that are not known.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Fit {
    No,
    Maybe,
    Yes,
}

/// Drops the rules that cannot apply, and gives each `!pattern` to the rules that it carves out of.
pub(crate) fn compile(setup: &Setup) -> Vec<Matcher> {
    let mut matchers: Vec<Matcher> = Vec::new();
    for permission in &setup.permissions.iter().flat_map(with_alternatives).collect::<Vec<_>>() {
        let Permission { rule, behavior, anchor, .. } = permission;
        match rule.specifier().and_then(|text| text.strip_prefix('!')).filter(|_| is_path_tool(rule.tool())) {
            None if *behavior == Behavior::Allow && rule.check_as_allow().is_err() => {}
            None => matchers.push(Matcher::new(permission.clone(), setup)),
            Some(pattern) => {
                let exception = PathPattern::new(pattern, anchor, *behavior, setup);
                for earlier in
                    matchers.iter_mut().filter(|earlier| same_list(&earlier.permission, permission))
                {
                    if let Scope::Read(rule) | Scope::Write(rule) = &mut earlier.scope {
                        rule.exceptions.push(exception.clone());
                    }
                }
            }
        }
    }
    matchers.sort_by_key(|matcher| std::cmp::Reverse(matcher.permission.behavior));
    matchers
}

/// Braces are expanded only where that restricts.
fn with_alternatives(permission: &Permission) -> Vec<Permission> {
    if permission.behavior == Behavior::Allow {
        return vec![permission.clone()];
    }
    permission.rule.alternatives().into_iter().map(|rule| Permission { rule, ..permission.clone() }).collect()
}

pub(crate) fn is_path_tool(tool: &str) -> bool {
    listed("Read Grep Glob LSP Edit Write MultiEdit NotebookEdit", tool)
}

fn same_list(a: &Permission, b: &Permission) -> bool {
    let same_source = match (&a.origin, &b.origin) {
        (Origin::File { path: a, .. }, Origin::File { path: b, .. }) => a == b,
        (a, b) => a == b,
    };
    same_source && a.behavior == b.behavior && a.rule.tool() == b.rule.tool()
}

impl Matcher {
    pub(crate) fn new(permission: Permission, setup: &Setup) -> Self {
        let path = |pattern| PathRule {
            pattern: PathPattern::new(pattern, &permission.anchor, permission.behavior, setup),
            exceptions: Vec::new(),
        };
        let scope = match (permission.rule.tool(), permission.rule.specifier()) {
            (_, None) => Scope::Whole,
            ("Bash" | "Monitor" | "Terminal", Some(pattern)) => Scope::Command(command_patterns(pattern)),
            ("PowerShell", Some(pattern)) => Scope::Command(command_patterns(&pattern.to_lowercase())),
            ("Read" | "Grep" | "Glob" | "LSP", Some(pattern)) => Scope::Read(path(pattern)),
            (tool, Some(pattern)) if is_path_tool(tool) => Scope::Write(path(pattern)),
            _ => Scope::Other,
        };
        Self { permission, scope }
    }

    pub(crate) fn behavior(&self) -> Behavior {
        self.permission.behavior
    }

    pub(crate) fn restricts(&self) -> bool {
        self.behavior() != Behavior::Allow
    }

    /// Whether the rule names this tool, itself or by its server or a pattern.
    pub(crate) fn names(&self, tool: &str) -> bool {
        let own = self.permission.rule.tool();
        let is_server = own.strip_prefix("mcp__").is_some_and(|server| !server.contains("__"));
        own == tool
            || is_server && tool.strip_prefix(own).is_some_and(|rest| rest.starts_with("__"))
            || own.contains('*') && fits(&with_holes(own), tool)
    }

    /// Whether the rule's pattern holds for this tool. A rule on the main tool of a kind holds for all.
    pub(crate) fn governs(&self, tool: &str) -> bool {
        match self.permission.rule.tool() {
            "Bash" | "Read" | "Edit" | "WebFetch" => true,
            "Write" | "MultiEdit" | "Grep" if self.restricts() => true,
            own => own == tool,
        }
    }

    /// Whether the rule covers the call as a whole: by its tool's name, or by one field of its input.
    pub(crate) fn covers_call(&self, action: &Action) -> bool {
        let Some(specifier) = self.permission.rule.specifier() else {
            let is_kin = |effect: &Effect| match effect {
                Effect::Command { .. } | Effect::Keys { .. } => self.names("Bash"),
                Effect::Write(_) => self.permission.rule.tool() == "Edit",
                Effect::Read(_) => self.permission.rule.tool() == "Read" && action.effects.len() == 1,
                _ => false,
            };
            return self.names(action.tool) || action.effects.iter().any(is_kin);
        };
        let Some((field, pattern)) = specifier.split_once(':') else { return false };
        let value = match action.input.get(field.trim()) {
            Some(Value::String(text)) => text.clone(),
            Some(value @ (Value::Bool(_) | Value::Number(_))) => value.to_string(),
            _ => return false,
        };
        self.restricts()
            && self.names(action.tool)
            && !listed(CONTENT_FIELDS, field.trim())
            && fits(&with_holes(pattern.trim()), &value)
    }

    /// Whether the rule's pattern covers a host, a subagent or a skill.
    pub(crate) fn covers_effect(&self, effect: &Effect) -> bool {
        let Some(pattern) = self.permission.rule.specifier() else { return false };
        match (self.permission.rule.tool(), effect) {
            (_, Effect::Fetch { host, .. }) => {
                self.domain().is_some_and(|pattern| crate::hosts::fits_domain(pattern, host))
            }
            ("Agent", Effect::Delegate { agent }) => pattern
                .split(',')
                .any(|name| fits(&with_holes(&name.trim().to_lowercase()), &agent.to_lowercase())),
            ("Skill", Effect::Skill { name, arguments }) => {
                let name = name.trim_start_matches('/');
                let call = format!("{name} {arguments}");
                // `plugin:*` is also every skill of a plugin.
                let mut patterns = command_patterns(pattern).into_iter().chain([with_holes(pattern)]);
                patterns.any(|pattern| {
                    fits(&pattern, call.trim_end()) || self.restricts() && fits(&pattern, name)
                })
            }
            _ => false,
        }
    }

    /// The pattern of a `WebFetch(domain:...)` rule.
    pub(crate) fn domain(&self) -> Option<&str> {
        let rule = &self.permission.rule;
        rule.specifier()?.strip_prefix("domain:").filter(|_| rule.tool() == "WebFetch").map(str::trim)
    }

    /// The patterns of a rule on bash commands.
    pub(crate) fn commands(&self, tool: &str) -> &[String] {
        match &self.scope {
            Scope::Command(patterns) if self.governs(tool) => patterns,
            _ => &[],
        }
    }

    /// For deny and ask rules, and hooks.
    pub(crate) fn fit(&self, step: &Step, tool: &str) -> Fit {
        let pairs = self
            .commands(tool)
            .iter()
            .flat_map(|pattern| step.spellings.iter().map(move |text| (pattern, text)));
        let fit = |(pattern, text): (&String, &String)| match () {
            () if fits(pattern, text) => Fit::Yes,
            () if text.contains(HOLE) && might_fit(pattern, text) => Fit::Maybe,
            () => Fit::No,
        };
        pairs.map(fit).max().unwrap_or(Fit::No)
    }

    /// For a rule that spans several commands, such as `Bash(curl * | sh)`.
    pub(crate) fn spans(&self, text: &str, line: &Line, tool: &str) -> bool {
        let squeeze = |text: &str| text.split_whitespace().collect::<String>();
        self.commands(tool).iter().filter(|pattern| pattern.contains(['|', '&', ';', '>'])).any(|pattern| {
            let mut texts = line.pipelines.iter().map(String::as_str).chain([text]);
            texts.any(|text| fits(&squeeze(pattern), &squeeze(text)))
        })
    }

    /// For allow rules.
    pub(crate) fn allows(&self, step: &Step, tool: &str) -> bool {
        self.commands(tool).iter().any(|pattern| {
            let plain = pattern.find(HOLE).unwrap_or(pattern.len());
            step.names.iter().any(|(name, fixed)| plain >= *fixed && fits(pattern, name))
        })
    }

    /// Whether this is a rule without a `*`, for exactly this text.
    pub(crate) fn is_exactly(&self, text: &str, tool: &str) -> bool {
        matches!(self.commands(tool), [only] if only == text.trim() && !only.contains(HOLE))
    }
}

impl PathRule {
    pub(crate) fn covers(&self, path: &Resolved) -> bool {
        self.pattern.covers(path)
            && (self.exceptions.is_empty() || path.names.iter().any(|name| self.matches(name)))
    }

    pub(crate) fn matches(&self, name: &Path) -> bool {
        self.pattern.matches(name) && !self.exceptions.iter().any(|exception| exception.matches(name))
    }
}

/// `make *` and `make:*` also match `make` alone.
pub(crate) fn command_patterns(pattern: &str) -> Vec<String> {
    match pattern.strip_suffix(":*").or_else(|| pattern.strip_suffix(" *")) {
        Some(start) => vec![with_holes(start.trim_end()) + " \0", with_holes(start.trim_end())],
        None => vec![with_holes(pattern)],
    }
}
