//! Calls the user back when a long turn ends or needs an answer.

use std::time::Duration;

use nibiru_protocol::{Ending, TurnReport};

use crate::format;
use crate::text::clean;
use crate::ui::{Effect, Ui};

/// After a shorter turn the user is taken to be still looking, unless the terminal says otherwise.
const LONG_TURN: Duration = Duration::from_secs(20);

#[derive(Default)]
pub(super) struct Attention {
    /// `None` where the terminal has not said.
    pub(super) focused: Option<bool>,
    /// The name that the terminal has given for itself.
    pub(super) terminal: String,
}

impl Attention {
    pub(super) fn turn_ended(&self, report: &TurnReport, ui: &mut Ui) {
        let text = match report.ending {
            Ending::Interrupted => return,
            Ending::Completed => "Done",
            _ => "Stopped with a problem",
        };
        self.call(text, report.duration, ui);
    }

    pub(super) fn answer_needed(&self, tool: &str, ui: &mut Ui) {
        self.call(
            &format!("{tool} needs your answer"),
            ui.session.chat.turn.as_ref().map_or(LONG_TURN, |turn| format::since(turn.started)),
            ui,
        );
    }

    fn call(&self, text: &str, waited: Duration, ui: &mut Ui) {
        if self.focused != Some(false) && waited < LONG_TURN {
            return;
        }
        let channel = match ui.session.preferences.notification_channel.as_deref() {
            None | Some("auto") => self.terminal.to_lowercase(),
            Some(channel) => channel.to_owned(),
        };
        let text = clean(text);
        let sequence = match channel.as_str() {
            "notifications_disabled" => return,
            "iterm2_with_bell" => format!("\x1b]9;nibiru: {text}\x07\x07"),
            name if name.starts_with("iterm2") || name.starts_with("wezterm") => {
                format!("\x1b]9;nibiru: {text}\x07")
            }
            name if name.starts_with("kitty") => format!("\x1b]99;;nibiru: {text}\x1b\\"),
            name if name.starts_with("ghostty") || name.starts_with("foot") => {
                format!("\x1b]777;notify;nibiru;{text}\x07")
            }
            _ => "\x07".to_owned(),
        };
        ui.effects.push_back(Effect::Signal(sequence));
    }
}
