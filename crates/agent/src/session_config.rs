//! What a session was launched with, and what it has loaded since.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use nibiru_config::Skill;
use nibiru_host::sandbox::TempFolder;
use nibiru_host::{file, lock};
use nibiru_protocol::Content;
use nibiru_session::SessionPaths;

use crate::api::{Approver, Setup};
use crate::loaded::Loaded;
use crate::text::{clip, defuse};

pub(crate) struct SessionConfig {
    pub setup: Setup,
    /// The main conversation's files.
    pub paths: SessionPaths,
    pub temp: Arc<TempFolder>,
    loaded: Mutex<Arc<Loaded>>,
}

impl SessionConfig {
    pub(crate) fn new(setup: Setup, paths: SessionPaths, loaded: Loaded) -> Self {
        Self {
            temp: Arc::new(TempFolder::new(&setup.places.env)),
            setup,
            paths,
            loaded: Mutex::new(Arc::new(loaded)),
        }
    }

    pub(crate) fn loaded(&self) -> Arc<Loaded> {
        lock(&self.loaded).clone()
    }

    pub(crate) fn replace(&self, loaded: Loaded) {
        *lock(&self.loaded) = Arc::new(loaded);
    }

    /// The user's files as they are now. They count once they are given to [`Self::replace`].
    pub(crate) fn read_again(&self) -> Loaded {
        Loaded::new(&self.setup, Some(&self.loaded()))
    }

    pub(crate) fn can_ask(&self) -> bool {
        self.setup.approver != Approver::Nobody && !self.never_prompts()
    }

    pub(crate) fn never_prompts(&self) -> bool {
        self.loaded().config.settings.permissions.deny_instead_of_prompting
    }

    /// `CLAUDE_ENV_FILE`: hooks append exports to it, and each command runs it first.
    pub(crate) fn env_file(&self) -> PathBuf {
        self.paths.folder().join("env.sh")
    }

    pub(crate) fn find_skill(&self, name: &str) -> Option<Skill> {
        lock(&self.loaded().skills).find(name).cloned()
    }

    /// Whatever its source, no secret and no forged reminder reaches the model.
    pub(crate) fn make_safe(&self, content: &mut [Content]) {
        let loaded = self.loaded();
        for part in content {
            if let Content::Text { text } = part {
                *text = defuse(&loaded.without_keys(text)).into_owned();
            }
        }
    }

    /// Returns `shown` bytes of the text with a pointer to the rest, and the file if it could be written.
    pub(crate) fn save_whole(&self, what: &str, text: &str, shown: usize) -> (String, Option<PathBuf>) {
        let name = format!("{}.txt", &blake3::hash(text.as_bytes()).to_hex()[..16]);
        let path = self.paths.outputs().join(name);
        let (pointer, saved) = match file::write_private(&path, text.as_bytes()) {
            Ok(()) => (format!("is in {}", path.display()), Some(path)),
            Err(error) => (format!("could not be saved: {error}"), None),
        };
        (format!("{}\n\n[The whole {what} {pointer}]", clip(text, shown)), saved)
    }
}
