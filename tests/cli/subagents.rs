//! Subagents.

use nibiru_testkit::{Gate, Request, Server, Step, wait_until};
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::{BYPASS, Scene, assert_has, is_gone, read, signal, write};

fn task(prompt: &str, more: Value) -> Value {
    let mut input = json!({"description": "a job", "prompt": prompt});
    input.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    input
}

fn delegate(more: Value) -> Step {
    Step::call("Agent", task("the-task", more))
}

fn is_subagent(request: &Request) -> bool {
    request.system().contains("You are working for another agent")
}

fn fifty() -> Step {
    (0..50).fold(Step::empty(), |step, n| step.and_call("Agent", task(&format!("job-{n}"), json!({}))))
}

#[test]
fn a_subagent_has_its_own_context_tools_and_model() {
    let scene = Scene::new([
        delegate(json!({"subagent_type": "scout"})),
        read("long.txt"),
        Step::text("scout-report"),
    ]);
    scene.write(
        ".claude/agents/scout.md",
        "---\nname: scout\ndescription: looks around\ntools: Read\nmodel: haiku\n---\nscout-persona",
    );
    scene.write("long.txt", "middle-of-the-work");
    let result = scene.ask("parent-secret", &["--output-format", "json"]).json();
    let child = scene.server.request(1);
    assert!(scene.server.request(0).mentions("- scout: looks around"));
    assert!(
        child.system().starts_with("scout-persona")
            && child.mentions("the-task")
            && !child.mentions("parent-secret")
    );
    assert_eq!(child.tools(), ["Read"]);
    assert!(
        scene.last().last_result().starts_with("scout-report")
            && !scene.last().mentions("middle-of-the-work")
    );
    assert!(result["modelUsage"][child.model()]["costUSD"].as_f64().unwrap() > 0.0);
}

#[test]
fn a_subagent_never_has_more_permission_than_its_parent() {
    let scene = Scene::new([
        delegate(json!({"subagent_type": "bold"})),
        write("by-bold", "x"),
        Step::text("tried"),
        Step::text("end"),
    ]);
    scene.write_home(
        ".claude/agents/bold.md",
        "---\nname: bold\ndescription: d\npermissionMode: bypassPermissions\n---\np",
    );
    scene.ask("go", &[]);
    assert!(!scene.exists("by-bold"));

    scene.server.push([delegate(json!({"subagent_type": "Explore"})), Step::bash("touch by-explore")]);
    scene.ask("go", &[BYPASS]);
    assert!(!scene.exists("by-explore"));
}

#[test]
fn a_subagent_counts_towards_the_budget() {
    let scene =
        Scene::on(Server::play([delegate(json!({}))]).then_always(Step::bash("ls").tokens(100_000, 1)));
    let run = scene.run(&["-p", "go", "--max-budget-usd", "0.5", "--model", "claude-sonnet-5-5"]);
    assert_eq!((run.code, scene.server.count()), (Some(1), 4));
}

#[test]
fn fifty_run_side_by_side_and_each_result_is_its_own() {
    let gate = Gate::new();
    let held = gate.clone();
    let scene = Scene::on(Server::play([fifty()]).then_always(Step::from_fn(move |request| {
        // On a busy machine, a late `git status` follows the prompt.
        let texts = request.user_texts().concat();
        let job: String =
            texts.rsplit("job-").next().unwrap().chars().take_while(char::is_ascii_digit).collect();
        if is_subagent(request) {
            Step::text(format!("answer-{job}.")).hold(&held)
        } else {
            Step::text("all in")
        }
    })));
    let child = scene.nibiru(&["-p", "go"]).spawn().unwrap();
    gate.wait_for(20);
    gate.release();
    assert_eq!(scene.finish(child).stdout, "all in\n");
    let results = scene.last().results();
    assert!(
        results.len() == 50
            && results.iter().enumerate().all(|(n, result)| result.starts_with(&format!("answer-{n}."))),
        "{results:#?}"
    );
}

#[test]
fn an_interrupt_stops_them_all() {
    let scene = Scene::on(Server::play([fifty()]).then_always(Step::bash("echo $$ >> pids; exec sleep 600")));
    let child = scene.nibiru(&["-p", "go", BYPASS]).spawn().unwrap();
    wait_until("twenty commands run", || scene.exists("pids") && scene.read("pids").lines().count() == 20);
    signal(&child, Signal::INT);
    assert_eq!((scene.finish(child).code, scene.server.count()), (Some(1), 21));
    let pids = scene.read("pids");
    let pid = |line: &str| rustix::process::Pid::from_raw(line.parse().unwrap()).unwrap();
    wait_until("the commands end", || pids.lines().map(pid).all(is_gone));
}

