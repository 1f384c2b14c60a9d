//! The shell that waits for the next command must not differ from one that starts then.

use std::time::Duration;

use crate::{Bench, until};

impl Bench {
    /// Only this test's shells have its project as their folder.
    fn shells(&self) -> Vec<String> {
        let processes = std::fs::read_dir("/proc").unwrap().flatten();
        let ours =
            processes.filter(|it| it.path().join("cwd").read_link().is_ok_and(|cwd| cwd == self.project));
        ours.map(|it| it.file_name().into_string().unwrap()).collect()
    }

    /// The id of a shell that waits.
    async fn waiting_shell(&self) -> String {
        self.ok("true").await;
        until(|| self.shells().is_empty()).await;
        self.shell.stand_by();
        until(|| !self.shells().is_empty()).await;
        self.shells().remove(0)
    }
}

#[tokio::test]
async fn it_serves_one_command_if_the_variables_and_the_folder_are_the_same() {
    let bench = Bench::new();
    let waiting = bench.waiting_shell().await;
    assert_eq!(bench.ok("echo $$; cat").await, waiting);
    assert_ne!(bench.ok("echo $$").await, waiting);

    bench.waiting_shell().await;
    bench.set("LATE", "yes");
    assert_eq!(bench.ok("echo $LATE").await, "yes");

    bench.waiting_shell().await;
    std::fs::rename(&bench.project, bench.home.join("old")).unwrap();
    std::fs::create_dir(&bench.project).unwrap();
    bench.ok("touch made").await;
    assert!(bench.project.join("made").exists());
}

#[tokio::test]
async fn a_long_command_and_one_whose_shell_was_killed_both_run() {
    let bench = Bench::new();
    bench.waiting_shell().await;
    assert_eq!(bench.ok(&format!("printf {} | wc -c", "x".repeat(100_000))).await, "100000");

    let kill = format!("kill -9 {}", bench.waiting_shell().await);
    assert!(std::process::Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    until(|| bench.shells().is_empty()).await;
    assert_eq!(bench.ok("echo fine").await, "fine");
}

#[tokio::test]
async fn the_file_in_bash_env_is_read_only_when_a_command_runs() {
    let bench = Bench::new();
    let script = bench.home.join("env.sh");
    std::fs::write(&script, "STATE=old").unwrap();
    bench.set("BASH_ENV", script.to_str().unwrap());
    bench.ok("true").await;
    bench.shell.stand_by();
    tokio::time::sleep(Duration::from_millis(200)).await;
    std::fs::write(&script, "STATE=new").unwrap();
    assert_eq!(bench.ok("echo $STATE").await, "new");
}
