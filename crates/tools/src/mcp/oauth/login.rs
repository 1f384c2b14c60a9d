//! A login: the user approves in a browser, which comes back to a port here, or else to the clipboard.

use std::net::Ipv4Addr;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use nibiru_host::Env;
use nibiru_host::process::{self, Spec};
use reqwest::Url;
use rmcp::transport::auth::{AuthorizationCallback, OAuthClientConfig};
use rmcp::transport::{
    AuthError, AuthorizationManager, CredentialStore, InMemoryCredentialStore, WWWAuthenticateParams,
};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

use super::{PKCE_METHOD, Tokens, anonymous, discover};
use crate::mcp::Launch;

const PATIENCE: Duration = Duration::from_secs(10 * 60);
const MAX_REQUEST_BYTES: u64 = 32 << 10;

pub struct Login {
    /// Where the user approves.
    pub url: String,
    manager: AuthorizationManager,
    /// Takes the new token, so that a login that fails leaves the old one as it was.
    received: InMemoryCredentialStore,
    issued_secret: Option<String>,
    tokens: Tokens,
    listener: TcpListener,
}

impl Login {
    /// Finds the authorization server, and registers with it unless the definition has a `clientId`.
    pub async fn begin(launch: &Launch) -> Result<Self, String> {
        let remote = launch.remote().ok_or("only an http or sse server has a login")?;
        let listener =
            TcpListener::bind((Ipv4Addr::LOCALHOST, remote.oauth.callback_port.unwrap_or(0))).await;
        let listener = listener.map_err(|error| format!("the callback port cannot be opened: {error}"))?;
        let redirect = format!(
            "http://localhost:{}/callback",
            listener.local_addr().map_err(|error| error.to_string())?.port()
        );
        let begin = async {
            let (mut manager, tokens) = (anonymous(launch, remote).await?, Tokens::new(launch, remote));
            let (stored, received) = (tokens.read()?, InMemoryCredentialStore::new());
            let metadata = discover(&manager, launch, remote, stored.challenge.as_deref()).await?;
            if ![&metadata.authorization_endpoint, &metadata.token_endpoint]
                .into_iter()
                .all(|url| is_secure(url))
            {
                return Err(AuthError::MetadataError("the authorization server does not use https".into()));
            }
            if !metadata.code_challenge_methods_supported.iter().flatten().any(|method| method == PKCE_METHOD)
            {
                return Err(AuthError::MetadataError(format!(
                    "the authorization server does not declare PKCE; its metadata must list {PKCE_METHOD} in \
                     `code_challenge_methods_supported`"
                )));
            }
            manager.set_metadata(metadata);
            manager.set_credential_store(received.clone());

            let mut scopes = match &remote.oauth.scopes {
                Some(scopes) => scopes.split_whitespace().map(String::from).collect(),
                None => manager.select_initial_scopes(&[]).await,
            };
            // A step up keeps what was granted before.
            let challenge = WWWAuthenticateParams::parse(
                &stored.challenge.unwrap_or_default(),
                &Url::parse(&remote.url)?,
            );
            if challenge.is_insufficient_scope() && remote.oauth.scopes.is_none() {
                scopes.extend(
                    challenge.scope.iter().flat_map(|scope| scope.split_whitespace().map(String::from)),
                );
                scopes.extend(
                    stored.credentials.into_iter().flat_map(|credentials| credentials.granted_scopes),
                );
                scopes.sort();
                scopes.dedup();
            }
            let scopes: Vec<&str> = scopes.iter().map(String::as_str).collect();
            let issued_secret = match &remote.oauth.client_id {
                None => {
                    manager
                        .register_client("nibiru", &redirect, &scopes)
                        .await
                        .map_err(with_advice)?
                        .client_secret
                }
                Some(id) => {
                    let mut client = OAuthClientConfig::new(id, &redirect);
                    client.client_secret = stored.client_secret;
                    manager.configure_client(client).map(|()| None)?
                }
            };
            let url = manager.get_authorization_url(&scopes).await?;
            Ok(Self { url, manager, received, issued_secret, tokens, listener })
        };
        begin.await.map_err(|error: AuthError| error.to_string())
    }

