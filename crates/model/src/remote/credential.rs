//! What proves who is asking: a key, or AWS's keys, from a variable, a command or an account.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use serde_json::Value;
use tokio::time::Instant;
use url::Url;

use super::sigv4::AwsKeys;
use super::{Bearer, Fault};
use crate::lock;

/// Runs the user's credential commands, since this crate starts no process.
#[async_trait]
pub trait Runner: Send + Sync {
    /// What the command printed, or why it failed.
    async fn run(&self, command: &str) -> Result<String, String>;
}

/// What credential commands have printed.
#[derive(Default)]
pub(crate) struct Keyring {
    /// By command. It is locked while one runs, so parallel requests share one run.
    latest: tokio::sync::Mutex<BTreeMap<String, (Instant, String)>>,
    /// Old keys stay: they may still be valid.
    pub(crate) secrets: std::sync::Mutex<BTreeSet<String>>,
}

pub(crate) struct Command {
    /// What an error calls it, such as "The command in apiKeyHelper".
    pub(crate) name: String,
    pub(crate) text: String,
    pub(crate) lifetime: Duration,
    pub(crate) runner: Arc<dyn Runner>,
    pub(crate) keyring: Arc<Keyring>,
}

/// A credential that is worked out for each request. A fixed key is simply among an endpoint's headers.
pub(crate) enum Credential {
    /// `None` among the headers stands for a bearer token.
    Printed {
        command: Command,
        headers: Vec<Option<String>>,
    },
    Aws {
        keys: AwsSource,
        region: String,
        refresh: Option<Command>,
    },
    Account(Bearer),
}

pub(crate) enum AwsSource {
    Fixed(AwsKeys),
    Printed(Command),
}

impl Credential {
    pub(super) async fn add_to(&self, map: &mut HeaderMap, url: &Url, body: &[u8]) -> Result<(), Fault> {
        let headers = match self {
            Self::Printed { command, headers } => {
                let key = command.read(plain_key).await.map_err(Fault::Unauthorized)?;
                headers.iter().map(|header| key_header(header.as_deref(), &key)).collect()
            }
            Self::Aws { keys, region, refresh } => {
                let keys = match (keys.get().await, refresh) {
                    (Err(_), Some(refresh)) => {
                        refresh.run().await.map_err(Fault::Unauthorized)?;
                        keys.get().await
                    }
                    (keys, _) => keys,
                };
                keys.map_err(Fault::Unauthorized)?.sign(url, body, region, jiff::Timestamp::now())
            }
            Self::Account(bearer) => vec![key_header(None, &bearer.token().await?)],
        };
        for (name, value) in headers {
            let unfit = "The credential holds a character that cannot go in an HTTP header.";
            let header = name.parse::<HeaderName>().ok().zip(HeaderValue::from_str(&value).ok());
            let (name, mut value) = header.ok_or_else(|| Fault::Unauthorized(unfit.into()))?;
            value.set_sensitive(true);
            map.insert(name, value);
        }
        Ok(())
    }

    /// For when the provider has refused it. Returns whether the next one can differ.
    pub(super) async fn renew(&self, status: u16) -> bool {
        // A 403 is about the account, which a new token does not change.
        if let (Self::Account(bearer), 401) = (self, status) {
            bearer.note_refusal();
            return true;
        }
        let Some(command) = self.command() else { return false };
        command.keyring.latest.lock().await.remove(&command.text);
        match self {
            Self::Aws { refresh: Some(refresh), .. } => refresh.run().await.is_ok(),
            _ => true,
        }
    }

    /// For the user, where no variable or setting gives it.
    pub(super) fn origin(&self) -> String {
        match self.command() {
            Some(command) => command.name.clone(),
            None => "AWS_ACCESS_KEY_ID".into(),
        }
    }

    /// The secrets that commands have printed, or that the account holds.
    pub(super) fn printed(&self) -> BTreeSet<String> {
        if let Self::Account(bearer) = self {
            return bearer.account.secrets().into_iter().collect();
        }
        self.command().map(|command| lock(&command.keyring.secrets).clone()).unwrap_or_default()
    }

    fn command(&self) -> Option<&Command> {
        match self {
            Self::Printed { command, .. } | Self::Aws { keys: AwsSource::Printed(command), .. } => {
                Some(command)
            }
            Self::Aws { keys: AwsSource::Fixed(_), .. } | Self::Account(_) => None,
        }
    }
}

/// The header that carries `key`: the one named, or else a bearer token.
pub(crate) fn key_header<'a>(name: Option<&'a str>, key: &str) -> (&'a str, String) {
    name.map_or_else(|| ("authorization", format!("Bearer {key}")), |name| (name, key.into()))
}

impl AwsSource {
    async fn get(&self) -> Result<AwsKeys, String> {
        match self {
            Self::Fixed(keys) => Ok(keys.clone()),
            Self::Printed(command) => command.read(aws_keys).await,
        }
    }
}

/// The credential in a command's output with the secrets that it holds, or what should have been there.
type Reading<T> = Result<(T, Vec<String>), &'static str>;

impl Command {
    async fn read<T>(&self, parse: fn(&str) -> Reading<T>) -> Result<T, String> {
        let mut latest = self.keyring.latest.lock().await;
        let (time, output) =
            match latest.remove(&self.text).filter(|(time, _)| time.elapsed() < self.lifetime) {
                Some(fresh) => fresh,
                None => (Instant::now(), self.run().await?),
            };
        // The output is never quoted: it may hold a key all the same.
        let (credential, secrets) =
            parse(output.trim()).map_err(|wanted| format!("{} must print {wanted}.", self.name))?;
        lock(&self.keyring.secrets).extend(secrets);
        latest.insert(self.text.clone(), (time, output));
        Ok(credential)
    }

    async fn run(&self) -> Result<String, String> {
        self.runner.run(&self.text).await.map_err(|why| format!("{} failed: {why}", self.name))
    }
}

fn plain_key(output: &str) -> Reading<String> {
    let is_key = !output.is_empty() && output.bytes().all(|byte| byte.is_ascii_graphic());
    is_key.then(|| (output.into(), vec![output.into()])).ok_or("a key and nothing else")
}

/// As `aws sts` and `aws configure export-credentials` print them.
fn aws_keys(output: &str) -> Reading<AwsKeys> {
    let printed: Value = serde_json::from_str(output).unwrap_or_default();
    let keys: AwsKeys = serde_json::from_value(printed.get("Credentials").unwrap_or(&printed).clone())
        .map_err(|_| "JSON with AccessKeyId, SecretAccessKey and any SessionToken")?;
    let secrets = keys.session_token.iter().chain([&keys.secret_access_key]).cloned().collect();
    Ok((keys, secrets))
}
