//! The `modelOverrides` setting: the id to send in place of a model's own.

use std::collections::BTreeMap;

use super::alias::{WIDE, split_wide};
use crate::catalogue;

#[derive(Default)]
pub(super) struct Overrides(pub(super) BTreeMap<String, String>);

impl Overrides {
    /// A key may spell a Claude model with its date or without.
    pub(super) fn of(&self, name: &str) -> Option<String> {
        let (id, wide) = split_wide(name);
        let claude =
            |id: &str| catalogue::find(id).filter(|_| id.starts_with("claude-")).map(|entry| &entry.ids);
        let same_model =
            || self.0.iter().find(|(key, _)| claude(key).is_some_and(|it| Some(it) == claude(id)));
        let other = self.0.get(id).or_else(|| Some(same_model()?.1))?;
        Some(if wide { format!("{}{WIDE}", split_wide(other).0) } else { other.clone() })
    }

    /// The model that `id` stands for at `provider`. An ARN or a deployment's name says nothing of that itself.
    pub(super) fn original(&self, provider: &str, id: &str) -> Option<&str> {
        let is_it = |other: &str| other == id || other.split_once('/') == Some((provider, id));
        self.0.iter().find(|(_, other)| is_it(split_wide(other).0)).map(|(key, _)| key.as_str())
    }
}
