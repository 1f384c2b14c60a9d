use nibiru_tools::shell::{NewTask, TaskStatus};
use serde_json::json;

use crate::{Bench, text, until};

const WAITS: &str = "echo early; until [ -e go ]; do sleep 0.01; done; echo late; exit 4";

/// The one task is running `WAITS`: lets it end, and checks all that is known of it.
async fn see_it_through(bench: &Bench) {
    let file = bench.tasks.list()[0].output_file.clone();
    until(|| std::fs::read_to_string(&file).unwrap() == "early\n").await;
    std::fs::write(bench.project.join("go"), "").unwrap();
    until(|| !bench.ended.lock().unwrap().is_empty()).await;
    let notification = bench.ended.lock().unwrap()[0].notification();
    for part in [
        "<tool-use-id>call-1<",
        "<status>failed<",
        "failed with exit code 4",
        "early\nlate<",
        file.to_str().unwrap(),
    ] {
        assert!(notification.contains(part), "{notification}");
    }
    assert_eq!(std::fs::read_to_string(&file).unwrap(), "early\nlate\n");
}

#[tokio::test]
async fn a_background_command_writes_its_file_and_its_end_is_heard() {
    let bench = Bench::new();
    let output =
        bench.call(json!({"command": WAITS, "run_in_background": true}), bench.context()).await.unwrap();
    assert_eq!(output.structured["backgroundTaskId"], bench.tasks.list()[0].id);
    see_it_through(&bench).await;
}

#[tokio::test]
async fn the_default_timeout_moves_a_command_to_the_background() {
    let bench = Bench::new();
    bench.set("BASH_DEFAULT_TIMEOUT_MS", "30");
    assert!(bench.fails("sleep 600").await.contains("timed out"));
    assert!(bench.fails("git --version && sleep 600").await.contains("timed out"));
    assert_eq!(bench.run(WAITS).await.unwrap().structured["timedOutAfterMs"], 30);
    see_it_through(&bench).await;
}

#[tokio::test]
async fn the_user_can_move_a_command_and_a_later_interrupt_spares_it() {
    let bench = Bench::new();
    let context = bench.context();
    context.background.cancel();
    assert!(
        text(&bench.call(json!({"command": WAITS}), context.clone()).await.unwrap())
            .contains("The user moved")
    );
    context.cancel.cancel();
    see_it_through(&bench).await;
}

#[tokio::test]
async fn task_stop_ends_a_task_once_and_explains_a_wrong_id() {
    let bench = Bench::new();
    let start = json!({"command": "sleep 600", "description": "nap <1>", "run_in_background": true});
    let id = bench.call(start, bench.context()).await.unwrap().structured["backgroundTaskId"].clone();
    let stop = async |input| bench.shell.tools()[1].run(input, bench.context()).await;
    assert!(stop(json!({"task_id": "x"})).await.unwrap_err().message.contains(id.as_str().unwrap()));
    let stopped = stop(json!({"shell_id": id})).await.unwrap().structured;
    assert_eq!((&stopped["task_type"], &stopped["command"]), (&json!("local_bash"), &json!("sleep 600")));
    assert!(stop(json!({"task_id": id})).await.unwrap_err().message.contains("already ended"));
    let ended = bench.ended.lock().unwrap();
    assert_eq!((ended.len(), ended[0].status), (1, TaskStatus::Killed));
    assert!(ended[0].notification().contains("nap &lt;1>"));
}

#[tokio::test]
async fn other_work_can_be_registered_and_stopped() {
    let bench = Bench::new();
    let about = NewTask {
        agent_type: Some("Explore".into()),
        description: "look".into(),
        command: None,
        call_id: "c".into(),
        owner: None,
        is_awaited: false,
        takes_keys: false,
    };
    let task = bench.tasks.start(about, &bench.home);
    tokio::spawn(async move {
        task.stop.cancelled().await;
        drop(task);
    });
    bench.tasks.stop_all().await;
    assert_eq!(bench.tasks.list()[0].status, TaskStatus::Killed);
}
