//! The file that the model writes its plan to.

use std::path::Path;

use nibiru_host::file;
use serde_json::Value;

const MAX_PLAN_BYTES: u64 = 1 << 20;

pub(crate) fn read_plan(path: &Path) -> Option<String> {
    file::read_text(path, MAX_PLAN_BYTES).ok()
}

/// Hooks and the user see the plan itself in the call. One that is there already has been edited or sent inline.
pub(crate) fn fill_in(input: &mut Value, path: &Path) {
    if !input["plan"].is_string() {
        input["plan"] = read_plan(path).unwrap_or_default().into();
    }
    input["planFilePath"] = path.to_string_lossy().into();
}
