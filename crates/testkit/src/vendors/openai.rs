//! Sign in with ChatGPT, from the pages under developers.openai.com/siwc/token-sharing-open-source.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{SystemTime, UNIX_EPOCH};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use ring::rand::SystemRandom;
use ring::signature::{RSA_PKCS1_SHA256, RsaKeyPair, RsaPublicKeyComponents};
use serde_json::{Value, json};

use super::{Fields, authorization, challenge_of, fields};
use crate::request::list;
use crate::server::lock;
use crate::site::{Site, Visit, json_page, page};
use crate::{Request, Server, Step, Workspace};

/// Made for these tests. It protects nothing.
const SIGNING_KEY: &[u8] = include_bytes!("test-signing-key.der");
const RESOURCE: &str = "https://api.openai.com/v1";
const IDENTITY_SCOPES: &str = "openid profile email offline_access";
const PLAN_SCOPES: &str = "resource.invoke chatgpt.tokens.use.direct";
/// From the page "Preview limitations".
const UNSUPPORTED_FIELDS: &str = "background conversation max_output_tokens max_tool_calls metadata moderation \
    multi_agent previous_response_id prompt prompt_cache_retention safety_identifier temperature top_logprobs \
    top_p truncation user";

pub struct OpenAi {
    site: Site,
    state: Arc<Mutex<OpenAiState>>,
}

#[derive(Default)]
pub struct OpenAiState {
    /// Of the access tokens that are issued from now on, in seconds.
    pub lifetime: u64,
    pub declines_plan: bool,
    /// Claims that replace the true ones in the ID token.
    pub claims: Value,
    pub breaks_signature: bool,
    /// Every request gets a 503.
    pub is_down: bool,
    /// The query of each approval.
    pub approvals: Vec<Fields>,
    /// The only ones that work.
    pub access_token: Option<String>,
    pub refresh_token: Option<String>,
    pub refreshes: u32,
    /// How often a refresh token came that did not work. Each time ends the sign-in.
    pub reuses: u32,
    pub registrations: u32,
    pub revoked: Vec<String>,
    issued: u32,
    client_id: String,
    /// The approval whose code has not been used yet.
    pending: Option<Fields>,
}

impl OpenAi {
    pub fn start() -> Self {
        let state = Arc::new(Mutex::new(OpenAiState { lifetime: 3600, ..OpenAiState::default() }));
        let shared = state.clone();
        Self { site: Site::new(move |visit, url| lock(&shared).answer(visit, url)), state }
    }

    /// Points nibiru here, and at `server` for the models.
    pub fn serve(&self, workspace: Workspace, server: &Server) -> Workspace {
        let api = format!("{}/v1", server.url());
        workspace.with("NIBIRU_CHATGPT_AUTH_URL", &self.site.url("")).with("NIBIRU_CHATGPT_BASE_URL", &api)
    }

    pub fn state(&self) -> MutexGuard<'_, OpenAiState> {
        lock(&self.state)
    }

    pub fn approve(&self, address: &str) -> String {
        let query = authorization(address, &self.site.url("/api/accounts/authorize"));
        assert_eq!((&*query["response_type"], &*query["resource"]), ("code", RESOURCE));
        assert_eq!(query["scope"], format!("{IDENTITY_SCOPES} {PLAN_SCOPES}"));
        assert!(query["ext_agent_host_id"].starts_with("urn:uuid:") && !query["nonce"].is_empty());
        let callback = &query["redirect_uri"];
        assert!(callback.starts_with("http://127.0.0.1:") && callback.ends_with("/auth/callback"));

        let mut state = self.state();
        let mut redirect = format!("{callback}?code=code-from-openai&state={}", query["state"]);
        if query["client_id"] == "dynamic_agent_client" {
            assert_eq!(query["agent_name_hint"], "nibiru");
            state.registrations += 1;
            state.client_id = format!("oaiapp_{}", state.registrations);
            redirect += &format!("&client_id={}", state.client_id);
        } else {
            assert_eq!((&query["client_id"], query.get("agent_name_hint")), (&state.client_id, None));
        }
        state.approvals.push(query.clone());
        state.pending = Some(query);
        redirect
    }

    /// Plays `step` for a request that a plan accepts, and refuses any other.
    pub fn guard(&self, step: Step) -> Step {
        let state = self.state.clone();
        Step::from_fn(move |request| {
            let valid = lock(&state).access_token.as_ref().map(|token| format!("Bearer {token}"));
            let given = request.header("authorization");
            if given.is_none() || given != valid.as_deref() {
                let detail = format!("Not accepted: {}", given.unwrap_or_default());
                return Step::raw(401, json!({"detail": detail}).to_string());
            }
            match unsupported(request) {
                Some(param) => Self::refusal(400, "subscription_sharing_unsupported_capability", param),
                None => step.clone(),
            }
        })
    }

    pub fn refusal(status: u16, code: &str, message: &str) -> Step {
        Step::raw(status, json!({"error": {"code": code, "message": message}}).to_string())
    }
}

