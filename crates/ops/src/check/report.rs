//! The checks' results, as text and as JSON. Neither holds a key, a header or a query.

use std::time::Duration;

use nibiru_model::{Connection, ModelInfo, Provider, Usage};
use nibiru_protocol::words::counted;
use serde::Serialize;
use serde_json::{Value, json};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Status {
    Works,
    Failed,
    /// The model or its provider did not do it, and a session works without it.
    NotSeen,
    Skipped,
}

pub struct Check {
    pub name: &'static str,
    pub status: Status,
    pub detail: String,
    pub http_status: Option<u16>,
    /// What nibiru had to do to get an answer.
    pub notes: Vec<String>,
    pub requests: u32,
    pub usage: Usage,
    pub cost_usd: f64,
    pub duration: Duration,
}

pub struct Report {
    pub model: ModelInfo,
    /// `None` for the embedded model.
    pub connection: Option<Connection>,
    pub checks: Vec<Check>,
    pub duration: Duration,
}

impl Check {
    pub(super) fn new(name: &'static str, status: Status, detail: &str) -> Self {
        Self {
            name,
            status,
            detail: detail.into(),
            http_status: None,
            notes: Vec::new(),
            requests: 0,
            usage: Usage::default(),
            cost_usd: 0.0,
            duration: Duration::ZERO,
        }
    }
}

impl Report {
    pub(super) fn new(model: &dyn Provider, checks: Vec<Check>, duration: Duration) -> Self {
        Self { model: model.info().clone(), connection: model.connection(), checks, duration }
    }

    pub fn has_failure(&self) -> bool {
        self.checks.iter().any(|check| check.status == Status::Failed)
    }

    pub fn text(&self) -> String {
        let mut text =
            format!("{}, with a window of {} tokens\n", self.model.qualified_id(), self.model.window);
        if let Some(Connection { wire, url, credential }) = &self.connection {
            let wire = format!("{wire:?}").to_lowercase();
            let credential = credential.as_deref().unwrap_or("none");
            text += &format!("{url}\nWire: {wire}. Credential: {credential}.\n");
        }
        let mut told = Vec::new();
        for check in &self.checks {
            let status = match check.status {
                Status::Works => "works",
                Status::Failed => "FAILED",
                Status::NotSeen => "not seen",
                Status::Skipped => "skipped",
            };
            text += &format!("\n{:<18}  {status:<8}  {}", check.name, check.detail);
            for note in &check.notes {
                if !told.contains(&note) {
                    text += &format!("\n{:30}{note}", "");
                    told.push(note);
                }
            }
        }
        let usage = self.usage();
        let cost = self.cost_usd().map_or("at an unknown price".into(), |cost| format!("for ${cost:.4}"));
        text + &format!(
            "\n\n{} in {:.1} s: {} tokens in and {} out, {cost}.",
            counted(self.requests() as usize, "request"),
            self.duration.as_secs_f64(),
            usage.prompt(),
            usage.output
        )
    }

    pub fn json(&self) -> Value {
        let cost = self.cost_usd();
        let check = |check: &Check| {
            json!({
                "name": check.name,
                "status": check.status,
                "detail": check.detail,
                "httpStatus": check.http_status,
                "notes": check.notes,
                "requests": check.requests,
                "tokens": tokens(check.usage),
                "costUsd": cost.map(|_| check.cost_usd),
                "durationMs": check.duration.as_millis() as u64,
            })
        };
        let connection = self.connection.as_ref();
        json!({
            "nibiru": env!("CARGO_PKG_VERSION"),
            "system": format!("{}-{}", std::env::consts::OS, std::env::consts::ARCH),
            "model": self.model.qualified_id(),
            "wire": connection.map(|connection| connection.wire),
            "url": connection.map(|connection| &connection.url),
            "credential": connection.map(|connection| &connection.credential),
            "contextWindow": self.model.window,
            "ok": !self.has_failure(),
            "checks": self.checks.iter().map(check).collect::<Value>(),
            "requests": self.requests(),
            "tokens": tokens(self.usage()),
            "costUsd": cost,
            "durationMs": self.duration.as_millis() as u64,
        })
    }

    fn requests(&self) -> u32 {
        self.checks.iter().map(|check| check.requests).sum()
    }

    fn usage(&self) -> Usage {
        let mut total = Usage::default();
        for check in &self.checks {
            total += check.usage;
        }
        total
    }

    /// `None` if the catalogue has no price, and the provider stated no charge.
    fn cost_usd(&self) -> Option<f64> {
        let total: f64 = self.checks.iter().map(|check| check.cost_usd).sum();
        (total > 0.0 || self.model.prices.is_some()).then_some(total)
    }
}

fn tokens(usage: Usage) -> Value {
    json!({"input": usage.input, "cacheRead": usage.cache_read, "cacheWrite": usage.cache_write, "output": usage.output})
}
