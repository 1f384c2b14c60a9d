//! A refresh token works once, however many sessions need a new access token.

use nibiru_testkit::{Step, wait_until};

use super::{ACCOUNT, account, signed_in};
use crate::support::{Scene, assert_has};

const SESSIONS: usize = 10;

fn set_seconds_left(scene: &Scene, seconds: i64) {
    let mut account = account(scene);
    account["tokens"]["expiresAt"] = (jiff::Timestamp::now().as_second() + seconds).into();
    scene.write_home(ACCOUNT, account.to_string());
}

fn run_sessions(scene: &Scene, meanwhile: impl FnOnce()) {
    let children: Vec<_> = (0..SESSIONS).map(|_| scene.nibiru(&["-p", "go"]).spawn().unwrap()).collect();
    meanwhile();
    for child in children {
        let run = scene.finish(child);
        assert_eq!((run.code, &*run.stdout), (Some(0), "done\n"), "{run:?}");
    }
}

#[test]
fn ten_sessions_with_an_expired_token_refresh_it_once() {
    let (openai, scene) = signed_in();
    set_seconds_left(&scene, -1);
    run_sessions(&scene, || {});
    let state = openai.state();
    assert_eq!((state.refreshes, state.reuses, scene.server.count()), (1, 0, SESSIONS));
    assert_eq!(account(&scene)["tokens"]["refresh"].as_str(), state.refresh_token.as_deref());
}

#[test]
fn ten_sessions_that_are_refused_at_the_same_moment_refresh_once() {
    let (openai, scene) = signed_in();
    let gate = nibiru_testkit::Gate::new();
    scene.server.push(vec![Step::error(401, "expired").hold(&gate); SESSIONS]);
    run_sessions(&scene, || {
        wait_until("each has sent the old token", || scene.server.count() == SESSIONS);
        gate.release();
    });
    let state = openai.state();
    assert_eq!((state.refreshes, state.reuses, scene.server.count()), (1, 0, 2 * SESSIONS));
}

#[test]
fn an_outage_costs_neither_the_sign_in_nor_a_token_that_is_still_valid() {
    let (openai, scene) = signed_in();
    let scene = scene.with("CLAUDE_CODE_MAX_RETRIES", "1");
    openai.state().is_down = true;
    set_seconds_left(&scene, 110);
    scene.ask("go", &[]);

    set_seconds_left(&scene, -1);
    assert_has(&format!("{:?}", scene.run(&["-p", "go"])), "the sign-in was not refreshed");
    openai.state().is_down = false;
    scene.ask("go", &[]);
    assert_eq!(openai.state().refreshes, 1);
}

#[test]
fn a_refresh_token_that_is_dead_is_sent_once_and_removed() {
    let (openai, scene) = signed_in();
    openai.state().refresh_token = None;
    set_seconds_left(&scene, -1);
    for _ in 0..2 {
        assert_has(&format!("{:?}", scene.run(&["-p", "go", "--model", "chatgpt"])), "nibiru login chatgpt");
    }
    assert_eq!(openai.state().reuses, 1);
    assert!(account(&scene)["tokens"].is_null());
}

#[test]
fn a_fresh_token_that_is_refused_too_ends_the_turn_and_is_not_shown() {
    let (openai, scene) = signed_in();
    let echo = Step::from_fn(|request| Step::error(401, request.header("authorization").unwrap()));
    scene.server.push(vec![echo; 3]);
    let seen = format!("{:?}", scene.run(&["-p", "go"]));
    assert!(seen.contains("Sign in again") && !seen.contains("made-up"), "{seen}");
    assert_eq!((scene.server.count(), openai.state().refreshes), (2, 1));
}
