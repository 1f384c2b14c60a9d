//! What survives when the context is full.

use std::sync::atomic::{AtomicUsize, Ordering};

use nibiru_testkit::{Server, Step};
use serde_json::json;

use crate::support::{BYPASS, Scene, assert_has, read, write};

const WINDOW: &str = "CLAUDE_CODE_MAX_CONTEXT_TOKENS";
const RULE: &str = "Never touch the ledger folder, whatever happens.";

fn recall(query: &str) -> Step {
    Step::call("Recall", json!({"query": query}))
}

#[test]
fn after_compaction_the_context_is_rebuilt_from_its_sources() {
    let todos = json!({"todos": [{"content": "the-open-item", "status": "pending", "activeForm": ""}]});
    let skill = Step::call("Skill", json!({"skill": "ship"}));
    let scene = Scene::new([
        Step::bash("echo early-$((6*7))"),
        Step::call("TodoWrite", todos),
        skill,
        write("made.rs", ""),
    ]);
    scene.write("CLAUDE.md", "old-rule");
    scene.write(".claude/skills/ship/SKILL.md", "---\ndescription: ships\n---\nthe-skill-body");
    scene.ask(RULE, &[BYPASS]);
    scene.write(scene.log().with_extension("").join("plan.md"), "the-plan");
    scene.write("CLAUDE.md", "fresh-rule");
    for round in 1..=3 {
        scene.ask(&format!("message {round}"), &["-c"]);
        scene.server.push_asides([Step::text(format!("summary {round}"))]);
        assert_has(&scene.ask("/compact the parser", &["-c"]).stdout, "Compacted: ");
    }
    assert!(
        scene.server.asides()[2].mentions("summary 2") && scene.server.asides()[2].mentions("the parser")
    );

    scene.ask("next", &["-c"]);
    let sent = scene.last().user_texts().concat();
    let places =
        [RULE, "message 1", "message 2", "message 3", "summary 3"].map(|part| sent.find(part).unwrap());
    assert!(places.is_sorted());
    for kept in ["fresh-rule", "the-skill-body", "the-plan", "the-open-item", "- made.rs"] {
        assert_eq!(sent.matches(kept).count(), 1, "{kept}");
    }
    assert!(!["early-42", "old-rule", "summary 2"].iter().any(|gone| scene.last().mentions(gone)));
}

#[test]
fn masking_old_output_is_preferred_and_recall_finds_it() {
    let scene =
        Scene::new([Step::bash("echo staging port is $((6000+431)); seq 3000")]).with(WINDOW, "40000");
    scene.server.push(vec![Step::bash("seq 3000"); 8]);
    scene.server.push([recall("staging port")]);
    scene.ask("go", &[BYPASS]);
    let requests = scene.server.requests();
    assert!(scene.server.asides().is_empty() && !requests[requests.len() - 2].mentions("port is 6431"));
    assert_eq!(requests.windows(2).filter(|pair| !pair[1].extends(&pair[0])).count(), 1);
    assert_has(&scene.last().last_result(), "staging port is 6431");
}

#[test]
fn recall_reaches_cut_output_and_on_request_earlier_sessions() {
    let scene = Scene::new([Step::bash("seq 20000; echo needle-$((6*7)); seq 20000"), recall("needle")]);
    scene.ask("go", &[BYPASS]);
    let results = scene.last().results();
    assert!(!results[0].contains("needle-42") && results[1].contains("needle-42"));

    scene
        .server
        .push([recall("needle"), Step::call("Recall", json!({"query": "needle", "earlier_sessions": true}))]);
    scene.ask("a new session", &[]);
    assert_eq!(
        scene.last().results().iter().map(|result| result.contains("needle-42")).collect::<Vec<_>>(),
        [false, true]
    );
}

#[test]
fn a_long_paste_shrinks_first_and_can_be_recalled() {
    let paste =
        format!("Fix this log: {} the-middle {} the-end", "noise ".repeat(4000), "noise ".repeat(4000));
    let scene = Scene::new([]).with(WINDOW, "32000");
    scene.ask(&paste, &[]);
    scene.ask(RULE, &["-c"]);
    scene.ask("/compact", &["-c"]);
    scene.server.push([Step::call("Recall", json!({"query": "message 1", "offset": 20_000}))]);
    scene.ask("next", &["-c"]);
    let before = scene.server.request(2);
    assert!([RULE, "Fix this log", "the-end", "Recall `message 1`"].iter().all(|part| before.mentions(part)));
    assert!(!before.mentions("the-middle"));
    assert_has(&scene.last().last_result(), "the-middle");
}

