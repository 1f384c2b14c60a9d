//! Requests outside the conversation: summaries, safety reviews, prompt hooks.

use std::sync::Arc;
use std::time::Instant;

use nibiru_model::{Body, Content, Error, ErrorKind, Message, Provider, Reply, Request};
use nibiru_session::{Record, SideCall, estimate_text};

use crate::events::Events;
use crate::journal::Journal;
use crate::ledger::Ledger;
use crate::session_config::SessionConfig;
use crate::step::Stepper;

pub(crate) struct Aside<'a> {
    pub purpose: &'a str,
    pub system: &'a str,
    pub prompt: String,
    pub max_output_tokens: u32,
}

pub(crate) struct SideRequests {
    pub config: Arc<SessionConfig>,
    pub events: Events,
    pub journal: Arc<Journal>,
    pub ledger: Arc<Ledger>,
    pub stepper: Arc<Stepper>,
}

impl SideRequests {
    /// Asks one question with no tools. It is logged and paid for like any other request.
    pub(crate) async fn ask(&self, model: &dyn Provider, aside: Aside<'_>) -> Result<String, Error> {
        self.send(model, aside, |request| model.encode(request)).await.map(|reply| reply.text())
    }

    pub(crate) async fn send(
        &self,
        model: &dyn Provider,
        mut aside: Aside<'_>,
        encode: impl Fn(&Request<'_>) -> Body,
    ) -> Result<Reply, Error> {
        self.config.loaded().hide_keys(&mut aside.prompt);
        let messages = [Message::User { content: vec![Content::text(&aside.prompt)] }];
        let max_output_tokens = Some(aside.max_output_tokens.min(model.info().max_output_tokens));
        let request = Request {
            system: aside.system,
            tools: &[],
            messages: &messages,
            effort: None,
            max_output_tokens,
        };
        let prompt_tokens = estimate_text(aside.system) + estimate_text(&aside.prompt);
        let (reply, started) = loop {
            let body = encode(&request);
            self.stepper.pause_before_aside(aside.purpose, model, &body).await.map_err(|_| Error {
                kind: ErrorKind::InvalidRequest,
                status: None,
                message: "The user stopped the request.".into(),
            })?;
            let (started, meter) = (Instant::now(), self.ledger.meter(model.info(), prompt_tokens));
            let reply = model.send(&request, &body, &|delta| meter.note(&delta)).await;
            meter.settle(reply.as_ref().ok());
            match reply {
                Err(Error { kind: ErrorKind::Adapted { notice: Some(notice) }, .. }) => {
                    self.events.warn(notice)
                }
                Err(Error { kind: ErrorKind::Adapted { notice: None }, .. }) => {}
                reply => break (reply, started),
            }
        };
        if let Ok(reply) = &reply {
            self.stepper.show_reply(reply, Some(aside.purpose));
        }
        self.journal.record_or_warn(Record::Side(SideCall {
            purpose: aside.purpose.into(),
            model: model.info().qualified_id(),
            system: aside.system.into(),
            prompt: aside.prompt,
            reply: reply.clone().map_err(|error| error.message),
            duration_ms: started.elapsed().as_millis() as u64,
        }));
        reply
    }
}
