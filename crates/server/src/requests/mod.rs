//! The requests that need no agent: settings, trust, sign-ins, plugins, stored sessions and reports.

pub(crate) mod drafts;
pub(crate) mod export;
pub(crate) mod extensions;
pub(crate) mod jobs;
pub(crate) mod memory;
pub(crate) mod pending;
pub(crate) mod plugins;
pub(crate) mod providers;
pub(crate) mod reports;
pub(crate) mod rules;
pub(crate) mod sessions;
pub(crate) mod settings;
pub(crate) mod sign_in;
pub(crate) mod status_line;
pub(crate) mod trust;

use std::fmt::Display;
use std::sync::{Arc, Mutex};

use nibiru_agent::Setup;
use nibiru_config::{Config, Places};
use nibiru_protocol::words::start_of;
use nibiru_protocol::{Facts, Folders, RequestError, SessionInfo, Status, TypedRequest};

use self::pending::Pending;
use crate::review::edits::Edit;

const EXCERPT_CHARS: usize = 400;

pub(crate) type Outcome<R> = Result<<R as TypedRequest>::Response, RequestError>;

/// The session as it stood when a request came.
pub(crate) struct Context {
    pub config: Arc<Config>,
    pub folders: Folders,
    pub setup: Setup,
    pub launch: Places,
    pub info: Option<SessionInfo>,
    pub status: Option<Status>,
    pub pending: Arc<Pending>,
    pub job_arguments: Vec<String>,
    /// The reverts and stagings that can be taken back, the latest last.
    pub review_edits: Arc<Mutex<Vec<Edit>>>,
}

impl Context {
    pub(crate) fn session(&self) -> Result<nibiru_session::SessionPaths, RequestError> {
        Ok(nibiru_session::SessionPaths::of_log(self.started()?.0.transcript.clone()))
    }

    pub(crate) fn started(&self) -> Result<(&SessionInfo, &Status), RequestError> {
        self.info.as_ref().zip(self.status.as_ref()).ok_or_else(|| failed("The session is still starting."))
    }
}

pub(crate) async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, RequestError> + Send + 'static,
) -> Result<T, RequestError> {
    tokio::task::spawn_blocking(work).await.map_err(failed)?
}

pub(crate) fn failed(why: impl Display) -> RequestError {
    RequestError::failed(why)
}

/// The start of `text`, on one line.
fn excerpt(text: &str) -> String {
    start_of(text, EXCERPT_CHARS)
}

fn facts<const N: usize>(facts: [(&str, String); N]) -> Facts {
    facts
        .into_iter()
        .filter(|(_, value)| !value.is_empty())
        .map(|(name, value)| (name.to_owned(), value))
        .collect()
}
