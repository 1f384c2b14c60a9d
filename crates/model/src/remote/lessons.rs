//! The adaptations that a session has made for one model.

use std::mem::discriminant;

use crate::wire::Adaptation;

/// Far more than any provider needs. It ends a series of refusals that each name something new.
const MAX_ADAPTATIONS: usize = 64;

#[derive(Default)]
pub(crate) struct Lessons {
    adaptations: Vec<Adaptation>,
    /// How many of them, from the first, were part of a request that succeeded.
    proven: usize,
    /// What the user has heard of, also where it was taken back.
    told: Vec<Adaptation>,
}

impl Lessons {
    pub(super) fn adaptations(&self) -> &[Adaptation] {
        &self.adaptations
    }

    pub(super) fn has_room(&self) -> bool {
        self.adaptations.len() < MAX_ADAPTATIONS
    }

    /// Returns whether it is news to the user.
    pub(super) fn learn(&mut self, adaptation: Adaptation) -> bool {
        // A balance falls many times.
        let is_same = |told: &Adaptation| match adaptation {
            Adaptation::AffordableOutput(_) => discriminant(told) == discriminant(&adaptation),
            _ => *told == adaptation,
        };
        let is_news = !self.told.iter().any(is_same);
        if is_news {
            self.told.push(adaptation.clone());
        }
        if !self.adaptations.contains(&adaptation) {
            self.adaptations.push(adaptation);
        }
        is_news
    }

    /// Takes up those of an earlier run of the session, whose balance may since have been raised.
    pub(super) fn recall(&mut self, earlier: Vec<Adaptation>) {
        for adaptation in earlier.into_iter().take(MAX_ADAPTATIONS) {
            if !matches!(adaptation, Adaptation::AffordableOutput(_)) {
                self.learn(adaptation);
            }
        }
    }

    /// A request with the first `count` adaptations has succeeded.
    pub(super) fn confirm(&mut self, count: usize) {
        self.proven = self.proven.max(count.min(self.adaptations.len()));
    }

    /// The request was refused for good, so what was tried for it did not help.
    pub(super) fn drop_unproven(&mut self) {
        self.adaptations.truncate(self.proven);
    }
}
