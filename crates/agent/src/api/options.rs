//! How a session behaves, where a person and a program want different things.

use std::time::Duration;

use nibiru_protocol::Mode;

/// Who is at the other end. It only chooses the defaults of a [`Setup`](super::Setup).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Front {
    /// A person. Starts in auto mode.
    Terminal,
    /// A program that answers [`Event::Approval`](super::Event::Approval) and the other questions.
    Host,
    /// Nobody: what would ask is denied.
    Unattended,
}

#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Options {
    /// Unless a flag or a setting names another.
    pub default_mode: Mode,
    /// A resumed session goes on in its last mode.
    pub remembers_mode: bool,
    /// The user is asked whether to trust the folder, so no notice needs to explain `--trust`.
    pub asks_for_trust: bool,
    /// An MCP server's form is put to somebody. Otherwise it is cancelled.
    pub asks_for_forms: bool,
    /// No turn follows the first, so that one waits for its subagents, and a task's end starts nothing.
    pub is_single_turn: bool,
    /// Each prompt that finds the agent idle gets a turn of its own, and so its own result.
    pub one_prompt_per_turn: bool,
    /// A person types the prompts: an `@` mention needs no consent, an agent's initial prompt starts a turn,
    /// and hooks hear when the person has left.
    pub prompts_are_typed: bool,
    /// A turn starts only once the MCP servers are up.
    pub waits_for_servers: bool,
    /// How long background commands get to finish by themselves at the exit.
    pub background_grace: Duration,
    /// A hook may put a call off until the session is resumed.
    pub defers_calls: bool,
    /// A SessionStart hook may supply the first prompt.
    pub takes_initial_message: bool,
    /// What MessageDisplay hooks give takes the place of the model's own deltas.
    pub hooks_rewrite_display: bool,
    /// Prompts that wait are logged, so that a resumed session can give them back.
    pub saves_queue: bool,
    /// A notice says which changes a rewind could not undo.
    pub reports_undo_gaps: bool,
    /// A notice says that a resumed session has moved to its worktree.
    pub reports_worktree: bool,
}

impl Options {
    pub fn of(front: Front) -> Self {
        let is_person = front == Front::Terminal;
        Self {
            default_mode: if is_person { Mode::Auto } else { Mode::Manual },
            remembers_mode: is_person,
            asks_for_trust: is_person,
            asks_for_forms: front != Front::Unattended,
            is_single_turn: front == Front::Unattended,
            one_prompt_per_turn: !is_person,
            prompts_are_typed: is_person,
            waits_for_servers: !is_person,
            background_grace: Duration::from_secs(if is_person { 0 } else { 5 }),
            defers_calls: !is_person,
            takes_initial_message: !is_person,
            hooks_rewrite_display: is_person,
            saves_queue: is_person,
            reports_undo_gaps: is_person,
            reports_worktree: !is_person,
        }
    }
}
