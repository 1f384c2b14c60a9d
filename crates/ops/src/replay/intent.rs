//! What a logged call would do, worked out with no session and no effect.

use std::sync::Arc;

use nibiru_policy::Effect;
use nibiru_protocol::NetworkAccess;
use nibiru_session::CallRecord;
use nibiru_tools::files::SeenFiles;
use nibiru_tools::{Intent, Tool, files, web};
use serde_json::Value;

pub(super) struct Intents {
    file_tools: Vec<Arc<dyn Tool>>,
}

impl Default for Intents {
    fn default() -> Self {
        let seen = Arc::new(SeenFiles::default());
        Self { file_tools: [files::tools(seen.clone()), vec![files::patch::tool(seen)]].concat() }
    }
}

impl Intents {
    /// `None` for what is no call of a tool, as the sandbox's question about a connection is not.
    pub(super) fn of(&self, record: &CallRecord, input: &Value) -> Option<Intent> {
        if let Some(tool) = self.file_tools.iter().find(|tool| tool.name() == record.tool) {
            return tool.intent(input, &record.cwd).ok();
        }
        let text = |field: &str| input[field].as_str().unwrap_or_default().to_owned();
        // The definition may be gone, but the verdict holds the name that an alias or an id stood for.
        let name = || record.verdict.parts.last().map(|part| part.subject.clone()).unwrap_or_default();
        let (subject, effect) = match record.tool.as_str() {
            "Bash" => {
                let flag = &input["dangerouslyDisableSandbox"];
                let (cwd, leave_sandbox) =
                    (record.cwd.clone(), nibiru_tools::parse_input::<bool>(flag).unwrap_or(false));
                (text("command"), Some(Effect::Command { text: text("command"), cwd, leave_sandbox }))
            }
            "PowerShell" => {
                (text("command"), Some(Effect::PowerShell { text: text("command"), cwd: record.cwd.clone() }))
            }
            "WebFetch" => return web::fetch_intent(&text("url")).ok(),
            "WebSearch" => (String::new(), Some(Effect::External)),
            "Agent" | "SendMessage" => (name(), Some(Effect::Delegate { agent: name() })),
            "Skill" => (name(), Some(Effect::Skill { name: name(), arguments: text("args") })),
            "AskUserQuestion" | "ExitPlanMode" => (String::new(), Some(Effect::Interaction)),
            NetworkAccess::TOOL => return None,
            tool => (String::new(), tool.starts_with("mcp__").then_some(Effect::External)),
        };
        Some(Intent { subject, effects: effect.into_iter().collect() })
    }
}
