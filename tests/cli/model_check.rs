//! `nibiru models --check`

use nibiru_testkit::{API_KEY, Request, Server, Step, Tokens};
use serde_json::{Value, json};

use crate::support::{Scene, assert_has};

/// A model that does all that it is asked.
fn able(request: &Request) -> Step {
    let open = |number: u8| json!({"number": number});
    match request.results() {
        results if !results.is_empty() => Step::text(results.join(" ")),
        _ if request.mentions("box 1 and box 2") => {
            Step::call("open_box", open(1)).and_call("open_box", open(2))
        }
        _ if request.mentions("remainder") => Step::thinking("It is 2.").and_call("open_box", open(2)),
        _ if request.mentions("Open box 1") => Step::call("open_box", open(1)),
        _ if has_image(request) => Step::text("Green and yellow."),
        _ if request.mentions("Say two") => {
            Step::text("Two.").usage(Tokens { input: 10, cache_read: 5000, cache_write: 0, output: 2 })
        }
        _ => Step::text("Hello."),
    }
}

/// Every PNG starts so in base 64.
fn has_image(request: &Request) -> bool {
    request.mentions("iVBORw0KGgo")
}

fn scene(model: impl Fn(&Request) -> Step + Send + Sync + 'static) -> Scene {
    Scene::on(Server::always(Step::from_fn(model)))
}

/// The exit code and the report.
fn check(scene: &Scene, model: &str) -> (i32, Value) {
    let run = scene.run(&["models", "--check", model, "--json"]);
    (run.code.unwrap(), run.json())
}

fn statuses(report: &Value) -> String {
    let checks = report["checks"].as_array().unwrap();
    checks.iter().map(|check| check["status"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

#[test]
fn an_able_model_passes_on_every_wire() {
    for wire in ["messages", "responses", "gemini", "chat", "ollama"] {
        let scene = scene(able);
        scene.user_settings(json!({"providers": {"mine": {"wire": wire, "baseUrl": scene.server.url()}}}));
        let (code, report) = check(&scene, "mine/gpt-6-sol");
        // Ollama reports no cached tokens.
        let cache = if wire == "ollama" { "notSeen" } else { "works" };
        assert_eq!(statuses(&report), format!("works works works works works works {cache}"), "{report:#}");
        assert_eq!((code, &report["wire"]), (0, &json!(wire)));
        assert_eq!(report["requests"], scene.server.count() + scene.server.asides().len());
    }
}

#[test]
fn the_default_model_is_checked_and_its_cost_is_the_sum_of_the_replies() {
    let scene = scene(|request| able(request).tokens(1000, 100)).with("ANTHROPIC_MODEL", "claude-sonnet-5-5");
    let run = scene.run(&["models", "--check"]);
    for part in [
        "anthropic/claude-sonnet-5-5",
        "Credential: ANTHROPIC_API_KEY",
        "11 requests",
        "11000 tokens in and 1100 out, for $0.0330",
    ] {
        assert_has(&run.stdout, part);
    }
    assert!(!scene.home().join(".nibiru/projects").exists());
}

#[test]
fn a_refused_option_is_adapted_as_in_a_session_and_reported() {
    let scene = scene(|request| match request.mentions("cache_control") {
        true => Step::error(400, "system.0.cache_control: Extra inputs are not permitted"),
        false => able(request),
    });
    let (code, report) = check(&scene, "sonnet");
    assert_eq!((code, statuses(&report)), (0, ["works"; 7].join(" ")));
    let text = &report["checks"][0];
    assert_eq!(text["requests"], 2);
    assert_has(text["notes"][0].as_str().unwrap(), "sends no cache marks");
}

#[test]
fn a_gateway_that_loses_things_is_found_out() {
    let scene = scene(|request| match request.results() {
        results if !results.is_empty() => Step::text("I got no result."),
        _ if has_image(request) => Step::text("I see no image."),
        _ if request.mentions("Say two") || request.mentions("remainder") => Step::text("Two."),
        _ => able(request),
    });
    let (code, report) = check(&scene, "sonnet");
    assert_eq!(statuses(&report), "works works failed failed failed notSeen notSeen");
    assert_eq!((code, &report["ok"]), (1, &json!(false)));
}

#[test]
fn refused_reasoning_fails_and_a_refused_image_does_not() {
    let scene = scene(|request| {
        if request.mentions("It is 2.") {
            return Step::error(400, "Invalid `signature` in `thinking` block");
        }
        if has_image(request) { Step::error(400, "image input is not supported") } else { able(request) }
    });
    let (_, report) = check(&scene, "sonnet");
    assert_eq!(statuses(&report), "works works works works notSeen failed works");
    assert_eq!(report["checks"][5]["httpStatus"], 400);
}

#[test]
fn a_wrong_key_costs_one_request_and_the_report_holds_no_secret() {
    let scene = scene(|_| Step::error(401, &format!("{API_KEY} is wrong")));
    let url = scene.server.url().replace("//", "//me:url-password@") + "/proxy?token=query-secret";
    let scene =
        scene.with("ANTHROPIC_BASE_URL", &url).with("ANTHROPIC_CUSTOM_HEADERS", "X-Gate: header-secret");
    let (code, report) = check(&scene, "sonnet");
    assert_eq!(statuses(&report), format!("failed{}", " skipped".repeat(6)));
    assert_eq!((code, scene.server.asides().len()), (1, 1));
    assert_eq!(report["url"], format!("{}/proxy/v1/messages", scene.server.url()));
    assert_has(report["checks"][0]["detail"].as_str().unwrap(), "Check the API key in ANTHROPIC_API_KEY");
    for secret in [API_KEY, "url-password", "query-secret", "header-secret"] {
        assert!(!report.to_string().contains(secret), "{report:#}");
    }
}
