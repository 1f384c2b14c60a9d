//! A form as the browser has sent it.

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

#[derive(Debug, Deserialize)]
pub(crate) struct Form {
    /// It stays the same when the form is sent again, so that nothing happens twice.
    pub id: uuid::Uuid,
    pub action: String,
    fields: Vec<(String, String)>,
}

impl Form {
    /// Empty if it is not there.
    pub(crate) fn get(&self, name: &str) -> &str {
        self.fields.iter().rfind(|(known, _)| known == name).map_or("", |(_, value)| value)
    }

    pub(crate) fn all(&self, name: &str) -> Vec<String> {
        self.fields.iter().filter(|(known, _)| known == name).map(|(_, value)| value.clone()).collect()
    }

    /// A value that the page has written with [`encoded`].
    pub(crate) fn decoded<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        serde_json::from_str(self.get(name)).context("That form is out of date. Reload the page")
    }
}

pub(crate) fn encoded(value: &impl Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default()
}
