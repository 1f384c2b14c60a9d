//! Users' hooks know Edit and Write, so a patch reaches them as one such call for each path.

use std::sync::Arc;

use nibiru_config::HookEvent;
use nibiru_policy::Effect;
use nibiru_protocol::CallInfo;
use nibiru_tools::files::patch;
use serde_json::{Value, json};

use super::Hooks;
use super::outcome::Outcome;
use crate::proposal::Proposal;

impl Hooks {
    pub(super) async fn fire_for_patch(
        self: &Arc<Self>,
        event: HookEvent,
        whole: &Proposal,
        fields: Value,
    ) -> Outcome {
        let mut outcomes = Vec::new();
        // The gate has accepted the patch, so it parses.
        for (tool, mut input) in patch::as_file_calls(&whole.call.input).unwrap_or_default() {
            let path = whole.cwd.join(input["file_path"].as_str().unwrap_or_default());
            let subject = path.to_string_lossy().into_owned();
            input["file_path"] = subject.as_str().into();
            let mut fields = fields.clone();
            if let Some(response) = fields.get_mut("tool_response") {
                *response = json!({"filePath": subject});
            }
            let part = Proposal {
                tool: whole.tool.clone(),
                call: CallInfo { id: whole.call.id.clone(), tool: tool.into(), input, subject },
                cwd: whole.cwd.clone(),
                effects: vec![Effect::Write(path)],
                server: None,
            };
            let mut outcome = self.fire_for_call(event, &part, || fields).await;
            if outcome.take_inputs().iter().any(|input| *input != part.call.input) {
                outcome.refuse(format!(
                    "A hook rewrites the change to {}, which it cannot do inside a patch. Use Write for that file.",
                    part.call.subject
                ));
            }
            outcomes.push(outcome);
        }
        Outcome::of_parts(event, outcomes)
    }
}
