//! A background session from its start to its removal.

use std::os::unix::fs::PermissionsExt;

use nibiru_testkit::{Gate, Server, Step, wait_until};
use serde_json::json;

use super::{ASKS, EDITS, Fleet, edit};
use crate::support::{BYPASS, assert_has, is_gone, write};

#[test]
fn it_outlives_its_launcher_and_leaves_memory_until_it_is_needed() {
    let gate = Gate::default();
    let fleet = Fleet::new([Step::text("first").hold(&gate), Step::text("second")]);
    fleet.user_settings(json!({"background": {"idleSeconds": 1}}));
    let id = fleet.start("tidy up", &["--name", "Chores"]);
    gate.wait_for(1);
    let (row, pid) = (fleet.row(&id), fleet.pid(&id).unwrap());
    assert_eq!(
        (&row["kind"], &row["state"], &row["name"]),
        (&json!("background"), &json!("working"), &json!("Chores"))
    );
    assert_eq!(fleet.run(&["wait", "chor", "--timeout", "0"]).code, Some(124));
    let socket = fleet.home().join(format!(".nibiru/fleet/{id}.sock"));
    assert_eq!(socket.metadata().unwrap().permissions().mode() & 0o77, 0);

    gate.release();
    assert_eq!(fleet.answer_of(&id), "first");
    wait_until("it to leave memory", || is_gone(pid));
    assert_has(&fleet.ok(&["logs", &id]).stdout, "> tidy up\nfirst");
    assert_eq!((fleet.row(&id)["state"].as_str(), fleet.pid(&id)), (Some("done"), None));
    assert_eq!(fleet.ok(&["agents", "--json"]).json(), json!([]));

    fleet.ok(&["send", &id, "and more"]);
    assert_eq!(fleet.answer_of(&id), "second");
    assert!(fleet.last().extends(&fleet.server.request(0)));
}

#[test]
fn a_question_waits_and_notifies() {
    let fleet = Fleet::new([Step::bash("touch one"), Step::bash("touch two")]);
    let heard = fleet.path("../heard");
    let hook = json!({"type": "command", "command": format!("cat >> {}", heard.display())});
    fleet.user_settings(
        json!({"hooks": {"Notification": [{"matcher": "agent_needs_input", "hooks": [hook]}]}}),
    );
    let id = fleet.start("work", ASKS);
    let waited = fleet.run(&["wait", &id]);
    assert_eq!(waited.code, Some(2));
    assert_has(&waited.stderr, "touch one");
    assert_eq!(fleet.row(&id)["waitingFor"], "permission prompt");
    wait_until("the hook", || heard.exists() && fleet.read(&heard).contains("needs your answer"));

    fleet.ok(&["answer", &id, "deny", "not that one"]);
    assert_has(&fleet.run(&["wait", &id]).stderr, "touch two");
    assert_has(&fleet.last().last_result(), "not that one");
    fleet.ok(&["answer", &id, "allow"]);
    assert_eq!(fleet.answer_of(&id), "done");
    let made = |name| fleet.exists(format!(".nibiru/worktrees/{id}/{name}"));
    assert_eq!((made("one"), made("two")), (false, true));
    assert_has(&fleet.run(&["answer", &id, "allow"]).stderr, "not waiting");
}

#[test]
fn a_killed_session_shows_as_failed_and_goes_on_in_its_mode() {
    let gate = Gate::default();
    let fleet = Fleet::new([write("a", "1"), Step::text("lost").hold(&gate), Step::bash("touch b")]);
    let id = fleet.start("work", &[BYPASS]);
    gate.wait_for(1);
    fleet.kill(&id);
    assert_eq!(fleet.run(&["wait", &id]).code, Some(1));
    fleet.ok(&["respawn", "--all"]);
    assert_eq!(fleet.answer_of(&id), "done");
    assert!(fleet.last().mentions("restarted"));
    assert_eq!(fleet.row(&id)["filesChanged"], 2);
}

#[test]
fn stop_ends_its_commands_and_rm_keeps_unmerged_work() {
    let fleet =
        Fleet::new([write("new.txt", "x"), Step::bash("echo $$ > \"$NIBIRU_CHECKOUT/../pid\"; sleep 600")]);
    let id = fleet.start("work", &[BYPASS]);
    let command = fleet.pid_in("../pid");
    fleet.ok(&["stop", &id]);
    assert!(is_gone(command));
    assert_eq!(fleet.run(&["wait", &id]).code, Some(3));

    assert_has(&fleet.run(&["rm", &id]).stderr, "not merged: new.txt");
    assert!(fleet.exists(format!(".nibiru/worktrees/{id}/new.txt")));
    fleet.ok(&["rm", &id, "--yes"]);
    assert!(fleet.rows().is_empty() && !fleet.exists(".nibiru/worktrees"));
    assert_eq!(fleet.git(&["for-each-ref"]).lines().count(), 1);
    assert_has(&fleet.ok(&["sessions", "list", "--all"]).stdout, "work");
}

