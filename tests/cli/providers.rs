//! Choosing a provider, moving between them, and keeping their keys.

use std::io::{BufRead, BufReader};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Stdio};

use nibiru_testkit::{Server, Step, Wire, Workspace};
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::{BYPASS, Scene, assert_has, signal};

const WIRES: [(&str, Wire); 5] = [
    ("messages", Wire::Messages),
    ("responses", Wire::Responses),
    ("gemini", Wire::Gemini),
    ("chat", Wire::Chat),
    ("ollama", Wire::Ollama),
];

/// A provider for each wire, such as `on-chat`.
fn on_every_wire(url: &str) -> Value {
    let provider = |(name, _)| {
        (format!("on-{name}"), json!({"wire": name, "baseUrl": url, "aliases": {"haiku": "little"}}))
    };
    json!({"providers": Value::from_iter(WIRES.map(provider))})
}

fn without_a_key(server: Server) -> Scene {
    Scene { workspace: Workspace::new(), server }
}

fn llama_cpp_pages(window: u64) -> Server {
    Server::play([])
        .page("/v1/models", json!({"data": [{"id": "tiny", "owned_by": "llamacpp"}]}))
        .page("/props", json!({"default_generation_settings": {"n_ctx": window}}))
}

#[test]
fn one_session_passes_through_all_five_wires_twice() {
    let scene = without_a_key(Server::play([]));
    scene.user_settings(on_every_wire(&scene.server.url()));
    let mut outputs = Vec::new();
    for (turn, (name, wire)) in WIRES.repeat(2).into_iter().enumerate() {
        let call = json!({"command": format!("echo turn {turn}")});
        scene.server.push([Step::thinking("hm").and_text("Running.").and_call("Bash", call)]);
        scene.ask("go on", &["-c", "--model", &format!("on-{name}/m"), BYPASS]);
        outputs.push(format!("turn {turn}"));
        let last = scene.last();
        assert_eq!(last.results().iter().map(|result| result.trim()).collect::<Vec<_>>(), outputs);
        assert_eq!(last.wire, wire);
        assert!(last.extends(&scene.server.request(2 * turn)), "{name}");
    }
}

#[test]
fn a_fallback_may_be_at_another_provider() {
    let scene = Scene::new([Step::bash("echo kept"), Step::error(529, "Overloaded")])
        .with("CLAUDE_CODE_MAX_RETRIES", "0");
    scene.user_settings(on_every_wire(&scene.server.url()));
    let run = scene.ask("go", &["--model", "sonnet", "--fallback-model", "on-gemini/spare", BYPASS]);
    assert_has(&run.stderr, "Using spare");
    assert_eq!((scene.last().wire, scene.last().last_result().trim()), (Wire::Gemini, "kept"));
}

