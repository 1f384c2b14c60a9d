//! A provider's error, read out of whichever envelope it came in.

use std::time::Duration;

use reqwest::header::HeaderMap;
use serde_json::Value;

use crate::ErrorKind;
use crate::wire::{list, string};

const BILLING: &[&str] = &[
    "billing_error",
    "insufficient_quota",
    "credit_balance_exhausted",
    "credit balance is too low",
    "insufficient balance",
    "spend_limit",
    "spend limit",
    "api usage limits",
];
const RATE_LIMIT: &[&str] = &["rate_limit", "rate limit", "slow_down", "throttl", "too many tokens"];
const TOO_LONG: &[&str] = &[
    "prompt is too long",
    "prompt too long",
    "input is too long",
    "prompt exceeds max length",
    "exceed context limit",
    "context_length_exceeded",
    "exceed_context_size_error",
    "request_too_large",
    "exceeds the context window",
    "exceeds the context length",
    "exceeds the available context size",
    "exceeds the maximum number of tokens allowed",
    "exceeded model token limit",
    "maximum context length",
    "maximum prompt length",
    "than the context length",
    "reduce the length of the messages",
    "<1261>",
];
/// What comes just before the limit, in an error about length.
const BEFORE_WINDOW: &[&str] = &[
    "> ",
    "maximum context length is ",
    "maximum prompt length is ",
    "available context size (",
    "model with ",
    "tokens allowed (",
    "token limit: ",
];
const THINKING: &[&str] = &[
    "bound to a different conversation",
    "`thinking` block",
    "thinking` blocks",
    "thinking block",
    "`redacted_thinking`",
    "thinking.signature",
    "thought_signature",
    "thought signature",
    "invalid_encrypted_content",
    "'reasoning' item",
    "of type 'reasoning'",
    "items are not persisted",
];
const MEDIA: &[&str] = &["image", "pdf", "document", "multimodal"];
/// Faults of set-up that llama.cpp reports as a 500.
const PERMANENT: &[&str] = &["--jinja", "input is not supported"];

pub(super) struct Complaint {
    /// Inside a stream, the status that the error itself names.
    pub(super) status: Option<u16>,
    pub(super) message: String,
    pub(super) wait: Option<Duration>,
    pub(super) should_retry: Option<bool>,
    /// The message and each code in `<>`, in lower case.
    evidence: String,
    window: Option<u64>,
}

/// What a complaint is about. A refused block is still to be found in the history.
pub(super) enum Subject {
    Known(ErrorKind),
    Place { message: usize, block: Option<usize> },
    Media,
}

impl Complaint {
    pub(super) fn is_in(event: &Value) -> bool {
        event["type"] == "error" || event["object"] == "error" || error_field(event).is_some()
    }

    pub(super) fn from_response(status: u16, headers: &HeaderMap, body: &str) -> Self {
        let header = |name| headers.get(name)?.to_str().ok().map(str::trim);
        let said = Self::from_body(
            &crate::foreign_json::parse(body.as_bytes()).unwrap_or_else(|_| page_title(body).into()),
        );
        let millis = header("retry-after-ms").and_then(|millis| seconds(millis.parse::<f64>().ok()? / 1e3));
        Self {
            status: Some(status),
            wait: millis.or_else(|| retry_after(header("retry-after")?)).or(said.wait),
            should_retry: header("x-should-retry").and_then(|flag| flag.parse().ok()),
            ..said
        }
    }

    pub(super) fn from_body(body: &Value) -> Self {
        let body = body.get(0).unwrap_or(body);
        let error = error_field(body).unwrap_or(body);
        let mut message = match [&error["message"], &error["Message"], &error["detail"], error]
            .into_iter()
            .find(|text| !text.is_null())
        {
            Some(Value::String(text)) => text.trim().to_owned(),
            other => other.map(Value::to_string).unwrap_or_default(),
        };
        // OpenRouter's own message says only that the provider behind it failed.
        if let Some(upstream) = error["metadata"]["raw"].as_str() {
            message = format!("{message}: {upstream}");
        }
        let mut evidence = message.clone();
        for code in [&error["type"], &error["code"], &error["details"]["error_code"], &error["param"]] {
            evidence += &if code.is_number() { format!(" <{code}>") } else { format!(" <{}>", string(code)) };
        }
        evidence.make_ascii_lowercase();
        let named = [&error["status_code"], &error["code"]].map(|code| u16::try_from(code.as_u64()?).ok());
        let status = named.into_iter().flatten().find(|status| (400..600).contains(status));
        let in_details =
            list(&error["details"]).iter().find_map(|detail| duration(detail["retryDelay"].as_str()?));
        let wait = in_details.or_else(|| wait_in_words(&evidence));
        Self { status, message, wait, should_retry: None, evidence, window: error["n_ctx"].as_u64() }
    }

