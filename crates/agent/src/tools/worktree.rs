//! EnterWorktree and ExitWorktree: a session moves its own work aside, and comes back.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use nibiru_config::BaseRef;
use nibiru_policy::Effect;
use nibiru_protocol::WorktreeChoice;
use nibiru_tools::shell::Shell;
use nibiru_tools::{Context, Failure, Intent, Output, Tool, parse_input, schema_of};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::Mutex;

use crate::base::Base;
use crate::guards::guards_in_worktree;
use crate::permissions::Permissions;
use crate::session_config::SessionConfig;
use crate::worktree::OpenWorktree;

/// None for a subagent, which has `isolation` for that.
pub(super) fn tools(base: &Base) -> Vec<Arc<dyn Tool>> {
    let (config, permissions, shell) = (base.config.clone(), base.access.session.clone(), base.shell.clone());
    let visit = Arc::new(Visit { config, permissions, shell, entered: Mutex::default() });
    if base.role.is_main() { vec![Arc::new(Enter(visit.clone())), Arc::new(Exit(visit))] } else { Vec::new() }
}

struct Visit {
    config: Arc<SessionConfig>,
    permissions: Arc<Permissions>,
    shell: Shell,
    /// With the folder to go back to.
    entered: Mutex<Option<(OpenWorktree, PathBuf)>>,
}

struct Enter(Arc<Visit>);
struct Exit(Arc<Visit>);

#[derive(Deserialize, JsonSchema)]
struct EnterInput {
    /// Made up if left out. One that exists is entered
    name: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct ExitInput {
    action: Action,
    /// Remove it even if it holds work. The user is asked
    #[serde(default)]
    discard_changes: bool,
}

#[derive(Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Action {
    Keep,
    Remove,
}

#[async_trait]
impl Tool for Enter {
    fn name(&self) -> &str {
        "EnterWorktree"
    }

    fn is_rarely_used(&self) -> bool {
        true
    }

    fn is_available(&self) -> bool {
        self.0.config.setup.places.repo_root.is_some() && self.0.config.setup.current_worktree.is_none()
    }

    fn description(&self) -> &str {
        "Moves your work to a git worktree of its own, on a new branch from HEAD, until ExitWorktree. Uncommitted changes stay behind. Use it only when the user asks for a worktree."
    }

    fn schema(&self) -> Value {
        schema_of::<EnterInput>()
    }

    fn intent(&self, input: &Value, _: &Path) -> Result<Intent, Failure> {
        let name = parse_input::<EnterInput>(input)?.name.unwrap_or_default();
        if self.0.permissions.mode() == nibiru_policy::Mode::Plan {
            return Err("Plan mode changes nothing until the plan is approved.".into());
        }
        Ok(Intent { subject: name, effects: Vec::new() })
    }

    async fn run(&self, input: Value, _: Context) -> Result<Output, Failure> {
        let (Visit { config, permissions, shell, .. }, mut entered) = (&*self.0, self.0.entered.lock().await);
        if entered.is_some() {
            return Err("You are in a worktree already. Call ExitWorktree first.".into());
        }
        let name = parse_input::<EnterInput>(&input)?.name.filter(|name| !name.is_empty());
        let name = name.unwrap_or_else(|| uuid::Uuid::new_v4().simple().to_string()[..8].into());
        let fields = json!({"session_id": config.paths.id()});
        let open = OpenWorktree::named(&config.loaded().config, &name, BaseRef::Head, fields).await?;
        let (path, branch) = (open.worktree.path.clone(), open.worktree.branch());
        let guards =
            guards_in_worktree(&permissions.policy().setup().permissions, &config.setup.places, &path);
        permissions.visit(Some((path.clone(), guards)));
        shell.update(|settings| crate::worktree::add_variables(&open.worktree, &mut settings.env));
        *entered = Some((open, shell.move_to(&path)));
        let message = format!(
            "You now work in {}. Use paths under it, and not those of the main checkout.",
            path.display()
        );
        let structured =
            json!({"worktreePath": path.to_string_lossy(), "worktreeBranch": branch, "message": message});
        Ok(Output::text(message, structured).summarised(name))
    }
}

#[async_trait]
impl Tool for Exit {
    fn name(&self) -> &str {
        "ExitWorktree"
    }

    fn is_rarely_used(&self) -> bool {
        true
    }

    fn is_available(&self) -> bool {
        Enter(self.0.clone()).is_available()
    }

    fn description(&self) -> &str {
        "Goes back from the worktree that EnterWorktree entered. `remove` removes it only if it holds no work."
    }

    fn schema(&self) -> Value {
        schema_of::<ExitInput>()
    }

    fn intent(&self, input: &Value, _: &Path) -> Result<Intent, Failure> {
        let ExitInput { action, discard_changes } = parse_input(input)?;
        Ok(match action {
            Action::Remove if discard_changes => {
                Intent { subject: "remove it, and lose its work".into(), effects: vec![Effect::Interaction] }
            }
            Action::Remove => Intent { subject: "remove it".into(), effects: Vec::new() },
            Action::Keep => Intent { subject: "keep it".into(), effects: Vec::new() },
        })
    }

    async fn run(&self, input: Value, _: Context) -> Result<Output, Failure> {
        let (ExitInput { action, discard_changes }, config) =
            (parse_input(&input)?, &self.0.config.loaded().config);
        let (open, origin) = self.0.entered.lock().await.take().ok_or("You have not entered a worktree.")?;
        let path = self.0.shell.move_to(&origin);
        self.0.permissions.visit(None);
        let choice = match action {
            Action::Keep => WorktreeChoice::Keep,
            Action::Remove if discard_changes => WorktreeChoice::Remove {
                discarding: open.worktree.work(&config.env).await.unwrap_or_default(),
            },
            Action::Remove => WorktreeChoice::Remove { discarding: Vec::new() },
        };
        let outcome = open.close(config, &choice).await.unwrap_or_else(|| "The worktree is removed.".into());
        let message = format!("You work in {} again. {outcome}", origin.display());
        let (origin, path) = (origin.to_string_lossy(), path.to_string_lossy());
        let structured = json!({"action": input["action"], "originalCwd": origin, "worktreePath": path, "message": message});
        Ok(Output::text(message, structured).summarised(outcome))
    }
}
