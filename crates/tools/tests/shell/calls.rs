use serde_json::json;

use crate::{Bench, text, until};

#[tokio::test]
async fn streams_are_merged_in_order_and_a_failure_leads_with_its_code() {
    let bench = Bench::new();
    let output = bench.run("echo a; echo b >&2; echo c").await.unwrap();
    let expected = json!({"stdout": "a\nb\nc", "stderr": "", "interrupted": false, "isImage": false, "noOutputExpected": false});
    assert_eq!(output.structured, expected);
    assert_eq!(bench.fails("echo broken >&2; exit 3").await, "Exit code 3\nbroken");
    assert!(bench.fails("echo 'open").await.contains("unexpected EOF"));
}

#[tokio::test]
async fn exit_one_is_an_answer_only_from_the_commands_that_mean_it() {
    let bench = Bench::new();
    assert_eq!(bench.ok("echo a > a; echo b > b; cat a 2>&1 | grep 'x|y'").await, "No matches found");
    assert!(bench.ok("cd . && diff a b").await.contains("> b"));
    assert!(bench.fails("grep x missing").await.starts_with("Exit code 2"));
    assert!(bench.fails("cat missing && grep a a").await.starts_with("Exit code 1"));
    assert_eq!(bench.ok("cd . && grep x a").await, "No matches found");
    for masked in [
        "grep -q a a; false",
        "false && grep a a",
        "false && diff a a",
        "set -e; false; diff a a",
        "set -o pipefail; (echo a; false) | grep -q a",
        "false || exit 1\nfind . -name f",
    ] {
        assert_eq!(bench.fails(masked).await, "Exit code 1", "{masked}");
    }
}

#[tokio::test]
async fn nothing_waits_for_input_or_for_a_leftover() {
    let bench = Bench::new();
    assert_eq!(bench.ok("cat; read x; echo $GIT_PAGER $PAGER").await, "cat cat");
    assert!(bench.fails("cat /dev/tty").await.starts_with("Exit code 1"));
    assert_eq!(bench.ok("while [ -d \"$PWD\" ]; do sleep 0.1; done & echo started").await, "started");
}

#[tokio::test]
async fn no_call_breaks_the_next() {
    let bench = Bench::new();
    for wrecker in
        ["exit 3", "exec true", "exec >/dev/null 2>&1", "set -e", "exec 9>lock", "export X=1", "kill $$"]
    {
        let _ = bench.run(wrecker).await;
        assert_eq!(bench.ok("false; echo alive$X").await, "alive", "after {wrecker}");
    }
    assert!(!bench.ok("set -x; true").await.contains("nibiru"));
}

#[tokio::test]
async fn a_command_may_be_larger_than_an_argument() {
    let bench = Bench::new();
    let command = format!("wc -c <<'END'\n{}\nEND", "é'\\".repeat(100_000));
    assert_eq!(bench.ok(&command).await.trim(), "400001");
}

#[tokio::test]
async fn the_directory_carries_over_inside_the_working_directories() {
    let bench = Bench::new();
    bench.fails("mkdir 'a b'; cd 'a b'; false").await;
    assert_eq!(bench.shell.cwd(), bench.project.join("a b"));
    assert_eq!(
        bench.ok("cd; echo there").await,
        format!("there\nShell cwd was reset to {}", bench.project.display())
    );
    bench.shell.update(|settings| settings.working_dirs.push(bench.home.clone()));
    bench.ok("cd").await;
    assert_eq!(bench.shell.cwd(), bench.home);
}

#[tokio::test]
async fn a_subagent_always_starts_in_its_own_directory() {
    let bench = Bench::new();
    let fork = bench.shell.fork(&bench.project, "helper");
    let output = fork.tools()[0].run(json!({"command": "mkdir sub; cd sub"}), bench.context()).await.unwrap();
    assert!(text(&output).contains("The next command starts in"));
    assert_eq!([fork.cwd(), bench.shell.cwd()], [bench.project.clone(), bench.project.clone()]);
}

#[tokio::test]
async fn a_deleted_directory_is_left_and_nothing_runs_in_its_place() {
    let bench = Bench::new();
    assert!(bench.ok("mkdir d; cd d; rmdir ../d").await.contains("the shell is now in"));
    bench.ok("touch precious; mkdir build; cd build").await;
    std::fs::remove_dir(bench.project.join("build")).unwrap();
    assert!(bench.fails("rm -f *").await.contains("build no longer exists"));
    assert_eq!(bench.ok("ls").await, "precious");
    std::fs::remove_dir_all(&bench.project).unwrap();
    assert!(bench.fails("true").await.contains("project no longer exists"));
    assert_eq!(bench.ok("ls").await, "home");
}

#[tokio::test]
async fn a_named_timeout_ends_the_command() {
    let bench = Bench::new();
    let failure = bench.call(json!({"command": "true; sleep 600", "timeout": 50}), bench.context()).await;
    assert!(failure.unwrap_err().message.starts_with("The command timed out after 50ms"));
    assert!(bench.tasks.list().is_empty());
}

#[tokio::test]
async fn output_is_shown_as_it_comes_and_kept_when_interrupted() {
    let bench = Bench::new();
    let mut context = bench.context();
    let cancel = context.cancel.clone();
    context.progress = std::sync::Arc::new(move |lines| {
        if lines == "5\n6\n7\n8\n9" {
            cancel.cancel();
        }
    });
    let command = "(trap 'touch ended; exit' TERM; seq 9; sleep 600 & wait) & wait";
    let failure = bench.call(json!({"command": command}), context).await.unwrap_err();
    assert!(failure.message.starts_with("Interrupted by the user\n1\n2\n"), "{failure:?}");
    until(|| bench.project.join("ended").exists()).await;
}

#[test]
fn bad_input_is_refused_and_the_definitions_are_small() {
    let bench = Bench::new();
    let tools = bench.shell.tools();
    for input in [json!({}), json!({"command": " "}), json!({"command": "a\0b"}), json!({"command": 5})] {
        assert!(tools[0].intent(&input, &bench.project).unwrap_err().message.contains("command"));
    }
    let size: usize = tools
        .iter()
        .filter(|tool| !tool.is_rarely_used())
        .map(|tool| tool.description().len() + tool.schema().to_string().len())
        .sum();
    assert!(size < 2200, "{size}");
    assert!(bench.shell.powershell().is_none());
}

#[tokio::test]
#[ignore = "needs pwsh"]
async fn powershell_shares_the_machinery() {
    let bench = Bench::new();
    bench.set("CLAUDE_CODE_USE_POWERSHELL_TOOL", "1");
    let tool = bench.shell.powershell().unwrap();
    let run = |command: &str| tool.run(json!({"command": command}), bench.context());
    assert_eq!(text(&run("1..3 | ForEach-Object { \"é$($_ * 2)\" }").await.unwrap()), "é2\né4\né6");
    assert!(text(&run("[pscustomobject]@{Size=42}").await.unwrap()).contains("42"));
    assert_eq!(run("sh -c 'echo no >&2; exit 4'").await.unwrap_err().message, "Exit code 4\nno");
    assert!(run("Get-Item missing").await.unwrap_err().message.contains("Cannot find path"));
    assert!(run("throw 'thrown'").await.unwrap_err().message.contains("thrown"));
    run("mkdir sub; Set-Location sub").await.unwrap();
    assert_eq!(bench.shell.cwd(), bench.project.join("sub"));
}
