//! A login: the user approves in a browser, which comes back to a port here, or else to the clipboard.

use nibiru_login::browser::{Callback, PATIENCE, is_secure, parameter};
use reqwest::Url;
use rmcp::transport::auth::{AuthorizationCallback, OAuthClientConfig};
use rmcp::transport::{
    AuthError, AuthorizationManager, CredentialStore, InMemoryCredentialStore, WWWAuthenticateParams,
};

use super::{PKCE_METHOD, Tokens, anonymous, discover};
use crate::mcp::Launch;

pub struct Login {
    /// Where the user approves.
    pub url: String,
    manager: AuthorizationManager,
    /// Takes the new token, so that a login that fails leaves the old one as it was.
    received: InMemoryCredentialStore,
    issued_secret: Option<String>,
    tokens: Tokens,
    callback: Callback,
}

impl Login {
    /// Finds the authorization server, and registers with it unless the definition has a `clientId`.
    pub async fn begin(launch: &Launch) -> Result<Self, String> {
        let remote = launch.remote().ok_or("only an http or sse server has a login")?;
        let callback = Callback::listen(remote.oauth.callback_port).await?;
        let redirect = format!("http://localhost:{}/callback", callback.port);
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
            Ok(Self { url, manager, received, issued_secret, tokens, callback })
        };
        begin.await.map_err(|error: AuthError| error.to_string())
    }

    /// Waits for the browser, or for the address that the user copies from one on another machine.
    /// If `pasted` gives `None`, the user has given up.
    pub async fn finish(self, pasted: impl Future<Output = Option<String>>) -> Result<(), String> {
        let state = parameter(&self.url, "state");
        let redirect = tokio::select! {
            redirect = self.callback.receive(|address| parameter(address, "state") == state) => redirect,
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

fn with_advice(error: AuthError) -> AuthError {
    let AuthError::RegistrationFailed(why) = error else { return error };
    AuthError::RegistrationFailed(format!(
        "{why}. Register a client with the service, and give its id as `oauth.clientId`"
    ))
}
