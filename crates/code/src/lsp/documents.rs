//! Keeps a server's picture of the files current.

use std::path::{Path, PathBuf};

use nibiru_host::{file, lock};
use serde_json::json;

use super::server::{Server, uri};
use crate::MAX_SOURCE_BYTES;

pub(super) const MAX_OPEN: usize = 50;
/// The protocol's kinds of change to a file.
const CREATED: u8 = 1;
const CHANGED: u8 = 2;
const DELETED: u8 = 3;

#[derive(Default)]
pub(super) struct Documents {
    /// With the text that the server has. The least recently used comes first.
    open: Vec<(PathBuf, String)>,
    /// One count for all files, so that a file's version also rises when it is opened again.
    version: u64,
}

pub(super) fn read(path: &Path) -> Option<String> {
    file::read_text(path, MAX_SOURCE_BYTES).ok()
}

impl Server {
    /// Gives the server `text` for a file, whatever is on disk. Returns the new version.
    pub(super) fn show(&self, path: &Path, text: &str) -> u64 {
        let documents = &mut *lock(&self.documents);
        documents.version += 1;
        let (uri, version) = (uri(path), documents.version);
        if documents.open.extract_if(.., |(open, _)| open == path).count() > 0 {
            let document = json!({"uri": uri, "version": version});
            self.rpc.notify(
                "textDocument/didChange",
                json!({"textDocument": document, "contentChanges": [{"text": text}]}),
            );
        } else {
            let language = self.definition.language_of(path);
            let document = json!({"uri": uri, "version": version, "languageId": language, "text": text});
            self.rpc.notify("textDocument/didOpen", json!({"textDocument": document}));
        }
        documents.open.push((path.to_owned(), text.to_owned()));
        if documents.open.len() > MAX_OPEN {
            self.close(&documents.open.remove(0).0);
        }
        version
    }

    /// Reads each open file again: the user, git or a rewind may have changed it.
    pub(super) fn catch_up(&self) {
        let open = lock(&self.documents).open.clone();
        for (path, known) in open {
            match read(&path) {
                Some(text) if text == known => {}
                Some(text) => _ = self.show(&path, &text),
                None => {
                    lock(&self.documents).open.retain(|(open, _)| *open != path);
                    self.close(&path);
                    self.files_changed(&[path]);
                }
            }
        }
    }

    pub(super) fn files_changed(&self, paths: &[PathBuf]) {
        let mut changes = Vec::new();
        for path in paths.iter().filter(|path| path.starts_with(&self.root)) {
            // Whether it is new is not known here, and servers take both in their stride.
            let kinds: &[u8] = if path.exists() { &[CREATED, CHANGED] } else { &[DELETED] };
            changes.extend(kinds.iter().map(|kind| json!({"uri": uri(path), "type": kind})));
        }
        if !changes.is_empty() {
            self.rpc.notify("workspace/didChangeWatchedFiles", json!({"changes": changes}));
        }
    }

    fn close(&self, path: &Path) {
        self.rpc.notify("textDocument/didClose", json!({"textDocument": {"uri": uri(path)}}));
    }
}
