//! OpenRouter's PKCE flow, from openrouter.ai/docs/guides/overview/auth/oauth.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::{authorization, challenge_of};
use crate::server::lock;
use crate::site::{Site, json_page, page};
use crate::{Server, Workspace};

const CODE: &str = "code-from-openrouter";

pub struct OpenRouter {
    site: Site,
    /// Of the approval whose code has not been used yet.
    challenge: Arc<Mutex<Option<String>>>,
}

impl OpenRouter {
    pub const KEY: &str = "sk-or-v1-made-up-0123456789";

    pub fn start() -> Self {
        let challenge = Arc::new(Mutex::new(None));
        let pending = challenge.clone();
        let site = Site::new(move |visit, _| {
            let body: Value = serde_json::from_str(&visit.body).unwrap_or_default();
            let is_valid = visit.head.starts_with("POST /api/v1/auth/keys ")
                && body["code"] == CODE
                && body["code_challenge_method"] == "S256"
                && lock(&pending)
                    .take()
                    .is_some_and(|it| body["code_verifier"].as_str().map(challenge_of) == Some(it));
            if is_valid {
                return json_page(json!({"key": Self::KEY, "user_id": "user_1"}));
            }
            let error = json!({"error": {"code": 403, "message": "Invalid code or code_verifier"}});
            page(403, "content-type: application/json", error.to_string())
        });
        Self { site, challenge }
    }

    /// Points nibiru here, and at `server` for the models.
    pub fn serve(&self, workspace: Workspace, server: &Server) -> Workspace {
        workspace
            .with("NIBIRU_OPENROUTER_AUTH_URL", &self.site.url(""))
            .with("OPENROUTER_BASE_URL", &server.url())
    }

    pub fn approve(&self, address: &str) -> String {
        let query = authorization(address, &self.site.url("/auth"));
        assert!(query["callback_url"].starts_with("http://localhost:"));
        *lock(&self.challenge) = Some(query["code_challenge"].clone());
        format!("{}?code={CODE}", query["callback_url"])
    }
}
