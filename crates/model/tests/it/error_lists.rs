//! The table of errors, held against the lists of other clients in `errors.tsv`.

use nibiru_model::{ErrorKind, Message};
use nibiru_testkit::{Server, Step};
use serde_json::json;

use crate::support::*;

fn step(status: u16, said: &str) -> Step {
    let (error, header) = match said.split_once('=') {
        Some((field @ ("code" | "type"), value)) => (json!({field: value, "message": "No."}), ""),
        Some(("header", name)) => (json!({"message": "No."}), name),
        _ => (json!({"message": said}), ""),
    };
    let body = json!({"error": error});
    let step = if status == 200 { stream(&[body]) } else { Step::raw(status, body.to_string()) };
    step.header("retry-after", "0").header("x-amzn-errortype", header)
}

fn action(status: u16, said: &str) -> &'static str {
    let server = Server::always(step(status, said));
    // An error inside a stream cannot name a wait, so its retry would take half a second.
    let retries = if status == 200 { "0" } else { "1" };
    let model = open(OPEN_MODEL, &server, &[("CLAUDE_CODE_MAX_RETRIES", retries)]);
    let exchange = ask(&*model, &[Message::User { content: vec![image()] }]);
    let error = exchange.error();
    match error.kind {
        _ if exchange.retries() > 0 => "retry",
        ErrorKind::Server | ErrorKind::Overloaded if status == 200 => "retry",
        ErrorKind::RateLimit if status == 200 && !error.message.contains("will not clear") => "retry",
        ErrorKind::TooLong { .. } => "compact",
        ErrorKind::RejectedBlock { .. } | ErrorKind::RejectedThinking => "set_aside",
        ErrorKind::ModelNotFound => "fall_back",
        ErrorKind::Adapted { .. } => "adapt",
        _ => "stop",
    }
}

#[test]
fn each_error_that_other_clients_know_gets_its_action() {
    let (mut rows, mut wrong) = (0, Vec::new());
    for line in include_str!("errors.tsv").lines().filter(|line| !line.starts_with('#')) {
        let columns: Vec<_> = line.split('\t').collect();
        let wanted = columns.get(4).map_or(columns[1], |own| own.split(':').next().unwrap());
        let taken = action(columns[2].parse().unwrap(), columns[3]);
        if taken != wanted {
            wrong.push(format!("{taken}: {line}"));
        }
        rows += 1;
    }
    assert!(rows > 150 && wrong.is_empty(), "{} of {rows}:\n{}", wrong.len(), wrong.join("\n"));
}

#[test]
fn what_cannot_clear_soon_is_sent_once_whatever_the_headers_say() {
    let quota = |id: &str| {
        let details = json!([{"violations": [{"quotaId": id}]}, {"retryDelay": "0s"}]);
        let message = "You exceeded your current quota, please check your plan and billing details. \
            Quota exceeded for metric: requests, limit: 10";
        Step::raw(429, json!({"error": {"code": 429, "message": message, "details": details}}).to_string())
    };
    let cases = [
        (quota("GenerateRequestsPerMinutePerProject"), 2),
        (quota("GenerateRequestsPerDayPerProject"), 1),
        (step(429, "Rate limit reached on tokens per day (TPD)").header("x-should-retry", "true"), 1),
        (step(500, "code=bio_policy").header("x-should-retry", "true"), 1),
    ];
    for (index, (step, requests)) in cases.into_iter().enumerate() {
        let server = Server::play([step]);
        ask(&*open(GEMINI, &server, &[]), &[user("hi")]);
        assert_eq!(server.count(), requests, "case {index}");
    }
}
