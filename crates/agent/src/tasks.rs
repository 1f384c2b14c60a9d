//! Tells the user and the model of background work.

use std::sync::Arc;

use nibiru_protocol::{TaskInfo, TaskState};
use nibiru_session::{Conversation, Source};
use nibiru_tools::shell::{Task, TaskStatus, Tasks};

use crate::api::Event;
use crate::assignment::Subagents;
use crate::events::Events;
use crate::inbox::{Inbox, Incoming};
use crate::session_config::SessionConfig;

/// For a resumed session: the tasks that the model is still waiting for.
pub(crate) fn lost(conversation: &Conversation) -> Option<Incoming> {
    let list: String =
        conversation.open_tasks.iter().map(|(id, about)| format!("\n- {id}: {about}")).collect();
    let text = format!(
        "These background tasks belonged to an earlier run of this session, and no report will come from them. \
         Start one again if you still need it:{list}"
    );
    (!list.is_empty()).then_some(Incoming::Note { source: Source::task_ended(), text, wakes: false })
}

/// The session's registry. It tells the user of each task's end, and tells the agent that started a command.
pub(crate) fn registry(
    config: &SessionConfig,
    events: Events,
    main: Arc<Inbox>,
    subagents: Arc<Subagents>,
) -> Tasks {
    let may_wake = !config.setup.options.is_single_turn;
    Tasks::new(move |task| {
        if task.status != TaskStatus::Running {
            events.emit(Event::Task(describe(&task)));
        }
        // A subagent brings its own report, and a loop is the user's.
        if task.about.command.is_none() {
            return;
        }
        let owner = task.about.owner.as_ref().map_or_else(|| Some(main.clone()), |id| subagents.inbox_of(id));
        let wakes = (may_wake || task.about.is_awaited)
            && task.status != TaskStatus::Killed
            && !task.about.takes_keys;
        let source = if task.status == TaskStatus::Running {
            Source::Reminder("monitor".into())
        } else {
            Source::task_ended()
        };
        if let Some(owner) = owner {
            owner.post(Incoming::Note { source, text: task.notification(), wakes });
        }
    })
}

pub(crate) fn announce(tasks: &Tasks, id: &str, events: &Events) {
    if let Some(task) = tasks.get(id) {
        events.main().emit(Event::Task(describe(&task)));
    }
}

pub(crate) fn describe(task: &Task) -> TaskInfo {
    TaskInfo {
        id: task.id.clone(),
        call_id: task.about.call_id.clone(),
        agent_type: task.about.agent_type.clone(),
        description: task.about.description.clone(),
        state: match task.status {
            TaskStatus::Running => TaskState::Running,
            TaskStatus::Completed => TaskState::Completed,
            TaskStatus::Failed => TaskState::Failed,
            TaskStatus::Killed => TaskState::Stopped,
        },
        output_file: task.output_file.clone(),
        takes_keys: task.about.takes_keys,
    }
}
