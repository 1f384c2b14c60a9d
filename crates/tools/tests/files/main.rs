#![allow(clippy::unwrap_used)]

mod documents;
mod edit;
mod patch;
mod read;
mod search;
mod write;

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use nibiru_model::Content;
use nibiru_tools::files::{self, SeenFiles};
use nibiru_tools::{Context, Output, Tool};
use serde_json::{Value, json};
use tempfile::TempDir;

/// The file tools at work in a throw-away folder, where anything named `secret` is denied.
struct Project {
    _folder: TempDir,
    seen: Arc<SeenFiles>,
    context: Context,
}

impl Project {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let cwd = folder.path().canonicalize().unwrap();
        let context = Context {
            call_id: "call".into(),
            output_dir: cwd.join("output"),
            cwd,
            cancel: Default::default(),
            background: Default::default(),
            progress: Arc::new(drop),
            is_hidden: Arc::new(|path| path.iter().any(|name| name == "secret")),
            confinement: None,
            sees_images: true,
            reads_pdfs: false,
            small_model_task: None,
            output_limit: 30_000,
        };
        Self { _folder: folder, seen: Arc::default(), context }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.context.cwd.join(name)
    }

    fn put(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    fn get(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn tool(&self, name: &str) -> Arc<dyn Tool> {
        let all = files::tools(self.seen.clone()).into_iter();
        all.chain([files::patch::tool(self.seen.clone())]).find(|tool| tool.name() == name).unwrap()
    }

    fn call(&self, tool: &str, input: Value) -> Result<Output, String> {
        let tool = self.tool(tool);
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        let intent = tool.intent(&input, &self.context.cwd);
        intent
            .and_then(|_| runtime.block_on(tool.run(input, self.context.clone())))
            .map_err(|failure| failure.message)
    }

    /// What the model is told by a call that succeeds.
    fn text(&self, tool: &str, input: Value) -> String {
        self.call(tool, input).unwrap().content.iter().filter_map(Content::as_text).collect()
    }

    #[track_caller]
    fn refuses(&self, tool: &str, input: Value, reason: &str) {
        let message = self.call(tool, input).unwrap_err();
        assert!(message.contains(reason), "{message}");
    }
}

fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}

#[test]
fn the_tools_stay_small() {
    let tools = files::tools(Arc::default());
    let size: usize =
        tools.iter().map(|tool| tool.description().len() + tool.schema().to_string().len()).sum();
    assert!(size < 5600, "{size} bytes");
}

#[test]
fn slips_with_one_meaning_are_accepted_and_others_name_their_field() {
    let project = Project::new();
    project.put("f", "a\nb\n5\n");
    assert_eq!(
        project.text("Read", json!({"file_path": "f", "offset": "3", "limit": 1.0, "pages": null})),
        "3\t5"
    );
    assert_eq!(
        project.text("Grep", json!({"pattern": "5", "-i": "True", "offset": null, "output_mode": null})),
        "f"
    );
    project.refuses("Read", json!({"file_path": "f", "offset": "soon"}), "`offset`");
    project.refuses("Read", json!({"file_path": "f", "offset": 1.5}), "`offset`");
    project.refuses("Read", json!({"file_path": 5}), "`file_path`");
    project.refuses("Write", json!({"file_path": "f", "content": null}), "missing field `content`");
}

#[test]
fn a_cancelled_call_does_nothing() {
    let project = Project::new();
    project.context.cancel.cancel();
    project.refuses("Write", json!({"file_path": "f", "content": ""}), "cancelled");
    assert!(!project.path("f").exists());
}
