//! OAuth for remote servers. rmcp does the protocol; here are the storage, the HTTP client and the browser.

mod login;
mod store;

use std::sync::Arc;
use std::time::Duration;

use nibiru_config::Remote;
use nibiru_model::http::{Http, Redirects};
use rmcp::transport::auth::{AuthorizationMetadata, OAuthClientConfig};
use rmcp::transport::{
    AuthError, AuthorizationManager, OAuthHttpClient, OAuthHttpClientError, OAuthHttpClientFuture,
    OAuthHttpRedirectPolicy, OAuthHttpRequest,
};

pub use self::login::Login;
pub use self::store::Tokens;
use super::Launch;

const PKCE_METHOD: &str = "S256";
const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_RESPONSE_BYTES: usize = 1 << 20;

/// A manager that has no token to give.
pub(super) async fn anonymous(launch: &Launch, remote: &Remote) -> Result<AuthorizationManager, AuthError> {
    AuthorizationManager::new_with_oauth_http_client(&remote.url, Arc::new(Requests(launch.http.clone())))
        .await
}

/// A manager that gives and refreshes the stored token. Without one it makes no request.
pub(super) async fn logged_in(launch: &Launch, remote: &Remote) -> Result<AuthorizationManager, AuthError> {
    let (mut manager, tokens) = (anonymous(launch, remote).await?, Tokens::new(launch, remote));
    let stored = tokens.read()?;
    let Some(credentials) = stored.credentials else { return Ok(manager) };
    manager.set_credential_store(tokens);
    manager.set_metadata(discover(&manager, launch, remote, stored.challenge.as_deref()).await?);
    // This drops tokens that another authorization server issued.
    if manager.initialize_from_store().await? {
        let mut client = OAuthClientConfig::new(credentials.client_id, &remote.url);
        client.client_secret = stored.issued_secret.or(stored.client_secret);
        manager.configure_client(client)?;
    }
    Ok(manager)
}

async fn discover(
    manager: &AuthorizationManager,
    launch: &Launch,
    remote: &Remote,
    challenge: Option<&str>,
) -> Result<AuthorizationMetadata, AuthError> {
    let origin = |url: &str| reqwest::Url::parse(url).ok().map(|url| url.origin().ascii_serialization());
    let url = &match &remote.oauth.auth_server_metadata_url {
        Some(url) => url.clone(),
        None => match manager.resolve_metadata_from_challenge(challenge).await {
            // In the 2025-03-26 revision a server describes its own login at its root, whatever path the issuer has.
            Err(AuthError::AuthorizationServerMismatch { expected_issuer, received_issuer })
                if [origin(&expected_issuer), origin(&received_issuer)]
                    .iter()
                    .all(|it| *it == origin(&remote.url)) =>
            {
                format!("{}/.well-known/oauth-authorization-server", origin(&remote.url).unwrap_or_default())
            }
            resolved => {
                let mut resolved = resolved?;
                // The 2025-03-26 revision lets a server publish nothing, and requires PKCE of it.
                if !resolved.source.is_discovered() {
                    resolved.metadata.code_challenge_methods_supported = Some(vec![PKCE_METHOD.into()]);
                }
                return Ok(resolved.metadata);
            }
        },
    };
    let read = async {
        let response =
            launch.http.client(url, Redirects::SameOrigin)?.get(url).timeout(REQUEST_TIMEOUT).send().await?;
        Ok(serde_json::from_slice(
            &crate::web::read_body(response.error_for_status()?, MAX_RESPONSE_BYTES).await?,
        )?)
    };
    read.await.map_err(|error: OAuthHttpClientError| AuthError::MetadataError(format!("{url}: {error}")))
}

/// Sends rmcp's requests with the user's proxy and certificates.
struct Requests(Http);

impl OAuthHttpClient for Requests {
    fn execute(&self, request: OAuthHttpRequest) -> OAuthHttpClientFuture<'_> {
        Box::pin(async move {
            let follows = matches!(request.redirect_policy, OAuthHttpRedirectPolicy::Follow);
            let mut request = reqwest::Request::try_from(request.request)?;
            *request.timeout_mut() = Some(REQUEST_TIMEOUT);
            let client = self.0.client(
                request.url().as_str(),
                if follows { Redirects::SameOrigin } else { Redirects::Never },
            )?;
            let response = client.execute(request).await.map_err(nibiru_model::http::describe)?;
            let mut answer = http::Response::new(Vec::new());
            (*answer.status_mut(), *answer.headers_mut()) = (response.status(), response.headers().clone());
            // A probe of the server itself can open an event stream, which never ends.
            if response
                .headers()
                .get("content-type")
                .is_none_or(|kind| !kind.as_bytes().starts_with(b"text/event-stream"))
            {
                *answer.body_mut() = crate::web::read_body(response, MAX_RESPONSE_BYTES).await?;
            }
            Ok(answer)
        })
    }
}
