//! The shell that waits for the next command must not differ from one that starts then.

use crate::Bench;

#[tokio::test]
async fn a_command_gets_the_variables_and_the_folder_as_they_are_when_it_runs() {
    let bench = Bench::new();
    bench.ok("true").await;
    bench.set("LATE", "yes");
    assert_eq!(bench.ok("echo $LATE").await, "yes");
    std::fs::rename(&bench.project, bench.home.join("old")).unwrap();
    std::fs::create_dir(&bench.project).unwrap();
    bench.ok("touch made").await;
    assert!(bench.project.join("made").exists());
}

#[tokio::test]
async fn the_file_in_bash_env_runs_once_for_each_command() {
    let (bench, script) = (Bench::new(), "echo started >> ~/starts");
    std::fs::write(bench.home.join("env.sh"), script).unwrap();
    bench.set("BASH_ENV", bench.home.join("env.sh").to_str().unwrap());
    assert_eq!(bench.ok("sleep 0.2; cat ~/starts").await, "started");
}

#[tokio::test]
async fn a_long_command_and_one_after_the_waiting_shell_was_killed_both_run() {
    let bench = Bench::new();
    bench.ok("true").await;
    let long = "x".repeat(100_000);
    assert_eq!(bench.ok(&format!("printf {long} | wc -c | tr -d ' '")).await, "100000");
    // Only the shells of this test have its project as their folder.
    let kill = r#"sleep 0.2; for process in /proc/[0-9]*; do
        if [ $process/cwd -ef . ] && [ $process != /proc/$$ ]; then kill -9 ${process#/proc/}; echo killed; fi
    done; sleep 0.2"#;
    assert!(bench.ok(kill).await.contains("killed"));
    assert_eq!(bench.ok("echo fine").await, "fine");
}
