//! Tool calls as an editor draws them.

use std::path::Path;

use agent_client_protocol::v1::schema::{
    Diff, ToolCallContent, ToolCallLocation, ToolCallStatus, ToolCallUpdateFields, ToolKind,
};
use nibiru_host::file::{ChangeKind, FileChange, Hunk};
use nibiru_protocol::CallInfo;
use nibiru_session::ResultRecord;

/// What is known of a call before it has run. Relative paths start at `cwd`.
pub(super) fn proposed(call: &CallInfo, kind: ToolKind, cwd: &Path) -> ToolCallUpdateFields {
    let path = ["file_path", "notebook_path", "path"].into_iter().find_map(|key| call.input[key].as_str());
    let line =
        call.input["offset"].as_u64().filter(|_| kind == ToolKind::Read).and_then(|it| it.try_into().ok());

    let location = path.filter(|_| kind != ToolKind::Other).map(|path| ToolCallLocation::new(cwd.join(path)));
    ToolCallUpdateFields::new()
        .title(title(&call.tool, kind, &call.subject))
        .kind(kind)
        .locations(location.map(|location| vec![location.line(line)]))
        .raw_input(call.input.clone())
}

pub(super) fn ended(result: &ResultRecord, kind: ToolKind) -> ToolCallUpdateFields {
    let mut content: Vec<_> = result.changes.iter().flat_map(diffs).collect();
    let text = match kind {
        // The editor can open the file, and the diff says the rest.
        ToolKind::Read | ToolKind::Edit if !result.is_error => String::new(),
        ToolKind::Think => result.text_for_user(nibiru_protocol::ToolKind::Delegate),
        _ => result.text_for_user(nibiru_protocol::ToolKind::Other),
    };
    if !text.trim().is_empty() {
        content.insert(0, fenced(&text));
    }
    let existing = result.changes.iter().filter(|change| change.kind != ChangeKind::Deleted);
    let locations: Vec<_> = existing.map(location).collect();
    ToolCallUpdateFields::new()
        .title(title(&result.tool, kind, &result.subject))
        .status(if result.is_error { ToolCallStatus::Failed } else { ToolCallStatus::Completed })
        .content(content)
        .locations((!locations.is_empty()).then_some(locations))
}

/// One for each hunk.
pub(super) fn diffs(change: &FileChange) -> impl Iterator<Item = ToolCallContent> {
    let without = |sign: char, hunk: &Hunk| -> String {
        let kept = hunk.lines.iter().filter(|line| !line.starts_with(sign));
        kept.flat_map(|line| [line.get(1..).unwrap_or_default(), "\n"]).collect()
    };
    change.hunks.iter().map(move |hunk| {
        let old = (change.kind != ChangeKind::Created).then(|| without('+', hunk));
        Diff::new(&change.path, without('-', hunk)).old_text(old).into()
    })
}

/// Editors take text for Markdown, which output is not.
pub(super) fn fenced(text: &str) -> ToolCallContent {
    nibiru_protocol::words::fenced("", text).into()
}

/// At the first changed line.
fn location(change: &FileChange) -> ToolCallLocation {
    let context = |hunk: &Hunk| hunk.lines.iter().take_while(|line| line.starts_with(' ')).count();
    let line = change.hunks.first().and_then(|hunk| u32::try_from(hunk.new_start + context(hunk)).ok());
    ToolCallLocation::new(&change.path).line(line)
}

fn title(tool: &str, kind: ToolKind, subject: &str) -> String {
    match kind {
        _ if subject.is_empty() => tool.into(),
        ToolKind::Execute => subject.into(),
        _ => format!("{tool} {subject}"),
    }
}

pub(super) fn kind(declared: nibiru_protocol::ToolKind) -> ToolKind {
    use nibiru_protocol::ToolKind::*;
    match declared {
        Read => ToolKind::Read,
        Edit | Patch => ToolKind::Edit,
        Search => ToolKind::Search,
        Command => ToolKind::Execute,
        Fetch => ToolKind::Fetch,
        Delegate | Todo => ToolKind::Think,
        StartPlan | Plan => ToolKind::SwitchMode,
        Load | Question | Answer | Other => ToolKind::Other,
    }
}