#[test]
fn a_window_that_is_smaller_than_believed_is_learnt_from_the_error() {
    const LIMIT: usize = 80_000;
    let steps = AtomicUsize::new(0);
    let scene = Scene::on(Server::always(Step::from_fn(move |request| match request.bytes.len() {
        size if size > LIMIT => {
            Step::error(400, &format!("prompt is too long: {} tokens > {} maximum", size / 4, LIMIT / 4))
        }
        _ if request.tools().is_empty() => Step::text("a summary"),
        _ if steps.fetch_add(1, Ordering::Relaxed) < 30 => {
            Step::text("word ".repeat(1500)).and_call("Bash", json!({"command": "ls"}))
        }
        _ => Step::text("finished"),
    })));
    assert_eq!(scene.ask(RULE, &[]).stdout, "finished\n");
    assert_eq!(scene.server.requests().iter().filter(|request| request.bytes.len() > LIMIT).count(), 1);
    assert!(scene.last().mentions(RULE) && scene.last().mentions("a summary"));
}

#[test]
fn a_history_too_big_to_summarise_at_once_goes_in_parts() {
    let scene = Scene::new((0..20).map(|n| {
        Step::text(format!("step-{n}- {}", "word ".repeat(1000))).and_call("Bash", json!({"command": "ls"}))
    }));
    scene.ask(RULE, &[]);
    let scene = scene.with(WINDOW, "8000");
    scene.ask("go on in a small window", &["-c"]);
    let parts = scene.server.asides();
    assert!(
        parts.len() > 3 && parts.iter().chain([&scene.last()]).all(|request| request.bytes.len() / 4 < 8000)
    );
    assert!((0..19).all(|n| parts.iter().any(|part| part.mentions(&format!("step-{n}-")))));
    assert!(scene.last().mentions(RULE) && scene.last().mentions("go on in a small window"));
}

#[test]
fn work_goes_on_in_an_8k_window_even_when_every_summary_fails() {
    let step = Step::text("word ".repeat(400)).and_call("Bash", json!({"command": "seq 5000"}));
    let scene = Scene::on(Server::play(vec![step; 30]).aside(Step::error(400, "no summaries today")))
        .with(WINDOW, "8000");
    let run = scene.ask(RULE, &[BYPASS]);
    assert_has(&run.stderr, "without a new summary");
    assert_eq!(scene.server.count(), 31);
    assert!(
        scene
            .server
            .requests()
            .iter()
            .all(|request| request.bytes.len() / 4 < 8000 && request.mentions(RULE))
    );
}

#[test]
fn a_compaction_that_fails_changes_nothing() {
    let scene = Scene::new([Step::text("word ".repeat(12_000))]);
    scene.ask(RULE, &[]);
    scene.ask("more", &["-c"]);
    let before = scene.last();
    let offline = Step::error(401, "invalid x-api-key");
    for answer in [offline.clone(), Step::error(400, "no summaries today"), Step::text(" ")] {
        scene.server.push_asides([answer]);
        let run = scene.run(&["-p", "/compact", "-c"]);
        assert_eq!(run.code, Some(1));
        assert_has(&run.stderr, "Not compacted");
    }
    scene.server.push_asides([offline]);
    let mut automatic = scene.nibiru(&["-p", "more", "-c"]);
    let automatic = automatic.env("CLAUDE_AUTOCOMPACT_PCT_OVERRIDE", "1").env(WINDOW, "100000");
    assert_eq!(scene.finish(automatic.spawn().unwrap()).code, Some(1));
    scene.ask("next", &["-c"]);
    assert!(scene.last().extends(&before));
}

#[test]
fn context_shows_the_categories_and_the_largest_items() {
    let scene = Scene::new([read("big.txt")]);
    scene.write("big.txt", "a line of text\n".repeat(2000));
    scene.write("CLAUDE.md", "a rule");
    scene.ask("go", &[]);
    let shown = scene.ask("/context", &["-c"]).stdout;
    for part in [
        "System prompt",
        "Tools",
        "MCP tools",
        "Instructions",
        "Memory",
        "Skills",
        "Messages",
        "Free",
        "Cache hit rate: 0%",
    ] {
        assert_has(&shown, part);
    }
    assert_has(shown.split("Largest items\n").nth(1).unwrap().lines().next().unwrap(), "big.txt");
    assert_eq!(scene.server.count(), 2);
}

#[test]
fn an_overflow_that_the_estimate_missed_does_not_shrink_the_window() {
    let scene = Scene::new([
        Step::bash("ls"),
        Step::error(400, "prompt is too long: 1050000 tokens > 1000000 maximum"),
    ]);
    scene.ask(RULE, &[]);
    assert_eq!(scene.last().tools(), scene.server.request(0).tools());
    assert!(scene.last().mentions(RULE));
}
