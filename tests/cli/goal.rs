//! `/goal` keeps a turn going, and the exit code says whether it was met.

use nibiru_testkit::{Server, Step};

use crate::support::{BYPASS, Scene, assert_has};

fn always_done() -> Scene {
    Scene::on(Server::always(Step::text("Done.").tokens(100_000, 10)))
}

#[test]
fn the_model_is_sent_back_with_the_failure_until_the_command_passes() {
    let scene = Scene::new([Step::text("Finished."), Step::bash("touch built"), Step::text("Built.")]);
    let run = scene.ask("/goal it's built --until 'ls built'", &[BYPASS]);
    assert_eq!(run.stdout, "Built.\n");
    assert!(scene.last().mentions("No such file") && scene.last().mentions("not met yet: it's built"));
}

#[test]
fn a_goal_ends_at_its_limit_of_turns_or_of_cost() {
    for (limit, requests, reason) in
        [("--max-turns 3", 3, "its 3 turns"), ("--max-budget-usd 0.01", 1, "budget of $0.01")]
    {
        let scene = always_done();
        let run = scene.run(&["-p", &format!("/goal never --until false {limit}"), BYPASS]);
        assert_eq!((run.code, scene.server.count()), (Some(1), requests));
        assert_has(&run.stderr, reason);
    }
}

#[test]
fn without_a_command_a_model_judges_the_work() {
    let judge = Step::from_fn(|request| match request.mentions("RESULT: 42") {
        true => Step::text(r#"{"ok": true}"#),
        false => Step::text(r#"{"ok": false, "reason": "No file was made."}"#),
    });
    let scene = Scene::on(
        Server::play([Step::text("Finished."), Step::bash("echo $((6 * 7))"), Step::text("Made.")])
            .aside(judge),
    );
    assert_eq!(scene.ask("/goal there is a file", &[BYPASS]).stdout, "Made.\n");
    assert!(scene.last().mentions("No file was made."));

    let judge = Step::text(r#"{"ok": false, "impossible": true, "reason": "No moon."}"#);
    let scene = Scene::on(Server::play([Step::text("I cannot.")]).aside(judge));
    let run = scene.run(&["-p", "/goal land on the moon", "--output-format", "json"]);
    assert_eq!((run.code, &run.json()["terminal_reason"]), (Some(1), &"goal_missed".into()));
}

#[test]
fn a_command_that_the_rules_do_not_allow_is_never_run() {
    let scene = always_done();
    let run = scene.run(&["-p", "/goal x --until 'touch ran'", "--permission-mode", "manual"]);
    assert_has(&run.stderr, "The goal was not set");
    assert_eq!((run.code, scene.server.count(), scene.exists("ran")), (Some(1), 0, false));
}

#[test]
fn a_users_own_goal_command_comes_first() {
    let scene = always_done();
    assert_has(&scene.ask("/goal", &[]).stdout, "There is no goal.");
    scene.write(".claude/commands/goal.md", "Write down the aim $ARGUMENTS.");
    scene.ask("/goal plums", &[]);
    assert!(scene.last().mentions("the aim plums") && scene.server.count() == 1);
}
