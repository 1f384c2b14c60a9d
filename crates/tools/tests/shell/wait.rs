use std::net::TcpListener;

use serde_json::{Value, json};

use crate::{Bench, text};

async fn start(bench: &Bench, command: &str) -> String {
    let input = json!({"command": command, "run_in_background": true});
    bench.call(input, bench.context()).await.unwrap().task.unwrap()
}

async fn wait(bench: &Bench, input: Value) -> Result<String, String> {
    let output = bench.shell.tools()[2].run(input, bench.context()).await;
    output.map(|output| text(&output)).map_err(|failure| failure.message)
}

#[tokio::test]
async fn each_wait_returns_on_new_output_only_and_the_last_on_the_exit() {
    let bench = Bench::new();
    let script = "echo round one; until [ -e a ]; do sleep 0.01; done; echo round two; \
                  until [ -e b ]; do sleep 0.01; done; echo over; exit 3";
    let id = start(&bench, script).await;
    assert!(wait(&bench, json!({"until": "^round"})).await.unwrap().ends_with(":\nround one"));
    let quiet = wait(&bench, json!({"until": "^round", "timeout": 120})).await.unwrap();
    assert!(quiet.starts_with("Nothing that you") && quiet.ends_with("no new output."), "{quiet}");
    std::fs::write(bench.project.join("a"), "").unwrap();
    assert!(wait(&bench, json!({"task": id, "until": "^round"})).await.unwrap().ends_with(":\nround two"));
    std::fs::write(bench.project.join("b"), "").unwrap();
    let last = wait(&bench, json!({"task": id, "until": "never"})).await.unwrap();
    assert!(last.contains("exit code 3") && last.ends_with(":\nover"), "{last}");
}

#[tokio::test]
async fn a_match_is_found_early_in_a_flood_and_only_the_end_is_returned() {
    let bench = Bench::new();
    start(&bench, "seq 200000; echo ready; seq 400000; sleep 600").await;
    let found = wait(&bench, json!({"until": "^ready$"})).await.unwrap();
    assert!(found.contains("matches") && found.contains("What came before") && found.len() < 11_000);
    bench.tasks.stop_all().await;
}

#[tokio::test]
async fn a_port_counts_once_it_listens() {
    let bench = Bench::new();
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let port = socket.local_addr().unwrap().port();
    assert!(wait(&bench, json!({"port": port, "timeout": 120})).await.unwrap().starts_with("Nothing"));
    let _server: TcpListener = socket.listen(1).unwrap().into_std().unwrap();
    assert_eq!(wait(&bench, json!({"port": port})).await.unwrap(), format!("Port {port} is listening."));
}

#[tokio::test]
async fn a_wait_that_could_never_end_well_is_refused() {
    let bench = Bench::new();
    for (input, reason) in [
        (json!({}), "nothing to wait for"),
        (json!({"task": "b0"}), "no task `b0`"),
        (json!({"until": "("}), "`until`"),
        (json!({"port": 70000}), "`port`"),
    ] {
        assert!(wait(&bench, input).await.unwrap_err().contains(reason), "{reason}");
    }
}
