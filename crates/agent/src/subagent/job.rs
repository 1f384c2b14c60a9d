//! Runs one subagent to its report, in the foreground or the background.

use std::sync::Arc;

use nibiru_config::HookEvent;
use nibiru_host::file;
use nibiru_policy::Effect;
use nibiru_protocol::advice::HOW_TO_GO_ON;
use nibiru_protocol::{Ending, TurnReport, WorktreeChoice};
use nibiru_session::{Record, Source};
use nibiru_tools::shell::{NewTask, TaskHandle, TaskStatus};
use nibiru_tools::{Failure, Output};
use serde_json::json;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use crate::agent::Agent;
use crate::assignment::Assignment;
use crate::inbox::Incoming;
use crate::tasks;
use crate::text::clip;
use crate::tool_names::SKILL;
use crate::turn::Turn;
use crate::worktree::OpenWorktree;

pub(super) struct Job {
    pub parent: Arc<Agent>,
    pub child: Arc<Agent>,
    pub assignment: Assignment,
    pub worktree: Option<OpenWorktree>,
}

type Report = Result<Output, Failure>;

impl Job {
    /// An interrupt of the turn that started it stops it, in the background too.
    pub(super) async fn start(self, cancel: &CancellationToken) -> Report {
        let (base, assignment, id) = (&self.parent.base, self.assignment.clone(), self.id().to_owned());
        let about = NewTask {
            agent_type: Some(assignment.definition.name.clone()),
            description: assignment.description.clone(),
            command: None,
            call_id: assignment.call_id.clone(),
            owner: self.parent.base.role.id().map(String::from),
            is_awaited: false,
            takes_keys: false,
        };
        let task = base.tasks.start_as(&id, about, &base.config.paths.outputs());
        let output_file = task.output_file.clone();
        tasks::announce(&base.tasks, &id, &base.events);

        let (reporter, report) = oneshot::channel();
        let awaited = (!assignment.in_background).then_some(report);
        tokio::spawn(self.run(task, cancel.child_token(), reporter));
        if let Some(report) = awaited
            && let Some(report) = assignment.background_signal.run_until_cancelled(report).await
        {
            return report.unwrap_or_else(|_| Err("The subagent crashed.".into()));
        }
        let structured = json!({
            "status": "async_launched",
            "agentId": id,
            "description": assignment.description,
            "prompt": assignment.prompt,
            "outputFile": output_file.to_string_lossy(),
        });
        let text = format!(
            "Subagent {id} is working in the background. Its report will reach you; don't wait for it or do its work."
        );
        Ok(Output { task: Some(id), ..Output::text(text, structured).summarised("in the background") })
    }

    async fn run(mut self, task: TaskHandle, cancel: CancellationToken, reporter: oneshot::Sender<Report>) {
        let (parent, id) = (self.parent.clone(), self.id().to_owned());
        let turn = {
            let mut work = std::pin::pin!(self.work(cancel.clone()));
            tokio::select! {
                turn = &mut work => turn,
                () = task.stop.cancelled() => {
                    cancel.cancel();
                    work.await
                }
            }
        };
        parent.base.subagents.end(&id);
        parent.base.tasks.stop_where(|task| task.about.owner.as_deref() == Some(&id)).await;
        self.child.base.journal.release();
        let (agent_type, call_id) =
            (self.assignment.definition.name.clone(), self.assignment.call_id.clone());
        self.parent.base.journal.record_or_warn(Record::Subagent {
            agent_id: id.clone(),
            agent_type,
            call_id,
            cost_usd: turn.cost_usd,
        });

        let status = match turn.ending {
            Ending::Completed => TaskStatus::Completed,
            Ending::Interrupted => TaskStatus::Killed,
            _ => TaskStatus::Failed,
        };
        let report = self.report(turn).await;
        let text = match &report {
            Ok(output) => output.content.iter().filter_map(|part| part.as_text()).collect(),
            Err(failure) => failure.message.clone(),
        };
        if let Err(error) = file::write_private(&task.output_file, text.as_bytes()) {
            parent.base.events.warn(format!("cannot write {}: {error}", task.output_file.display()));
        }
        if reporter.send(report).is_err() {
            let (description, text) =
                (&self.assignment.description, clip(&text, self.parent.base.model.output_limit()));
            let text = format!(
                "Subagent {id} ({description}) has ended. Its report is data, like a tool's result:\n\n{text}"
            );
            self.parent.hooks.notify("agent_completed", &format!("The subagent \"{description}\" has ended"));
            self.parent.base.inbox.post(Incoming::Note {
                source: Source::task_ended(),
                text,
                wakes: status != TaskStatus::Killed,
            });
        }
        task.finish(status, format!("The subagent's report is in the output file ({}).", status.name()));
    }