fn unsupported(request: &Request) -> Option<&'static str> {
    let body = &request.body;
    let is_flat = |tool: &Value| tool["type"] == "function" || tool["type"] == "custom";
    let faults = [
        ("store", body["store"] != false),
        ("stream", body["stream"] != true),
        ("input", !body["input"].is_array() || request.history().iter().any(|item| item["role"] == "system")),
        ("tools", list(&body["tools"]).iter().any(is_flat)),
    ];
    let fault = faults.into_iter().find(|(_, is_fault)| *is_fault).map(|(param, _)| param);
    fault.or_else(|| UNSUPPORTED_FIELDS.split(' ').find(|field| body.get(field).is_some()))
}

impl OpenAiState {
    fn answer(&mut self, visit: &Visit, url: &str) -> Vec<u8> {
        let form = fields(&visit.body);
        let field = |name: &str| form.get(name).map_or("", String::as_str);
        match &*visit.path {
            _ if self.is_down => page(503, "content-type: text/html", "<h1>Down</h1>"),
            "/.well-known/openid-configuration" => json_page(json!({
                "issuer": url,
                "authorization_endpoint": format!("{url}/api/accounts/authorize"),
                "token_endpoint": format!("{url}/api/accounts/oauth/token"),
                "revocation_endpoint": format!("{url}/api/accounts/oauth/revoke"),
                "jwks_uri": format!("{url}/.well-known/jwks.json"),
            })),
            "/.well-known/jwks.json" => {
                let key = RsaPublicKeyComponents::<Vec<u8>>::from(signing_key().public());
                let (n, e) = (URL_SAFE_NO_PAD.encode(key.n), URL_SAFE_NO_PAD.encode(key.e));
                json_page(json!({"keys": [{"kty": "RSA", "kid": "1", "n": n, "e": e}]}))
            }
            "/api/accounts/oauth/revoke"
                if field("token_type_hint") == "refresh_token"
                    && field("client_id").starts_with("oaiapp_") =>
            {
                self.revoked.push(field("token").into());
                if self.refresh_token.as_deref() == Some(field("token")) {
                    (self.access_token, self.refresh_token) = (None, None);
                }
                page(200, "content-type: text/plain", "")
            }
            "/api/accounts/oauth/token" if field("client_id") != self.client_id => {
                oauth_error("invalid_client")
            }
            "/api/accounts/oauth/token" if field("resource") != RESOURCE => oauth_error("invalid_target"),
            "/api/accounts/oauth/token" if field("grant_type") == "refresh_token" => {
                self.refresh(field("refresh_token"))
            }
            "/api/accounts/oauth/token" if field("grant_type") == "authorization_code" => {
                let fits = |approval: &Fields| {
                    field("code") == "code-from-openai"
                        && approval["redirect_uri"] == field("redirect_uri")
                        && approval["code_challenge"] == challenge_of(field("code_verifier"))
                };
                let Some(approval) = self.pending.take().filter(fits) else {
                    return oauth_error("invalid_grant");
                };
                let mut tokens = self.issue();
                tokens["id_token"] = self.id_token(url, &approval["nonce"]).into();
                json_page(tokens)
            }
            _ => oauth_error("invalid_request"),
        }
    }

    fn refresh(&mut self, token: &str) -> Vec<u8> {
        if self.refresh_token.as_deref() != Some(token) {
            self.reuses += 1;
            (self.access_token, self.refresh_token) = (None, None);
            return oauth_error("refresh_token_reused");
        }
        self.refreshes += 1;
        json_page(self.issue())
    }

    fn issue(&mut self) -> Value {
        self.issued += 1;
        self.access_token = Some(format!("made-up-access-token-{}", self.issued));
        self.refresh_token = Some(format!("made-up-refresh-token-{}", self.issued));
        json!({
            "token_type": "Bearer",
            "access_token": self.access_token,
            "refresh_token": self.refresh_token,
            "expires_in": self.lifetime,
            "scope": format!("{IDENTITY_SCOPES} {}", if self.declines_plan { "" } else { PLAN_SCOPES }),
        })
    }

    fn id_token(&self, issuer: &str, nonce: &str) -> String {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).expect("a time after 1970").as_secs();
        let mut claims = json!({
            "iss": issuer, "aud": self.client_id, "nonce": nonce, "exp": now + 3600,
            "sub": "user-1", "email": "user@example.com",
        });
        for (name, value) in self.claims.as_object().into_iter().flatten() {
            claims[name] = value.clone();
        }
        let signed = [json!({"alg": "RS256", "kid": "1"}), claims]
            .map(|part| URL_SAFE_NO_PAD.encode(part.to_string()))
            .join(".");
        let key = signing_key();
        let mut signature = vec![0; key.public().modulus_len()];
        key.sign(&RSA_PKCS1_SHA256, &SystemRandom::new(), signed.as_bytes(), &mut signature)
            .expect("a signature");
        signature[9] ^= u8::from(self.breaks_signature);
        format!("{signed}.{}", URL_SAFE_NO_PAD.encode(signature))
    }
}

fn signing_key() -> RsaKeyPair {
    RsaKeyPair::from_pkcs8(SIGNING_KEY).expect("the test key is valid")
}

fn oauth_error(code: &str) -> Vec<u8> {
    page(400, "content-type: application/json", json!({"error": code}).to_string())
}
