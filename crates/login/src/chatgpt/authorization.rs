//! The approval in a browser. The first one also registers this copy of nibiru with the user's account.

use nibiru_config::{Config, StoredAccount, host_id};
use serde_json::Value;

use super::discovery::Discovery;
use super::id_token::{self, Claims, Identity};
use super::{ChatGpt, PLAN_SCOPE, RESOURCE, USAGE_PAGE, as_whom, grants_plan, not_revoked, tokens_in};
use crate::client::{address, token_in};
use crate::sign_in::{Attempt, random_text};
use crate::{Error, SignedIn};

const ISSUER: &str = "https://auth.openai.com";
/// Stands in for the client id until OpenAI has issued one.
const UNREGISTERED: &str = "dynamic_agent_client";
const OTHER_ACCOUNT: &str = "For another account, use /login or `nibiru login chatgpt --new-account`.";

pub(crate) struct Authorization {
    chatgpt: ChatGpt,
    issuer: String,
    api: String,
    discovery: Discovery,
    host_id: String,
    nonce: String,
    /// Empty for a new registration.
    earlier: StoredAccount,
}

impl Authorization {
    pub(crate) async fn new(config: &Config, is_other_account: bool) -> Result<Self, Error> {
        let chatgpt = ChatGpt::new(config);
        let issuer = address(&config.env, "NIBIRU_CHATGPT_AUTH_URL", ISSUER)?;
        let stored = chatgpt.file.read()?;
        Ok(Self {
            api: address(&config.env, "NIBIRU_CHATGPT_BASE_URL", RESOURCE)?,
            host_id: host_id(&config.places, || format!("urn:uuid:{}", uuid::Uuid::new_v4()))?,
            discovery: Discovery::fetch(&chatgpt.client, &issuer).await?,
            nonce: random_text()?,
            earlier: if is_other_account || stored.issuer != issuer {
                StoredAccount::default()
            } else {
                stored
            },
            issuer,
            chatgpt,
        })
    }

    /// It has no `id_token_hint`, as the address is shown, copied and passed to other programs.
    pub(crate) fn url(&self, attempt: &Attempt) -> String {
        let redirect = redirect_uri(attempt);
        let scope = format!("openid profile email offline_access resource.invoke {PLAN_SCOPE}");
        let mut parameters = vec![
            ("client_id", self.earlier.client_id.as_deref().unwrap_or(UNREGISTERED)),
            ("ext_agent_host_id", &self.host_id),
            ("response_type", "code"),
            ("redirect_uri", &redirect),
            ("scope", &scope),
            ("resource", RESOURCE),
            ("nonce", &self.nonce),
        ];
        if self.earlier.client_id.is_none() {
            parameters.push(("agent_name_hint", "nibiru"));
        }
        if let Some(email) = &self.earlier.email {
            parameters.push(("login_hint", email));
        }
        // Without this, a user who once declined the use of their plan would never be asked again.
        if self.earlier.subject.is_some() && !self.earlier.uses_plan {
            parameters.push(("prompt", "consent"));
        }
        attempt.url(&self.discovery.authorization_endpoint, &parameters)
    }

