use std::time::Duration;

use nibiru_model::{Content, Delta, ErrorKind, Message};
use nibiru_testkit::{API_KEY, Server, Step};
use serde_json::json;

use crate::support::*;

fn played(name: &str, variables: &[(&str, &str)], steps: Vec<Step>) -> (Exchange, Server) {
    let server = Server::play(steps);
    (ask(&*open(name, &server, variables), &[user("hi")]), server)
}

#[test]
fn passing_faults_are_ridden_out_with_the_same_bytes() {
    let steps = [408, 429, 500, 529].map(|status| Step::error(status, "later").header("retry-after-ms", "1"));
    let (exchange, server) = played(CLAUDE, &[], steps.into());
    assert_eq!((exchange.reply().text().as_str(), exchange.retries()), ("done", 4));
    assert!(server.requests().iter().all(|request| request.bytes == server.request(0).bytes));
}

#[test]
fn the_wait_that_a_provider_names_is_kept() {
    let cases = [
        (Step::error(429, "x").header("retry-after", "0.25"), 250),
        (Step::error(429, "x").header("retry-after", "9").header("retry-after-ms", "30"), 30),
        (Step::error(429, "Rate limit reached. Please try again in 0.05s. More text"), 50),
    ];
    for (step, millis) in cases {
        let (exchange, server) = played(GPT, &[], vec![step]);
        let wait = Duration::from_millis(millis);
        assert!(
            matches!(exchange.deltas[0], Delta::Retry { attempt: 1, max_attempts: 10, delay, .. } if delay == wait)
        );
        assert!(server.request(1).arrived - server.request(0).arrived >= wait);
    }
    let (exchange, _) =
        played(GPT, &[], vec![Step::error(429, "x").header("retry-after", "Fri, 01 Jan 2100 00:00:00 GMT")]);
    assert!(exchange.retries() == 0 && exchange.error().message.contains("asks for a wait"));
}

#[test]
fn retries_are_limited_and_the_provider_may_overrule_them() {
    let busy = Step::error(529, "Overloaded").header("retry-after", "0");
    let (exchange, server) = played(CLAUDE, &[("CLAUDE_CODE_MAX_RETRIES", "2")], vec![busy.clone(); 5]);
    assert_eq!((&exchange.error().kind, server.count()), (&ErrorKind::Overloaded, 3));
    assert_eq!(played(CLAUDE, &[], vec![busy.header("x-should-retry", "false")]).1.count(), 1);
    let worth_it = Step::error(400, "x").header("x-should-retry", "true").header("retry-after", "0");
    assert_eq!(played(CLAUDE, &[], vec![worth_it]).1.count(), 2);
}

#[test]
fn a_stream_cut_before_its_end_is_never_a_reply() {
    let step = Step::text("abcd").and_call("Read", json!({"path": "a"})).chunk(6);
    for (name, needed) in [(CLAUDE, 10), (GPT, 6)] {
        for events in 0..needed {
            assert_eq!(
                answered(name, step.clone().cut_after(events)).error().kind,
                ErrorKind::Transport,
                "{name} {events}"
            );
        }
        assert_eq!(answered(name, step.clone().cut_after(needed)).calls().len(), 1);
    }
}

#[test]
fn a_cut_stream_is_asked_for_again_and_its_text_is_void() {
    let (exchange, _) = played(GPT, &[], vec![Step::text("half of it").chunk(2).cut_after(3)]);
    assert_eq!(exchange.deltas[0], Delta::Text("ha".into()));
    assert_eq!((shown(&exchange.deltas), exchange.reply().text()), ("done".into(), "done".into()));
}

#[test]
fn a_stalled_stream_times_out_and_is_asked_for_again() {
    let server = Server::always(Step::text("never ends").stall_after(2));
    let variables = [("API_TIMEOUT_MS", "50"), ("CLAUDE_CODE_MAX_RETRIES", "1")];
    let exchange = ask(&*open(CLAUDE, &server, &variables), &[user("hi")]);
    assert!(
        exchange.retries() == 1 && exchange.error().message.contains("API_TIMEOUT_MS"),
        "{}",
        exchange.error()
    );
}

#[test]
fn the_try_after_a_stall_gives_the_reply() {
    let steps = vec![Step::text("never ends").stall_after(2), Step::text("whole")];
    let (exchange, _) = played(CLAUDE, &[("API_TIMEOUT_MS", "1000")], steps);
    assert_eq!((exchange.retries(), exchange.reply().text()), (1, "whole".into()));
}

