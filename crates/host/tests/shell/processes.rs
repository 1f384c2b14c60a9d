use std::io::ErrorKind;
use std::path::Path;
use std::time::Duration;

use nibiru_host::process::{End, Spec, find_program, run};
use tempfile::tempdir;

use crate::{env, until};

/// Four sleepers that note their ids: a plain one, one deaf to SIGTERM, one in a process group of its own,
/// and an orphan with an empty environment.
#[cfg(target_os = "linux")]
const BROOD: &str = r#"
    sleeper='echo $$ >> pids; exec sleep 600'
    sh -c "$sleeper" &
    sh -c "trap '' TERM; $sleeper" &
    bash -c 'set -m; sh -c "$0" &' "$sleeper"
    (env -i PATH="$PATH" sh -c "$sleeper" &)
    until [ "$(cat pids 2>/dev/null | wc -l)" -ge 4 ]; do sleep 0.01; done
    touch ready
"#;

#[cfg(target_os = "linux")]
fn alive(dir: &Path) -> usize {
    let is_alive = |pid: &&str| {
        let stat = std::fs::read_to_string(format!("/proc/{pid}/stat"));
        stat.is_ok_and(|stat| !stat.contains(") Z "))
    };
    std::fs::read_to_string(dir.join("pids")).unwrap().lines().filter(is_alive).count()
}

fn shell(text: &str, dir: &Path) -> Spec {
    Spec::shell(text, dir, &env(dir))
}

#[tokio::test]
async fn streams_stay_apart_and_the_environment_is_only_the_given_one() {
    let dir = tempdir().unwrap();
    let spec = shell("cat; echo \"[$CARGO_MANIFEST_DIR]\" >&2; exit 2", dir.path());
    let done = run(Spec { stdin: b"in".to_vec(), ..spec }).await.unwrap();
    assert_eq!(
        (done.end, done.stdout_text(), done.stderr_text()),
        (End::Exited(2), "in".into(), "[]".into())
    );
}

#[tokio::test]
async fn a_child_leads_a_session_with_default_signals_and_only_its_own_descriptors() {
    let dir = tempdir().unwrap();
    let script = "cut -d' ' -f1,6 /proc/$$/stat; grep SigBlk /proc/self/status; (yes; echo $? >&2) | head -0; ls /dev/fd/";
    let done = run(shell(script, dir.path())).await.unwrap();
    let text = done.stdout_text();
    let words: Vec<_> = text.split_whitespace().collect();
    assert_eq!(words[0], words[1]);
    assert_eq!(words[2..4], ["SigBlk:", "0000000000000000"]);
    // Whatever started the tests may have passed descriptors on, so the standard library's child is the measure.
    let usual = std::process::Command::new("ls").arg("/dev/fd/").output().unwrap().stdout;
    assert_eq!(words[4..], String::from_utf8_lossy(&usual).split_whitespace().collect::<Vec<_>>());
    assert_eq!(done.stderr_text(), "141");
}

#[tokio::test]
async fn a_script_needs_no_first_line_and_a_failed_start_gives_the_reason() {
    let dir = tempdir().unwrap();
    let start = async |program: &str, word: &str| {
        run(Spec::program(program, [word], dir.path(), &env(dir.path()))).await
    };
    run(shell("echo 'echo $1' > bare; chmod +x bare; touch plain", dir.path())).await.unwrap();
    assert_eq!(start("./bare", "hello").await.unwrap().stdout_text(), "hello");
    assert_eq!(start("./plain", "").await.unwrap_err().kind(), ErrorKind::PermissionDenied);
    assert_eq!(start("./missing", "").await.unwrap_err().kind(), ErrorKind::NotFound);
    assert_eq!(start("no-such-program", "").await.unwrap_err().kind(), ErrorKind::NotFound);
    assert_eq!(start("true", "a\0b").await.unwrap_err().kind(), ErrorKind::InvalidInput);
}

#[tokio::test]
async fn a_dropped_child_leaves_no_zombie() {
    let dir = tempdir().unwrap();
    let running = tokio::spawn(run(shell("echo $$ > id; mv id ready; exec sleep 600", dir.path())));
    until(|| dir.path().join("ready").exists()).await;
    running.abort();
    let id = std::fs::read_to_string(dir.path().join("ready")).unwrap();
    until(|| !Path::new("/proc").join(id.trim()).exists()).await;
}

