//! Makes a path in a call mean what it would mean to a command.

use std::path::{Path, PathBuf};

use nibiru_policy::{Action, Decision, Effect, Mode, SandboxSupport, Situation};
use nibiru_protocol::ToolKind;

use super::Gate;

impl Gate {
    /// Expands `~`, and follows a path in `/tmp` into the folder that confined commands have in its place.
    pub(super) async fn locate(&self, path: &mut String, kind: ToolKind) {
        if path == "~" || path.starts_with("~/") {
            path.replace_range(..1, &self.config.setup.places.home.to_string_lossy());
        }
        let given = Path::new(path);
        if !given.starts_with("/tmp") || !self.is_undecided(given) {
            return;
        }
        let claims = kind == ToolKind::Edit
            && self.access.confines_commands()
            && self.confiner.support().await != SandboxSupport::Missing;
        if let Some(own) = self.config.temp.locate(given, claims) {
            *path = own.to_string_lossy().into_owned();
        }
    }

    /// Whether it is outside the working directories, and no rule forbids it.
    fn is_undecided(&self, path: &Path) -> bool {
        let policy = self.access.policy();
        let is_around = |dir: &PathBuf| path.starts_with(dir);
        let action =
            Action { tool: "Write", input: &serde_json::Value::Null, effects: &[Effect::Write(path.into())] };
        let situation = Situation { mode: Mode::Auto, hook: None, sandbox: &|| SandboxSupport::Missing };
        !policy.setup().working_directories.iter().chain([&self.config.setup.places.start]).any(is_around)
            && policy.judge(&action, &situation).decision < Decision::Ask
    }
}
