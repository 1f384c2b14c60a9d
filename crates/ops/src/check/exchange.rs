//! One check's conversation with the model, and what it has cost.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use nibiru_host::lock;
use nibiru_model::{
    Content, Delta, Effort, Error, ErrorKind, Message, Provider, Reply, Request, Stop, ToolSpec, Usage,
};

use super::probes::Probe;
use super::{Check, Status};

/// Room for a little thinking before a short answer.
const MAX_OUTPUT_TOKENS: u32 = 2048;
/// Long enough for a local server to load its model.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(120);

pub(super) struct Exchange<'a> {
    pub(super) model: &'a dyn Provider,
    pub(super) system: String,
    pub(super) tools: Vec<ToolSpec>,
    pub(super) effort: Effort,
    pub(super) messages: Vec<Message>,
    requests: u32,
    usage: Usage,
    cost_usd: f64,
    notes: Mutex<Vec<String>>,
}

/// Why a check failed.
pub(super) struct Failure {
    pub(super) detail: String,
    pub(super) http_status: Option<u16>,
    /// The provider refused one block of the request, which a session would set aside.
    pub(super) is_about_block: bool,
}

impl From<String> for Failure {
    fn from(detail: String) -> Self {
        Self { detail, http_status: None, is_about_block: false }
    }
}

impl<'a> Exchange<'a> {
    pub(super) fn new(model: &'a dyn Provider) -> Self {
        Self {
            model,
            system: "This is a test of the connection to you. Do as you are asked, in few words.".into(),
            tools: Vec::new(),
            effort: Effort::Low,
            messages: Vec::new(),
            requests: 0,
            usage: Usage::default(),
            cost_usd: 0.0,
            notes: Mutex::default(),
        }
    }

    pub(super) async fn run(mut self, probe: Probe) -> Check {
        let started = Instant::now();
        let check = match probe.run(&mut self).await {
            Ok((status, detail)) => Check::new(probe.name(), status, &detail),
            Err(Failure { detail, http_status, .. }) => {
                Check { http_status, ..Check::new(probe.name(), Status::Failed, &detail) }
            }
        };
        Check {
            requests: self.requests,
            usage: self.usage,
            cost_usd: self.cost_usd,
            duration: started.elapsed(),
            notes: lock(&self.notes).clone(),
            ..check
        }
    }

    pub(super) async fn ask(&mut self, text: &str) -> Result<Reply, Failure> {
        self.messages.push(Message::User { content: vec![Content::text(text)] });
        self.send().await
    }

    pub(super) fn request<'r>(&'r self, messages: &'r [Message]) -> Request<'r> {
        Request {
            system: &self.system,
            tools: &self.tools,
            messages,
            effort: Some(self.effort),
            max_output_tokens: Some(MAX_OUTPUT_TOKENS.min(self.model.info().max_output_tokens)),
        }
    }

    /// Sends the conversation, and adds the reply to it. A refused request is adapted, as in a session.
    pub(super) async fn send(&mut self) -> Result<Reply, Failure> {
        let reply = loop {
            self.requests += 1;
            match self.try_once().await? {
                Ok(reply) => break reply,
                Err(Error { kind: ErrorKind::Adapted { notice }, .. }) => lock(&self.notes).extend(notice),
                Err(Error { kind, status, message }) => {
                    let is_about_block = matches!(kind, ErrorKind::RejectedBlock { .. });
                    return Err(Failure { detail: message, http_status: status, is_about_block });
                }
            }
        };
        self.usage += reply.usage;
        self.cost_usd += reply.cost_usd;
        if let Stop::Refused { explanation } = &reply.stop {
            return Err(format!("the model refused: {explanation}").into());
        }
        self.messages.push(Message::Assistant { author: reply.author.clone(), blocks: reply.blocks.clone() });
        Ok(reply)
    }

    /// Fails if the provider gives no answer in time.
    async fn try_once(&self) -> Result<Result<Reply, Error>, String> {
        let request = self.request(&self.messages);
        let body = self.model.encode(&request);
        let note = |delta| {
            if let Delta::Retry { error, .. } = delta {
                lock(&self.notes).push(format!("Tried again after: {error}"));
            }
        };
        // The embedded model may have to be downloaded first.
        let limit = if self.model.connection().is_some() { REQUEST_TIMEOUT } else { Duration::MAX };
        tokio::time::timeout(limit, self.model.send(&request, &body, &note))
            .await
            .map_err(|_| format!("no whole reply came within {} s", limit.as_secs()))
    }
}
