//! Many sessions on one repository, with kills of sessions and of their clients at moments that a seed picks.

use std::time::Duration;

use nibiru_testkit::{Server, Step, wait_until};
use rustix::process::{Signal, kill_process};

use super::Fleet;
use crate::support::{BYPASS, is_gone};

const STEPS: usize = 6;

#[test]
fn a_few_sessions_survive_kills() {
    survive(4);
}

#[test]
#[ignore = "takes a minute or more"]
fn fifty_sessions_survive_kills() {
    survive(50);
}

fn survive(sessions: usize) {
    // A session makes the first file whose result it has not seen.
    let fleet = Fleet::on(Server::always(Step::from_fn(|request| {
        let (texts, results) = (request.user_texts().concat(), request.results().concat());
        let job = &texts[texts.find("job-").unwrap()..][..6];
        match (0..STEPS).find(|step| !results.contains(&format!("made {step}"))) {
            Some(step) => Step::bash(&format!("sleep 0.3; echo {step} > {job}-{step}.txt; echo made {step}")),
            None => Step::text(job),
        }
    })));
    let mut random = fastrand::Rng::with_seed(21);
    let (mut ids, mut processes, mut kills) = (Vec::new(), Vec::new(), 0);
    for number in 0..sessions {
        ids.push(fleet.start(&format!("job-{number:02}"), &[BYPASS]));
        let id = &ids[number - random.usize(..ids.len().min(6))];
        let mut client = fleet.nibiru(&[["logs", "wait"][number % 2], id]).spawn().unwrap();
        std::thread::sleep(Duration::from_millis(random.u64(..300)));
        client.kill().and_then(|()| client.wait()).unwrap();
        if let Some(pid) = fleet.pid(id).filter(|pid| kill_process(*pid, Signal::KILL).is_ok()) {
            wait_until("its end", || is_gone(pid));
            assert_ne!(fleet.row(id)["state"], "working");
            kills += 1;
        }
    }
    let interrupted = fleet.rows().iter().filter(|row| row["state"] == "failed").count();
    println!(
        "{sessions} sessions; {kills} were killed, {interrupted} of them at work; {sessions} clients were killed"
    );
    fleet.ok(&["respawn", "--all"]);
    for (number, id) in ids.iter().enumerate() {
        assert_eq!(fleet.answer_of(id), format!("job-{number:02}"));
        assert_eq!(fleet.row(id)["filesChanged"], STEPS);
        processes.extend(fleet.pid(id));
        fleet.ok(&["merge", id, "--yes"]);
        fleet.ok(&["rm", id]);
    }
    assert_eq!(fleet.git(&["status", "--short"]).lines().count(), sessions * STEPS);
    assert_eq!(
        (fleet.git(&["worktree", "list"]).lines().count(), fleet.git(&["for-each-ref"]).lines().count()),
        (1, 1)
    );
    assert!(fleet.rows().is_empty());
    wait_until("every process to end", || processes.iter().all(|pid| is_gone(*pid)));
}
