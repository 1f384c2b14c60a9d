//! The policy: rules and places, resolved once.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::matcher::{self, Fit, Matcher, Scope};
use crate::paths::{Resolved, both_names};
use crate::programs::Kind;
use crate::shell::Line;
use crate::{
    Action, Behavior, Effect, OffLimits, Origin, Permission, Rule, Setup, Situation, Verdict, judge,
};

/// Cheap to clone. To add a rule or a folder, build another from [`Policy::setup`].
#[derive(Debug, Clone)]
pub struct Policy(Arc<Compiled>);

#[derive(Debug)]
pub(crate) struct Compiled {
    pub setup: Setup,
    /// Deny rules first, then ask rules, then allow rules.
    pub matchers: Vec<Matcher>,
    /// With links resolved, and the start directory first.
    pub working: Vec<PathBuf>,
    pub home: PathBuf,
    /// These three hold each path both as written and resolved.
    pub private: Vec<PathBuf>,
    pub readable: Vec<PathBuf>,
    pub writable: Vec<PathBuf>,
}

impl Policy {
    pub fn new(setup: Setup) -> Self {
        let named = |paths: &[PathBuf]| paths.iter().flat_map(|path| both_names(path)).collect();
        let working = std::iter::once(&setup.places.start).chain(&setup.working_directories);
        Self(Arc::new(Compiled {
            matchers: matcher::compile(&setup),
            working: working.map(|folder| Resolved::new(folder).real).collect(),
            home: Resolved::new(&setup.places.home).real,
            private: named(setup.private.as_slice()),
            readable: named(&setup.readable),
            writable: named(&setup.writable),
            setup,
        }))
    }

    /// The same places, which are not resolved again.
    #[doc(hidden)]
    pub fn without_rules(&self) -> Self {
        let Compiled { setup, matchers: _, working, home, private, readable, writable } = &*self.0;
        Self(Arc::new(Compiled {
            setup: Setup { permissions: Vec::new(), ..setup.clone() },
            matchers: Vec::new(),
            working: working.clone(),
            home: home.clone(),
            private: private.clone(),
            readable: readable.clone(),
            writable: writable.clone(),
        }))
    }

    pub fn setup(&self) -> &Setup {
        &self.0.setup
    }

    /// Looks at the disk for links and globs. A recursive command whose folder may hold a denied file
    /// has that folder walked, so call this where blocking is acceptable.
    pub fn judge(&self, action: &Action, situation: &Situation) -> Verdict {
        judge::judge(&self.0, action, situation)
    }

    /// Whether the file, as a link or as its target, is denied or lies in nibiru's home.
    pub fn hides(&self, path: &Path) -> bool {
        self.0.denial(&Resolved::new(path), false, "Read").is_some()
    }

    /// Whether a Read rule allows the file by its own name, rather than by a wildcard or by its folder.
    pub fn allows_by_name(&self, path: &Path) -> bool {
        self.0.rules(Behavior::Allow).any(|matcher| {
            let (Scope::Read(rule), Some(pattern)) = (&matcher.scope, matcher.permission.rule.specifier())
            else {
                return false;
            };
            Path::new(pattern).file_name() == path.file_name()
                && rule.covers(&Resolved::new(path))
                && !self.hides(path)
        })
    }

    /// Whether a deny rule takes the tool off the model's list.
    pub fn removes_tool(&self, name: &str) -> bool {
        self.0
            .rules(Behavior::Deny)
            .any(|matcher| matches!(matcher.scope, Scope::Whole) && matcher.names(name))
    }

    /// A hook's `if`: whether the rule matches any part of the action, or might.
    pub fn matches(&self, rule: &Rule, action: &Action) -> bool {
        rule.alternatives().iter().any(|rule| self.matches_as_written(rule, action))
    }

    fn matches_as_written(&self, rule: &Rule, action: &Action) -> bool {
        let Setup { places, .. } = self.setup();
        let (behavior, origin, anchor) = (Behavior::Ask, Origin::Session, places.start.clone());
        let matcher = Matcher::new(Permission { rule: rule.clone(), behavior, origin, anchor }, self.setup());
        let is_addressed = matcher.names(action.tool) || matches!(rule.tool(), "Bash" | "Read" | "Edit");
        let matches_effect = |effect: &Effect| match (effect, &matcher.scope) {
            (Effect::Read(path), Scope::Read(rule)) | (Effect::Write(path), Scope::Write(rule)) => {
                rule.covers(&Resolved::new(path))
            }
            (Effect::Command { text, cwd, .. }, Scope::Command(_)) => {
                let line = Line::read(text, cwd, &places.home);
                matcher.spans(text, &line, action.tool)
                    || line.steps.iter().any(|step| {
                        matches!(step.conduct.kind, Kind::Opaque(_))
                            || matcher.fit(step, action.tool) > Fit::No
                    })
            }
            (Effect::PowerShell { text, .. }, _) => judge::powershell_restricted(&matcher, text),
            _ => matcher.covers_effect(effect),
        };
        matcher.covers_call(action) || is_addressed && action.effects.iter().any(matches_effect)
    }

    /// Build it once for each policy: a sandbox keeps its findings while it is given the same tests.
    pub fn off_limits(&self) -> OffLimits {
        OffLimits::new(&self.0)
    }
}

impl Compiled {
    pub(crate) fn rules(&self, behavior: Behavior) -> impl Iterator<Item = &Matcher> {
        self.matchers.iter().filter(move |matcher| matcher.behavior() == behavior)
    }

    /// Deny rules, then ask rules.
    pub(crate) fn restrictions(&self) -> impl Iterator<Item = &Matcher> {
        self.matchers.iter().take_while(|matcher| matcher.restricts())
    }
}