    /// Waits for the browser, or for the address that the user copies from one on another machine.
    /// If `pasted` gives `None`, the user has given up.
    pub async fn finish(self, pasted: impl Future<Output = Option<String>>) -> Result<(), String> {
        let state = parameter(&self.url, "state");
        let redirect = tokio::select! {
            redirect = receive(&self.listener, &state) => redirect,
            redirect = pasted => redirect.ok_or("it was cancelled")?.trim().to_owned(),
            () = tokio::time::sleep(PATIENCE) => return Err("nobody approved within 10 minutes".into()),
        };
        if parameter(&redirect, "state") != state {
            return Err(
                "that is not the address that this login ends at; copy all of it from the address bar".into(),
            );
        }
        if let Some(error) = parameter(&redirect, "error") {
            return Err(format!(
                "it was refused: {}",
                parameter(&redirect, "error_description").unwrap_or(error)
            ));
        }
        let exchange = async {
            let AuthorizationCallback { code, csrf_token, issuer, .. } =
                AuthorizationCallback::from_redirect_url(&redirect)?;
            self.manager.exchange_code_for_token_with_issuer(&code, &csrf_token, issuer.as_deref()).await?;
            let credentials = self.received.load().await?;
            self.tokens.update(|stored| {
                (stored.credentials, stored.issued_secret) = (credentials, self.issued_secret.clone())
            })
        };
        exchange.await.map_err(|error| error.to_string())
    }
}

/// Opens a web address with `$BROWSER`, or else with the desktop's own if there is one. Callers show the address too.
pub fn open_browser(url: &str, env: &Env) {
    let has_desktop = env.get("DISPLAY").or(env.get("WAYLAND_DISPLAY")).is_some();
    let usual = if cfg!(target_os = "macos") { Some("open") } else { has_desktop.then_some("xdg-open") };
    let browser = env.get("BROWSER").or(usual.filter(|_| env.get("SSH_CONNECTION").is_none()));
    if let Some(browser) = browser.filter(|_| url.starts_with("https://") || url.starts_with("http://")) {
        let spec = Spec::program(
            "sh",
            ["-c", &format!("{browser} \"$1\" >/dev/null 2>&1 &"), "sh", url],
            "/".as_ref(),
            env,
        );
        tokio::spawn(process::run(Spec { leftovers_outlive: true, ..spec }));
    }
}

/// Serves the port until a request comes with this login's `state`. Browsers open spare connections, so
/// none is waited on alone.
async fn receive(listener: &TcpListener, state: &Option<String>) -> String {
    let mut visits = FuturesUnordered::new();
    loop {
        tokio::select! {
            Ok((stream, _)) = listener.accept() => visits.push(greet(stream, state)),
            Some(visit) = visits.next() => if let Some(redirect) = visit { return redirect },
            else => tokio::task::yield_now().await,
        }
    }
}

async fn greet(mut stream: TcpStream, state: &Option<String>) -> Option<String> {
    let mut lines = BufReader::new((&mut stream).take(MAX_REQUEST_BYTES)).lines();
    let redirect = format!("http://localhost{}", lines.next_line().await.ok()??.split(' ').nth(1)?);
    while !lines.next_line().await.ok()??.is_empty() {}
    let is_ours = parameter(&redirect, "state") == *state;
    let (status, page) = if is_ours {
        ("200 OK", "You can close this page and go back to nibiru.")
    } else {
        ("404 Not Found", "")
    };
    let head = format!(
        "HTTP/1.1 {status}\r\ncontent-type: text/plain\r\ncontent-length: {}\r\nconnection: close",
        page.len()
    );
    let _ = stream.write_all(format!("{head}\r\n\r\n{page}").as_bytes()).await;
    is_ours.then_some(redirect)
}

fn parameter(url: &str, name: &str) -> Option<String> {
    Url::parse(url).ok()?.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
}

fn is_secure(url: &str) -> bool {
    let is_local = |url: &Url| matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"));
    Url::parse(url).is_ok_and(|url| url.scheme() == "https" || url.scheme() == "http" && is_local(&url))
}

fn with_advice(error: AuthError) -> AuthError {
    let AuthError::RegistrationFailed(why) = error else { return error };
    AuthError::RegistrationFailed(format!(
        "{why}. Register a client with the service, and give its id as `oauth.clientId`"
    ))
}
