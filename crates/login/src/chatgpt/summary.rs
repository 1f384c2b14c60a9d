//! What is asked of the account many times a step, without reading its file each time.

use std::collections::BTreeSet;
use std::time::SystemTime;

use nibiru_config::AccountFile;

#[derive(Default)]
pub(super) struct Summary {
    /// The file's time and size when it was read. `None` while there is no file.
    stamp: Option<(Option<SystemTime>, u64)>,
    /// A damaged file counts, so that the first request names it and no other provider is billed instead.
    pub(super) is_signed_in: bool,
    pub(super) models: Vec<String>,
    /// Replaced tokens stay, as they may still be valid.
    pub(super) secrets: BTreeSet<String>,
}

impl Summary {
    pub(super) fn update(&mut self, file: &AccountFile) {
        let stamp = file.path().metadata().ok().map(|metadata| (metadata.modified().ok(), metadata.len()));
        if stamp == self.stamp {
            return;
        }
        self.stamp = stamp;
        let Ok(account) = file.read() else {
            self.is_signed_in = true;
            return;
        };
        self.is_signed_in = account.uses_plan && account.tokens.is_some();
        self.models = account.models;
        if let Some(tokens) = account.tokens {
            self.secrets.extend([tokens.access, tokens.refresh]);
        }
    }
}
