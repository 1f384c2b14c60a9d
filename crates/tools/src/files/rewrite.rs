//! What Write, Edit and NotebookEdit share: load a file, work out its new bytes, then show or save them.

use std::io::ErrorKind;
use std::marker::PhantomData;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use nibiru_host::file;
use nibiru_host::file::FileChange;
use nibiru_policy::Effect;
use nibiru_protocol::ToolKind;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::blocking::{Blocking, BlockingTool, CANCELLED};
use super::guesses;
use super::{SeenFiles, path};
use crate::{Context, Failure, Intent, Output, Tool};

pub(super) const MAX_EDITED_BYTES: u64 = 64 << 20;
/// A structured result leaves out a copy of the file above this size.
const MAX_COPIED_BYTES: usize = 1 << 20;

/// A file as it is now.
pub(super) struct Current {
    pub(super) path: PathBuf,
    /// `None` is no file.
    pub(super) bytes: Option<Vec<u8>>,
    /// It has changed since the model last saw it.
    pub(super) is_stale: bool,
    /// It holds nothing that the model has not seen.
    pub(super) is_known: bool,
    /// As in [`Context`].
    pub(super) small_model_task: Option<String>,
}

/// A file as a call would leave it.
pub(super) struct Draft {
    pub(super) bytes: Vec<u8>,
    pub(super) message: String,
    /// `structuredPatch`, if it has that field as null, is filled in on saving.
    pub(super) structured: Value,
}

/// The input of a tool that changes one file.
pub(super) trait Rewrite: DeserializeOwned + JsonSchema + Send + 'static {
    const NAME: &str;
    const IS_RARELY_USED: bool = false;
    const DESCRIPTION: &str;
    /// The input holds all of the file's new text.
    const REPLACES_ALL: bool = false;

    /// Refuses what is wrong whatever the file holds.
    fn check(&self) -> Result<(), Failure>;

    fn path(&self) -> &str;

    /// `Ok(None)` when the call needs a file and there is none.
    fn draft(&self, current: &Current) -> Result<Option<Draft>, Failure>;
}

pub(super) struct Rewriter<R>(Arc<SeenFiles>, PhantomData<fn(R)>);

impl<R: Rewrite> Rewriter<R> {
    pub(super) fn tool(seen: Arc<SeenFiles>) -> Arc<dyn Tool> {
        Blocking::tool(Self(seen, PhantomData))
    }
}

impl<R: Rewrite> BlockingTool for Rewriter<R> {
    const NAME: &str = R::NAME;
    const KIND: ToolKind = ToolKind::Edit;
    const IS_RARELY_USED: bool = R::IS_RARELY_USED;
    const DESCRIPTION: &str = R::DESCRIPTION;
    type Input = R;

    fn intent(input: &R, cwd: &Path) -> Result<Intent, Failure> {
        input.check()?;
        path::intent(input.path(), cwd, Effect::Write)
    }

    fn preview(&self, input: &R, cwd: &Path) -> Option<FileChange> {
        let current = Current::load(path::resolve(input.path(), cwd).ok()?, &self.0).ok()?;
        Some(current.change_to(&input.draft(&current).ok()??))
    }

    fn run(&self, input: R, context: &Context) -> Result<Output, Failure> {
        input.check()?;
        let seen = &self.0;
        let path = path::resolve(input.path(), &context.cwd)?;
        if path.exists() {
            path::require_visible(&path, context)?;
        }
        // Sessions and subagents edit side by side, and must not lose each other's changes to one file.
        let _turn = file::Lock::for_editing([&*path]);
        let current =
            Current::load(path.clone(), seen).map_err(|error| path::unreadable(&path, &error, context))?;
        let current = Current { small_model_task: context.small_model_task.clone(), ..current };
        if current.small_model_task.is_some() {
            guesses::require_read(&current, input.path(), seen, context.output_limit)?;
        }
        let missing = || path::unreadable(&path, &ErrorKind::NotFound.into(), context);
        let mut draft = input.draft(&current)?.ok_or_else(missing)?;
        if current.small_model_task.is_some() {
            guesses::require_sound(&current, input.path(), &draft.bytes)?;
        }
        if context.cancel.is_cancelled() {
            return Err(CANCELLED.into());
        }
        if current.bytes.as_ref() != Some(&draft.bytes) {
            file::write(&path, &draft.bytes)
                .map_err(|error| format!("Cannot write {}: {error}. Nothing was changed.", path.display()))?;
        }
        if current.is_stale && !R::REPLACES_ALL {
            seen.edited_stale(&path);
            draft.message += "\nThe file had also changed since you last read it.";
        } else {
            seen.wrote(&path, &draft.bytes, current.is_known || R::REPLACES_ALL);
        }

        let change = current.change_to(&draft);
        if let Some(patch @ Value::Null) = draft.structured.get_mut("structuredPatch") {
            *patch = serde_json::json!(change.hunks);
        }
        let summary = format!("+{} -{}", change.added, change.removed);
        Ok(Output {
            changes: vec![change],
            ..Output::text(draft.message, draft.structured).summarised(summary)
        })
    }
}

impl Current {
    pub(super) fn load(path: PathBuf, seen: &SeenFiles) -> std::io::Result<Self> {
        let bytes = match seen.unsaved.read(&path, MAX_EDITED_BYTES) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            other => Some(other?),
        };
        let is_stale = bytes.as_ref().is_some_and(|bytes| seen.is_stale(&path, bytes));
        let is_known = !is_stale && (bytes.as_ref().is_none_or(Vec::is_empty) || seen.is_whole(&path));
        Ok(Self { path, bytes, is_stale, is_known, small_model_task: None })
    }

    fn change_to(&self, draft: &Draft) -> FileChange {
        FileChange::between(&self.path, self.bytes.as_deref(), Some(&draft.bytes))
    }

    /// Refuses a call that would discard `what` unseen.
    pub(super) fn require_fresh(&self, what: &str) -> Result<(), Failure> {
        if self.is_stale {
            let name = self.path.display();
            let advice = "Read all of it again, then repeat the call so that it keeps those changes";
            return Err(
                format!("{name} has changed since you read it, so {what} was refused. {advice}.").into()
            );
        }
        Ok(())
    }

    /// Refuses to replace the file unless the model has seen all of it.
    pub(super) fn require_known(&self, what: &str) -> Result<(), Failure> {
        self.require_fresh(what)?;
        let advice = match &self.bytes {
            _ if self.is_known => return Ok(()),
            Some(bytes) if file::is_binary(bytes) => {
                "It is binary: if it must go, move or delete it with Bash first"
            }
            _ => "Read it to its end first, or edit only the lines that must change",
        };
        let name = self.path.display();
        Err(format!("{name} exists and you have not read all of it, so {what} was refused. {advice}.").into())
    }
}

/// A file's text for a structured result.
pub(super) fn copy_of(text: &str) -> Option<&str> {
    (text.len() <= MAX_COPIED_BYTES).then_some(text)
}
