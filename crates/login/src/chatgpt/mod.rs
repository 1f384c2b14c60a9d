//! Sign in with ChatGPT, by OpenAI's flow for open-source apps
//! (developers.openai.com/siwc/token-sharing-open-source).
//!
//! A refresh token works once. So whoever refreshes, replaces or revokes the tokens holds a lock that all
//! sessions share, and reads the file again under it.

mod authorization;
mod discovery;
mod id_token;
mod summary;

use std::fs::{File, TryLockError};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use async_trait::async_trait;
use nibiru_config::{AccountFile, Config, StoredAccount, Tokens};
use nibiru_host::platform::Advisory;
use nibiru_model::http::Http;
use nibiru_model::{Account, TokenError};
use serde_json::Value;
use tokio::time::{Instant, sleep};

pub(crate) use authorization::Authorization;
use discovery::Discovery;
use summary::Summary;

use crate::Error;
use crate::client::{Client, token_in};

const RESOURCE: &str = "https://api.openai.com/v1";
const PLAN_SCOPE: &str = "chatgpt.tokens.use.direct";
const USAGE_PAGE: &str = "https://chatgpt.com/settings/usage";
const SIGN_IN_AGAIN: &str = "Sign in again with /login or `nibiru login chatgpt`.";
/// The codes that OpenAI gives for a refresh token that will never work again.
const DEAD_TOKEN: [&str; 6] = [
    "invalid_grant",
    "invalid_refresh_token",
    "token_expired",
    "refresh_token_expired",
    "refresh_token_invalidated",
    "refresh_token_reused",
];
/// How long before its end an access token is replaced.
const REFRESH_MARGIN_SECONDS: i64 = 120;
const USUAL_LIFETIME_SECONDS: i64 = 3600;
/// Longer than one request, which is all that a refresh holds the lock for.
const LOCK_WAIT: Duration = Duration::from_secs(60);
const LOCK_POLL: Duration = Duration::from_millis(20);
const REVOKE_DELAYS: [Duration; 2] = [Duration::from_millis(500), Duration::from_secs(1)];

/// The stored account. Any other session may change its file, so each answer comes from the file as it is now.
#[derive(Clone)]
pub struct ChatGpt {
    file: AccountFile,
    client: Client,
    summary: Arc<Mutex<Summary>>,
}

impl ChatGpt {
    pub const PROVIDER: &str = "chatgpt";

    pub fn new(config: &Config) -> Self {
        Self::with_http(config, Http::new(&config.env.texts()))
    }

    pub fn with_http(config: &Config, http: Http) -> Self {
        Self {
            file: AccountFile::of(&config.places, Self::PROVIDER),
            client: Client { http, title: "OpenAI" },
            summary: Arc::default(),
        }
    }

