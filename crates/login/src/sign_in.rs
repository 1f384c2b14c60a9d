//! One sign-in in a browser, from the address to open until the credential is stored.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use nibiru_config::Config;
use ring::rand::{SecureRandom, SystemRandom};
use sha2::{Digest, Sha256};
use tokio::sync::mpsc;

use crate::browser::{Callback, PATIENCE, parameter};
use crate::client::quote;
use crate::{ChatGpt, Error, chatgpt, openrouter};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Method {
    /// With the account that was used before, if there is one.
    ChatGpt,
    /// With an account or a workspace that takes the place of the one used before.
    OtherChatGpt,
    OpenRouter,
}

impl Method {
    /// Those that make sense as things are.
    pub fn offered(config: &Config) -> Vec<Self> {
        let mut methods = vec![Self::ChatGpt, Self::OpenRouter];
        if ChatGpt::new(config).is_registered() {
            methods.insert(1, Self::OtherChatGpt);
        }
        methods
    }

    /// The one that signs in to the provider of this name.
    pub fn of(provider: &str) -> Option<Self> {
        [Self::ChatGpt, Self::OpenRouter].into_iter().find(|it| it.provider().eq_ignore_ascii_case(provider))
    }

    pub fn provider(self) -> &'static str {
        match self {
            Self::ChatGpt | Self::OtherChatGpt => ChatGpt::PROVIDER,
            Self::OpenRouter => openrouter::PROVIDER,
        }
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::ChatGpt => "Sign in with ChatGPT",
            Self::OtherChatGpt => "Use another ChatGPT account",
            Self::OpenRouter => "Sign in with OpenRouter",
        }
    }

    pub fn detail(self) -> &'static str {
        match self {
            Self::ChatGpt => "uses your Plus or Pro plan",
            Self::OtherChatGpt => "or another workspace",
            Self::OpenRouter => "uses your credits there",
        }
    }
}

/// Dropping it, or the future of [`finish`](Self::finish), gives up and closes the port.
pub struct SignIn {
    /// Where the user approves. It holds no token.
    pub url: String,
    attempt: Attempt,
    vendor: Vendor,
    callback: Callback,
    pasted: mpsc::Receiver<String>,
}

enum Vendor {
    ChatGpt(Box<chatgpt::Authorization>),
    OpenRouter(Box<openrouter::Authorization>),
}

/// What a sign-in has led to.
#[derive(Debug)]
pub struct SignedIn {
    /// As `--model` takes it.
    pub provider: &'static str,
    /// For the user.
    pub lines: Vec<String>,
}

impl SignIn {
    /// The sign-in goes on for as long as the [`Paste`] is kept.
    pub async fn begin(method: Method, config: &Config) -> Result<(Self, Paste), Error> {
        let callback =
            Callback::listen(None).await.map_err(|why| Error::Other(format!("Cannot sign in: {why}.")))?;
        let attempt = Attempt { state: random_text()?, verifier: random_text()?, port: callback.port };
        let (url, vendor) = match method {
            Method::ChatGpt | Method::OtherChatGpt => {
                let vendor = chatgpt::Authorization::new(config, method == Method::OtherChatGpt).await?;
                (vendor.url(&attempt), Vendor::ChatGpt(vendor.into()))
            }
            Method::OpenRouter => {
                let vendor = openrouter::Authorization::new(config)?;
                (vendor.url(&attempt), Vendor::OpenRouter(vendor.into()))
            }
        };
        let (sender, pasted) = mpsc::channel(1);
        let paste = Paste { sender, state: attempt.state.clone() };
        Ok((Self { url, attempt, vendor, callback, pasted }, paste))
    }

    /// Waits for the browser or for a pasted address, and stores the credential.
    pub async fn finish(self) -> Result<SignedIn, Error> {
        let Self { attempt, vendor, callback, mut pasted, .. } = self;
        let redirect = tokio::select! {
            redirect = callback.receive(|address| has_state(address, &attempt.state)) => redirect,
            redirect = pasted.recv() => redirect.ok_or(Error::Cancelled)?,
            () = tokio::time::sleep(PATIENCE) => {
                return Err(Error::Other("Nobody approved the sign-in within 10 minutes.".into()));
            }
        };
        drop(callback);
        let error = parameter(&redirect, "error");
        let Some(code) = parameter(&redirect, "code").filter(|code| !code.is_empty() && error.is_none())
        else {
            let why = parameter(&redirect, "error_description").or(error);
            let why = quote(why.as_deref().unwrap_or("no code came back"));
            return Err(Error::Other(format!("The sign-in was not approved: {why}.")));
        };
        match vendor {
            Vendor::ChatGpt(vendor) => {
                vendor.finish(&attempt, &code, parameter(&redirect, "client_id")).await
            }
            Vendor::OpenRouter(vendor) => vendor.finish(&attempt, &code).await,
        }
    }
}

/// Hands in the address that a browser on another machine has ended at.
pub struct Paste {
    sender: mpsc::Sender<String>,
    state: String,
}

impl Paste {
    /// After an error the sign-in still waits, so the user can paste again.
    pub fn submit(&self, text: &str) -> Result<(), Error> {
        // A terminal may have broken the address into lines.
        let address: String = text.split_whitespace().collect();
        let address = address.trim_matches(['"', '\'', '<', '>', '\u{feff}']);
        // The address that the sign-in starts at has the same state.
        if !has_state(address, &self.state) || parameter(address, "code_challenge").is_some() {
            let advice = "That is not the address that this sign-in ends at. Approve in the browser, \
                and then copy all of its address bar.";
            return Err(Error::Other(advice.into()));
        }
        // If this fails, an answer has come already.
        let _ = self.sender.try_send(address.into());
        Ok(())
    }

    /// Whether the sign-in has ended, one way or another.
    pub fn is_over(&self) -> bool {
        self.sender.is_closed()
    }
}

/// Tells this sign-in's redirect from any other address.
fn has_state(address: &str, state: &str) -> bool {
    let is_in_path = address.split_once('?').is_some_and(|(path, _)| path.ends_with(state));
    is_in_path || parameter(address, "state").is_some_and(|given| given == state)
}

/// The values that bind an approval to this process (RFC 7636).
pub(crate) struct Attempt {
    pub(crate) state: String,
    pub(crate) verifier: String,
    pub(crate) port: u16,
}

impl Attempt {
    /// `endpoint` with `parameters`, the state and the challenge in its query.
    pub(crate) fn url(&self, endpoint: &str, parameters: &[(&str, &str)]) -> String {
        let query = url::form_urlencoded::Serializer::new(String::new())
            .extend_pairs(parameters)
            .append_pair("state", &self.state)
            .append_pair("code_challenge", &URL_SAFE_NO_PAD.encode(Sha256::digest(&self.verifier)))
            .append_pair("code_challenge_method", "S256")
            .finish();
        format!("{endpoint}{}{query}", if endpoint.contains('?') { '&' } else { '?' })
    }
}

pub(crate) fn random_text() -> Result<String, Error> {
    let mut bytes = [0; 32];
    let filled = SystemRandom::new().fill(&mut bytes);
    filled.map_err(|_| Error::Other("The system gives no random numbers.".into()))?;
    Ok(URL_SAFE_NO_PAD.encode(bytes))
}
