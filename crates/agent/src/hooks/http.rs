//! `http` hooks: the payload is posted, and the body of the response counts as stdout.

use std::collections::BTreeMap;

use nibiru_config::{Settings, url_matches};
use nibiru_host::Env;
use nibiru_model::http::{Http, Redirects, describe};
use serde_json::Value;

use super::handlers::Exit;
use crate::text::clip;

const MAX_BODY_BYTES: usize = 1 << 20;

pub(super) struct Target<'a> {
    pub url: &'a str,
    pub headers: &'a BTreeMap<String, String>,
    pub allowed_env_vars: &'a [String],
}

impl Target<'_> {
    pub(super) async fn post(
        &self,
        settings: &Settings,
        http: &Http,
        env: &Env,
        payload: &Value,
    ) -> Result<Exit, String> {
        let allowed_urls = settings.allowed_http_hook_urls.as_ref();
        if allowed_urls.is_some_and(|patterns| !patterns.iter().any(|pattern| url_matches(pattern, self.url)))
        {
            return Err("its URL is not in the allowedHttpHookUrls setting".into());
        }
        let lookup = |name: &str| {
            let lists = [Some(self.allowed_env_vars), settings.http_hook_allowed_env_vars.as_deref()];
            let is_allowed = lists.into_iter().flatten().all(|list| list.iter().any(|one| one == name));
            env.get(name).filter(|_| is_allowed)
        };
        // A redirect could lead outside the allowed URLs.
        let client = http.client(self.url, Redirects::Never).map_err(|error| error.to_string())?;
        let mut request = client.post(self.url).body(payload.to_string());
        if !self.headers.keys().any(|name| name.eq_ignore_ascii_case("content-type")) {
            request = request.header("content-type", "application/json");
        }
        for (name, value) in self.headers {
            request = request.header(name, expand(value, lookup).replace(['\r', '\n', '\0'], ""));
        }
        let mut response = request.send().await.map_err(describe)?;
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(describe)? {
            body.extend_from_slice(&chunk);
            if body.len() > MAX_BODY_BYTES {
                return Err(format!("its response is over {MAX_BODY_BYTES} bytes"));
            }
        }
        let body = String::from_utf8_lossy(&body);
        match body.trim_start_matches('\u{feff}').trim() {
            body if !response.status().is_success() => {
                Err(format!("HTTP {}. {}", response.status(), clip(body, 500)))
            }
            body if body.is_empty() || body.starts_with('{') => Ok(Exit::success(body.to_owned())),
            body => Err(format!("its response should be empty or a JSON object, not: {}", clip(body, 200))),
        }
    }
}

/// Replaces `$NAME` and `${NAME}`, by nothing where `lookup` has no value.
fn expand<'a>(text: &str, lookup: impl Fn(&str) -> Option<&'a str>) -> String {
    let mut pieces = text.split('$');
    let mut expanded = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let bare_end = piece.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(piece.len());
        let braced = piece.strip_prefix('{').and_then(|inner| inner.split_once('}'));
        let (name, rest) = braced.unwrap_or(piece.split_at(bare_end));
        match name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') {
            true => expanded.extend([lookup(name).unwrap_or_default(), rest]),
            false => expanded.extend(["$", piece]),
        }
    }
    expanded
}
