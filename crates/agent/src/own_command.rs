//! Runs a command that the user has typed after `!`.

use nibiru_model::Content;
use nibiru_policy::{Confine, Decision};
use nibiru_protocol::{CallInfo, Finished};
use nibiru_session::{Record, ResultRecord};
use nibiru_tools::shell::Shell;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use crate::agent::Agent;
use crate::api::Event;
use crate::proposal::verdict_of;

impl Agent {
    /// Gives what the model should be told of it.
    pub(crate) async fn run_users_command(
        &self,
        shell: &Shell,
        command: String,
        cancel: &CancellationToken,
    ) -> String {
        let id = format!("{}{}", ResultRecord::OWN_COMMAND, uuid::Uuid::new_v4());
        let call = CallInfo {
            id,
            tool: shell.bash().name().into(),
            input: json!({"command": command}),
            subject: command,
        };
        let verdict = verdict_of(Decision::Allow, &call.subject, "you typed it");
        self.base.events.emit(Event::CallStarted { call: call.clone(), verdict });
        let started = std::time::Instant::now();
        let ran = self.gate.runner.run_own_command(shell, &call, Confine::No, None, cancel).await;
        let (is_error, Ok(output) | Err(output)) = (ran.is_err(), ran);
        let note = format!("The user ran this command themselves:\n$ {}\n{output}", call.subject);
        let loaded = self.base.config.loaded();
        let masked = |text: &str| loaded.without_keys(text).to_string();
        let (subject, content) = (masked(&call.subject), vec![Content::text(masked(&output))]);
        let result = ResultRecord {
            call_id: call.id,
            tool: call.tool,
            subject: call.subject,
            content: vec![Content::text(output)],
            is_error,
            duration_ms: started.elapsed().as_millis() as u64,
            ..ResultRecord::default()
        };
        self.base.journal.record_or_warn(Record::Shell(ResultRecord { subject, content, ..result.clone() }));
        self.base.events.emit(Event::CallEnded(Finished { result, structured: Value::Null }));
        note
    }
}
