//! EnterPlanMode and ExitPlanMode.

use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use nibiru_host::file;
use nibiru_policy::{Effect, Mode};
use nibiru_protocol::{PermissionUpdate, ToolKind};
use nibiru_tools::{Context, Failure, Intent, Output, Tool};
use serde_json::{Value, json};

use crate::access::Access;
use crate::base::Base;
use crate::permit::PermissionEditor;
use crate::plan_file::read_plan;
use crate::session_config::SessionConfig;

pub(super) struct EnterPlanMode(pub Arc<PermissionEditor>);

pub(super) struct ExitPlanMode {
    config: Arc<SessionConfig>,
    access: Arc<Access>,
    permit: Arc<PermissionEditor>,
}

impl ExitPlanMode {
    pub(super) fn new(base: &Base, permit: Arc<PermissionEditor>) -> Self {
        Self { config: base.config.clone(), access: base.access.clone(), permit }
    }
}

fn no_input() -> Value {
    json!({"type": "object", "properties": {}})
}

#[async_trait]
impl Tool for EnterPlanMode {
    fn name(&self) -> &str {
        "EnterPlanMode"
    }

    fn kind(&self) -> ToolKind {
        ToolKind::StartPlan
    }

    fn description(&self) -> &str {
        include_str!("../../prompts/tools/EnterPlanMode.md")
    }

    fn schema(&self) -> Value {
        no_input()
    }

    fn intent(&self, _: &Value, _: &Path) -> Result<Intent, Failure> {
        Ok(Intent { subject: String::new(), effects: Vec::new() })
    }

    async fn run(&self, _: Value, _: Context) -> Result<Output, Failure> {
        self.0.permit(PermissionUpdate::SetMode(Mode::Plan));
        let message = "Plan mode is on.";
        Ok(Output::text(message, json!({"message": message})).summarised("planning"))
    }
}

#[async_trait]
impl Tool for ExitPlanMode {
    fn name(&self) -> &str {
        "ExitPlanMode"
    }

    fn kind(&self) -> ToolKind {
        ToolKind::Plan
    }

    fn description(&self) -> &str {
        include_str!("../../prompts/tools/ExitPlanMode.md")
    }

    fn schema(&self) -> Value {
        no_input()
    }

    fn intent(&self, input: &Value, _: &Path) -> Result<Intent, Failure> {
        if input["plan"].as_str().is_none_or(|plan| plan.trim().is_empty()) {
            return Err(format!("There is no plan yet. Write it to {} first.", input["planFilePath"]).into());
        }
        Ok(Intent { subject: "the plan".into(), effects: vec![Effect::Interaction] })
    }

    async fn run(&self, input: Value, _: Context) -> Result<Output, Failure> {
        let plan = input["plan"].as_str().unwrap_or_default();
        let path = self.config.paths.plan();
        let was_edited = read_plan(&path).is_none_or(|written| written.trim() != plan.trim());
        if was_edited {
            file::write_private(&path, plan.as_bytes())
                .map_err(|error| format!("Cannot save the plan: {error}"))?;
        }
        if self.access.mode() == Mode::Plan {
            self.permit.permit(PermissionUpdate::SetMode(self.access.session.mode_before_plan()));
        }
        let text = match was_edited {
            true => format!("The user approved the plan in this form. Carry it out.\n\n{plan}"),
            false => "The user approved the plan. Carry it out.".into(),
        };
        let structured = json!({"plan": plan, "isAgent": false, "filePath": input["planFilePath"], "planWasEdited": was_edited});
        Ok(Output::text(text, structured).summarised("approved"))
    }
}
