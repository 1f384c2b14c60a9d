//! Why a server gave no answer.

use std::error::Error;
use std::fmt;

use rmcp::service::{ClientInitializeError, ServiceError};
use rmcp::transport::AuthError;
use rmcp::transport::streamable_http_client::{
    AuthRequiredError, HttpStatusError, InsufficientScopeError, StreamableHttpError,
};
use serde_json::Value;

const URL_ELICITATION_REQUIRED: i32 = -32042;
/// The most pages that one request sends the user to.
const MAX_VISITS: usize = 20;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Fault {
    /// HTTP 401, with the `WWW-Authenticate` header if there was one.
    Unauthorized(Option<String>),
    /// HTTP 403 with a header that asks for more scopes.
    MoreScope(String),
    /// The user must first visit pages. Each is the parameters of a URL elicitation.
    NeedsVisits(Vec<Value>),
    /// The connection is of no more use.
    Lost(String),
    /// The server is there, and said no.
    Refused(String),
    /// Trying again would change nothing.
    Other(String),
}

impl Fault {
    fn of_transport(error: &(dyn Error + 'static)) -> Self {
        let mut cause = error;
        loop {
            match cause.downcast_ref::<StreamableHttpError<reqwest::Error>>() {
                // These two variants do not give their content as a source.
                Some(StreamableHttpError::Client(inner)) => cause = inner,
                Some(StreamableHttpError::HttpStatus(status)) => cause = status,
                Some(refusal @ StreamableHttpError::UnexpectedServerResponse(_))
                    if refusal.source().is_none() =>
                {
                    return Self::Refused(crate::files::clipped(&refusal.to_string(), 500));
                }
                _ => {}
            }
            if let Some(fault) = Self::recognise(cause) {
                return fault;
            }
            // The outer layers hide the cause, and show the URL, which can hold a key.
            match cause.source() {
                Some(deeper) => cause = deeper,
                None => return Self::Lost(cause.to_string()),
            }
        }
    }

    fn recognise(cause: &(dyn Error + 'static)) -> Option<Self> {
        if let Some(required) = cause.downcast_ref::<AuthRequiredError>() {
            return Some(Self::Unauthorized(Some(required.www_authenticate_header.clone())));
        }
        if let Some(scope) = cause.downcast_ref::<InsufficientScopeError>() {
            return Some(Self::MoreScope(scope.www_authenticate_header.clone()));
        }
        if let Some(AuthError::AuthorizationRequired) = cause.downcast_ref() {
            return Some(Self::Unauthorized(None));
        }
        let of_reqwest = || cause.downcast_ref::<reqwest::Error>()?.status().map(|status| status.as_u16());
        let status = cause.downcast_ref::<HttpStatusError>().map(|error| error.status).or_else(of_reqwest);
        status.map(|status| Self::of_status(status, None)).or_else(|| cause.downcast_ref().cloned())
    }

    pub(super) fn of_status(status: u16, challenge: Option<String>) -> Self {
        match (status, challenge) {
            (401, challenge) => Self::Unauthorized(challenge),
            (403, Some(challenge)) => Self::MoreScope(challenge),
            _ => Self::Refused(format!("it answered with HTTP {status}")),
        }
    }
}

impl From<ServiceError> for Fault {
    fn from(error: ServiceError) -> Self {
        match error {
            ServiceError::TransportSend(error) => Self::of_transport(&*error.error),
            ServiceError::TransportClosed => Self::Lost("the connection closed".into()),
            ServiceError::McpError(error) => {
                let asked = error.data.as_ref().filter(|_| error.code.0 == URL_ELICITATION_REQUIRED);
                let pages = asked.into_iter().flat_map(|data| super::items(&data["elicitations"]));
                let pages = pages.filter(|page| page["mode"] == "url" && page["url"].is_string());
                let pages: Vec<_> = pages.take(MAX_VISITS).cloned().collect();
                if !pages.is_empty() {
                    return Self::NeedsVisits(pages);
                }
                Self::Refused(format!("{} (error {})", error.message, error.code.0))
            }
            other => Self::Other(other.to_string()),
        }
    }
}

impl From<ClientInitializeError> for Fault {
    fn from(error: ClientInitializeError) -> Self {
        match error {
            ClientInitializeError::TransportError { error, .. } => Self::of_transport(&*error.error),
            ClientInitializeError::ConnectionClosed(_) => Self::Lost("the connection closed".into()),
            ClientInitializeError::JsonRpcError(error) => ServiceError::McpError(error).into(),
            other => Self::Other(crate::files::clipped(&other.to_string(), 500)),
        }
    }
}

impl From<reqwest::Error> for Fault {
    fn from(error: reqwest::Error) -> Self {
        Self::Lost(nibiru_model::http::describe(error))
    }
}

impl From<AuthError> for Fault {
    fn from(error: AuthError) -> Self {
        match error {
            AuthError::AuthorizationRequired | AuthError::TokenRefreshRejected(_) => Self::Unauthorized(None),
            other => Self::Lost(other.to_string()),
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Unauthorized(_) => "it needs a login",
            Self::MoreScope(_) => "it needs a login with more permissions",
            Self::NeedsVisits(_) => "it needs the user to finish a step in the browser",
            Self::Lost(why) | Self::Refused(why) | Self::Other(why) => why,
        })
    }
}

impl Error for Fault {}
