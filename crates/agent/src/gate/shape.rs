//! Makes a result safe to log and to send, and small enough.

use nibiru_model::Content;
use nibiru_secrets::masks_in;
use nibiru_session::ResultRecord;

use super::passed::Passed;
use super::run::Runner;
use crate::proposal::Proposal;
use crate::scan::mask_saved_output;

impl Runner {
    /// Takes note of the secrets that a call has made or come across, and masks its saved output.
    pub(super) async fn learn_secrets(&self, proposal: &Proposal, result: &ResultRecord) {
        let changed = result.changes.iter().map(|change| change.path.clone());
        let scan =
            self.scanner.scan().with_files(changed).with_files_in(proposal.command().unwrap_or_default());
        scan.with_files_in(&result.text()).run().await;
        if let Some(path) = result.saved.as_ref().filter(|path| path.starts_with(self.config.paths.outputs()))
            && let Err(error) = mask_saved_output(self.config.loaded().secrets.clone(), path.clone()).await
        {
            self.events.warn(format!("Any secrets in {} are not masked: {error}", path.display()));
        }
    }

    /// Also moves a flood to a file.
    pub(super) fn make_fit(&self, passed: &mut Passed) {
        let (loaded, limit) = (self.config.loaded(), self.model.output_limit());
        let Passed { result, structured, refusal, .. } = passed;
        loaded.hide_keys_in(structured);
        let masks = masks_in(&result.text()).count();
        self.config.make_safe(&mut result.content);
        if masks_in(&result.text()).count() > masks {
            result.content.push(Content::text(nibiru_protocol::advice::MASKED));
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
        let (start, path) = self.config.save_whole("output", &text, limit / 2);
        result.content.insert(0, Content::text(start));
        result.saved = path.or(result.saved.take());
    }
}
