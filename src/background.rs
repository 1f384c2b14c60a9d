//! `nibiru --bg`, and the process that it leaves behind.

use std::io::{self, Write};

use anyhow::{Result, ensure};
use clap::Parser;
use nibiru_agent::Front;
use nibiru_config::{Config, Places, Trust};
use nibiru_server::fleet::{Fleet, Launch};

use crate::args::Args;
use crate::{headless, interactive, setup};

/// The options that choose or name one session, and whether each may have a value.
const OF_ONE_SESSION: &[(&str, bool)] = &[
    ("-c", false),
    ("--continue", false),
    ("--fork-session", false),
    ("-r", true),
    ("--resume", true),
    ("--session-id", true),
    ("-n", true),
    ("--name", true),
    ("-w", true),
    ("--worktree", true),
    ("--attempts", true),
];

pub(crate) async fn launch(args: &Args, places: Places) -> Result<i32> {
    let prompt = headless::given_prompt(args.prompt.as_deref())?;
    let setup = setup::from_args(args, places.clone(), Front::Terminal)?;
    ensure!(args.session.resume != Some(None), "--resume needs a session's id or name; -c takes the newest");
    let models: Vec<String> =
        args.model.model.iter().flat_map(|names| names.split(',')).map(|name| name.trim().into()).collect();
    let attempts = args.attempts.map_or(models.len().max(1), usize::from);
    ensure!(attempts == 1 || prompt.is_some(), "--attempts needs a prompt");
    let config = Config::load(&places, &setup.flags);
    if config.trust == Trust::Untrusted && !config.held_back().is_empty() {
        crate::report(
            "nibiru: this folder is not trusted, so its own set-up is left out. Add --trust, or run nibiru here once.",
        );
    }
    let launch = Launch { setup: &setup, id: None, arguments: options_of(args), prompt, attempts, models };
    let id = Fleet::new(&places).launch(launch).await?;
    writeln!(io::stdout(), "{}", crate::plain(&receipt(&id, args.session.name.as_deref())))?;
    Ok(0)
}

/// Runs a job in this process.
pub(crate) async fn host(id: &str, places: Places) -> Result<i32> {
    let fleet = Fleet::new(&places);
    let arguments = fleet.arguments(id)?;
    let setup = read_options(&arguments, places);
    fleet.host(id, setup, interactive::server_options(&arguments)).await.map(|()| 0)
}

pub(crate) fn read_options(arguments: &[String], places: Places) -> Result<nibiru_agent::Setup> {
    let args = Args::try_parse_from(["nibiru"].into_iter().chain(arguments.iter().map(String::as_str)))?;
    setup::from_args(&args, places, Front::Terminal)
}

pub(crate) fn receipt(id: &str, name: Option<&str>) -> String {
    let hints = [
        ("nibiru agents".to_owned(), "list sessions"),
        (format!("nibiru attach {id}"), "open it in this terminal"),
        (format!("nibiru logs {id}"), "show what it has done"),
        (format!("nibiru stop {id}"), "stop it"),
    ];
    let hints: String = hints.iter().map(|(command, what)| format!("\n  {command:24}{what}")).collect();
    format!("backgrounded · {id}{}{hints}", name.map(|name| format!(" · {name}")).unwrap_or_default())
}

/// This process's arguments, without the prompt.
pub(crate) fn options_of(args: &Args) -> Vec<String> {
    let mut words: Vec<String> =
        std::env::args_os().skip(1).map(|word| word.to_string_lossy().into()).collect();
    // An option's value may read the same as the prompt.
    let is_the_prompt = |at: &usize| {
        let rest = words.iter().enumerate().filter(|(index, _)| index != at).map(|(_, word)| word.as_str());
        Some(&words[*at]) == args.prompt.as_ref()
            && Args::try_parse_from(["nibiru"].into_iter().chain(rest)).is_ok_and(|it| it.prompt.is_none())
    };
    if let Some(at) = (0..words.len()).find(is_the_prompt) {
        words.remove(at);
    }
    words
}

/// The same options for another session.
pub(crate) fn for_a_new_session(arguments: &[String]) -> Vec<String> {
    let (mut words, mut kept) = (arguments.iter().peekable(), Vec::new());
    while let Some(word) = words.next() {
        let is_it = |(flag, _): &&(&str, bool)| {
            word.strip_prefix(flag)
                .is_some_and(|rest| flag.len() == 2 || rest.is_empty() || rest.starts_with('='))
        };
        match OF_ONE_SESSION.iter().find(is_it) {
            Some((flag, true)) if word == flag => _ = words.next_if(|next| !next.starts_with('-')),
            Some(_) => {}
            None => kept.push(word.clone()),
        }
    }
    kept
}
