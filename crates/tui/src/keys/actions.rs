//! Each action that a key can be bound to, once: its name in `keybindings.json`, its keys and its help.

/// Where a binding holds. `Global` holds wherever the others have nothing to say.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Deserialize)]
pub(crate) enum Context {
    Global,
    #[serde(alias = "Task")]
    Chat,
    Autocomplete,
    HistorySearch,
    Confirmation,
    Transcript,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Action {
    Interrupt,
    Exit,
    Suspend,
    Redraw,
    Transcript,
    Todos,
    Background,
    StopAgents,
    CycleMode,
    PickModel,
    PickEffort,
    ExternalEditor,
    Stash,
    Queue,
    PasteImage,
    /// The editor or a screen does it, and knows it by the first of its default keys.
    Forward,
}

pub(super) struct Definition {
    pub(super) name: &'static str,
    pub(super) action: Action,
    pub(super) context: Context,
    pub(super) keys: &'static [&'static str],
    /// Empty for what the list of keys leaves out.
    pub(super) help: &'static str,
}

const fn define(
    context: Context,
    name: &'static str,
    action: Action,
    keys: &'static [&'static str],
    help: &'static str,
) -> Definition {
    Definition { name, action, context, keys, help }
}

pub(super) const DEFINITIONS: &[Definition] = {
    use Action::*;
    use Context::{Autocomplete, Chat, Confirmation, Global, HistorySearch};
    &[
        define(Chat, "chat:submit", Forward, &["enter"], "send, or join the turn"),
        define(Chat, "chat:queueSubmit", Queue, &["ctrl+q", "ctrl+x enter"], "send after the turn"),
        define(Chat, "chat:newline", Forward, &["ctrl+j"], "new line (or shift+enter)"),
        define(Chat, "chat:cancel", Forward, &["esc"], "stop; twice to go back"),
        define(Chat, "chat:cycleMode", CycleMode, &["shift+tab"], "next permission mode"),
        define(Global, "app:toggleTranscript", Transcript, &["ctrl+o"], "whole transcript"),
        define(Chat, "history:search", Forward, &["ctrl+r"], "search earlier prompts"),
        define(Chat, "history:previous", Forward, &["up"], ""),
        define(Chat, "history:next", Forward, &["down"], ""),
        define(Chat, "chat:externalEditor", ExternalEditor, &["ctrl+g", "ctrl+x ctrl+e"], "write in $EDITOR"),
        define(Chat, "chat:imagePaste", PasteImage, &["ctrl+v"], "paste an image"),
        define(Chat, "chat:stash", Stash, &["ctrl+s"], "set the draft aside"),
        define(Chat, "chat:undo", Forward, &["ctrl+_"], "undo"),
        define(Chat, "task:background", Background, &["ctrl+b"], "run in the background"),
        define(Chat, "chat:killAgents", StopAgents, &["ctrl+x ctrl+k"], "stop all subagents"),
        define(Global, "app:toggleTodos", Todos, &["ctrl+t"], "show or hide the todos"),
        define(Chat, "chat:modelPicker", PickModel, &["alt+p"], "choose the model"),
        define(Chat, "chat:thinkingToggle", PickEffort, &["alt+t"], "choose the effort"),
        define(Global, "app:redraw", Redraw, &["ctrl+l"], ""),
        define(Global, "app:suspend", Suspend, &["ctrl+z"], "suspend"),
        define(Global, "app:interrupt", Interrupt, &["ctrl+c"], "clear; twice to exit"),
        define(Chat, "app:exit", Exit, &["ctrl+d"], ""),
        define(Autocomplete, "autocomplete:accept", Forward, &["tab"], ""),
        define(Autocomplete, "autocomplete:dismiss", Forward, &["esc"], ""),
        define(Autocomplete, "autocomplete:previous", Forward, &["up"], ""),
        define(Autocomplete, "autocomplete:next", Forward, &["down"], ""),
        define(HistorySearch, "historySearch:next", Forward, &["ctrl+r"], ""),
        define(HistorySearch, "historySearch:accept", Forward, &["tab"], ""),
        define(Confirmation, "confirm:yes", Forward, &["enter"], ""),
        define(Confirmation, "confirm:no", Forward, &["esc"], ""),
        define(Confirmation, "confirm:previous", Forward, &["up"], ""),
        define(Confirmation, "confirm:next", Forward, &["down"], ""),
        define(Context::Transcript, "transcript:exit", Forward, &["esc"], ""),
    ]
};
