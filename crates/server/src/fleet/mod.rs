//! All of a user's sessions. There is no daemon: each has a process, a record, a lock and a socket of its own.

mod control;
mod keeper;
mod launch;
mod merge;
mod record;
mod registry;
mod slots;
mod tracker;
mod wire;
mod work;

use std::path::PathBuf;

use nibiru_config::Places;

pub use keeper::Keeper;
pub use launch::Launch;
pub use merge::MergePlan;

/// Making one costs nothing.
#[derive(Clone)]
pub struct Fleet {
    places: Places,
    /// The sandbox hides it with the rest of nibiru's home, so no confined command can reach a socket.
    folder: PathBuf,
}

impl Fleet {
    pub fn new(places: &Places) -> Self {
        Self { folder: places.nibiru_home.join("fleet"), places: places.clone() }
    }

    fn file(&self, id: &str, extension: &str) -> PathBuf {
        self.folder.join(format!("{id}.{extension}"))
    }
}
