//! A PowerShell line. Only plain reading is understood, so a pattern allows only commands that are plainly separated.

use std::path::Path;

use nibiru_host::file::located;

use super::{Finding, Judge, Level};
use crate::matcher::{Matcher, Scope};
use crate::paths::Resolved;
use crate::powershell::{Reading, readings};
use crate::shell::Line;
use crate::survey::Sweep;
use crate::wildcard::fits;
use crate::{Mode, SandboxSupport};

impl Judge<'_> {
    pub(super) fn powershell(&mut self, text: &str, cwd: &Path) {
        if self.requires_sandbox() {
            return self.deny_unconfined(text, "PowerShell never runs in the sandbox");
        }
        let restricted = self.policy.restrictions().find(|matcher| powershell_restricted(matcher, text));
        let allows = |command: &str| self.allow_rules().find(|matcher| powershell_fits(matcher, command));
        let is_plain = !text.contains(['$', '(', '{', '`', '<', '>', '@']);
        let rules: Option<Vec<_>> = powershell_commands(text).map(|command| allows(&command)).collect();
        let allowed =
            rules.and_then(|rules| rules.first().copied()).filter(|_| is_plain).or_else(|| self.blanket());
        let allowed = allowed.filter(|_| self.mode() != Mode::Plan);
        let finding =
            match (restricted, readings(text).filter(|all| all.iter().all(|it| self.is_understood(it, cwd))))
            {
                (None, Some(readings)) => return self.readings(text, &readings, cwd, allowed),
                _ => restricted
                    .or(allowed)
                    .map_or_else(|| Finding::new(Level::Open, "it may do more than read"), Finding::by_rule),
            };
        self.verdict.read_only = false;
        // Asking for the sandbox tells the user, once, why this is reviewed.
        if nibiru_host::platform::IS_WINDOWS && self.mode() == Mode::Auto {
            self.support();
        }
        self.settle(text, finding);
    }

    /// PowerShell does not leave out the files that are off limits, as the Grep tool does.
    fn is_understood(&self, reading: &Reading, cwd: &Path) -> bool {
        let (policy, home) = (self.policy, &self.policy.setup.places.home);
        match reading {
            Reading::Path(_) => true,
            Reading::Git(line) => Line::read(line, cwd, home).changes_nothing(),
            Reading::Below(folder) => {
                let folder = Resolved::new(&located(folder.replace('\\', "/"), cwd, home));
                let sweep = Sweep { follows_links: true, ..Sweep::default() };
                policy.private_under(&folder, false).is_none()
                    && policy.reached_under(&folder, &policy.path_restrictions(false), sweep).is_none()
            }
        }
    }

    fn readings(&mut self, text: &str, readings: &[Reading], cwd: &Path, allowed: Option<&Matcher>) {
        self.support = SandboxSupport::Missing.into();
        let mut finding = Finding::new(Level::Free, "it only reads");
        for reading in readings {
            match reading {
                Reading::Git(line) => self.command(line, cwd, false),
                Reading::Path(path) | Reading::Below(path) => {
                    let path =
                        Resolved::new(&located(path.replace('\\', "/"), cwd, &self.policy.setup.places.home));
                    finding.raise(super::effect::path_finding(
                        self.policy.standing(&path, false, self.action.tool),
                        false,
                    ));
                }
            }
        }
        self.settle(text, allowed.filter(|_| finding.level == Level::Open).map_or(finding, Finding::by_rule));
    }
}

pub(crate) fn powershell_restricted(matcher: &Matcher, text: &str) -> bool {
    powershell_commands(text).any(|command| powershell_fits(matcher, &command))
}

fn powershell_commands(text: &str) -> impl Iterator<Item = String> {
    let commands = text.split([';', '|', '&', '\n', '\r', '(', ')', '{', '}']);
    let tidy = |command: &str| command.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase();
    commands.map(tidy).filter(|command| !command.is_empty())
}

fn powershell_fits(matcher: &Matcher, command: &str) -> bool {
    matcher.names("PowerShell")
        && matches!(&matcher.scope, Scope::Command(patterns) if patterns.iter().any(|pattern| fits(pattern, command)))
}