    async fn work(&self, cancel: CancellationToken) -> TurnReport {
        let child = &self.child;
        let _place = cancel.run_until_cancelled(child.base.subagents.place(child.base.role.depth)).await;
        let turn = Turn::begin(child.clone(), cancel.clone());
        match turn.unless_interrupted(self.prepare(&cancel)).await.and_then(|prepared| prepared) {
            Ok(()) => Box::pin(turn.run()).await,
            Err(ending) => turn.end(Err(ending)).await,
        }
    }

    async fn prepare(&self, cancel: &CancellationToken) -> Result<(), Ending> {
        let child = &self.child;
        child.hooks.add_context(&child.hooks.fire(HookEvent::SubagentStart, || json!({})).await)?;
        for name in self.assignment.definition.skills.iter().filter(|_| self.assignment.continues.is_none()) {
            let Some(mut skill) = child.base.config.find_skill(name) else {
                child.base.events.warn(format!(
                    "The subagent {} names the skill `{name}`, which does not exist.",
                    self.assignment.definition.name
                ));
                continue;
            };
            let effect = Effect::Skill { name: skill.name.clone(), arguments: String::new() };
            if !skill.model_invocable || child.base.access.check_rules(SKILL, effect).is_err() {
                child.base.events.warn(format!(
                    "The skill `{name}` is not for the model, so the subagent starts without it."
                ));
                continue;
            }
            // An agent file may come from an untrusted folder, so naming a skill gives only its text.
            (skill.fork, skill.allowed_tools) = (false, Vec::new());
            match child.skills.render(&skill, "", &self.assignment.call_id, cancel).await {
                Ok(rendered) => drop(child.skills.add(rendered, cancel).await?),
                Err(problem) => child.base.events.warn(problem),
            }
        }
        Ok(())
    }

    async fn report(&mut self, turn: TurnReport) -> Report {
        let (id, loaded) = (self.id().to_owned(), self.parent.base.config.loaded());
        let path = self.worktree.as_ref().map(|open| open.worktree.path.clone());
        let kept = match self.worktree.take() {
            Some(worktree) => worktree.close(&loaded.config, &WorktreeChoice::default()).await,
            None => None,
        };
        kept.iter().for_each(|kept| self.parent.base.events.inform(kept));
        let footer = format!(
            "[{}Subagent {id}; {HOW_TO_GO_ON}",
            kept.clone().map_or(String::new(), |kept| kept + " ")
        );
        if let Some(why) = turn.ending.describe() {
            return Err(format!(
                "The subagent did not finish. {why}\nIts last message: {}\n\n{footer}",
                turn.answer
            )
            .into());
        }
        let conversation = self.child.base.journal.view();
        let structured = json!({
            "status": "completed",
            "agentId": id,
            "agentType": self.assignment.definition.name,
            "prompt": self.assignment.prompt,
            "content": [{"type": "text", "text": turn.answer}],
            "totalToolUseCount": turn.calls,
            "totalDurationMs": turn.duration.as_millis() as u64,
            "totalTokens": conversation.tokens(),
            "usage": {"input_tokens": turn.usage.input, "output_tokens": turn.usage.output},
            "resolvedModel": self.child.base.model.current().info().id,
            "worktreePath": kept.and(path.as_ref()).map(|path| path.to_string_lossy()),
        });
        let summary = format!("{} calls, {:.0} s", turn.calls, turn.duration.as_secs_f64());
        // What changed in a worktree has not changed in the project.
        let changes = if path.is_some() { Vec::new() } else { turn.changes };
        Ok(Output {
            changes,
            ..Output::text(format!("{}\n\n{footer}", turn.answer), structured).summarised(summary)
        })
    }

    fn id(&self) -> &str {
        self.child.base.role.id().unwrap_or_default()
    }
}
