//! The life of a language server.
#![allow(clippy::unwrap_used)]

use std::path::Path;
use std::time::Duration;

use nibiru_code::Revision;
use nibiru_code::lsp::{Error, Launch, Servers};
use nibiru_config::LspServer;
use nibiru_host::Env;
use nibiru_host::process::Child;

async fn check(servers: &Servers, root: &Path, before: &str, after: &str) -> Result<Vec<String>, Error> {
    let definition = LspServer {
        command: "bash".into(),
        args: vec!["-c".into(), include_str!("server.sh").into()],
        env: [("PID_FILE".into(), "pid".into())].into(),
        max_restarts: Some(1),
        ..LspServer::default()
    };
    let path = root.join("a b.x");
    std::fs::write(&path, after).unwrap();
    let launch =
        Launch { name: "x", definition: &definition, root, env: &Env::default(), spawn: &Child::spawn };
    let revision = Revision { path, before: Some(before.into()), after: Some(after.into()) };
    let found = servers.new_errors(&launch, &[revision], &[]).await?;
    Ok(found.into_iter().flat_map(|(_, faults)| faults).map(|fault| fault.message).collect())
}

#[tokio::test]
async fn only_new_and_current_errors_are_given() {
    let (servers, root) = (Servers::default(), tempfile::tempdir().unwrap());
    assert_eq!(
        check(&servers, root.path(), "BADold", "BADnew BADold BADold").await.unwrap(),
        ["BADnew", "BADold"]
    );
    assert_eq!(check(&servers, root.path(), "BADnew BADold", "BADold").await.unwrap(), [""; 0]);
}

#[tokio::test]
async fn a_crash_is_named_and_the_server_restarts_only_so_often() {
    let (servers, root) = (Servers::default(), tempfile::tempdir().unwrap());
    let crash = || check(&servers, root.path(), "", "CRASH");
    assert!(crash().await.unwrap_err().to_string().contains("out of memory"));
    assert_eq!(check(&servers, root.path(), "", "BADnew").await.unwrap(), ["BADnew"]);
    assert!(matches!((crash().await, crash().await), (Err(Error::Crashed(_)), Err(Error::Crashed(_)))));
    assert_eq!(crash().await, Err(Error::GivenUp));
}

#[tokio::test]
async fn a_server_that_hangs_is_not_taken_for_a_clean_result() {
    let root = tempfile::tempdir().unwrap();
    assert!(matches!(check(&Servers::default(), root.path(), "", "HANG").await, Err(Error::Silent(_))));
}

#[tokio::test]
async fn an_idle_server_stops_and_starts_again() {
    let (servers, root) = (Servers::stopping_after(Duration::ZERO), tempfile::tempdir().unwrap());
    let mut ids = Vec::new();
    for _ in 0..2 {
        assert_eq!(check(&servers, root.path(), "", "BADnew").await.unwrap(), ["BADnew"]);
        ids.push(std::fs::read_to_string(root.path().join("pid")).unwrap());
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    assert_ne!(ids[0], ids[1]);
}
