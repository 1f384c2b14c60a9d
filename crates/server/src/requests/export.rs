//! The conversation as a Markdown file.

use std::fs::File;
use std::io::Write;

use nibiru_ops::Masker;
use nibiru_ops::sessions::{call_as_markdown, join_parts};
use nibiru_protocol::request::Export;
use nibiru_protocol::words::fenced;
use nibiru_protocol::{Folders, Notice, Piece, Transcript};

use super::{Context, Outcome, failed};

pub(crate) fn save(
    request: Export,
    chat: &Transcript,
    Context { folders, config, .. }: &Context,
) -> Outcome<Export> {
    let mut path = folders.resolve(&request.path);
    if path.is_dir() {
        path.push(format!("nibiru-{}.md", jiff::Zoned::now().strftime("%Y-%m-%d-%H%M%S")));
    }
    let masker = Masker::new(config).map_err(|error| failed(format!("Cannot mask the export: {error}")))?;
    let text =
        join_parts(chat.pieces.iter().filter_map(|piece| markdown(piece, folders)).collect(), Some(masker));
    let shown = folders.show(&path);
    File::create_new(&path)
        .and_then(|mut file| writeln!(file, "{text}"))
        .map_err(|error| failed(format!("Cannot make {shown}: {error}. Give another name.")))?;
    Ok(Notice::info(format!("Saved the conversation in {shown}.")))
}

fn markdown(piece: &Piece, folders: &Folders) -> Option<String> {
    Some(match piece {
        Piece::Prompt { text, .. } => format!("## You\n\n{}\n\n## nibiru", text.trim()),
        Piece::Answer(text) => text.trim().to_owned(),
        Piece::Call(result, _) | Piece::Shell(result) => call_as_markdown(result, |path| folders.show(path)),
        Piece::Check(run) => {
            format!(
                "**Check {}**\n\n{}",
                if run.passed { "passed" } else { "failed" },
                fenced("", &format!("{}\n{}", run.command, run.output))
            )
        }
        Piece::Compacted(compacted) => format!("**Compacted**\n\n{}", compacted.summary.as_ref()?),
        Piece::Closing(report) => format!("*{}*", report.ending.describe()?),
        _ => return None,
    })
}
