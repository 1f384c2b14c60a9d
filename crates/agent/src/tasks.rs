//! Tells the user and the model of background work.

use nibiru_session::{Conversation, Source};
use nibiru_tools::shell::{Task, TaskKind, TaskStatus};

use crate::inbox::Letter;
use crate::shared::Shared;
use crate::{Event, Front, TaskInfo, TaskState};

/// For a resumed session: the tasks that the model is still waiting for.
pub(crate) fn lost(conversation: &Conversation) -> Option<Letter> {
    let list: String =
        conversation.open_tasks.iter().map(|(id, about)| format!("\n- {id}: {about}")).collect();
    let text = format!(
        "These background tasks belonged to an earlier run of this session, and no report will come from them. \
         Start one again if you still need it:{list}"
    );
    (!list.is_empty()).then_some(Letter::Note { source: Source::task_ended(), text, wakes: false })
}

impl Shared {
    pub(crate) fn task_ended(&self, task: &Task) {
        self.emit(Event::Task(self.describe_task(task)));
        // A subagent brings its own report.
        if task.about.kind == TaskKind::Agent {
            return;
        }
        if let Some(main) = self.main() {
            tokio::spawn(async move { main.shared.log_background_changes().await });
        }
        let owner = task.about.owner.as_ref().map_or_else(|| self.main(), |id| self.subagents.running(id));
        let wakes = self.setup.front != Front::Unattended && task.status != TaskStatus::Killed;
        if let Some(owner) = owner {
            owner.inbox.post(Letter::Note { source: Source::task_ended(), text: task.notification(), wakes });
        }
    }

    pub(crate) fn announce_task(&self, id: &str) {
        self.tasks.get(id).iter().for_each(|task| self.emit(Event::Task(self.describe_task(task))));
    }

    pub(crate) fn describe_task(&self, task: &Task) -> TaskInfo {
        TaskInfo {
            id: task.id.clone(),
            call_id: task.about.call_id.clone(),
            agent_type: self.subagents.type_of(&task.id),
            description: task.about.description.clone(),
            state: match task.status {
                TaskStatus::Running => TaskState::Running,
                TaskStatus::Completed => TaskState::Completed,
                TaskStatus::Failed => TaskState::Failed,
                TaskStatus::Killed => TaskState::Stopped,
            },
            output_file: task.output_file.clone(),
        }
    }

    pub(crate) fn running_tasks(&self) -> Vec<Task> {
        self.tasks.list().into_iter().filter(|task| task.status == TaskStatus::Running).collect()
    }
}
