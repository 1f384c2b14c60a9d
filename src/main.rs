//! The `nibiru` command: reads the arguments and the environment, and wires the parts together.

mod absent;
mod acp;
mod args;
mod background;
mod commands;
mod headless;
mod help;
mod interactive;
mod relays;
mod remote;
mod sdk;
mod setup;
mod swallowed;

use std::io;
use std::io::{IsTerminal, Write};

use anyhow::{Context, Result};
use nibiru_agent::Front;
use nibiru_config::Places;
use nibiru_host::process::Foreground;
use nibiru_host::{Env, process};

use crate::args::Args;

fn main() {
    nibiru_host::sandbox::run_helper_if_asked();
    let code = Args::read().and_then(run).unwrap_or_else(|error| {
        // A reader such as `head` has had all that it wanted.
        if error.downcast_ref::<io::Error>().is_none_or(|error| error.kind() != io::ErrorKind::BrokenPipe) {
            report(&format!("Error: {error:#}"));
        }
        1
    });
    // From 128 up, a signal has ended the run.
    if code < 128 {
        for (id, command) in process::spare_daemons() {
            report(&format!("Left running, as it was detached: {command} (process {id})"));
        }
    }
    process::end_all();
    std::process::exit(code);
}

fn run(args: Args) -> Result<i32> {
    if args.version {
        writeln!(io::stdout(), "{} (nibiru)", env!("CARGO_PKG_VERSION"))?;
        return Ok(0);
    }
    let start = std::env::current_dir().context("the current folder is gone; change to one that exists")?;
    let places = Places::find(&Env::of_this_process(), &start).map_err(anyhow::Error::msg)?;
    let is_interactive =
        args.command.is_none() && !args.background && !args.sdk.is_streamed() && !is_headless(&args);
    // Without it the session works all the same, and only cannot be sent to the background.
    let foreground = is_interactive.then(|| Foreground::split().ok()).flatten();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let code = runtime.block_on(dispatch(args, places, foreground));
    // A read that is stuck on a dead mount must not keep nibiru from exiting.
    runtime.shutdown_background();
    code
}

fn is_headless(args: &Args) -> bool {
    args.print || args.init_only || !io::stdout().is_terminal()
}

async fn dispatch(args: Args, places: Places, foreground: Option<Foreground>) -> Result<i32> {
    if let Some(command) = args.command {
        return command.run(places).await;
    }
    if args.sdk.is_streamed() {
        return sdk::run(&args, places).await;
    }
    swallowed::refuse_lost_prompt(&args)?;
    if let Some(host) = &args.host {
        return remote::run(host, &places.env, false);
    }
    if args.background {
        return background::launch(&args, places).await;
    }
    if is_headless(&args) {
        return headless::run(setup::from_args(&args, places, Front::Unattended)?, &args).await;
    }
    interactive::run(&args, places, foreground).await
}

/// Writes a line to stderr. It may quote a file or a model, so it is made plain text first.
fn report(text: &str) {
    let _ = nibiru_host::stdout::Stderr.write_all((plain(text) + "\n").as_bytes());
}

/// Text that a terminal will only show.
fn plain(text: &str) -> String {
    nibiru_tools::shell::clean_terminal_output(text.as_bytes())
}
