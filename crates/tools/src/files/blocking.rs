//! Runs a tool that is written as plain blocking code off the runtime's thread.

use std::io;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use nibiru_host::file::FileChange;
use nibiru_protocol::ToolKind;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::{Context, Failure, Intent, Output, Tool, parse_input, schema_of};

pub(super) const CANCELLED: &str = "The call was cancelled.";

pub(super) trait BlockingTool: Send + Sync + 'static {
    const NAME: &str;
    const DESCRIPTION: &str;
    const KIND: ToolKind;
    const IS_RARELY_USED: bool = false;
    const PATH_FIELDS: &[&str] = &["file_path", "notebook_path", "path"];
    type Input: DeserializeOwned + JsonSchema + Send;

    fn intent(input: &Self::Input, cwd: &Path) -> Result<Intent, Failure>;

    fn preview(&self, _input: &Self::Input, _cwd: &Path) -> Option<FileChange> {
        None
    }

    fn run(&self, input: Self::Input, context: &Context) -> Result<Output, Failure>;
}

pub(super) struct Blocking<T>(Arc<T>);

impl<T: BlockingTool> Blocking<T> {
    pub(super) fn tool(tool: T) -> Arc<dyn Tool> {
        Arc::new(Self(Arc::new(tool)))
    }
}

#[async_trait]
impl<T: BlockingTool> Tool for Blocking<T> {
    fn name(&self) -> &str {
        T::NAME
    }

    fn kind(&self) -> ToolKind {
        T::KIND
    }

    fn is_rarely_used(&self) -> bool {
        T::IS_RARELY_USED
    }

    fn path_fields(&self) -> &[&str] {
        T::PATH_FIELDS
    }

    fn description(&self) -> &str {
        T::DESCRIPTION.trim_end()
    }

    fn schema(&self) -> Value {
        schema_of::<T::Input>()
    }

    fn intent(&self, input: &Value, cwd: &Path) -> Result<Intent, Failure> {
        T::intent(&parse_input(input)?, cwd)
    }

    fn preview(&self, input: &Value, cwd: &Path) -> Option<FileChange> {
        self.0.preview(&parse_input(input).ok()?, cwd)
    }

    async fn run(&self, input: Value, context: Context) -> Result<Output, Failure> {
        if context.cancel.is_cancelled() {
            return Err(CANCELLED.into());
        }
        let (tool, input) = (self.0.clone(), parse_input(&input)?);
        let work = tokio::task::spawn_blocking(move || tool.run(input, &context));
        work.await.map_err(|error| format!("{} failed: {error}.", T::NAME))?
    }
}

/// A reader that fails once its call is cancelled, however large the file.
pub(super) struct Cancellable<'a, R>(pub(super) R, pub(super) &'a CancellationToken);

impl<R: Read> Read for Cancellable<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.1.is_cancelled() {
            return Err(io::Error::other("the call was cancelled"));
        }
        self.0.read(buffer)
    }
}
