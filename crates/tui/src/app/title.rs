//! The terminal's title, which tells a tab that needs the user from one that does not.

use nibiru_protocol::Piece;
use nibiru_protocol::words::start_of;

use crate::text::clean;
use crate::ui::Ui;

const NAME_CHARS: usize = 40;

/// `None` leaves the title alone.
pub(super) fn of(ui: &Ui) -> Option<String> {
    if ui.env.is_on("CLAUDE_CODE_DISABLE_TERMINAL_TITLE") || ui.env.get("TERM") == Some("dumb") {
        return None;
    }
    let session = &ui.session;
    let first_prompt =
        || {
            session.chat.pieces.iter().find_map(|piece| {
                if let Piece::Prompt { text, .. } = piece { Some(text.as_str()) } else { None }
            })
        };
    let name = session.status.as_ref().and_then(|status| status.title.as_deref()).or_else(first_prompt);
    let name = name.or_else(|| ui.folders().start.file_name()?.to_str()).unwrap_or_default();
    let state = match () {
        () if !session.questions.is_empty() => "Needs you: ",
        () if session.chat.is_busy() => "Working: ",
        () => "",
    };
    Some(format!("{state}{} · nibiru", clean(&start_of(name, NAME_CHARS))))
}