#[test]
fn sessions_past_the_limit_queue() {
    let gate = Gate::default();
    let fleet = Fleet::by_prompt(vec![("job-a", vec![Step::text("a").hold(&gate)]), ("job-b", vec![])]);
    fleet.user_settings(json!({"background": {"maxWorking": 1}}));
    let first = fleet.start("job-a", &[]);
    gate.wait_for(1);
    let second = fleet.start("job-b", &[]);
    wait_until("its start", || fleet.row(&second)["sessionId"].is_string());
    assert_eq!((fleet.row(&second)["queued"].as_bool(), fleet.server.count()), (Some(true), 1));
    fleet.kill(&first);
    assert_eq!(fleet.answer_of(&second), "done");
}

#[test]
fn a_worktree_starts_from_the_checkout_as_it_is_and_is_set_up() {
    let fleet = Fleet::on(Server::always(Step::from_fn(|request| match request.results().len() {
        0 => Step::bash("cat f.txt draft.txt ready"),
        _ => Step::text(request.last_result()),
    })));
    let worktree = json!({"setupCommand": "echo port $NIBIRU_PORT > ready"});
    fleet.user_settings(json!({"worktree": worktree, "permissions": {"deny": ["Read(*.key)"]}}));
    fleet.write("f.txt", "changed\n");
    fleet.write("draft.txt", "untracked\n");
    fleet.write("a.key", "denied\n");
    let [first, second] = ["one", "two"].map(|prompt| fleet.complete(prompt, &[BYPASS]));
    assert_has(&fleet.answer_of(&first), "changed\nuntracked\nport ");
    assert_ne!(fleet.answer_of(&first), fleet.answer_of(&second));
    assert!(!fleet.exists(format!(".nibiru/worktrees/{first}/a.key")));
    assert_eq!(fleet.git(&["status", "--short"]).lines().count(), 3);
}

#[test]
fn isolation_can_be_switched_off() {
    let fleet = Fleet::new([edit(2, "in place")]);
    fleet.user_settings(json!({"worktree": {"bgIsolation": "none"}}));
    let id = fleet.complete("work", EDITS);
    assert_has(&fleet.read("f.txt"), "in place");
    assert_has(&fleet.run(&["merge", &id, "--yes"]).stderr, "no worktree of its own");
}

#[test]
fn the_model_enters_and_leaves_a_worktree() {
    let call = |tool: &str, input| Step::call(tool, input);
    let fleet = Fleet::new([
        call("EnterWorktree", json!({"name": "aside"})),
        write("inner.txt", "x"),
        call("ExitWorktree", json!({"action": "remove"})),
        write("outer.txt", "x"),
    ]);
    fleet.ask("go", &[BYPASS]);
    assert!(!fleet.server.request(0).tools().contains(&"EnterWorktree"));
    assert_has(&fleet.last().results()[2], "stays");
    assert!(
        fleet.exists(".nibiru/worktrees/aside/inner.txt")
            && fleet.exists("outer.txt")
            && !fleet.exists("inner.txt")
    );
}

#[test]
fn a_start_that_fails_is_reported_and_leaves_nothing() {
    let fleet = Fleet::new([]);
    let run = fleet.run(&["--bg", "work", "--agent", "nobody"]);
    // On a busy machine the launcher has returned by then.
    let told = match fleet.rows().first() {
        Some(row) => fleet.run(&["wait", row["id"].as_str().unwrap()]),
        None => run,
    };
    assert_eq!(told.code, Some(1));
    assert_has(&told.stderr, "nobody");
    assert_has(&fleet.run(&["logs", "../x"]).stderr, "no session is named");
}

#[test]
fn a_record_of_version_1_opens_and_a_damaged_one_is_named() {
    let fleet = Fleet::new([]);
    fleet.write_home(".nibiru/fleet/7c5dcf5d.json", include_str!("record-1.json"));
    fleet.write_home(".nibiru/fleet/00000000.json", "{\"version\": 1, \"job\"");
    let row = fleet.row("7c5dcf5d");
    let seen = ["state", "title", "linesAdded", "checksPassed", "branch"].map(|field| row[field].clone());
    assert_eq!(json!(seen), json!(["done", "Fix the upload test", 12, true, "worktree-7c5dcf5d"]));
    assert_has(fleet.row("00000000")["detail"].as_str().unwrap(), "00000000.json");
    fleet.ok(&["rm", "00000000", "--yes"]);
    assert_eq!(fleet.rows().len(), 1);
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_confined_command_cannot_reach_a_session() {
    let fleet = Fleet::new([Step::bash("touch made")]);
    let asking = fleet.start("job-a", ASKS);
    fleet.reaches(&asking, "blocked");
    let socket = fleet.home().join(format!(".nibiru/fleet/{asking}.sock"));
    fleet.write(
        "try.py",
        format!("import socket\nsocket.socket(socket.AF_UNIX).connect({socket:?})\nprint('reached', 'it')"),
    );
    fleet.server.push([Step::bash("python3 try.py")]);
    fleet.complete("job-b", &["--permission-mode", "auto"]);
    assert_has(&fleet.last().last_result(), "Traceback");
    assert!(!fleet.last().last_result().contains("reached it"));
}