    /// `issued` is the client id that came back with the code.
    pub(crate) async fn finish(
        self,
        attempt: &Attempt,
        code: &str,
        issued: Option<String>,
    ) -> Result<SignedIn, Error> {
        let client_id = self.client_id(issued)?;
        let answer = self.exchange(attempt, code, &client_id).await?;
        let Identity { subject, email } = self.identity(&answer, &client_id).await?;
        let mut account = StoredAccount {
            issuer: self.issuer.clone(),
            token_endpoint: self.discovery.token_endpoint.clone(),
            client_id: Some(client_id),
            subject: Some(subject),
            email,
            uses_plan: grants_plan(&answer) == Some(true),
            tokens: tokens_in(&answer, None),
            models: Vec::new(),
        };
        if account.uses_plan {
            let tokens = account.tokens.as_ref().ok_or_else(|| self.chatgpt.client.lacks("its tokens"))?;
            account.models = self.models(&tokens.access).await;
        }

        let lock = self.chatgpt.lock().await?;
        let replaced = self.chatgpt.file.update(|stored| std::mem::replace(stored, account.clone()))?;
        drop(lock);
        let mut lines = vec![
            format!("Signed in to ChatGPT{}.", as_whom(&account)),
            format!("Requests to chatgpt models use your ChatGPT plan. Manage usage at {USAGE_PAGE}"),
        ];
        if replaced.client_id != account.client_id
            && let Err(error) = self.chatgpt.revoke(&replaced).await
        {
            lines.push(not_revoked(&error));
        }
        if !account.uses_plan {
            return Err(Error::Other(format!(
                "You signed in{}, but did not let nibiru use your ChatGPT plan. Sign in again and allow that, \
                 or set OPENAI_API_KEY.",
                as_whom(&account)
            )));
        }
        Ok(SignedIn { provider: ChatGpt::PROVIDER, lines })
    }

    fn client_id(&self, issued: Option<String>) -> Result<String, Error> {
        match (self.earlier.client_id.clone(), issued) {
            (Some(known), Some(issued)) if known != issued => {
                Err(Error::Other(format!("The approval is for another registration. {OTHER_ACCOUNT}")))
            }
            (Some(known), _) => Ok(known),
            (None, Some(issued)) if !issued.is_empty() && issued != UNREGISTERED => {
                // If the exchange fails, the next try must not add a second app to the account.
                self.chatgpt.file.update(|stored| {
                    if stored.client_id.is_none() {
                        stored.client_id = Some(issued.clone());
                        stored.issuer = self.issuer.clone();
                    }
                })?;
                Ok(issued)
            }
            (None, _) => Err(self.chatgpt.client.lacks("a client id, so nibiru is not registered")),
        }
    }

    async fn exchange(&self, attempt: &Attempt, code: &str, client_id: &str) -> Result<Value, Error> {
        let fields = [
            ("grant_type", "authorization_code"),
            ("client_id", client_id),
            ("code", code),
            ("code_verifier", &attempt.verifier),
            ("redirect_uri", &redirect_uri(attempt)),
            ("resource", RESOURCE),
        ];
        match self.chatgpt.client.post_form(&self.discovery.token_endpoint, &fields).await {
            Err(Error::Refused { message, .. }) => Err(Error::Other(format!(
                "{message} Sign in again, with a Plus or Pro plan. {OTHER_ACCOUNT}"
            ))),
            answer => answer,
        }
    }

    async fn identity(&self, answer: &Value, client_id: &str) -> Result<Identity, Error> {
        let client = &self.chatgpt.client;
        let token = token_in(answer, "id_token").ok_or_else(|| client.lacks("an ID token"))?;
        let keys = client.get(&self.discovery.jwks_uri).await?;
        let wanted = Claims { issuer: &self.discovery.issuer, client_id, nonce: &self.nonce };
        let identity = id_token::verify(token, &keys, &wanted)
            .map_err(|why| Error::Other(format!("The sign-in's ID token is not valid: {why}.")))?;
        if self.earlier.subject.as_ref().is_some_and(|subject| *subject != identity.subject) {
            return Err(Error::Other(format!(
                "That is not the account that signed in before. {OTHER_ACCOUNT}"
            )));
        }
        Ok(identity)
    }

    /// The plan's models, in OpenAI's order. Without the list, the preset's are tried.
    async fn models(&self, token: &str) -> Vec<String> {
        let url = format!("{}/models", self.api);
        let answer = self.chatgpt.client.get_with_token(&url, token).await.unwrap_or_default();
        let models = answer["models"].as_array().into_iter().flatten();
        let listed = models.filter(|model| model["visibility"] == "list");
        listed.filter_map(|model| token_in(model, "slug")).map(Into::into).collect()
    }
}

/// OpenAI lets only the port differ from one sign-in to the next, and refuses `localhost`.
fn redirect_uri(attempt: &Attempt) -> String {
    format!("http://127.0.0.1:{}/auth/callback", attempt.port)
}
