//! Asks the server what the draft's mentions name, and what could complete the one at the caret.

use nibiru_protocol::request::{CheckPaths, CompletePath};

use super::Ui;

impl Ui {
    /// Call it after each key and paste.
    pub(crate) fn complete(&mut self) {
        let mut paths = Vec::new();
        self.editor.resolve_mentions(|path| {
            paths.push(path.to_owned());
            true
        });
        if !paths.is_empty() {
            self.request(CheckPaths { paths: paths.clone() }, move |ui, exist| {
                for (path, _) in paths.iter().zip(exist).filter(|(_, exists)| !exists) {
                    ui.editor.mark_missing(path);
                }
            });
        }
        if let Some(search) = self.completer.update(&self.editor) {
            self.search(search);
        }
    }

    /// Makes keys wait for the answer to the last search.
    pub(crate) fn await_search(&mut self) {
        if let Some(id) = self.search {
            self.link.hold_keys_for(id);
        }
    }

    fn search(&mut self, search: CompletePath) {
        let query = search.query.clone();
        self.search = Some(self.request_in_background(search, |ui, found| {
            let Ok(found) = found else { return };
            let is_partial = found.is_partial;
            if ui.completer.take_paths(&query, found) && is_partial {
                ui.search(CompletePath { query, relist: false, is_repeat: true });
            }
        }));
    }
}
