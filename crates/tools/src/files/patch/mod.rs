//! The `apply_patch` tool: the edit format that GPT models are trained on.

mod describe;
mod hunks;
mod parse;
mod plan;

use std::path::Path;
use std::sync::Arc;

use nibiru_host::file::{FileChange, Lock};
use nibiru_policy::Effect;
use nibiru_protocol::ToolKind;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use self::parse::{Action, Hunk, Mark, Section};
use self::plan::Plan;
use super::blocking::{Blocking, BlockingTool, CANCELLED};
use super::{SeenFiles, path};
use crate::{Context, Failure, Intent, Output, Tool, parse_input};

pub use describe::describing;

pub const NAME: &str = "apply_patch";

pub fn tool(seen: Arc<SeenFiles>) -> Arc<dyn Tool> {
    Blocking::tool(ApplyPatch(seen))
}

/// A call's input as one `Edit` or `Write` input for each path, which is what users' hooks expect.
pub fn as_file_calls(input: &Value) -> Result<Vec<(&'static str, Value)>, Failure> {
    let edit = |path: &str, hunks: &[Hunk]| {
        let (old, new) = (text_without(Mark::Added, hunks), text_without(Mark::Removed, hunks));
        ("Edit", json!({"file_path": path, "old_string": old, "new_string": new, "replace_all": false}))
    };
    let write = |path: &str, content: &str| ("Write", json!({"file_path": path, "content": content}));
    let Input { input } = parse_input(input)?;
    let mut calls = Vec::new();
    for Section { path, action } in parse::patch(&input)? {
        match action {
            Action::Add(content) => calls.push(write(path, &content)),
            Action::Delete => calls.push(edit(path, &[])),
            Action::Update { hunks, move_to } => {
                calls.push(edit(path, &hunks));
                calls.extend(move_to.map(|path| write(path, &text_without(Mark::Removed, &hunks))));
            }
        }
    }
    Ok(calls)
}

fn text_without(mark: Mark, hunks: &[Hunk]) -> String {
    hunks.iter().flat_map(|hunk| hunk.lines_without(mark)).collect::<Vec<_>>().join("\n")
}

struct ApplyPatch(Arc<SeenFiles>);

#[derive(Deserialize, JsonSchema)]
struct Input {
    input: String,
}

impl BlockingTool for ApplyPatch {
    const NAME: &str = NAME;
    const KIND: ToolKind = ToolKind::Patch;
    const DESCRIPTION: &str = include_str!("../../../prompts/apply_patch.md");
    type Input = Input;

    fn intent(input: &Input, cwd: &Path) -> Result<Intent, Failure> {
        let (mut names, mut effects) = (Vec::new(), Vec::new());
        for name in parse::patch(&input.input)?.iter().flat_map(Section::paths) {
            let path = path::resolve(name, cwd)?;
            let (name, effect) = (path::shown(&path, cwd), Effect::Write(path));
            if !effects.contains(&effect) {
                names.push(name);
                effects.push(effect);
            }
        }
        Ok(Intent { subject: names.join(", "), effects })
    }

    /// One file's diff must not stand for several, so an approval of those shows the patch itself.
    fn preview(&self, input: &Input, cwd: &Path) -> Option<FileChange> {
        let plan = Plan::new(&parse::patch(&input.input).ok()?, cwd, &self.0).ok()?;
        let [only] = plan.changes().try_into().ok()?;
        Some(only)
    }

    fn run(&self, input: Input, context: &Context) -> Result<Output, Failure> {
        let sections = parse::patch(&input.input)?;
        let mut paths = Vec::new();
        for name in sections.iter().flat_map(Section::paths) {
            let path = path::resolve(name, &context.cwd)?;
            path::require_visible(&path, context)?;
            paths.push(path);
        }
        let _turn = Lock::for_editing(paths.iter().map(|path| &**path));
        let plan = Plan::new(&sections, &context.cwd, &self.0)
            .map_err(|failure| format!("No file was changed. {}", failure.message))?;
        if context.cancel.is_cancelled() {
            return Err(CANCELLED.into());
        }
        let (message, changes) = (plan.carry_out()?, plan.changes());
        let files = changes.iter().map(
            |change| json!({"filePath": change.path.to_string_lossy(), "structuredPatch": change.hunks}),
        );
        let output = Output::text(message, json!({"files": files.collect::<Vec<_>>()}));
        let total = |count: fn(&FileChange) -> usize| changes.iter().map(count).sum::<usize>();
        let summary = format!("+{} -{}", total(|change| change.added), total(|change| change.removed));
        Ok(Output { changes, ..output.summarised(summary) })
    }
}