#[test]
fn half_of_a_surrogate_pair_in_a_stream_costs_only_that_character() {
    let event = |delta: &str, stop: &str| {
        format!(r#"data: {{"choices": [{{"index": 0, "delta": {delta}, "finish_reason": {stop}}}]}}"#)
            + "\n\n"
    };
    let stream =
        event(r#"{"content": "cut \ud83d"}"#, "null") + &event("{}", r#""stop""#) + "data: [DONE]\n\n";
    let (exchange, _) = played(GPT, &[], vec![Step::raw(200, stream)]);
    assert_eq!(exchange.reply().text(), "cut \u{fffd}");
}

#[test]
fn a_refused_key_ends_at_once_names_its_variable_and_is_not_repeated() {
    let refuse = || vec![Step::error(401, &format!("bad key {API_KEY}\u{1b}[2J or secret-token"))];
    for (name, variable) in [(CLAUDE, "ANTHROPIC_API_KEY"), (GPT, "OPENAI_API_KEY")] {
        let (exchange, server) = played(name, &[], refuse());
        let error = exchange.error();
        assert_eq!((&error.kind, error.status, server.count()), (&ErrorKind::Authentication, Some(401), 1));
        assert!(
            error.message.contains(variable)
                && !error.message.contains(API_KEY)
                && !error.message.contains('\u{1b}')
        );
    }
    let (exchange, _) = played(CLAUDE, &[("ANTHROPIC_AUTH_TOKEN", "secret-token")], refuse());
    assert!(
        exchange.error().message.contains("ANTHROPIC_AUTH_TOKEN")
            && !exchange.error().message.contains("secret-token")
    );
}

#[test]
fn errors_are_classified_in_every_envelope() {
    let raw = |status, body: serde_json::Value| Step::raw(status, body.to_string());
    let too_long = |window| ErrorKind::TooLong { window };
    let cases = [
        (Step::error(400, "prompt is too long: 250000 tokens > 200000 maximum"), too_long(Some(200_000))),
        (
            raw(400, json!({"message": "This model's maximum context length is 32,768 tokens."})),
            too_long(Some(32_768)),
        ),
        (
            raw(400, json!({"error": {"type": "exceed_context_size_error", "n_ctx": 512}})),
            too_long(Some(512)),
        ),
        (raw(400, json!({"error": {"code": "1261", "message": "?"}})), too_long(None)),
        (raw(500, json!({"error": "the input is longer than the context length"})), too_long(None)),
        (Step::raw(413, ""), too_long(None)),
        (Step::error(400, "Too many tokens, please wait"), ErrorKind::RateLimit),
        (raw(429, json!({"error": {"code": "insufficient_quota", "message": "x"}})), ErrorKind::Billing),
        (Step::error(400, "Your credit balance is too low"), ErrorKind::Billing),
        (Step::error(403, "no"), ErrorKind::Authentication),
        (raw(404, json!({"detail": "Not Found"})), ErrorKind::ModelNotFound),
        (Step::error(500, "tools param requires --jinja flag"), ErrorKind::InvalidRequest),
        (
            Step::error(400, "messages.1.content.0: Invalid `signature` in `thinking` block"),
            ErrorKind::RejectedThinking,
        ),
        (Step::error(400, "thinking is bound to a different conversation"), ErrorKind::RejectedThinking),
        (Step::error(400, "messages.99.content.0: out of range"), ErrorKind::InvalidRequest),
        (Step::raw(502, "<html><title>Bad gateway</title></html>"), ErrorKind::Server),
        (stream(&[json!({"type": "error", "error": {"type": "overloaded_error"}})]), ErrorKind::Overloaded),
        (
            stream(&[json!({"choices": [{"finish_reason": "stop"}]}), json!({"error": {"code": 502}})]),
            ErrorKind::Server,
        ),
        (raw(200, json!({"error": {"type": "authentication_error"}})), ErrorKind::Authentication),
        (Step::raw(200, "data: {\"choices\": [\n\n"), ErrorKind::Transport),
        (Step::raw(200, ""), ErrorKind::Transport),
    ];
    for (index, (step, kind)) in cases.into_iter().enumerate() {
        assert_eq!(answered(GPT, step).error().kind, kind, "case {index}");
    }
}

#[test]
fn a_web_page_is_a_wrong_address() {
    let (exchange, server) = played(GPT, &[], vec![Step::raw(200, "<!doctype html>\n\n<p>Welcome")]);
    assert!(server.count() == 1 && exchange.error().message.contains("OPENAI_BASE_URL"));
}

#[test]
fn a_refused_block_is_traced_to_its_message() {
    let history = [
        user("one"),
        user(" "),
        assistant("x", vec![call("a"), call("b")]),
        result("a", vec![Content::text("fine")]),
        result("b", vec![image()]),
        Message::User { content: vec![Content::text("look"), image()] },
    ];
    let cases = [
        (CLAUDE, "messages.2.content.1.tool_result.content.0.image.source: bad", vec![4]),
        (CLAUDE, "messages.2.content.3.image: bad", vec![5]),
        (CLAUDE, "messages.2: bad", vec![3, 4, 5]),
        (CLAUDE, "Could not process image", vec![4, 5]),
        (GPT, "Invalid 'messages[5].content[0].image_url'", vec![4]),
        (GPT, "Invalid 'messages[3].content'", vec![3]),
    ];
    for (name, message, suspects) in cases {
        let server = Server::play([Step::error(400, message)]);
        assert_eq!(
            ask(&*open(name, &server, &[]), &history).error().kind,
            ErrorKind::RejectedBlock { suspects },
            "{message}"
        );
    }
}
