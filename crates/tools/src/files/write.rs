//! The Write tool.

use nibiru_host::file;
use nibiru_protocol::words::counted;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::rewrite::{Current, Draft, Rewrite, copy_of};
use super::splice::TextFile;
use crate::Failure;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Write {
    file_path: String,
    content: String,
}

impl Rewrite for Write {
    const NAME: &str = "Write";
    const DESCRIPTION: &str = include_str!("../../prompts/Write.md");
    const REPLACES_ALL: bool = true;

    fn check(&self) -> Result<(), Failure> {
        if self.file_path.ends_with('/') {
            return Err(format!("{} names a folder. Give the path of a file.", self.file_path).into());
        }
        Ok(())
    }

    fn path(&self) -> &str {
        &self.file_path
    }

    fn draft(&self, current: &Current) -> Result<Option<Draft>, Failure> {
        if current.bytes.as_deref() != Some(self.content.as_bytes()) {
            current.require_known("the write")?;
        }
        let old = current.bytes.as_deref().filter(|bytes| !file::is_binary(bytes)).map(TextFile::new);
        let bytes = match &old {
            Some(old) => self.in_the_form_of(old)?,
            None => self.content.clone().into_bytes(),
        };
        let (verb, kind, patch) = match current.bytes {
            Some(_) => ("Replaced", "update", json!(null)),
            None => ("Created", "create", json!([])),
        };
        let kept = if bytes == self.content.as_bytes() { "" } else { ", in its own encoding and line ends" };
        let lines = counted(self.content.lines().count(), "line");
        let structured = json!({
            "type": kind,
            "filePath": current.path.to_string_lossy(),
            "content": self.content,
            "structuredPatch": patch,
            "originalFile": old.as_ref().and_then(|old| copy_of(&old.text)),
            "userModified": false,
        });
        Ok(Some(Draft { bytes, message: format!("{verb} {} ({lines}{kept}).", self.file_path), structured }))
    }
}

impl Write {
    fn in_the_form_of(&self, old: &TextFile) -> Result<Vec<u8>, Failure> {
        let has_bom = !old.encoding.bom().is_empty();
        let content = self.content.strip_prefix('\u{feff}').filter(|_| has_bom).unwrap_or(&self.content);
        let whole = [(0..old.text.len(), content.into())];
        // Models write CRLF only on purpose.
        if content.contains("\r\n") { old.splice(&whole) } else { old.splice_lines(&whole) }
    }
}
