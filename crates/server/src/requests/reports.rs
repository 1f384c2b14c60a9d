//! What can be read about the session, its set-up and all sessions' cost.

use anyhow::Context as _;
use nibiru_config::Trust;
use nibiru_ops::Diagnosis;
use nibiru_ops::inspect::{Inspection, Rebuilt, Secrets};
use nibiru_ops::usage::{Scope, USUAL_DAYS, Usage};
use nibiru_protocol::request::{DescribeStatus, Diagnose, Inspect, ReadUsage};
use nibiru_protocol::words::{cost, tokens};
use nibiru_protocol::{Inspected, UsageTables};
use nibiru_session::SessionPaths;

use super::{Context, Outcome, facts, failed};

const INSPECT_USAGE: &str = "Use /inspect alone, or with diff N, request N, find TEXT or html.";

pub(crate) fn status(_: DescribeStatus, context: &Context) -> Outcome<DescribeStatus> {
    let (info, status) = context.started()?;
    let Context { config, folders, .. } = context;
    let trust = if config.trust == Trust::Trusted { "trusted" } else { "not trusted" };
    let settings =
        config.list().into_iter().flat_map(|entry| entry.sources).map(|source| folders.show(source.path));
    let rows = [
        ("Version", env!("CARGO_PKG_VERSION").to_owned()),
        ("Session", info.id.clone()),
        ("Title", status.title.clone().unwrap_or_default()),
        ("Log", folders.show(&info.transcript)),
        ("Model", status.model.qualified_id()),
        ("Effort", status.effort.map(|effort| effort.name().to_owned()).unwrap_or_default()),
        ("Mode", status.mode.label().to_owned()),
        ("Context", format!("{} of {} tokens", tokens(status.context_tokens), tokens(status.model.window))),
        ("Folder", format!("{} ({trust})", folders.show(&info.project_dir))),
        ("Also in", status.added_dirs.iter().map(|dir| folders.show(dir)).collect::<Vec<_>>().join(", ")),
        ("Settings", Vec::from_iter(settings.collect::<std::collections::BTreeSet<_>>()).join(", ")),
        ("Tools", info.tools.join(", ")),
        ("Plugins", info.plugins.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(", ")),
    ];
    Ok(facts(rows))
}

pub(crate) fn diagnose(_: Diagnose, Context { config, .. }: &Context) -> Outcome<Diagnose> {
    Ok(Diagnosis::of(config).sections(&config.places))
}

pub(crate) fn inspect(request: Inspect, context: &Context) -> Outcome<Inspect> {
    let log = context.info.as_ref().map(|info| info.transcript.clone()).filter(|log| log.exists());
    let paths = SessionPaths::of_log(log.ok_or_else(|| failed("Nothing has been sent yet."))?);
    inspect_log(&paths, &request.arguments, context).map_err(failed)
}

fn inspect_log(
    paths: &SessionPaths,
    arguments: &str,
    Context { config, setup, .. }: &Context,
) -> anyhow::Result<Inspected> {
    let (verb, rest) = arguments.split_once(char::is_whitespace).unwrap_or((arguments, ""));
    let rest = rest.trim();
    Ok(match (verb.trim_start_matches('-'), rest.parse::<usize>()) {
        ("", _) => Inspected::Timeline(Inspection::read(paths)?.sections()),
        ("diff", Ok(number)) => Inspected::Page {
            title: format!("What request {number} added"),
            rows: Inspection::read(paths)?.diff(number)?,
        },
        ("request", Ok(number)) => Inspected::Page {
            title: format!("Request {number}"),
            rows: Rebuilt::of(paths, number, &config.places, setup.local.as_deref())?.rows(),
        },
        ("find", _) => {
            // As a shell would take them off.
            let unquoted =
                ['"', '\''].iter().find_map(|quote| rest.strip_prefix(*quote)?.strip_suffix(*quote));
            Inspected::Page {
                title: "Does the model see it?".into(),
                rows: Inspection::read(paths)?.find(unquoted.unwrap_or(rest))?.rows(),
            }
        }
        ("html", _) if rest.is_empty() => {
            let page = Inspection::read(paths)?.page(Secrets::Masked(config))?;
            let path = config.places.start.join(&page.name);
            Inspected::Saved(page.write(&path).with_context(|| format!("Cannot write {}", path.display()))?)
        }
        _ => anyhow::bail!(INSPECT_USAGE),
    })
}

pub(crate) fn usage(request: ReadUsage, context: &Context) -> Outcome<ReadUsage> {
    let usage = Usage::read(&context.config.places, Scope::last_days(request.days.unwrap_or(USUAL_DAYS)));
    let spent = cost(context.status.as_ref().map_or(0.0, |status| status.cost_usd));
    let mut notes = vec![format!("This session has cost {spent}. /cost shows it by model.")];
    notes.extend(usage.problems.iter().map(|problem| format!("Left out: {problem}")));
    Ok(UsageTables {
        title: format!("Usage {}", usage.period()),
        notes,
        tables: usage.tables(&context.folders.home, request.name_width),
    })
}
