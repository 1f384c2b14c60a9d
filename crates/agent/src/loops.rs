//! `/loop`: a prompt that is repeated between turns. Each loop is a task, so `/tasks` shows and stops it.

use std::time::Duration;

use nibiru_protocol::Prompt;
use nibiru_tools::shell::{NewTask, Task, TaskStatus};

use crate::base::Base;
use crate::tasks;

const USAGE: &str =
    "Write /loop INTERVAL PROMPT, as in /loop 5m check the build. The units are s, m, h and d.";
const ID_PREFIX: &str = "loop-";
const MAX_LOOPS: usize = 50;
/// A forgotten loop must not spend money for ever.
const LIFETIME: Duration = Duration::from_secs(7 * 24 * 3600);

pub(crate) fn is_loop(task: &Task) -> bool {
    task.id.starts_with(ID_PREFIX)
}

/// Starts, lists or stops loops, and says what it has done.
pub(crate) async fn obey(base: &Base, arguments: &str) -> Result<String, String> {
    let running: Vec<_> =
        base.tasks.running().into_iter().filter(is_loop).map(|task| task.about.description).collect();
    match arguments.trim() {
        "" | "stop" | "clear" if running.is_empty() => Ok(format!("No loop is running. {USAGE}")),
        "" => Ok(running.join("\n")),
        "stop" | "clear" => {
            base.tasks.stop_where(is_loop).await;
            Ok(format!("Stopped:\n{}", running.join("\n")))
        }
        _ if base.config.setup.options.is_single_turn => {
            Err("/loop needs a session that stays open. In a script, use cron, or /goal.".into())
        }
        _ if base.config.loaded().config.env.is_on("CLAUDE_CODE_DISABLE_CRON") => {
            Err("/loop is switched off by CLAUDE_CODE_DISABLE_CRON.".into())
        }
        _ if running.len() >= MAX_LOOPS => {
            Err(format!("{MAX_LOOPS} loops are running already. Stop one in /tasks."))
        }
        arguments => {
            let (written, prompt) = arguments.split_once(char::is_whitespace).ok_or(USAGE)?;
            start(
                base,
                interval(written).ok_or(USAGE)?,
                format!("Every {written}: {}", prompt.trim()),
                prompt.trim().into(),
            );
            Ok(format!(
                "It runs now, and then every {written} between turns, for at most 7 days. /loop stop ends it."
            ))
        }
    }
}

fn start(base: &Base, interval: Duration, description: String, prompt: String) {
    let id = format!("{ID_PREFIX}{}", base.tasks.list().iter().filter(|task| is_loop(task)).count() + 1);
    let about = NewTask {
        agent_type: None,
        description,
        command: None,
        call_id: String::new(),
        owner: None,
        is_awaited: false,
        takes_keys: false,
    };
    let (task, inbox) = (base.tasks.start_as(&id, about, &base.config.paths.outputs()), base.inbox.clone());
    tasks::announce(&base.tasks, &id, &base.events);
    tokio::spawn(async move {
        let repeat = async {
            loop {
                inbox.schedule(&id, Prompt::new(&prompt));
                nibiru_host::time::sleep(interval).await;
            }
        };
        task.stop.run_until_cancelled(tokio::time::timeout(LIFETIME, repeat)).await;
        inbox.unschedule(&id);
        task.finish(TaskStatus::Killed, "The loop has ended");
    });
}

fn interval(written: &str) -> Option<Duration> {
    let (number, unit) = written.split_at(written.find(|c: char| !c.is_ascii_digit())?);
    let seconds = match unit {
        "s" => 1,
        "m" | "min" => 60,
        "h" => 3600,
        "d" => 86_400,
        _ => return None,
    };
    Some(Duration::from_secs(number.parse::<u64>().ok()?.checked_mul(seconds)?))
        .filter(|it| !it.is_zero() && *it <= LIFETIME)
}
