//! Hooks as a front end knows them: its own callbacks, how a session opens, and each run.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use nibiru_config::{Hook, HookEvent, OnFailure};
use serde_json::Value;

/// Takes an event's payload and gives a hook's JSON output. The future is dropped at the timeout.
pub type Callback = Arc<dyn Fn(Value) -> BoxFuture<'static, Result<Value, String>> + Send + Sync>;

/// A hook of the embedding program. It runs beside the configured ones, and comes after them in order.
#[derive(Clone)]
pub struct CallbackHook {
    pub(crate) hook: Hook,
    pub(crate) id: String,
    /// Without one, each run comes as [`Event::HookCallback`](super::Event::HookCallback).
    pub(crate) callback: Option<Callback>,
}

impl CallbackHook {
    /// `id` tells it from the other callbacks. `timeout` is in seconds. Fails on a bad matcher.
    pub fn new(
        id: &str,
        event: HookEvent,
        matcher: &str,
        timeout: Option<f64>,
        on_failure: OnFailure,
        callback: impl Into<Option<Callback>>,
    ) -> Result<Self, String> {
        let mut hook = Hook::callback(id, event, matcher, timeout)?;
        hook.on_failure = on_failure;
        Ok(Self { hook, id: id.into(), callback: callback.into() })
    }
}

/// What a session does before it takes any prompt.
#[derive(Debug, Clone, Default)]
pub struct Opening {
    /// Run the Setup hooks with this trigger: `init` or `maintenance`.
    pub setup_trigger: Option<&'static str>,
    /// Report an empty turn once the Setup and SessionStart hooks have run, since no prompt will come.
    pub hooks_only: bool,
    /// No prompt will come, so report a failed turn unless there is a deferred call to go on with.
    pub needs_work: bool,
    /// It follows `/clear`. A resumed session then starts over, and keeps what was said as a branch.
    pub after_clear: bool,
    /// Run no hooks but these.
    pub(crate) trial: Option<HookTrial>,
}

/// A made-up event, for [`try_hooks`](crate::try_hooks).
#[derive(Debug, Clone)]
pub struct HookTrial {
    pub event: HookEvent,
    /// What matchers are held against, such as a tool's name.
    pub subject: Option<String>,
    /// Fields that take the place of the sample's.
    pub fields: Value,
}
