//! Describes where the agent is, so that the model need not spend steps on finding out.

use super::Context;
use super::git::GitStatus;
use crate::folder_list;
use crate::test_command::test_command;

const MAX_FILES: usize = 60;
const MAX_FILES_COMPACT: usize = 20;

impl Context {
    pub(super) async fn describe_environment(&self, git_status: Option<GitStatus>) -> String {
        let (root, loaded) = (self.shell.root(), self.config.loaded());
        if self.model.is_compact() {
            return format!(
                "Project folder: {}\nFiles: {}",
                root.display(),
                folder_list::of(&root, &self.access.policy(), MAX_FILES_COMPACT)
            );
        }
        let env = &loaded.config.env;
        let shell = env.get("CLAUDE_CODE_SHELL").or(env.get("SHELL")).filter(|shell| shell.ends_with("zsh"));
        format!(
            "Working directory: {}\nPlatform: {} {}, {}\nTop-level files: {}\n{}{}",
            root.display(),
            std::env::consts::OS,
            std::env::consts::ARCH,
            shell.map_or("bash", |_| "zsh"),
            folder_list::of(&root, &self.access.policy(), MAX_FILES),
            test_command(&root)
                .map(|command| format!("Likely test or build command: {command}\n"))
                .unwrap_or_default(),
            self.describe_repository(git_status).await,
        )
    }
}
