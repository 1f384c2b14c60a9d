//! Lists, searches, exports and deletes stored sessions.

use std::cmp::Reverse;
use std::path::Path;

use nibiru_agent::{Timeline, open_snapshots};
use nibiru_config::Places;
use nibiru_model::Arguments;
use nibiru_protocol::words::fenced;
use nibiru_session::{
    Entry, Error, Log, Reader, Record, ResultRecord, SessionPaths, Store, Summary, Transcripts,
};

use crate::Masker;

/// How many characters around a match are shown.
const EXCERPT_MARGIN: usize = 60;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    ThisFolder,
    /// This folder and its repository's worktrees.
    WithWorktrees,
    Everywhere,
}

#[derive(Debug, Clone)]
pub struct Listed {
    pub summary: Summary,
    /// It is Claude Code's, and resuming it imports a copy.
    pub is_transcript: bool,
}

/// The newest `limit` sessions, with Claude Code's transcripts of this folder among them.
pub fn list(places: &Places, reach: Reach, limit: usize) -> Vec<Listed> {
    let own = logs(places, reach).into_iter().filter_map(Summary::read).take(limit);
    let own = own.map(|summary| Listed { summary, is_transcript: false });
    let theirs =
        transcripts(places).list().take(limit).map(|summary| Listed { summary, is_transcript: true });
    let mut listed: Vec<_> = own.chain(theirs).collect();
    listed.sort_by_key(|listed| Reverse(listed.summary.modified));
    listed.truncate(limit);
    listed
}

/// By id, title or the start of an id. A transcript of Claude Code's is imported.
pub fn find(places: &Places, name: &str) -> Result<SessionPaths, Error> {
    transcripts(places).find_or_import(name)
}

/// nibiru's sessions that hold `text` on any branch, whatever its case, each with its first match. Newest first.
pub fn search(places: &Places, reach: Reach, text: &str) -> impl Iterator<Item = (Summary, String)> + use<> {
    let wanted = text.to_lowercase();
    logs(places, reach).into_iter().filter_map(move |paths| {
        let excerpt =
            Reader::open(&paths).ok()?.all().find_map(|entry| excerpt(&searchable(entry)?, &wanted))?;
        Some((Summary::read(paths)?, excerpt))
    })
}

/// The current branch as Markdown.
pub fn export(places: &Places, name: &str, masker: Option<Masker>) -> Result<String, Error> {
    let show = |path: &Path| nibiru_host::file::shown(path, &places.start);
    let part = |entry: Entry| match entry.record {
        Record::Prompt(prompt) => Some(format!("## You\n\n{}\n\n## nibiru", prompt.typed_text().trim())),
        Record::Reply { reply, .. } => Some(reply.text().trim().to_owned()).filter(|text| !text.is_empty()),
        Record::Result(result) => Some(call_as_markdown(&result, show)),
        Record::Compaction(compaction) => Some(format!("**Compacted**\n\n{}", compaction.summary)),
        _ => None,
    };
    Ok(join_parts(Reader::open(&find(places, name)?)?.path().filter_map(part).collect(), masker))
}

/// Each part is masked on its own, so that a private key which was cut short does not take the rest with it.
pub fn join_parts(mut parts: Vec<String>, masker: Option<Masker>) -> String {
    if let Some(mut masker) = masker {
        parts.iter_mut().for_each(|part| masker.mask(part));
    }
    parts.join("\n\n")
}

/// Deletes one of nibiru's own sessions and the copies of files that only it needed, unless it is open.
/// Returns its id.
pub fn delete(places: &Places, name: &str) -> Result<String, Error> {
    let paths = Store::new(&places.nibiru_home, &places.start).find(name)?;
    let (_held, reader) = Log::resume(paths.clone())?;
    drop_checkpoints(places, &reader)?;
    paths.delete().map(|()| paths.id().to_owned())
}

