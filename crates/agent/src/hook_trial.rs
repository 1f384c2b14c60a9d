//! `nibiru hooks test`: a session that only tries hooks.

use nibiru_config::{Config, Handler};

use crate::api::{HookTrial, Setup};
use crate::hooks::is_judged;
use crate::no_model::NoModel;
use crate::{Session, StartError, start};

/// Starts a session that keeps nothing and runs no hooks but the trial's. It reports the payload as a
/// notice, each hook as [`Event::HookEnded`](crate::Event::HookEnded), and then the end of a turn.
pub async fn try_hooks(mut setup: Setup, trial: HookTrial) -> Result<Session, StartError> {
    let config = Config::load(&setup.places, &setup.flags);
    let hooks = config.hooks.matching(trial.event, None);
    setup.flags.strict_mcp_config = !hooks.iter().any(|hook| matches!(hook.handler, Handler::McpTool { .. }));
    if !hooks.iter().any(|hook| is_judged(hook)) && config.settings.available_models.is_none() {
        NoModel::stand_in(&mut setup, "a trial has no model");
    }
    (setup.keep_session, setup.opening.hooks_only, setup.opening.trial) = (false, true, Some(trial));
    start(setup).await
}
