//! The address, headers and credentials of a server that is reached over HTTP.

use std::collections::BTreeMap;
use std::time::Duration;

use nibiru_config::Remote;
use nibiru_host::process::{self, Spec};
use nibiru_model::http::Redirects;
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue, WWW_AUTHENTICATE};
use reqwest::{Client, RequestBuilder, Response, Url};
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{AuthClient, AuthError, StreamableHttpClientTransport};

use super::answers::Mending;
use crate::mcp::failure::Fault;
use crate::mcp::{Launch, MAX_MESSAGE_BYTES, oauth};

const HELPER_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub(super) struct Endpoint {
    pub(super) url: Url,
    headers: HeaderMap,
    /// It follows no redirect to another origin, so headers and tokens reach this server alone.
    client: AuthClient<Client>,
}

impl Endpoint {
    pub(super) async fn open(launch: &Launch, remote: &Remote) -> Result<Self, Fault> {
        let url = Url::parse(&remote.url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| Fault::Other("its `url` is not an http or https address".into()))?;
        let headers = headers(launch, remote).await.map_err(Fault::Other)?;
        let client = launch
            .http
            .client(&remote.url, Redirects::SameOrigin)
            .map_err(|error| Fault::Other(error.to_string()))?;
        let manager = match headers.contains_key(AUTHORIZATION) {
            true => oauth::anonymous(launch, remote).await?,
            false => oauth::logged_in(launch, remote).await?,
        };
        Ok(Self { url, headers, client: AuthClient::new(client, manager) })
    }

    pub(super) fn streamable(self) -> StreamableHttpClientTransport<Mending<AuthClient<Client>>> {
        let mut config = StreamableHttpClientTransportConfig::with_uri(self.url.as_str());
        config.custom_headers =
            self.headers.iter().map(|(name, value)| (name.clone(), value.clone())).collect();
        (config.max_sse_event_size, config.max_json_response_size) = (MAX_MESSAGE_BYTES, MAX_MESSAGE_BYTES);
        config.reinit_on_expired_session = true;
        StreamableHttpClientTransport::with_client(Mending(self.client), config)
    }

    /// A token that is refused is refreshed once.
    pub(super) async fn send(&self, request: impl Fn(&Client) -> RequestBuilder) -> Result<Response, Fault> {
        match self.send_once(&request).await {
            Err(Fault::Unauthorized(_))
                if self.client.auth_manager.lock().await.refresh_token().await.is_ok() =>
            {
                self.send_once(&request).await
            }
            other => other,
        }
    }

    async fn send_once(&self, request: &impl Fn(&Client) -> RequestBuilder) -> Result<Response, Fault> {
        let mut request = request(&self.client.http_client).headers(self.headers.clone());
        match self.client.get_access_token().await {
            Ok(token) => request = request.bearer_auth(token),
            Err(AuthError::AuthorizationRequired) => {}
            Err(error) => return Err(error.into()),
        }
        let response = request.send().await?;
        if response.status().is_success() {
            return Ok(response);
        }
        let challenge = response.headers().get(WWW_AUTHENTICATE).and_then(|header| header.to_str().ok());
        Err(Fault::of_status(response.status().as_u16(), challenge.map(String::from)))
    }
}

async fn headers(launch: &Launch, remote: &Remote) -> Result<HeaderMap, String> {
    let helped = match &remote.headers_helper {
        Some(command) => ask_helper(command, launch, remote).await?,
        None => BTreeMap::new(),
    };
    let mut headers = HeaderMap::new();
    for (name, value) in remote.headers.iter().chain(&helped) {
        let parsed = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value.trim()).ok());
        let (name, mut value) =
            parsed.ok_or_else(|| format!("the header `{name}` holds a character that HTTP forbids"))?;
        value.set_sensitive(true);
        headers.insert(name, value);
    }
    Ok(headers)
}

async fn ask_helper(
    command: &str,
    launch: &Launch,
    remote: &Remote,
) -> Result<BTreeMap<String, String>, String> {
    let mut env = launch.env.clone();
    env.set("CLAUDE_CODE_MCP_SERVER_NAME", &launch.definition.name);
    env.set("CLAUDE_CODE_MCP_SERVER_URL", &remote.url);
    let spec = Spec { timeout: HELPER_TIMEOUT, ..Spec::shell(command, &launch.cwd, &env) };
    let finished =
        process::run(spec).await.map_err(|error| format!("its headersHelper cannot be run: {error}"))?;
    if !finished.succeeded() {
        return Err(format!(
            "its headersHelper failed or took over 10 s. {}",
            crate::files::clipped(&finished.stderr_text(), 500)
        ));
    }
    // The parser's own message would quote the output.
    serde_json::from_str(&finished.stdout_text())
        .map_err(|_| "its headersHelper must print a JSON object of strings".into())
}