    fn summary(&self) -> MutexGuard<'_, Summary> {
        let mut summary = nibiru_host::lock(&self.summary);
        summary.update(&self.file);
        summary
    }

    pub(crate) fn is_registered(&self) -> bool {
        self.file.read().is_ok_and(|account| account.client_id.is_some())
    }

    /// Who is signed in, if anyone.
    pub(crate) fn describe(&self) -> Result<Option<String>, Error> {
        let account = self.file.read()?;
        let plan =
            if account.uses_plan { "using the ChatGPT plan" } else { "but not allowed to use the plan" };
        Ok(account.tokens.is_some().then(|| format!("signed in{}, {plan}", as_whom(&account))))
    }

    /// The registration stays, so that the next sign-in does not add another app to the account.
    pub(crate) async fn sign_out(&self) -> Result<String, Error> {
        let _lock = self.lock().await?;
        let revoked = self.revoke(&self.file.read()?).await;
        self.file.update(|account| account.tokens = None)?;
        Ok(match revoked {
            Ok(()) => "Signed out of ChatGPT, and OpenAI has revoked the tokens.".into(),
            Err(error) => format!("Signed out of ChatGPT on this machine. {}", not_revoked(&error)),
        })
    }

    async fn revoke(&self, account: &StoredAccount) -> Result<(), Error> {
        let (Some(tokens), Some(client_id)) = (&account.tokens, &account.client_id) else { return Ok(()) };
        let fields =
            [("token", &*tokens.refresh), ("token_type_hint", "refresh_token"), ("client_id", client_id)];
        let attempt = async || {
            let endpoint = Discovery::fetch(&self.client, &account.issuer).await?.revocation_endpoint;
            let endpoint = endpoint.ok_or_else(|| self.client.lacks("an address to revoke tokens at"))?;
            self.client.post_form(&endpoint, &fields).await.map(drop)
        };
        for delay in REVOKE_DELAYS {
            match attempt().await {
                Err(Error::Unavailable(_)) => sleep(delay).await,
                settled => return settled,
            }
        }
        attempt().await
    }

    /// Returns the access token that takes the place of `stale`.
    async fn refresh(self, stale: String) -> Result<String, Error> {
        let _lock = self.lock().await?;
        let account = self.file.read()?;
        let tokens = plan_tokens(&account)?;
        if tokens.access != stale && seconds_left(tokens) > 0 {
            return Ok(tokens.access.clone());
        }
        let fields = [
            ("grant_type", "refresh_token"),
            ("client_id", account.client_id.as_deref().unwrap_or_default()),
            ("refresh_token", &tokens.refresh),
            ("resource", RESOURCE),
        ];
        let answer = match self.client.post_form(&account.token_endpoint, &fields).await {
            Err(Error::Refused { code, .. }) if DEAD_TOKEN.contains(&&*code) => {
                self.file.update(|account| account.tokens = None)?;
                return Err(Error::Other(format!("The ChatGPT sign-in has ended ({code}). {SIGN_IN_AGAIN}")));
            }
            answer => answer?,
        };
        let fresh = tokens_in(&answer, Some(&tokens.refresh));
        let fresh = fresh.ok_or_else(|| Error::Unavailable(self.client.lacks("a token").to_string()))?;
        let uses_plan = grants_plan(&answer).unwrap_or(true);
        let account = StoredAccount { tokens: Some(fresh), uses_plan, ..account };
        self.file.update(|stored| *stored = account.clone())?;
        Ok(plan_tokens(&account)?.access.clone())
    }

    /// It is let go when the file is dropped, or the process ends.
    async fn lock(&self) -> Result<File, Error> {
        let path = self.file.lock_path();
        let failed = |error| Error::Other(format!("Cannot lock {}: {error}.", path.display()));
        let file = File::options().create(true).append(true).open(&path).map_err(failed)?;
        let deadline = Instant::now() + LOCK_WAIT;
        loop {
            match file.try_hold() {
                Ok(()) => return Ok(file),
                Err(TryLockError::Error(error)) => return Err(failed(error)),
                Err(TryLockError::WouldBlock) if Instant::now() < deadline => sleep(LOCK_POLL).await,
                Err(TryLockError::WouldBlock) => {
                    let path = path.display();
                    let why = format!("Another nibiru holds {path}. Resume or end any that is suspended.");
                    return Err(Error::Unavailable(why));
                }
            }
        }
    }

    async fn current_token(&self, refused: Option<&str>) -> Result<String, Error> {
        let account = self.file.read()?;
        let tokens = plan_tokens(&account)?;
        let is_refused = refused == Some(&tokens.access);
        if !is_refused && seconds_left(tokens) > REFRESH_MARGIN_SECONDS {
            return Ok(tokens.access.clone());
        }
        // In a task of its own: if an interrupt dropped it halfway, the only valid refresh token would be lost.
        let refreshing = tokio::spawn(self.clone().refresh(tokens.access.clone()));
        match refreshing.await.map_err(|error| Error::Other(error.to_string()))? {
            Err(Error::Unavailable(_) | Error::Refused { .. }) if !is_refused && seconds_left(tokens) > 0 => {
                Ok(tokens.access.clone())
            }
            refreshed => refreshed,
        }
    }
}

#[async_trait]
impl Account for ChatGpt {
    fn is_signed_in(&self) -> bool {
        self.summary().is_signed_in
    }

    fn models(&self) -> Vec<String> {
        self.summary().models.clone()
    }

    fn secrets(&self) -> Vec<String> {
        self.summary().secrets.iter().cloned().collect()
    }

    async fn token(&self, refused: Option<&str>) -> Result<String, TokenError> {
        self.current_token(refused).await.map_err(|error| match error {
            Error::Unavailable(why) => {
                TokenError::Unavailable(format!("the sign-in was not refreshed. {why}"))
            }
            Error::Refused { message, .. } => TokenError::SignedOut(format!("{message} {SIGN_IN_AGAIN}")),
            other => TokenError::SignedOut(other.to_string()),
        })
    }
}

fn plan_tokens(account: &StoredAccount) -> Result<&Tokens, Error> {
    let tokens = account.tokens.as_ref().filter(|_| account.uses_plan);
    tokens.ok_or_else(|| Error::Other(format!("nibiru is not signed in to a ChatGPT plan. {SIGN_IN_AGAIN}")))
}

/// `earlier` is the refresh token that stays if the answer has none.
fn tokens_in(answer: &Value, earlier: Option<&str>) -> Option<Tokens> {
    let lifetime = answer["expires_in"].as_f64().map_or(USUAL_LIFETIME_SECONDS, |seconds| seconds as i64);
    Some(Tokens {
        access: token_in(answer, "access_token")?.into(),
        refresh: token_in(answer, "refresh_token").or(earlier)?.into(),
        expires_at: now().saturating_add(lifetime),
    })
}

/// `None` if the answer names no scopes.
fn grants_plan(answer: &Value) -> Option<bool> {
    Some(answer["scope"].as_str()?.split_whitespace().any(|scope| scope == PLAN_SCOPE))
}

fn seconds_left(tokens: &Tokens) -> i64 {
    tokens.expires_at.saturating_sub(now())
}

fn now() -> i64 {
    jiff::Timestamp::now().as_second()
}

fn as_whom(account: &StoredAccount) -> String {
    account.email.as_ref().map(|email| format!(" as {}", crate::client::quote(email))).unwrap_or_default()
}

fn not_revoked(error: &Error) -> String {
    format!(
        "OpenAI did not confirm that the old tokens are revoked, so disconnect nibiru in ChatGPT's settings. {error}"
    )
}
