use std::time::Duration;

use nibiru_model::{Content, Delta, Effort, ErrorKind, Message, Request, Stop};
use nibiru_testkit::{API_KEY, Server, Step};
use serde_json::json;

use crate::support::*;

#[test]
fn a_request_has_this_shape() {
    let failed = Message::Result {
        call_id: "b".into(),
        tool: "Other".into(),
        content: vec![Content::text("no")],
        is_error: true,
    };
    let history = [
        user("go"),
        assistant("x", vec![call("a"), call("b")]),
        failed,
        result("a", vec![image()]),
        user("more"),
    ];
    let tools = [tool("Read", json!({"type": "object", "properties": {"const": {"const": 1}}}))];
    let server = Server::play([]);
    send(&*open(GEMINI, &server, &[]), &Request { effort: Some(Effort::Max), ..request(&history, &tools) })
        .reply();
    let call = json!({"name": "Read", "args": {"path": "a"}});
    let schema = json!({"type": "object", "properties": {"const": {"enum": [1]}}});
    let expected = json!({
        "generationConfig": {"maxOutputTokens": 65_536, "thinkingConfig": {"includeThoughts": true, "thinkingLevel": "XHIGH"}},
        "tools": [{"functionDeclarations": [{"name": "Read", "description": "A tool", "parametersJsonSchema": schema}]}],
        "systemInstruction": {"role": "user", "parts": [{"text": "Be exact."}]},
        "contents": [
            {"role": "user", "parts": [{"text": "go"}]},
            {"role": "model", "parts": [
                {"functionCall": call, "thoughtSignature": "skip_thought_signature_validator"}, {"functionCall": call}]},
            {"role": "user", "parts": [
                {"functionResponse": {"name": "Read", "response": {"output": "(The attachment is part of this result.)"},
                    "parts": [{"inlineData": {"mimeType": "image/png", "data": "aW1n"}}]}},
                {"functionResponse": {"name": "Read", "response": {"error": "no"}}}]},
            {"role": "user", "parts": [{"text": "more"}]},
        ],
    });
    let sent = server.request(0);
    assert_eq!(sent.body, expected);
    assert_eq!(sent.path, "/v1beta/models/gemini-4-hydrogen:streamGenerateContent?alt=sse");
    assert_eq!(sent.header("x-goog-api-key"), Some(API_KEY));
}

#[test]
fn signatures_go_back_on_calls_and_on_text() {
    for step in [Step::thinking("hm").and_call("Read", json!({})), Step::text("In pieces.").chunk(3)] {
        let reply = answered(GEMINI, step).message();
        let body = sent(GEMINI, &[], &request(&[user("go"), reply], &tools()));
        let [part] = &body["contents"][1]["parts"].as_array().unwrap()[..] else { panic!("{body}") };
        assert!(part["thoughtSignature"].as_str().unwrap().starts_with("signed-"), "{part}");
    }
}

#[test]
fn endings_and_errors_are_told_apart() {
    let blocked = stream(&[json!({"promptFeedback": {"blockReason": "BLOCKLIST"}})]);
    assert!(matches!(answered(GEMINI, blocked).reply().stop, Stop::Refused { .. }));
    assert_eq!(
        answered(GEMINI, Step::empty().stop("MALFORMED_FUNCTION_CALL")).error().kind,
        ErrorKind::Transport
    );
    assert_eq!(
        answered(GEMINI, Step::error(400, "API key not valid.")).error().kind,
        ErrorKind::Authentication
    );

    let limited =
        json!({"error": {"code": 429, "message": "Slow.", "details": [{}, {"retryDelay": "0.002s"}]}});
    let server = Server::play([Step::raw(429, limited.to_string())]);
    let deltas = ask(&*open(GEMINI, &server, &[]), &[user("hi")]).deltas;
    assert!(matches!(deltas[0], Delta::Retry { delay, .. } if delay == Duration::from_millis(2)));
}
