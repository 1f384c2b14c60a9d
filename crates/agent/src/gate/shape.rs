//! Makes a result safe to log and to send, and small enough.

use std::path::PathBuf;

use nibiru_host::file;
use nibiru_model::Content;
use nibiru_secrets::masks_in;
use nibiru_session::ResultRecord;
use serde_json::Value;

use super::{Passed, Proposal};
use crate::agent::Agent;
use crate::context::{clip, defuse};
use crate::loaded::Loaded;
use crate::prompts;
use crate::secrets::{Scan, mask_saved_output};

const MAX_OUTPUT_BYTES: u64 = 90_000;

impl Agent {
    /// About a seventh of the window, so that one result never forces a compaction.
    pub(crate) fn output_limit(&self) -> usize {
        (self.window() / 2).min(MAX_OUTPUT_BYTES) as usize
    }

    /// Whatever its source, no secret and no forged reminder reaches the model.
    pub(crate) fn make_safe(&self, content: &mut [Content]) {
        let loaded = self.shared.loaded();
        for part in content {
            if let Content::Text { text } = part {
                *text = defuse(&loaded.without_keys(text)).into_owned();
            }
        }
    }

    /// Takes note of the secrets that a call has made or come across, and masks its saved output.
    pub(super) async fn learn_secrets(&self, proposal: &Proposal, result: &ResultRecord) {
        let changed = result.changes.iter().map(|change| change.path.clone());
        let scan = Scan::of(self).with_files(changed).with_files_in(proposal.command().unwrap_or_default());
        scan.with_files_in(&result.text()).run().await;
        if let Some(path) = result.saved.as_ref().filter(|path| path.starts_with(self.shared.paths.outputs()))
            && let Err(error) = mask_saved_output(self.shared.loaded().secrets.clone(), path.clone()).await
        {
            self.warn(format!("Any secrets in {} are not masked: {error}", path.display()));
        }
    }

    /// Also moves a flood to a file.
    pub(super) fn make_fit(&self, passed: &mut Passed) {
        let (loaded, limit) = (self.shared.loaded(), self.output_limit());
        let Passed { result, structured, refusal, .. } = passed;
        remove_keys(structured, &loaded);
        let masks = masks_in(&result.text()).count();
        self.make_safe(&mut result.content);
        if masks_in(&result.text()).count() > masks {
            result.content.push(Content::text(prompts::MASKED));
        }
        let hunks = result.changes.iter_mut().flat_map(|change| &mut change.hunks);
        let reason = refusal.iter_mut().map(|refusal| &mut refusal.reason);
        let lines = hunks.flat_map(|hunk| &mut hunk.lines).chain([&mut result.summary, &mut result.subject]);
        lines.chain(reason).for_each(|line| loaded.hide_keys(line));
        let text = result.text();
        if text.len() <= limit + limit / 4 {
            return;
        }
        result.content.retain(|content| content.as_text().is_none());
        let (start, path) = self.save_whole("output", &text, limit / 2);
        result.content.insert(0, Content::text(start));
        result.saved = path.or(result.saved.take());
    }

    /// Returns `shown` bytes of the text with a pointer to the rest, and the file if it could be written.
    pub(crate) fn save_whole(&self, what: &str, text: &str, shown: usize) -> (String, Option<PathBuf>) {
        let name = format!("{}.txt", &blake3::hash(text.as_bytes()).to_hex()[..16]);
        let path = self.shared.paths.outputs().join(name);
        let (pointer, saved) = match file::write_private(&path, text.as_bytes()) {
            Ok(()) => (format!("is in {}", path.display()), Some(path)),
            Err(error) => (format!("could not be saved: {error}"), None),
        };
        (format!("{}\n\n[The whole {what} {pointer}]", clip(text, shown)), saved)
    }
}

pub(super) fn remove_keys(value: &mut Value, loaded: &Loaded) {
    match value {
        Value::String(text) => loaded.hide_keys(text),
        Value::Array(items) => items.iter_mut().for_each(|item| remove_keys(item, loaded)),
        Value::Object(fields) => fields.values_mut().for_each(|field| remove_keys(field, loaded)),
        _ => {}
    }
}
