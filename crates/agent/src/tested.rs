//! Whether the code has been tested since it last changed, by the main agent or a subagent.

use std::path::Path;
use std::time::Duration;

use nibiru_policy::Evidence;
use nibiru_protocol::{CheckRun, ToolKind};

use crate::gate::Passed;

/// Editing these needs no check.
const PROSE: [&str; 5] = ["md", "mdx", "txt", "rst", "adoc"];

#[derive(Default, Clone)]
pub(crate) struct Tested {
    pub last_check: Option<CheckRun>,
    /// Code has been edited, and nothing has run since.
    pub unchecked: bool,
}

impl Tested {
    pub(crate) fn add_call(&mut self, passed: &Passed) {
        let result = &passed.result;
        // A subagent's own calls have been counted, in their order.
        if passed.kind != ToolKind::Delegate && result.changes.iter().any(|change| is_code(&change.path)) {
            *self = Self { last_check: None, unchecked: true };
        }
        if !passed.ran_a_program {
            return;
        }
        self.unchecked = false;
        let has_failed = result.is_error && result.summary.starts_with("Exit code ");
        let succeeded = passed.exit.as_ref().map(|exit| exit.code == 0).or(has_failed.then_some(false));
        match Evidence::of(&result.subject, succeeded) {
            Evidence::None => {}
            Evidence::Unknown => self.last_check = None,
            Evidence::Known { command, passed } => {
                let duration = Duration::from_millis(result.duration_ms);
                self.last_check = Some(CheckRun { command, passed, output: String::new(), duration });
            }
        }
    }
}

fn is_code(path: &Path) -> bool {
    !path.extension().is_some_and(|extension| PROSE.iter().any(|prose| extension == *prose))
}
