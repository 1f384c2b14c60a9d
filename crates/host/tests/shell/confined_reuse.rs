//! A sandbox that is kept for the next command must be as good as a new one.

use std::time::Duration;

use crate::site::Site;

/// Long enough for a used sandbox to give way to a new one.
const PAUSE: Duration = Duration::from_millis(600);

/// Runs `first`, and then `second` in the same sandbox if that is possible. Gives the second's output, and whether it was.
async fn in_a_row(site: &Site, first: &str, second: &str) -> (String, bool) {
    let identity = "cut -d' ' -f1,22 /proc/1/stat; readlink /proc/self/ns/pid";
    let before = site.run(&format!("{identity}; {first}")).await.output;
    let after = site.ok(&format!("{identity}; {second}")).await;
    let [before, after] = [&before, &after].map(|output| output.splitn(3, '\n').collect::<Vec<_>>());
    (after.get(2).copied().unwrap_or_default().to_owned(), before[..2] == after[..2])
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn a_command_that_leaves_nothing_passes_on_its_sandbox_but_none_of_its_state() {
    let site = Site::new();
    let usual = site.ok("umask").await;
    for first in ["umask 077; touch made; export LEFT=1; cd /", "kill 0", "exit 3"] {
        // On a busy machine the sandbox may have expired in between.
        let mut was_shared = false;
        for _ in 0..50 {
            let output;
            (output, was_shared) = in_a_row(&site, first, "umask; echo $LEFT $PWD").await;
            assert_eq!(output, format!("{usual}\n{}", site.project.display()), "{first}");
            if was_shared {
                break;
            }
        }
        assert!(was_shared, "{first}");
        site.refused("touch .mcp.json").await;
    }
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn a_command_that_leaves_a_trace_does_not() {
    let site = Site::new();
    for first in [
        "sleep 60 &",
        "(setsid sleep 60 &)",
        "touch /dev/shm/left",
        "ln -sf /etc/passwd /dev/stdin",
        "ipcmk -Q",
        "python3 -c 'import socket; socket.create_server((\"127.0.0.1\", 0))'",
    ] {
        assert!(!in_a_row(&site, first, "true").await.1, "{first}");
    }
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn ending_a_command_that_has_exited_does_not_end_the_next() {
    let site = Site::new();
    let (mut first, ..) = site.start("exit 3").await;
    assert_eq!(first.wait().await.unwrap(), 3);
    let (mut second, ..) = site.start("until [ -e go ]; do sleep 0.01; done").await;
    first.end().await;
    assert_eq!(first.wait().await.unwrap(), 3);
    drop(first);
    site.prepare("touch go").await;
    assert_eq!(second.wait().await.unwrap(), 0);
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn a_kept_sandbox_gives_way_when_a_hidden_file_is_replaced() {
    let mut site = Site::new();
    site.prepare("echo first-secret > key").await;
    site.limits.hidden.push(site.project.join("key"));
    for pause in [Duration::ZERO, PAUSE] {
        for replace in [
            "true",
            "rm key; echo second-secret > key",
            "ln key other; rm key; mv other key",
            "mv key old; cp old key",
        ] {
            site.ok("true").await;
            tokio::time::sleep(pause).await;
            site.prepare(replace).await;
            assert!(!site.ok("cat key").await.contains("-secret"), "{replace}");
        }
    }
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn a_file_that_appears_between_two_commands_is_hidden_or_protected_in_the_second() {
    let mut site = Site::new();
    site.limits.is_hidden = Some(std::sync::Arc::new(|path| path.ends_with("key")));
    site.ok("true").await;
    site.prepare("echo a-secret > key; mkdir .claude; echo {} > .claude/settings.json").await;
    assert!(!site.ok("cat key").await.contains("a-secret"));
    site.refused("echo x > .claude/settings.json").await;
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn a_change_to_the_users_cache_shows_in_the_next_command() {
    let site = Site::new();
    site.prepare("mkdir -p ~/.cache/tool").await;
    site.ok("test ! -e ~/.cache/tool/new").await;
    site.sandbox.expect_outside_changes();
    site.prepare("touch ~/.cache/tool/new").await;
    site.ok("test -e ~/.cache/tool/new").await;
}