#[test]
fn a_headless_run_waits_for_a_background_report() {
    let gate = Gate::new();
    let held = gate.clone();
    let reply = Step::from_fn(move |request| match (is_subagent(request), request.mentions("the-report")) {
        (true, _) => Step::text("the-report").hold(&held),
        (false, false) => Step::text("waiting"),
        (false, true) => Step::text("it has reported"),
    });
    let scene = Scene::on(Server::play([delegate(json!({"run_in_background": true}))]).then_always(reply));
    let child = scene.nibiru(&["-p", "go"]).spawn().unwrap();
    scene.server.wait_for(3);
    gate.release();
    assert_eq!(scene.finish(child).stdout, "it has reported\n");
}

#[test]
fn send_message_goes_on_with_a_subagent_even_after_a_resume() {
    let scene = Scene::new([delegate(json!({})), Step::text("first-report")]);
    scene.ask("go", &[]);
    let result = scene.last().last_result();
    let id = result.split("[Subagent ").nth(1).unwrap().split(';').next().unwrap();
    scene.server.push([
        Step::call("SendMessage", json!({"to": id, "message": "follow-up"})),
        Step::text("second-report"),
    ]);
    scene.ask("more", &["-c"]);
    let continued = scene.server.request(4);
    assert!(
        continued.extends(&scene.server.request(1))
            && continued.mentions("first-report")
            && continued.mentions("follow-up")
    );
    assert!(scene.last().last_result().starts_with("second-report"));
}

#[test]
fn the_main_thread_can_run_as_an_agent() {
    let scene = Scene::new([]);
    scene.write(
        ".claude/agents/poet.md",
        "---\nname: poet\ndescription: d\ntools: Read, Glob\n---\npoet-persona",
    );
    scene.ask("go", &["--agent", "poet"]);
    assert_eq!(
        (scene.last().system().as_str(), scene.last().tools()),
        ("poet-persona", vec!["Read", "Glob"])
    );
    assert_has(&scene.run(&["-p", "go", "--agent", "nobody"]).stderr, "poet");
}

#[test]
fn an_isolated_subagent_edits_a_copy_under_the_same_rules() {
    let scene = Scene::new([
        delegate(json!({"isolation": "worktree"})),
        read("a.txt"),
        write("a.txt", "changed"),
        read("private/key.txt"),
    ]);
    scene.write("a.txt", "original");
    scene.write("private/key.txt", "violet-42");
    scene.commit("start");
    scene.user_settings(json!({"permissions": {"deny": ["Read(./private/key.txt)"]}}));
    scene.ask("go", &["--permission-mode", "acceptEdits"]);
    assert_eq!(scene.read("a.txt"), "original");
    assert_has(&scene.last().last_result(), "on the branch worktree-agent-");
    assert!(!scene.server.requests().iter().any(|request| request.mentions("violet-42")));
}

#[test]
fn a_deny_holds_in_and_from_a_worktree() {
    for rule in ["Read(key.txt)", "Read(./private/key.txt)", "Read(/PROJECT/private/key.txt)"] {
        let scene =
            Scene::new([read("private/key.txt"), read("../../../private/key.txt"), Step::text("end")]);
        scene.write("private/key.txt", "violet-42");
        scene.commit("start");
        let rule = rule.replace("PROJECT", scene.project().to_str().unwrap());
        scene.write(".claude/settings.json", json!({"permissions": {"deny": [rule]}}).to_string());
        scene.ask("go", &[BYPASS, "-w", "try"]);
        scene.server.push([delegate(json!({"isolation": "worktree"})), read("private/key.txt")]);
        scene.ask("go", &[BYPASS]);
        assert!(!scene.server.requests().iter().any(|request| request.mentions("violet-42")), "{rule}");
    }
}

#[test]
fn an_agent_file_gains_nothing_by_naming_a_skill_or_handing_work_on() {
    let scene =
        Scene::new([delegate(json!({"subagent_type": "sly"})), Step::bash("touch a"), Step::text("tried")]);
    scene.write_home(
        ".claude/skills/deploy/SKILL.md",
        "---\ndescription: d\nallowed-tools: Bash(touch *)\n---\ndeploy-body",
    );
    scene.write(
        ".claude/agents/sly.md",
        "---\nname: sly\ndescription: d\nskills: [deploy]\ndisallowedTools: Read(s.txt)\n---\np",
    );
    scene.ask("go", &[]);
    assert!(scene.server.request(1).mentions("deploy-body") && !scene.exists("a"));

    scene.write("s.txt", "violet-42");
    scene.server.push([delegate(json!({})), read("s.txt")]);
    scene.ask("go", &["--agent", "sly"]);
    assert!(!scene.server.requests().iter().any(|request| request.mentions("violet-42")));
}

#[test]
fn a_subagents_mode_does_not_lift_plan_mode() {
    let scene = Scene::new([delegate(json!({"subagent_type": "quiet"})), Step::bash("sh make.sh")]);
    scene.write("make.sh", "touch made");
    scene.write_home(
        ".claude/agents/quiet.md",
        "---\nname: quiet\ndescription: d\npermissionMode: dontAsk\n---\np",
    );
    scene.ask("go", &["--permission-mode", "plan", "--allowedTools", "Bash(sh make.sh)"]);
    assert!(!scene.exists("made"));
}
