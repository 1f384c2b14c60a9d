//! Which model answers an agent, and what is known of it.

use std::sync::Arc;

use nibiru_model::{Effort, Error, Provider, Usage};

use crate::agent::Agent;
use crate::{Ending, lock};

pub(crate) struct Choice {
    model: Arc<dyn Provider>,
    effort: Option<Effort>,
    /// Takes the model's place until the turn ends, with how many fallbacks have been tried.
    stand_in: Option<(Arc<dyn Provider>, usize)>,
    turn_effort: Option<Effort>,
    /// The window, where the provider has shown it to be smaller than the catalogue says.
    real_window: Option<u64>,
    pub last_usage: Option<Usage>,
}

impl Choice {
    pub(crate) fn new(model: Arc<dyn Provider>, effort: Option<Effort>) -> Self {
        Self { model, effort, stand_in: None, turn_effort: None, real_window: None, last_usage: None }
    }
}

impl Agent {
    pub(crate) fn model(&self) -> Arc<dyn Provider> {
        let choice = lock(&self.choice);
        choice.stand_in.as_ref().map_or(&choice.model, |(model, _)| model).clone()
    }

    /// For side jobs.
    pub(crate) fn small_model(&self) -> Arc<dyn Provider> {
        let model = self.model();
        self.shared.loaded().small_model(model.info()).unwrap_or(model)
    }

    pub(crate) fn effort(&self) -> Option<Effort> {
        let choice = lock(&self.choice);
        choice.turn_effort.or(choice.effort)
    }

    pub(crate) fn choose(&self, model: Arc<dyn Provider>) {
        let choice = &mut *lock(&self.choice);
        *choice = Choice::new(model, choice.effort);
    }

    pub(crate) fn set_effort(&self, effort: Option<Effort>) {
        lock(&self.choice).effort = effort;
    }

    /// The window that the conversation has to fit, in tokens.
    pub(crate) fn window(&self) -> u64 {
        let config = &self.shared.loaded().config;
        let wanted =
            config.env.number("CLAUDE_CODE_AUTO_COMPACT_WINDOW").or(config.settings.auto_compact_window);
        let (stated, real) = (self.model().info().window, lock(&self.choice).real_window);
        [wanted, real].into_iter().flatten().fold(stated, u64::min).max(1000)
    }

    pub(crate) fn learn_window(&self, tokens: u64) {
        lock(&self.choice).real_window = Some(tokens);
    }

    pub(crate) fn note_usage(&self, usage: Usage) {
        lock(&self.choice).last_usage = Some(usage);
    }

    /// Switches to the next fallback model for the rest of the turn, if there is one.
    pub(crate) fn fall_back(&self, cause: &Error) -> bool {
        let loaded = self.shared.loaded();
        let named = &self.shared.setup.fallback_models;
        let names = if named.is_empty() { &loaded.config.settings.fallback_model } else { named };
        let tried = lock(&self.choice).stand_in.as_ref().map_or(0, |(_, tried)| *tried);
        for (index, name) in names.iter().enumerate().skip(tried) {
            match loaded.open_model(Some(name)) {
                Ok(model) => {
                    self.warn(format!("Using {} for this turn, because: {cause}", model.info().id));
                    lock(&self.choice).stand_in = Some((model, index + 1));
                    return true;
                }
                Err(error) => self.warn(format!("The fallback model cannot be used: {error}")),
            }
        }
        false
    }

    pub(crate) fn override_for_turn(&self, model: Option<Arc<dyn Provider>>, effort: Option<Effort>) {
        let choice = &mut *lock(&self.choice);
        choice.stand_in = model.map(|model| (model, 0)).or(choice.stand_in.take());
        choice.turn_effort = effort.or(choice.turn_effort);
    }

    /// Drops what lasts for one turn only.
    pub(crate) fn leave_turn(&self) {
        lock(&self.grants).clear();
        let mut choice = lock(&self.choice);
        let was_overridden = choice.stand_in.take().is_some() | choice.turn_effort.take().is_some();
        choice.real_window.take_if(|_| was_overridden);
        drop(choice);
        // A resume takes its model from the last frame.
        if was_overridden && let Err(Ending::Failed(problem)) = self.update_frame() {
            self.warn(problem);
        }
    }
}
