//! A provider's error, read out of whichever envelope it came in.

use std::time::Duration;

use reqwest::header::HeaderMap;
use serde_json::Value;

use crate::wire::{list, string};

/// Codes that stand for a status, in an error that came inside a stream.
const IMPLIED_STATUS: [(&str, u16); 10] = [
    ("<authentication_error>", 401),
    ("<invalid_api_key>", 401),
    ("<permission_error>", 403),
    ("<not_found_error>", 404),
    ("<invalid_request_error>", 400),
    ("<invalid_argument>", 400),
    ("<invalid_encrypted_content>", 400),
    ("<unsupported_parameter>", 400),
    ("<unsupported_value>", 400),
    ("<validationexception>", 400),
];
/// Some errors go on to quote the whole request, whose words say nothing of the cause.
const MAX_EVIDENCE_BYTES: usize = 2000;

pub(super) struct Complaint {
    /// Inside a stream, the status that the error itself names.
    pub(super) status: Option<u16>,
    pub(super) message: String,
    pub(super) wait: Option<Duration>,
    pub(super) should_retry: Option<bool>,
    /// The message and each code in `<>`, in lower case.
    pub(super) evidence: String,
    /// The parameter that the error names in a field of its own, in lower case.
    parameter: String,
    /// The window that it states in a field of its own.
    pub(super) window: Option<u64>,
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
        // AWS names the error only here.
        let name = header("x-amzn-errortype").and_then(|kind| kind.split(':').next()).unwrap_or_default();
        Self {
            evidence: format!("{} <{}>", said.evidence, name.to_ascii_lowercase()),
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
        let mut evidence = message[..message.floor_char_boundary(MAX_EVIDENCE_BYTES)].to_owned();
        let codes = [
            &error["type"],
            &error["code"],
            &error["status"],
            &error["details"]["error_code"],
            &error["param"],
        ];
        // Google names the quota that ran out only here.
        let violations = list(&error["details"]).iter().flat_map(|detail| list(&detail["violations"]));
        let quotas = violations.map(|violation| &violation["quotaId"]);
        for code in codes.into_iter().chain([&error["innererror"]["code"]]).chain(quotas) {
            evidence += &if code.is_number() { format!(" <{code}>") } else { format!(" <{}>", string(code)) };
        }
        evidence.make_ascii_lowercase();
        let named = [&error["status_code"], &error["code"]].map(|code| u16::try_from(code.as_u64()?).ok());
        let status = named.into_iter().flatten().find(|status| (400..600).contains(status));
        let in_details =
            list(&error["details"]).iter().find_map(|detail| duration(detail["retryDelay"].as_str()?));
        let wait = in_details.or_else(|| wait_in_words(&evidence));
        let parameter = string(&error["param"]).to_ascii_lowercase();
        let window = error["n_ctx"].as_u64().filter(|window| *window > 0);
        Self { status, message, wait, should_retry: None, evidence, parameter, window }
    }

    /// An error that names no status, and implies none, is the server's own failure.
    pub(super) fn likely_status(&self) -> u16 {
        let implied = || IMPLIED_STATUS.iter().find(|(code, _)| self.evidence.contains(code));
        self.status.or_else(|| Some(implied()?.1)).unwrap_or(500)
    }

    /// How early `word` is named, other than as part of a longer name. The error's own field comes first.
    pub(super) fn place_of(&self, word: &str) -> Option<usize> {
        if self.parameter == word.trim_matches(['<', '>']) {
            return Some(0);
        }
        let joins = |c: char| c == '_' || c.is_ascii_alphanumeric();
        let stands_alone = |at: &usize| {
            let continues = word.starts_with(joins) && self.evidence[..*at].ends_with(joins);
            !continues && !self.evidence[at + word.len()..].starts_with('_')
        };
        self.evidence.match_indices(word).map(|(at, _)| at).find(stands_alone).map(|at| at + 1)
    }

    /// Whether the message holds `name` as a name, and not as an ordinary word.
    pub(super) fn quotes(&self, name: &str) -> bool {
        let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
        let quoted =
            ['\'', '"', '`'].iter().any(|mark| self.message.contains(&format!("{mark}{name}{mark}")));
        quoted || name.contains('_') && self.message.split(|c| !is_word(c)).any(|word| word == name)
    }

    /// The 3 of `tools.3` or `tools[3]`, after the first of `lists` that has an index.
    pub(super) fn index_after(&self, lists: &[&str]) -> Option<usize> {
        self.indexed(lists).map(|(index, _)| index)
    }

    /// The message and the block, from `messages.3.content.1`, `messages[3].content[1]`, `input[3]` or `contents[3]`.
    pub(super) fn place(&self) -> Option<(usize, Option<usize>)> {
        let (message, rest) = self.indexed(&["messages", "input", "contents"])?;
        Some((message, rest.strip_prefix(".content").and_then(index).map(|(block, _)| block)))
    }

    fn indexed(&self, lists: &[&str]) -> Option<(usize, &str)> {
        lists.iter().find_map(|list| self.evidence.split(list).skip(1).find_map(index))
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

/// The number in a leading `.3` or `[3]`, and what follows.
fn index(text: &str) -> Option<(usize, &str)> {
    let inside = text.strip_prefix(['.', '['])?;
    let rest = inside.trim_start_matches(|c: char| c.is_ascii_digit());
    Some((inside[..inside.len() - rest.len()].parse().ok()?, rest.trim_start_matches(']')))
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
