//! `nibiru logs`

use anyhow::Result;
use nibiru_protocol::words::start_of;
use nibiru_protocol::{Job, JobState, Piece};
use nibiru_server::fleet::Fleet;

use crate::commands::say;

const SUBJECT_CHARS: usize = 200;

pub(super) async fn print(fleet: &Fleet, jobs: &[Job]) -> Result<()> {
    for job in jobs {
        if jobs.len() > 1 {
            say(format!("== {}", job.id))?;
        }
        let chat = fleet.transcript(&job.id).await?;
        chat.pieces.iter().filter_map(line).try_for_each(say)?;
        for call in chat.running() {
            say(format!("* {} {}  running", call.tool, start_of(&call.subject, SUBJECT_CHARS)))?;
        }
        if matches!(job.state, JobState::Blocked | JobState::Failed) {
            say(format!("[{}] {}", job.state.name(), job.detail))?;
        }
    }
    Ok(())
}

fn line(piece: &Piece) -> Option<String> {
    Some(match piece {
        Piece::Prompt { text, folded, .. } => format!("> {}", folded.as_ref().unwrap_or(text)),
        Piece::Answer(text) => text.trim_end().into(),
        Piece::Call(result, _) | Piece::Shell(result) => {
            format!("* {} {}  {}", result.tool, start_of(&result.subject, SUBJECT_CHARS), result.summary)
        }
        Piece::Check(run) => {
            format!("* Check {}  {}", run.command, if run.passed { "passed" } else { "failed" })
        }
        Piece::Notice(notice) => notice.text.clone(),
        _ => return None,
    })
}
