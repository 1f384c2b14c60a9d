//! Where the user has set no checks, sends the model back once if it would finish on untested or unfinished work.

use nibiru_protocol::{Ending, Mode, TodoStatus, ToolKind};
use nibiru_session::Source;

use super::Turn;
use crate::prompts;
use crate::test_command::test_command;

impl Turn {
    /// Returns false when the model has been sent back.
    pub(crate) fn has_evidence(&mut self) -> Result<bool, Ending> {
        let (agent, base) = (&self.agent, &self.agent.base);
        let root = base.shell.root();
        // After a refusal, the model may have had no way to test or to go on.
        let is_exempt = self.retries.evidence
            || self.pursuit.is_some()
            || !self.tally.refusals.is_empty()
            || !base.role.is_main()
            || base.model.is_compact()
            || base.access.mode() == Mode::Plan
            || !base.config.loaded().config.settings.checks.is_empty();
        let is_untested = self.tally.is_unchecked()
            && agent.shared.unverified.any(|path| path.starts_with(&root))
            && agent.toolbox.offered().iter().any(|tool| tool.kind() == ToolKind::Command);
        let is_unfinished = self.tally.has_set_todos
            && base.journal.view().todos.iter().any(|todo| todo.status != TodoStatus::Completed);
        if is_exempt || !(is_untested || is_unfinished) {
            return Ok(true);
        }
        let Some(command) = test_command(&root) else { return Ok(true) };
        let objections = [
            is_untested.then(|| prompts::fill(prompts::UNTESTED, &[("command", &command)])),
            is_unfinished.then(|| prompts::UNFINISHED.into()),
            Some(prompts::ANSWER_AGAIN.into()),
        ];
        let text = objections.into_iter().flatten().collect::<Vec<_>>().join(" ");
        base.journal.remind(Source::Reminder("evidence".into()), &text)?;
        self.retries.evidence = true;
        Ok(false)
    }
}