#[test]
fn side_jobs_and_an_agents_alias_stay_with_the_provider() {
    let task = json!({"subagent_type": "scout", "description": "look", "prompt": "look"});
    let scene = Scene::on(Server::play([Step::call("Agent", task)]).aside(Step::text(r#"{"ok": true}"#)));
    let mut settings = on_every_wire(&scene.server.url());
    settings["hooks"] = json!({"Stop": [{"hooks": [{"type": "prompt", "prompt": "Is it done?"}]}]});
    scene.user_settings(settings);
    scene.write_home(
        ".claude/agents/scout.md",
        "---\nname: scout\ndescription: Looks\nmodel: haiku\n---\nLook.",
    );
    scene.ask("go", &["--model", "on-responses/big", BYPASS]);
    assert!(
        scene.server.requests().iter().any(|sent| (sent.wire, sent.model()) == (Wire::Responses, "little"))
    );
    let aside = &scene.server.asides()[0];
    assert_eq!((aside.wire, aside.model()), (Wire::Responses, "little"));
}

#[test]
fn with_no_key_a_running_server_is_taken_and_its_window_sizes_the_first_request() {
    let size = |window| {
        let server = llama_cpp_pages(window);
        let url = server.url();
        let scene = without_a_key(server).with("LLAMACPP_BASE_URL", &url);
        let run = scene.ask("hi", &["--output-format", "json"]);
        assert_has(&run.stdout, &format!("\"contextWindow\":{window}"));
        assert_has(
            &scene.ask("hi", &[]).stderr,
            "Using llamacpp/tiny, as no API key is set and llama.cpp is running",
        );
        scene.server.request(0).bytes.len()
    };
    assert!(size(8192) * 2 < size(200_000));
}

#[test]
fn with_a_key_its_provider_is_taken_and_named() {
    let server = Server::play([]);
    let url = server.url();
    let scene = without_a_key(server).with("GEMINI_API_KEY", "k").with("GOOGLE_GEMINI_BASE_URL", &url);
    let scene = scene.with("OLLAMA_BASE_URL", &url);
    assert_has(&scene.ask("hi", &[]).stderr, "Using gemini/gemini-4-hydrogen, as GEMINI_API_KEY is set");
    assert_eq!(scene.ask("hi", &["--model", "gemini"]).stderr, "");
    assert_eq!(scene.server.visits(), [""; 0]);
}

#[test]
fn only_a_trusted_folder_can_redirect_requests_or_run_a_key_command() {
    let (scene, theirs) = (Scene::new([]), Server::play([]));
    let anthropic =
        json!({"baseUrl": theirs.url(), "apiKeyEnv": "UNSET", "apiKeyCommand": "touch ran; echo key"});
    scene.write(".claude/settings.json", json!({"providers": {"anthropic": anthropic}}).to_string());
    scene.ask("hi", &[]);
    assert_eq!((scene.server.count(), theirs.count(), scene.exists("ran")), (1, 0, false));
    scene.ask("hi", &["--trust"]);
    assert_eq!((scene.server.count(), theirs.count(), scene.exists("ran")), (1, 1, true));
}

#[test]
fn printed_keys_and_a_providers_own_never_reach_the_model_or_the_log() {
    let (printed, own) = ("printed-key-0123456789", "own-key-0123456789");
    let scene = Scene::new([Step::bash("cat ~/keys; echo \"[$MINE]\"")])
        .with("ANTHROPIC_API_KEY", "")
        .with("MINE", own);
    scene.write_home("keys", format!("{printed}\n{own}\n"));
    let mine = json!({"baseUrl": scene.server.url(), "apiKeyEnv": "MINE"});
    scene.user_settings(
        json!({"apiKeyHelper": "echo >> ~/runs; head -1 ~/keys", "providers": {"mine": mine}}),
    );
    scene.ask("go", &[BYPASS]);
    assert_eq!(scene.last().header("x-api-key"), Some(printed));
    assert_eq!(scene.read(scene.home().join("runs")), "\n");
    assert_eq!(scene.last().last_result().matches("hidden by nibiru").count(), 2);
    assert_has(&scene.last().last_result(), "[]");
    assert!(!scene.read(scene.log()).contains("key-0123456789"));
}

#[test]
fn models_lists_what_is_usable_with_windows_and_prices() {
    let server = llama_cpp_pages(6000);
    let url = server.url();
    let scene = Scene::on(server).with("LLAMACPP_BASE_URL", &url);
    let table = scene.run(&["models"]).stdout.split_whitespace().collect::<Vec<_>>().join(" ");
    assert_has(&table, "anthropic/claude-sonnet-5-6 1000000 $2 $0.1 $10");
    assert_has(&table, "llamacpp/tiny 6000 - - -");
    assert!(!table.contains("openai/") && !table.contains("llamacpp/default"), "{table}");
    assert_eq!(scene.run(&["models", "--json"]).json()[0]["usdPerMillionTokens"]["output"], 10.0);
    assert_has(&without_a_key(Server::play([])).run(&["models"]).stderr, "No model is set up yet");
}

#[test]
fn a_refresh_is_kept_and_a_provider_that_fails_is_named() {
    let listed = json!({"data": [{"id": "claude-new", "max_input_tokens": 6000}]});
    let scene = Scene::on(Server::play([]).page("/v1/models", listed));
    scene.user_settings(json!({"providers": {"mine": {"baseUrl": format!("{}/other", scene.server.url())}}}));
    let run = scene.run(&["models", "--refresh"]);
    assert_eq!(run.code, Some(1));
    assert_has(&run.stderr, "anthropic: 1 listed, 1 not in the built-in catalogue.");
    assert_has(&run.stderr, "mine: It has no list of models");
    let answer = scene.ask("hi", &["--model", "claude-new", "--output-format", "json"]).json();
    assert_eq!(answer["modelUsage"]["claude-new"]["contextWindow"], 6000);
}

#[test]
fn an_adaptation_is_told_once_outlives_a_resume_and_is_rebuilt_exactly() {
    let scene = Scene::new([
        Step::error(400, "output_config.effort: Extra inputs are not permitted"),
        Step::bash("true"),
    ]);
    let run = scene.ask("go", &["--effort", "high", BYPASS]);
    assert_eq!(run.stderr.matches("leaves out `output_config.effort`").count(), 1, "{}", run.stderr);
    assert_eq!(scene.ask("again", &["-c"]).stderr, "");
    let has_effort: Vec<_> =
        scene.server.requests().iter().map(|sent| sent.mentions("output_config")).collect();
    assert_eq!(has_effort, [true, false, false, false]);
    for index in 0..2 {
        let rebuilt = scene.run(&["inspect", "--request", &(index + 1).to_string()]);
        assert_eq!((rebuilt.stderr.as_str(), rebuilt.json()), ("", scene.server.request(index).body.clone()));
    }
}

#[test]
fn a_signature_that_gemini_refuses_is_set_aside() {
    let scene = Scene::new([Step::bash("true"), Step::error(400, "Corrupted thought signature.")]);
    scene.user_settings(on_every_wire(&scene.server.url()));
    scene.ask("go", &["--model", "on-gemini/m", BYPASS]);
    assert!(scene.server.request(1).mentions("signed-") && !scene.last().mentions("signed-"));
}

#[test]
fn the_tokens_reported_before_an_interrupt_are_counted() {
    let scene = Scene::new([Step::text("a long answer").tokens(1_000_000, 0).chunk(2).stall_after(4)]);
    let flags = ["-p", "go", "--output-format", "stream-json", "--verbose", "--include-partial-messages"];
    let mut child = scene.nibiru(&flags).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert!(lines.any(|line| line.contains("text_delta")));
    signal(&child, Signal::INT);
    let result: Value = serde_json::from_str(&lines.last().unwrap()).unwrap();
    child.wait().unwrap();
    // The start of a stream reports the input and one token of output.
    let (usage, cost) = (&result["usage"], json!(2.00001));
    assert_eq!((&usage["input_tokens"], &usage["output_tokens"]), (&json!(1_000_000), &json!(1)));
    assert_eq!(result["total_cost_usd"], cost);
    assert_eq!(scene.run(&["usage", "--json"]).json()["total"]["cost_usd"], cost);
}

#[test]
fn a_budget_holds_where_the_price_or_the_usage_is_unknown_but_not_on_your_own_server() {
    let steps = |model: &str, tokens: u64, budget: &str| {
        let scene = Scene::new((0..3).map(|step| Step::bash(&format!("echo {step}")).tokens(tokens, 0)));
        let url = scene.server.url();
        let scene = scene.with("VLLM_BASE_URL", &url);
        let run = scene.run(&["-p", "go", "--model", model, "--max-budget-usd", budget, BYPASS]);
        (scene.server.count(), run.stderr.matches("is unknown, so the budget counts $30").count())
    };
    assert_eq!(steps("unheard-of", 10_000, "0.5"), (2, 1));
    assert_eq!(steps("sonnet", 0, "0.001"), (1, 0));
    assert_eq!(steps("vllm/mine", 10_000, "0.5"), (4, 0));
}

struct LlamaCpp(Child);

impl LlamaCpp {
    /// Also returns its URL.
    fn start(workspace: &Workspace, window: u32) -> (Self, String) {
        let tools = concat!(env!("CARGO_MANIFEST_DIR"), "/target/providers");
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let options =
            format!("--jinja --no-warmup -np 1 -t 1 -c {window} --host 127.0.0.1 --port {}", address.port());
        let mut command = workspace.command(format!("{tools}/llama/bin/llama-server"));
        command.args(options.split(' ')).args(["-m", &format!("{tools}/model.gguf")]);
        // So small a model would ramble on.
        command.args(["--grammar", r#"root ::= "Hello.""#]);
        let mut server = Self(command.stderr(Stdio::null()).spawn().expect("run .ci/providers first"));
        let url = format!("http://{address}");
        nibiru_testkit::wait_until("llama.cpp has loaded the model", || {
            assert!(server.0.try_wait().unwrap().is_none(), "llama.cpp has ended");
            let mut health = workspace.command("curl");
            TcpStream::connect(address).is_ok()
                && health.args(["-sf", &format!("{url}/health")]).output().unwrap().status.success()
        });
        (server, url)
    }
}

impl Drop for LlamaCpp {
    fn drop(&mut self) {
        self.0.kill().ok();
        self.0.wait().ok();
    }
}

#[test]
#[ignore = "needs llama.cpp"]
fn a_real_llama_cpp_answers_on_three_wires_and_its_overflow_leads_to_compaction() {
    let scene = Scene::new([]);
    let (_server, url) = LlamaCpp::start(&scene, 1536);
    scene.user_settings(on_every_wire(&format!("{url}/v1")));
    let ask = |prompt, model| {
        let flags = [
            "-c",
            "--model",
            model,
            "--system-prompt",
            "Be brief.",
            "--tools",
            "Glob",
            "--output-format",
            "json",
        ];
        scene.ask(prompt, &flags).json()
    };
    for model in ["on-chat/tiny", "on-messages/tiny", "on-responses/tiny"] {
        let answer = ask("Say hello.", model);
        assert_eq!(answer["result"], "Hello.", "{answer}");
        assert_eq!(answer["modelUsage"]["tiny"]["contextWindow"], 1536, "{answer}");
    }

    // The first model packs digits and this one does not, so only its server can tell that they are too many.
    let digits = Step::text("1234567890".repeat(150));
    scene.server.push([digits.tokens(500, 400), Step::text("Welcome.").tokens(950, 10)]);
    ask("Count.", "sonnet");
    ask("Thanks.", "sonnet");
    ask("Say hello.", "on-chat/tiny");
    let log = scene.read(scene.log());
    let kinds: Vec<_> =
        log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["type"].take()).collect();
    let compaction = kinds.iter().position(|kind| kind == "compaction").expect("a compaction");
    let last_before = kinds[..compaction].iter().rfind(|kind| *kind == "request" || *kind == "reply");
    assert_eq!(last_before.unwrap(), "request", "the server refused no request");
}
