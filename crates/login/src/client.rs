//! Short requests to a vendor's sign-in service.

use std::time::Duration;

use nibiru_host::Env;
use nibiru_model::http::{Http, Redirects, describe};
use reqwest::header::CONTENT_TYPE;
use reqwest::{Method, RequestBuilder};
use serde_json::Value;

use crate::Error;
use crate::browser::is_secure;

const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_ANSWER_BYTES: usize = 1 << 20;
const MAX_QUOTED_CHARS: usize = 300;
/// The fields of a request that an error must not repeat.
const SECRET_FIELDS: [&str; 4] = ["code", "code_verifier", "refresh_token", "token"];

type Fields<'a> = &'a [(&'a str, &'a str)];

#[derive(Clone)]
pub(crate) struct Client {
    pub(crate) http: Http,
    /// The vendor, for errors.
    pub(crate) title: &'static str,
}

impl Client {
    pub(crate) async fn get(&self, url: &str) -> Result<Value, Error> {
        self.send(self.request(Method::GET, url)?, &[]).await
    }

    pub(crate) async fn post_form(&self, url: &str, fields: Fields<'_>) -> Result<Value, Error> {
        let body = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
        self.post(url, "application/x-www-form-urlencoded", body, fields).await
    }

    pub(crate) async fn post_json(&self, url: &str, fields: Fields<'_>) -> Result<Value, Error> {
        self.post(url, "application/json", Value::from_iter(fields.iter().copied()).to_string(), fields).await
    }

    pub(crate) async fn get_with_token(&self, url: &str, token: &str) -> Result<Value, Error> {
        self.send(self.request(Method::GET, url)?.bearer_auth(token), &[("token", token)]).await
    }

    /// For an answer that is not as the vendor documents it.
    pub(crate) fn lacks(&self, what: &str) -> Error {
        Error::Other(format!("The answer from {} lacks {what}. Try again later.", self.title))
    }

    async fn post(&self, url: &str, kind: &str, body: String, fields: Fields<'_>) -> Result<Value, Error> {
        self.send(self.request(Method::POST, url)?.header(CONTENT_TYPE, kind).body(body), fields).await
    }

    fn request(&self, method: Method, url: &str) -> Result<RequestBuilder, Error> {
        if !is_secure(url) {
            return Err(Error::Other(format!("An address of {} does not use https.", self.title)));
        }
        let client =
            self.http.client(url, Redirects::Never).map_err(|error| Error::Other(error.to_string()))?;
        Ok(client.request(method, url).timeout(TIMEOUT))
    }

    /// A body that is not JSON reads as null.
    async fn send(&self, request: RequestBuilder, fields: Fields<'_>) -> Result<Value, Error> {
        let title = self.title;
        let unreachable = |error| Error::Unavailable(format!("Cannot reach {title}: {}.", describe(error)));
        let mut response = request.send().await.map_err(unreachable)?;
        let mut bytes = Vec::new();
        while bytes.len() < MAX_ANSWER_BYTES
            && let Some(chunk) = response.chunk().await.map_err(unreachable)?
        {
            bytes.extend_from_slice(&chunk);
        }
        let body: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        let status = response.status().as_u16();
        if response.status().is_success() {
            return Ok(body);
        }

        // OAuth's own errors are flat, and the vendors' APIs nest theirs.
        let first = |places: &[&str]| places.iter().find_map(|place| body.pointer(place)?.as_str());
        let code = first(&["/error", "/error/code", "/code"]);
        let words = first(&["/error_description", "/error/message", "/detail"]).or(code);
        let mut words = words.unwrap_or("no reason given").to_owned();
        for (_, secret) in fields.iter().filter(|(name, _)| SECRET_FIELDS.contains(name)) {
            words = words.replace(secret, "[hidden]");
        }
        let message = format!("Error {status} from {title}: {}.", quote(&words));
        Err(match status {
            408 | 429 | 500.. => Error::Unavailable(message),
            _ => Error::Refused { code: code.unwrap_or_default().into(), message },
        })
    }
}

/// A service's text, short and on one line.
pub(crate) fn quote(text: &str) -> String {
    let shown = text.chars().map(|c| if c.is_control() { ' ' } else { c }).take(MAX_QUOTED_CHARS);
    shown.collect::<String>().trim().trim_end_matches('.').into()
}

/// A text field that can go in a header.
pub(crate) fn token_in<'a>(answer: &'a Value, field: &str) -> Option<&'a str> {
    answer[field]
        .as_str()
        .filter(|token| !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic()))
}

/// The service's address without a final slash: the one in `variable`, or else `usual`.
pub(crate) fn address(env: &Env, variable: &str, usual: &str) -> Result<String, Error> {
    let url = env.get(variable).unwrap_or(usual).trim().trim_end_matches('/');
    if !is_secure(url) {
        return Err(Error::Other(format!("{variable} must start with https://, or be on this machine.")));
    }
    Ok(url.into())
}