#[tokio::test]
async fn a_signal_gives_the_code_that_a_shell_would() {
    let dir = tempdir().unwrap();
    assert_eq!(run(shell("kill -9 $$", dir.path())).await.unwrap().end, End::Exited(137));
}

#[tokio::test]
async fn a_flood_is_cut_and_unread_input_blocks_nothing() {
    let dir = tempdir().unwrap();
    let spec = shell("head -c 5000000 /dev/zero; echo done >&2", dir.path());
    let done = run(Spec { stdin: vec![b'x'; 5_000_000], output_limit: 1000, ..spec }).await.unwrap();
    assert!(done.succeeded() && done.cut);
    assert_eq!((done.stdout.len(), done.stderr_text()), (1000, "done".into()));
}

#[tokio::test]
async fn a_leftover_neither_holds_up_the_result_nor_dies_of_the_pipe() {
    let dir = tempdir().unwrap();
    let text = "(until [ -e go ]; do sleep 0.01; done; seq 100000 && touch survived) & echo first";
    assert_eq!(run(shell(text, dir.path())).await.unwrap().stdout_text(), "first");
    std::fs::write(dir.path().join("go"), "").unwrap();
    until(|| dir.path().join("survived").exists()).await;
}

#[tokio::test]
async fn a_hang_times_out() {
    let dir = tempdir().unwrap();
    let spec = Spec { timeout: Duration::from_millis(50), ..shell("sleep 600", dir.path()) };
    assert_eq!(run(spec).await.unwrap().end, End::TimedOut);
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_cancel_ends_the_whole_tree() {
    let dir = tempdir().unwrap();
    let escapee = "(env -i PATH=\"$PATH\" setsid sh -c 'echo $$ >> pids; exec sleep 600' &)";
    let spec = shell(&format!("{escapee}; {}; wait", BROOD.replace("-ge 4", "-ge 5").trim_end()), dir.path());
    let cancel = spec.cancel.clone();
    let running = tokio::spawn(run(spec));
    until(|| dir.path().join("ready").exists()).await;
    assert_eq!(alive(dir.path()), 5);
    cancel.cancel();
    assert_eq!(running.await.unwrap().unwrap().end, End::Cancelled);
    until(|| alive(dir.path()) == 0).await;
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn dropping_the_future_kills_the_tree() {
    let dir = tempdir().unwrap();
    tokio::select! {
        done = run(shell(&format!("{BROOD} wait"), dir.path())) => panic!("ended by itself: {done:?}"),
        () = until(|| dir.path().join("ready").exists()) => {}
    }
    until(|| alive(dir.path()) == 0).await;
}

/// `end_all` would end the other tests' children, so this test runs itself again in a process of its own.
#[cfg(target_os = "linux")]
#[tokio::test]
async fn leftovers_end_with_the_program() {
    if let Some(dir) = std::env::var_os("LEAVE_SLEEPERS_IN") {
        let dir = Path::new(&dir);
        run(shell(BROOD, dir)).await.unwrap();
        assert_eq!(alive(dir), 4);
        return nibiru_host::process::end_all();
    }
    let dir = tempdir().unwrap();
    let status = std::process::Command::new(std::env::current_exe().unwrap())
        .args(["--exact", "processes::leftovers_end_with_the_program"])
        .env("LEAVE_SLEEPERS_IN", dir.path())
        .output()
        .unwrap();
    assert!(status.status.success(), "{status:?}");
    until(|| alive(dir.path()) == 0).await;
}

#[tokio::test]
async fn a_missing_directory_is_named() {
    let dir = tempdir().unwrap();
    let error = run(shell("true", &dir.path().join("gone"))).await.unwrap_err();
    assert!(error.to_string().contains("gone does not exist"), "{error}");
}

#[test]
fn a_relative_path_entry_supplies_no_program() {
    let with_path = |path: &str| find_program("sh", &[("PATH", path)].into_iter().collect());
    assert_eq!(with_path(&format!("{}bin", "../".repeat(30))), None);
    assert_eq!(with_path(":.:/bin"), Some("/bin/sh".into()));
}
