//! An editor's unsaved buffers. A read sees them. An edit saves them first, so that its checkpoint holds
//! the user's work, and then gives the result back to the editor.
//!
//! An editor does not say whether a buffer is unsaved, and one that it has yet to reload differs from its
//! file too. Saving that would undo a change, so it has to be told apart.

use std::collections::{BTreeSet, HashSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use nibiru_host::file::FileChange;
use nibiru_host::platform::Canonical;
use nibiru_host::{file, lock};
use nibiru_policy::Effect;
use nibiru_protocol::Buffer;
use nibiru_tools::Failure;
use nibiru_tools::files::SeenFiles;
use tokio::task::spawn_blocking;

use crate::api::{Asking, Event};
use crate::base::Base;
use crate::events::Events;
use crate::proposal::Proposal;
use crate::session_config::SessionConfig;

const MAX_BUFFER_BYTES: u64 = 8 << 20;
/// An editor that takes longer is taken to have nothing unsaved.
const PATIENCE: Duration = Duration::from_secs(10);

/// What shows that a buffer is only behind its file.
#[derive(Default)]
pub(crate) struct KnownVersions {
    /// The versions that have been seen on disk.
    stored: Mutex<HashSet<blake3::Hash>>,
    /// The files that commands have changed since the last prompt.
    overtaken: Mutex<BTreeSet<PathBuf>>,
}

impl KnownVersions {
    pub(crate) fn overtake(&self, changes: &[FileChange]) {
        lock(&self.overtaken).extend(changes.iter().map(|change| change.path.clone()));
    }

    /// By the time that the user has typed a prompt, the editor has reloaded.
    pub(crate) fn caught_up(&self) {
        lock(&self.overtaken).clear();
    }

    fn is_unsaved(&self, buffer: &Buffer, on_disk: &str) -> bool {
        let mut stored = lock(&self.stored);
        stored.insert(version(&buffer.path, on_disk));
        let real = buffer.path.canonical().unwrap_or_else(|_| buffer.path.clone());
        !stored.contains(&version(&buffer.path, &buffer.text)) && !lock(&self.overtaken).contains(&real)
    }
}

/// One agent's way to the editor.
#[derive(Clone)]
pub(crate) struct Buffers {
    config: Arc<SessionConfig>,
    events: Events,
    seen: Arc<SeenFiles>,
    pub known: Arc<KnownVersions>,
}

impl Buffers {
    pub(crate) fn new(base: &Base, known: Arc<KnownVersions>) -> Self {
        Self { config: base.config.clone(), events: base.events.clone(), seen: base.seen.clone(), known }
    }

    /// Lets the file tools see the unsaved text of the files that this call names, and returns it.
    pub(crate) async fn see(&self, proposal: &Proposal) -> Vec<Buffer> {
        let mut unsaved = Vec::new();
        for effect in proposal.effects.iter().filter(|_| self.config.setup.has_buffers) {
            let (Effect::Read(path) | Effect::Write(path)) = effect else { continue };
            self.seen.unsaved.release(path);
            let Some(bytes) = self.editable_file(path).await else { continue };
            let Some(buffer) = self.read_buffer(path).await else { continue };
            if self.known.is_unsaved(&buffer, &file::decode(&bytes)) {
                self.seen.unsaved.hold(path, &bytes, &buffer.text);
                unsaved.push(buffer);
            }
        }
        unsaved
    }

    /// As [`Self::see`], but saves those that the call will change, and returns only them.
    pub(crate) async fn save_for_edit(&self, proposal: &Proposal) -> Result<Vec<Buffer>, Failure> {
        let mut buffers = self.see(proposal).await;
        buffers.retain(|buffer| proposal.effects.contains(&Effect::Write(buffer.path.clone())));
        for Buffer { path, text } in &buffers {
            let Some(bytes) = self.seen.unsaved.release(path) else { continue };
            let copy = self.save(path, bytes).await.map_err(|error| {
                let name = path.display();
                format!("Cannot save the editor's changes to {name}: {error}. The edit was not made.")
            })?;
            self.events.inform(format!(
                "Saved {} to edit it. What it held is in {}",
                path.display(),
                copy.display()
            ));
            lock(&self.known.stored).insert(version(path, text));
        }
        Ok(buffers)
    }

    /// Returns where the old file is kept: another program may have changed it behind the editor's back.
    async fn save(&self, path: &Path, bytes: Vec<u8>) -> io::Result<PathBuf> {
        let (path, folder) = (path.to_owned(), self.config.paths.folder().join("replaced"));
        let save = move || {
            let old = file::read(&path, MAX_BUFFER_BYTES)?;
            let copy = folder.join(&blake3::hash(&old).to_hex()[..16]);
            file::write_private(&copy, &old)?;
            file::write(&path, &bytes).map(|()| copy)
        };
        spawn_blocking(save).await?
    }

    /// An editor reloads a saved buffer by itself, but not these.
    pub(crate) async fn update_editor(&self, saved: Vec<Buffer>) {
        for buffer in saved {
            let Some(bytes) = self.editable_file(&buffer.path).await else { continue };
            let (path, text) = (buffer.path.clone(), file::decode(&bytes).replace("\r\n", "\n"));
            let text = if buffer.text.contains("\r\n") { text.replace('\n', "\r\n") } else { text };
            // What the user has typed meanwhile must not be overwritten.
            let is_updated = match self.read_buffer(&path).await {
                Some(now) if now.text == text => true,
                Some(now) if now == buffer => {
                    self.ask_editor(Event::WriteBuffer, Buffer { text, ..now }).await.is_some()
                }
                _ => false,
            };
            if !is_updated {
                let name = path.display();
                self.events.warn(format!("{name} was edited on disk, but its buffer could not be updated."));
            }
        }
    }

    /// The bytes of a file that an editor could hold as text.
    async fn editable_file(&self, path: &Path) -> Option<Vec<u8>> {
        let is_notebook = path.extension().is_some_and(|extension| extension == "ipynb");
        if is_notebook || path.starts_with(&self.config.setup.places.nibiru_home) {
            return None;
        }
        let path = path.to_owned();
        let bytes = spawn_blocking(move || file::read(&path, MAX_BUFFER_BYTES)).await.ok()?.ok()?;
        (!file::is_binary(&bytes)).then_some(bytes)
    }

    async fn read_buffer(&self, path: &Path) -> Option<Buffer> {
        let text = self.ask_editor(Event::ReadBuffer, path.to_owned()).await?;
        let text = text.strip_prefix('\u{feff}').map(String::from).unwrap_or(text);
        (text.len() as u64 <= MAX_BUFFER_BYTES).then(|| Buffer { path: path.to_owned(), text })
    }

    async fn ask_editor<Q, A>(&self, event: fn(Asking<Q, A>) -> Event, question: Q) -> Option<A> {
        let answered = self.events.main().ask(event, question);
        let answer = tokio::time::timeout(PATIENCE, answered).await;
        let late = "The editor did not answer in time, so its buffer may differ from the file on disk.";
        answer.inspect_err(|_| self.events.warn(late)).ok()?.ok()
    }
}

/// Editors differ in how they give line ends, the last one above all.
fn version(path: &Path, text: &str) -> blake3::Hash {
    let mut hasher = blake3::Hasher::new();
    hasher.update(path.as_os_str().as_encoded_bytes());
    for line in text.lines() {
        hasher.update(b"\n").update(line.as_bytes());
    }
    hasher.finalize()
}
