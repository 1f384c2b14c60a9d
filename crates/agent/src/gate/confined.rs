//! What goes before and after a command because of the sandbox.

use nibiru_host::sandbox::Confinement;
use nibiru_model::Content;
use nibiru_policy::{CommandFacts, Confine, Touch, Verdict};
use nibiru_session::ResultRecord;

use super::Runner;
use crate::prompts;
use crate::proposal::Proposal;

const FILES_NAMED: usize = 8;

impl Runner {
    pub(super) fn prepare_temp_folder(&self, proposal: &Proposal, verdict: &Verdict, facts: &CommandFacts) {
        if let Some(command) = proposal.command().filter(|_| verdict.confine != Confine::No) {
            let replaced = facts.touches.iter().filter_map(|touch| match touch {
                Touch::Replace(path) => Some(path.as_path()),
                _ => None,
            });
            self.config.temp.expect(command, &replaced.collect::<Vec<_>>());
        }
        // A command in the background may have made a file that this call is about to read.
        self.config.temp.publish();
    }

    /// Says that a command ran outside, or what it had changed by the time that it was blocked.
    pub(super) fn tell_of_sandbox(
        &self,
        confinement: Option<&Confinement>,
        verdict: &Verdict,
        result: &mut ResultRecord,
    ) {
        let policy = self.access.policy();
        let root = &policy.setup().places.start;
        let changed = result.changes.iter().map(|change| &change.path).filter(|path| !policy.hides(path));
        let mut files: Vec<_> =
            changed.map(|path| path.strip_prefix(root).unwrap_or(path).display().to_string()).collect();
        let remark =
            if verdict.confine == Confine::No && !verdict.read_only && self.access.confines_commands() {
                prompts::RAN_OUTSIDE.into()
            } else if !files.is_empty()
                && confinement.is_some_and(|it| it.has_blocked(&result.text(), result.is_error))
            {
                if files.len() > FILES_NAMED {
                    let more = files.split_off(FILES_NAMED).len();
                    files.push(format!("and {more} more"));
                }
                prompts::fill(
                    prompts::CHANGED_BEFORE_BLOCK,
                    &[("files", &files.join(", ")), ("advice", nibiru_protocol::advice::MIND_THE_CHANGES)],
                )
            } else {
                return;
            };
        match result.content.last_mut() {
            Some(Content::Text { text }) => *text = format!("{text}\n{remark}"),
            _ => result.content.push(Content::text(remark)),
        }
    }
}
