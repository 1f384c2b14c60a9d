//! The terminal: its own session, the dashboard, and the sessions that it attaches to.

use std::io::{self, Write};

use anyhow::Result;
use nibiru_agent::{Front, SessionChoice, Setup};
use nibiru_config::Places;
use nibiru_host::process::Foreground;
use nibiru_host::signals::Signals;
use nibiru_protocol::{Capabilities, CloseReason, Command, Job};
use nibiru_server::fleet::{Fleet, Keeper};
use nibiru_server::{Server, ServerOptions};
use nibiru_session::Store;
use nibiru_tui::{Exit, Options};

use crate::args::Args;
use crate::{background, headless, setup};

const SCREENS: Capabilities = Capabilities { screens: true, buffers: false, callbacks: false };

/// Runs a session on this terminal. With a `foreground`, it can go on once the terminal is given back.
pub(crate) async fn run(args: &Args, places: Places, foreground: Option<Foreground>) -> Result<i32> {
    let prompt = headless::given_prompt(args.prompt.as_deref())?;
    let setup = setup::from_args(args, places.clone(), Front::Terminal)?;
    let options = Options {
        is_piped: prompt != args.prompt,
        prompt,
        pick_session: args.session.resume == Some(None),
        plain: args.ax_screen_reader,
        can_detach: foreground.is_some() && setup.keep_session,
        ..Options::default()
    };
    if let Some(job) = job_to_resume(&setup) {
        return attach(&places, job.id, options).await;
    }
    let arguments = background::options_of(args);
    let server = Server::new(setup.clone(), server_options(&arguments));
    let (client, keeper) = (server.attach(SCREENS), Keeper::of_terminal(&server, &setup, arguments));
    let (requests, plain, can_detach) = (client.requests.clone(), options.plain, options.can_detach);
    drop(server);
    let exit = nibiru_tui::run(client, places.env.clone(), options).await;
    let fleet = Fleet::new(&places);
    let has_work = fleet.job(&keeper.id).is_some_and(|job| !job.title.is_empty() || job.state.is_busy());
    let goes_on =
        can_detach && (matches!(exit, Ok(Exit::Detached)) || matches!(exit, Ok(Exit::Attach(_))) && has_work);
    if goes_on {
        keeper.send_to_background();
    } else {
        requests.run(Command::Close(CloseReason::Exit));
    }
    let code = match exit {
        Ok(Exit::Ended(code)) => Ok(code.into()),
        Ok(Exit::Detached) => Ok(0),
        Ok(Exit::Attach(id)) => attach(&places, id, Options { plain, ..Options::default() }).await,
        Err(error) => Err(error.into()),
    };
    match foreground.filter(|_| goes_on && fleet.job(&keeper.id).is_some_and(|job| job.pid.is_some())) {
        Some(foreground) => {
            if let Err(error) = &code {
                crate::report(&format!("Error: {error:#}"));
            }
            // The terminal may have gone.
            let _ = writeln!(io::stdout(), "{}", background::receipt(&keeper.id, None));
            let mut signals = Signals::listen(&[nibiru_host::signals::Signal::Terminate])?;
            foreground.leave(&fleet.open_log(&keeper.id)?)?;
            tokio::spawn(async move {
                signals.next().await;
                requests.run(Command::Close(CloseReason::Other));
            });
            keeper.ended().await;
            Ok(0)
        }
        None => {
            requests.run(Command::Close(CloseReason::Exit));
            // The user has already waited for the session, or has declined to.
            let _ = tokio::time::timeout(std::time::Duration::from_millis(300), keeper.ended()).await;
            code
        }
    }
}

/// `arguments` are the options of the sessions that are started from it.
pub(crate) async fn dashboard(setup: Setup, arguments: &[String], plain: bool) -> Result<i32> {
    let (places, server) = (setup.places.clone(), Server::new(setup, server_options(arguments)));
    let options = Options { is_dashboard: true, plain, ..Options::default() };
    match nibiru_tui::run(server.attach(SCREENS), places.env.clone(), options).await? {
        Exit::Attach(id) => attach(&places, id, Options { plain, ..Options::default() }).await,
        Exit::Ended(code) => Ok(code.into()),
        Exit::Detached => Ok(0),
    }
}

pub(crate) async fn attach(places: &Places, mut id: String, options: Options) -> Result<i32> {
    let mut options = Options { is_attached: true, ..options };
    loop {
        let client = Fleet::new(places).connect(&id, SCREENS).await?;
        let next = Options { prompt: None, ..options.clone() };
        match nibiru_tui::run(client, places.env.clone(), std::mem::replace(&mut options, next)).await? {
            Exit::Attach(other) => id = other,
            Exit::Ended(code) => return Ok(code.into()),
            Exit::Detached => {
                let _ = writeln!(io::stdout(), "The session goes on. To come back: nibiru attach {id}");
                return Ok(0);
            }
        }
    }
}

pub(crate) fn server_options(arguments: &[String]) -> ServerOptions {
    ServerOptions {
        keeps_transcript: true,
        clear_keeps_id: false,
        job_arguments: background::for_a_new_session(arguments),
    }
}

/// The job that `-c` or `-r` means, if it means one.
fn job_to_resume(setup: &Setup) -> Option<Job> {
    let (places, store) = (&setup.places, Store::new(&setup.places.nibiru_home, &setup.places.start));
    let id = match &setup.session {
        _ if setup.fork || !setup.keep_session || setup.worktree.is_some() => return None,
        SessionChoice::New => return None,
        SessionChoice::Latest => store.list().next()?.paths.id().to_owned(),
        SessionChoice::Named(name) => {
            store.find(name).map_or_else(|_| name.clone(), |paths| paths.id().into())
        }
    };
    Fleet::new(places).list().into_iter().find(|job| job.session_id.as_ref() == Some(&id) || job.id == id)
}
