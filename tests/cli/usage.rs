//! `nibiru usage`

use nibiru_testkit::{Server, Step, Tokens};
use serde_json::{Value, json};

use crate::support::{BYPASS, Scene, assert_has};

fn usage(scene: &Scene, flags: &[&str]) -> Value {
    scene.run(&[&["usage", "--json"], flags].concat()).json()
}

fn counts(sum: &Value) -> [u64; 3] {
    ["requests", "input_tokens", "output_tokens"].map(|field| sum[field].as_u64().unwrap())
}

#[test]
fn subagents_side_calls_and_forks_count_once() {
    let steps = [
        Step::call("Agent", json!({"description": "look", "prompt": "look"})).tokens(1, 1),
        Step::text("the subagent's report").tokens(10, 2),
        Step::text("first").tokens(100, 3),
        Step::text("in the fork").tokens(10_000, 5),
    ];
    let scene = Scene::on(Server::play(steps).aside(Step::text("a summary").tokens(1000, 4)));
    let first = scene.ask("go", &[BYPASS, "--output-format", "json"]).json();
    let cost = usage(&scene, &[])["total"]["cost_usd"].as_f64().unwrap();
    assert!(cost > 0.0 && (cost - first["total_cost_usd"].as_f64().unwrap()).abs() < 1e-12);
    scene.ask("/compact", &["-c"]);
    assert_eq!(counts(&usage(&scene, &[])["total"]), [4, 1111, 10]);
    scene.ask("more", &["-c", "--fork-session"]);
    assert_eq!(counts(&usage(&scene, &[])["total"]), [5, 11_111, 15]);
    scene.run(&["sessions", "delete", first["session_id"].as_str().unwrap()]);
    assert_eq!(counts(&usage(&scene, &[])["total"]), [5, 11_111, 15]);
}

#[test]
fn days_projects_and_models_each_add_up_to_the_total() {
    let cached = Tokens { input: 100, cache_read: 800, cache_write: 100, output: 7 };
    let steps = [Step::text("a").usage(cached), Step::text("b").tokens(20, 2), Step::text("c").tokens(3, 1)];
    let scene = Scene::new(steps).with("TZ", "JST-9");
    scene.ask("long ago", &["--model", "claude-sonnet-4-5"]);
    let move_back = |line: &str| {
        let mut entry: Value = serde_json::from_str(line).unwrap();
        entry["time"] = "2020-03-01T16:00:00Z".into();
        format!("{entry}\n")
    };
    scene.write(scene.log(), scene.read(scene.log()).lines().map(move_back).collect::<String>());
    for folder in [scene.write("deep/file", ""), scene.write_home("other/file", "")] {
        let mut command = scene.nibiru(&["-p", "hi", "--model", "claude-haiku-4-5"]);
        scene.finish(command.current_dir(folder.parent().unwrap()).spawn().unwrap());
    }

    let all = usage(&scene, &["--all"]);
    assert_eq!(all["days"][0]["day"], "2020-03-02");
    assert_eq!(all["days"][0]["cache_hit_rate"], 0.8);
    assert_eq!(all["projects"][0]["project"], json!(scene.project()));
    assert_eq!(counts(&all["projects"][0]), [2, 120, 9]);
    assert_eq!(all["models"][1]["model"], "anthropic/claude-haiku-4-5");
    assert_eq!(counts(&all["models"][1]), [2, 23, 3]);
    assert_eq!(all["rows"].as_array().unwrap().len(), 3);
    assert_eq!(counts(&usage(&scene, &[])["total"]), [2, 23, 3]);
    assert_eq!(counts(&usage(&scene, &["--here"])["total"]), [1, 20, 2]);
    assert_eq!(counts(&usage(&scene, &["--since", "2020-03-02"])["total"]), [3, 123, 10]);
    assert_eq!(counts(&usage(&scene, &["--since", "2020-03-03"])["total"]), [2, 23, 3]);
    let text = scene.run(&["usage", "--all"]).stdout.split_whitespace().collect::<Vec<_>>().join(" ");
    assert_has(&text, "2020-03-02 1 1.0k 80% 7 <$0.01");
    assert_has(&text, "~/other 1 3 0% 1");
}

#[test]
fn what_cannot_be_read_costs_only_itself() {
    let scene = Scene::new([Step::text("a").tokens(5, 1)]);
    assert_has(&scene.run(&["usage"]).stdout, "No requests since");
    scene.ask("go", &[]);
    let (path, log) = (scene.log(), scene.read(scene.log()));
    scene.write(path.with_file_name("newer.jsonl"), log.replacen("\"version\":2", "\"version\":99", 1));
    scene.write(path.with_file_name("junk.jsonl"), b"\xff\0{\"type\":\"reply\"");
    scene.write(&path, log + "{\"id\":99,\"parent\":9,\"type\":\"reply\",\"rep");
    let run = scene.run(&["usage", "--json"]);
    assert_eq!(counts(&run.json()["total"]), [1, 5, 1]);
    assert_has(&run.stderr, "newer.jsonl has format version 99");
    assert_has(&scene.run(&["usage", "--since", "soon"]).stderr, "--since");
}
