//! Tells nibiru of each change that a confined command is about to make, so that a rewind can undo it.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::io::Errno;

use super::channel::{Channel, Message};
use crate::sandbox::blocked::Blocked;
use crate::snapshot::Touch;

pub(super) struct Reports {
    channel: Arc<Channel>,
    /// A build makes thousands of files in folders that no checkpoint watches, so each folder is asked about once.
    watched: RefCell<HashMap<PathBuf, bool>>,
}

impl Reports {
    pub(super) fn new(channel: Arc<Channel>) -> Self {
        Self { channel, watched: RefCell::default() }
    }

    /// Fails if the change would destroy the last copy of something.
    pub(super) fn announce(&self, touch: Touch) -> io::Result<()> {
        let (path, source) = match &touch {
            Touch::Modify(path) | Touch::Replace(path) | Touch::Remove(path) => (path, None),
            Touch::Move(from, to) => (to, Some(from)),
        };
        if !source.into_iter().chain([path]).any(|path| self.is_watched(path)) {
            return Ok(());
        }
        let lost = Blocked::LastCopy(path.to_string_lossy().into_owned());
        if !self.channel.ask(&Message::Touching(touch), None) {
            self.channel.report(lost);
            return Err(Errno::ACCESS.into());
        }
        Ok(())
    }

    fn is_watched(&self, path: &Path) -> bool {
        let Some(folder) = path.parent() else { return false };
        let ask = || self.channel.ask(&Message::Watches(folder.into()), None);
        *self.watched.borrow_mut().entry(folder.to_owned()).or_insert_with(ask)
    }
}
