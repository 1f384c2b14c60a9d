//! One request and its response.

use std::time::Duration;

use reqwest::Response;
use reqwest::header::{CONTENT_TYPE, LOCATION};
use tokio::time::timeout;
use url::Url;

use super::assembly::Assembly;
use super::framing::Framing;
use super::{Complaint, Fault, Remote};
use crate::http::{Redirects, describe};
use crate::wire::{Adaptation, Decoded, Target};
use crate::{Body, Request, Sink};

const BETAS: &str = "anthropic-beta";
const MAX_ERROR_BYTES: usize = 1 << 16;
const ERROR_WAIT: Duration = Duration::from_secs(5);
/// How long the end of the body may lag behind the last event, before the connection is given up.
const DRAIN_WAIT: Duration = Duration::from_millis(50);

impl Remote {
    pub(super) async fn attempt(
        &self,
        target: &Target,
        request: &Request<'_>,
        body: &Body,
        sink: Sink<'_>,
    ) -> Result<Decoded, Fault> {
        let mut response = self.post(target, body).await?;
        let content_type = response.headers().get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
        let framing = Framing::of(target, content_type.unwrap_or_default());
        let mut assembly = Assembly::new(framing, target, request.tools, sink);
        let mut wait = self.patience.first_byte;
        let interruption = loop {
            match timeout(wait, response.chunk()).await {
                Ok(Ok(Some(bytes))) => assembly.feed(&bytes)?,
                Ok(Ok(None)) => break None,
                Ok(Err(error)) => {
                    break Some(Fault::Broken(format!("the reply broke off ({})", describe(error))));
                }
                Err(_) => break Some(Fault::Silent(wait)),
            }
            if assembly.is_over() {
                // Only a connection that was read to its end is used again.
                timeout(DRAIN_WAIT, response.chunk()).await.ok();
                break None;
            }
            wait = self.patience.silence;
        };
        assembly.finish(interruption)
    }

    /// An adaptation may have changed the wire.
    fn url_for(&self, target: &Target) -> Url {
        let mut url = self.endpoint.url.clone();
        if target.wire != self.guess.wire
            && let Some(base) = self.endpoint.url.path().strip_suffix(self.guess.wire.get().route())
        {
            url.set_path(&format!("{base}{}", target.wire.get().route()));
        }
        url
    }

    async fn post(&self, target: &Target, body: &Body) -> Result<Response, Fault> {
        let url = &self.url_for(target);
        let client = self.http.client(url.as_str(), Redirects::SameOrigin);
        let client = client.map_err(|error| Fault::Unusable(error.to_string()))?;
        let mut headers = self.headers(url, &body.json).await?;
        if target.has(&Adaptation::NoExperiments) {
            headers.remove(BETAS);
            let kept = target.wire.get().headers(target).into_iter().find(|(name, _)| *name == BETAS);
            if let Some(value) = kept.and_then(|(_, value)| value.parse().ok()) {
                headers.insert(BETAS, value);
            }
        }
        let sending = client.post(url.clone()).headers(headers).body(body.json.clone()).send();
        let wait = self.patience.first_byte;
        let response = timeout(wait, sending).await.map_err(|_| Fault::Silent(wait))?.map_err(unsent)?;
        if response.status().is_success() {
            return Ok(response);
        }
        if response.status().is_redirection() {
            let location =
                response.headers().get(LOCATION).and_then(|location| url.join(location.to_str().ok()?).ok());
            let place = location.map_or("another address".into(), |url| url.origin().ascii_serialization());
            return Err(Fault::Unusable(format!(
                "it redirects to {place}, and keys never follow a redirect"
            )));
        }
        Err(Fault::Reported(complaint(response).await.into()))
    }
}

pub(super) fn unsent(error: reqwest::Error) -> Fault {
    let (connecting, looping) = (error.is_connect(), error.is_redirect());
    match describe(error) {
        cause if cause.contains("NODE_EXTRA_CA_CERTS") || looping => Fault::Unusable(cause),
        cause if cause.contains("certificate") => Fault::Unusable(format!(
            "{cause}; to trust a company's own CA, name its PEM file in NODE_EXTRA_CA_CERTS"
        )),
        cause if connecting => Fault::Unreachable(cause),
        cause => Fault::Broken(cause),
    }
}

/// The status matters most, so a body that is cut, slow or endless is taken as far as it goes.
pub(super) async fn complaint(mut response: Response) -> Complaint {
    let mut body = Vec::new();
    let reading = async {
        while body.len() < MAX_ERROR_BYTES
            && let Ok(Some(bytes)) = response.chunk().await
        {
            body.extend_from_slice(&bytes);
        }
    };
    timeout(ERROR_WAIT, reading).await.ok();
    Complaint::from_response(response.status().as_u16(), response.headers(), &String::from_utf8_lossy(&body))
}