    pub(super) fn subject(&self) -> Subject {
        let says = |words: &[&str]| words.iter().any(|word| self.evidence.contains(word));
        let implied = [
            ("<authentication_error>", 401),
            ("<invalid_api_key>", 401),
            ("<permission_error>", 403),
            ("<not_found_error>", 404),
            ("<invalid_request_error>", 400),
            ("<invalid_prompt>", 400),
        ];
        let implied = || implied.into_iter().find(|(code, _)| says(&[code])).map(|(_, status)| status);
        Subject::Known(match self.status.or_else(implied).unwrap_or(500) {
            401 => ErrorKind::Authentication,
            // Gemini says so with a 400.
            _ if says(&["api key not valid", "api key expired"]) => ErrorKind::Authentication,
            status if status == 402 || says(BILLING) => ErrorKind::Billing,
            403 => ErrorKind::Authentication,
            status if status == 429 || status != 413 && says(RATE_LIMIT) => ErrorKind::RateLimit,
            status if status == 413 || says(TOO_LONG) => ErrorKind::TooLong { window: self.window() },
            status if status == 529 || says(&["overloaded"]) => ErrorKind::Overloaded,
            408 | 409 | 500.. if !says(PERMANENT) => ErrorKind::Server,
            _ if says(THINKING) => ErrorKind::RejectedThinking,
            // OpenRouter has no endpoint for a model that takes the images, and says 404.
            404 if !says(&["image input"]) => ErrorKind::ModelNotFound,
            _ if says(&["<model_not_found>"]) => ErrorKind::ModelNotFound,
            _ => match place(&self.evidence) {
                Some(place) => return place,
                None if says(MEDIA) => return Subject::Media,
                None => ErrorKind::InvalidRequest,
            },
        })
    }

    fn window(&self) -> Option<u64> {
        let after =
            |lead: &&str| leading_number(self.evidence.split_once(lead)?.1).map(|(number, _)| number as u64);
        self.window.or_else(|| BEFORE_WINDOW.iter().find_map(after)).filter(|window| *window > 0)
    }
}

fn error_field(body: &Value) -> Option<&Value> {
    let filled = |error: &&Value| {
        !string(error).is_empty() || error.as_object().is_some_and(|fields| !fields.is_empty())
    };
    [&body["error"], &body["choices"][0]["error"], &body["response"]["error"]].into_iter().find(filled)
}

/// A proxy's error page is mostly markup.
fn page_title(body: &str) -> &str {
    body.split_once("<title>")
        .and_then(|(_, rest)| rest.split_once("</title>"))
        .map_or(body, |(title, _)| title)
}

/// From `messages.3.content.1`, `messages[3].content[1]`, `input[3]` or `contents[3]`.
fn place(evidence: &str) -> Option<Subject> {
    fn index(text: &str) -> Option<(usize, &str)> {
        let inside = text.trim_start_matches(['.', '[']);
        let (index, rest) = leading_number(inside).filter(|_| inside.len() < text.len())?;
        Some((index, rest.trim_start_matches(']')))
    }
    let (message, rest) = ["messages", "input", "contents"]
        .iter()
        .find_map(|list| evidence.split(list).skip(1).find_map(index))?;
    let block = rest.strip_prefix(".content").and_then(index).map(|(block, _)| block);
    Some(Subject::Place { message, block })
}

fn leading_number(text: &str) -> Option<(usize, &str)> {
    let rest = text.trim_start_matches(|c: char| c.is_ascii_digit() || c == ',');
    Some((text[..text.len() - rest.len()].replace(',', "").parse().ok()?, rest))
}

fn seconds(seconds: f64) -> Option<Duration> {
    Duration::try_from_secs_f64(seconds).ok()
}

/// Seconds, or an HTTP date.
fn retry_after(value: &str) -> Option<Duration> {
    if let Ok(count) = value.parse() {
        return seconds(count);
    }
    let then = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(value).ok()?;
    then.duration_since(jiff::Timestamp::now()).try_into().ok()
}

/// "Please try again in 1m2.5s".
fn wait_in_words(evidence: &str) -> Option<Duration> {
    let word = evidence.split_once("try again in ")?.1.split(' ').next()?.trim_end_matches(['.', ',']);
    duration(word)
}

fn duration(word: &str) -> Option<Duration> {
    word.parse::<jiff::SignedDuration>().ok()?.try_into().ok()
}
