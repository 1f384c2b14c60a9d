//! Permission rules: checking one, where it can be saved, and what the recorded calls say of today's.

use nibiru_agent::scope_of;
use nibiru_config::SettingsFile;
use nibiru_host::platform::Canonical;
use nibiru_ops::replay::{Proposal, Replay, Suggestions, Today, USUAL_RULES, USUAL_SESSIONS};
use nibiru_policy::{Rule, SandboxSupport};
use nibiru_protocol::request::{CheckRule, FindFolder, ListDestinations, ReplayCalls, SuggestRules};
use nibiru_protocol::words::counted;
use nibiru_protocol::{Destination, Mode, RequestError, Row, SuggestedRule};
use nibiru_session::SessionPaths;

use super::{Context, Outcome, failed, off_thread};

const DESTINATIONS: [(Destination, &str); 4] = [
    (Destination::Local, "This project, for me"),
    (Destination::Project, "This project, for everyone"),
    (Destination::User, "All my projects"),
    (Destination::Session, "This session only"),
];

pub(crate) fn check(request: CheckRule, _: &Context) -> Outcome<CheckRule> {
    let rule = Rule::parse(&request.text).map_err(failed)?;
    Ok((rule.to_string(), rule.check_as_allow().err().map(|error| error.to_string())))
}

pub(crate) fn destinations(_: ListDestinations, context: &Context) -> Outcome<ListDestinations> {
    let row = |(destination, label)| {
        let file = scope_of(destination).map(|scope| SettingsFile::of(&context.config.places, scope).path);
        Row::new(destination, label).detail(file.map(|file| context.folders.show(file)).unwrap_or_default())
    };
    Ok(DESTINATIONS.map(row).into())
}

pub(crate) fn find_folder(FindFolder { typed }: FindFolder, context: &Context) -> Outcome<FindFolder> {
    match context.folders.resolve(&typed).canonical() {
        Ok(path) if path.is_dir() => Ok(path),
        Ok(_) => Err(failed(format!("{typed} is a file; name its folder."))),
        Err(error) => Err(failed(format!("Cannot add {typed}: {error}"))),
    }
}

pub(crate) async fn suggest(_: SuggestRules, context: Context) -> Outcome<SuggestRules> {
    let found =
        with_todays_rules(context, None, |today| Ok(Suggestions::find(today, USUAL_SESSIONS, USUAL_RULES)))
            .await?;
    let about = format!("{} {}", found.summary(), found.caution().unwrap_or_default());
    let row = |Proposal { rule, examples, asks, saves, .. }| {
        Row::new(SuggestedRule { rule: rule.clone(), examples, asks }, rule).detail(counted(saves, "prompt"))
    };
    Ok((about, found.rules.into_iter().map(row).collect()))
}

pub(crate) async fn replay(_: ReplayCalls, context: Context) -> Outcome<ReplayCalls> {
    let (info, status) = context.started()?;
    let (session, mode) = (SessionPaths::of_log(info.transcript.clone()), status.mode);
    let replay =
        with_todays_rules(context, Some(mode), move |today| Replay::of(&session, today).map_err(failed))
            .await?;
    Ok((replay.summary(), replay.sections()))
}

async fn with_todays_rules<T: Send + 'static>(
    context: Context,
    mode: Option<Mode>,
    work: impl FnOnce(Today<'_>) -> Result<T, RequestError> + Send + 'static,
) -> Result<T, RequestError> {
    let sandbox = match &context.setup.sandbox_helper {
        Some(helper) => nibiru_agent::probe_sandbox(&context.setup.places, helper).await,
        None => SandboxSupport::Missing,
    };
    off_thread(move || work(Today { config: &context.config, mode, sandbox })).await
}
