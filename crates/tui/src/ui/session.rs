//! Starting the agent, and exchanging one conversation for another.

use nibiru_protocol::request::{Start, SwitchSession};
use nibiru_protocol::{RequestError, Switch};

use super::{Effect, Ui};
use crate::screens;

impl Ui {
    pub(crate) fn start(&mut self) {
        self.request_in_background(Start, Self::started);
    }

    pub(crate) fn switch(&mut self, how: Switch) {
        screens::ending::confirm(self, false, move |ui| {
            let has_moved = matches!(how, Switch::Folder(_));
            ui.request_in_background(SwitchSession { how: how.clone() }, move |ui, outcome| {
                if has_moved && outcome.is_ok() {
                    screens::trust::after_move(ui);
                }
                ui.started(outcome);
            });
        });
    }

    /// The id that reopens the present conversation, if it is stored.
    pub(crate) fn resumable_id(&self) -> Option<&str> {
        let info = self
            .session
            .info
            .as_ref()
            .filter(|_| self.session.preferences.keeps_session && self.session.chat.has_prompts);
        info.map(|info| info.id.as_str())
    }

    pub(crate) fn fail(&mut self, why: impl ToString) {
        self.effects.push_back(Effect::Exit(Err(why.to_string())));
    }

    fn started(&mut self, outcome: Result<Vec<String>, RequestError>) {
        match outcome {
            Ok(unsent) => self.take_unsent(unsent),
            Err(RequestError::NoModel(why)) => screens::login::first_run(self, &why),
            Err(RequestError::Cancelled | RequestError::Ended) => {}
            Err(error) if self.session.info.is_some() => self.complain(error),
            Err(error) => self.fail(error),
        }
    }
}