/// The last session of a folder takes the folder's baseline with it.
fn drop_checkpoints(places: &Places, session: &Reader) -> Result<(), Error> {
    let start = session
        .all()
        .find_map(|entry| if let Record::Start(it) = entry.record { Some(it.cwd) } else { None });
    let places = Places { start: start.unwrap_or_else(|| places.start.clone()), ..places.clone() };
    let is_other = |other: &SessionPaths| other != session.paths();
    let is_last = !Store::new(&places.nibiru_home, &places.start).sessions().iter().any(is_other);
    let steps_of = |reader: &Reader| Timeline::read(reader).steps().cloned().collect::<Vec<_>>();
    let others = logs(&places, Reach::Everywhere).into_iter().filter(is_other);
    let others = others.filter_map(|other| Reader::open(&other).ok()).flat_map(|reader| steps_of(&reader));
    let dropped = open_snapshots(&places).forget(&steps_of(session), others, is_last);
    dropped.map_err(Error::io("delete the checkpoints of", session.paths().log()))
}

/// A call with its output and its diffs. `show` words a path.
pub fn call_as_markdown(result: &ResultRecord, show: impl Fn(&Path) -> String) -> String {
    let outcome = match (result.refused, result.is_error) {
        (true, _) => ", refused",
        (false, true) => ", failed",
        (false, false) => "",
    };
    let mut parts = vec![
        format!("**{}{outcome}**", result.tool),
        fenced("", &format!("{}\n\n{}", result.subject, result.text())),
    ];
    for change in &result.changes {
        let hunks = change.hunks.iter().map(|hunk| format!("{hunk}\n")).collect::<String>();
        parts.push(fenced("diff", &format!("--- {0}\n+++ {0}\n{hunks}", show(&change.path))));
    }
    parts.join("\n\n")
}

fn transcripts(places: &Places) -> Transcripts {
    Transcripts::new(&places.claude_dir, &places.start, &Store::new(&places.nibiru_home, &places.start))
}

/// Newest first.
#[doc(hidden)]
pub fn logs(places: &Places, reach: Reach) -> Vec<SessionPaths> {
    let here = Store::new(&places.nibiru_home, &places.start);
    let stores = match reach {
        Reach::ThisFolder => vec![here],
        Reach::WithWorktrees => [here.of_worktrees(&places.start), vec![here]].concat(),
        Reach::Everywhere => Store::all(&places.nibiru_home),
    };
    let mut logs: Vec<_> = stores.iter().flat_map(Store::sessions).collect();
    logs.sort_by_cached_key(|paths| Reverse(paths.log().metadata().and_then(|log| log.modified()).ok()));
    logs
}

/// Instructions and reminders are left out, as they would match in every session.
fn searchable(entry: Entry) -> Option<String> {
    Some(match entry.record {
        Record::Prompt(prompt) => prompt.typed_text(),
        Record::Title { title } => title,
        Record::Result(result) => format!("{}\n{}", result.subject, result.text()),
        Record::Reply { reply, .. } => {
            let inputs = reply.calls().filter_map(|call| match &call.arguments {
                Arguments::Parsed(input) => input.as_object(),
                Arguments::Broken { .. } => None,
            });
            let values = inputs.flat_map(|input| input.values().filter_map(|value| value.as_str()));
            values.fold(reply.text(), |text, value| text + "\n" + value)
        }
        _ => return None,
    })
}

/// `wanted` is in lower case.
fn excerpt(text: &str, wanted: &str) -> Option<String> {
    let lower = text.to_lowercase();
    let before = lower[..lower.find(wanted)?].chars().count();
    let around = text.chars().skip(before.saturating_sub(EXCERPT_MARGIN));
    let around: String =
        around.take(before.min(EXCERPT_MARGIN) + wanted.chars().count() + EXCERPT_MARGIN).collect();
    Some(around.split_whitespace().collect::<Vec<_>>().join(" "))
}
