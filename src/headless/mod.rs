//! `-p`: one prompt, one turn, one result on stdout.

pub(crate) mod messages;
mod output;
mod printer;
pub(crate) mod progress;

mod step;

use nibiru_protocol::Command;
use std::io::ErrorKind;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use nibiru_agent::Setup;
use nibiru_host::stdin;
use nibiru_protocol::request::Start;
use nibiru_protocol::{Capabilities, CloseReason, Delivery, Event, Message, Prompt, Update};
use nibiru_server::{Server, ServerOptions};

use self::output::Output;
use self::printer::Printer;
use self::progress::Progress;
use self::step::Steps;
use crate::args::{Args, OutputFormat};
use crate::swallowed;
use nibiru_host::signals::{Signal, Signals};

const MAX_STDIN_BYTES: u64 = 10 << 20;
/// After a signal, a reader that takes longer over one write gets no more.
pub(crate) const READER_PATIENCE: Duration = Duration::from_secs(2);

const NO_PROMPT: &str =
    "there is no prompt. Give it as an argument, as in nibiru -p \"explain src/main.rs\", or pipe it in";

pub(crate) async fn run(mut setup: Setup, args: &Args) -> Result<i32> {
    if args.output_format == OutputFormat::StreamJson && !args.verbose {
        bail!("--output-format stream-json needs --verbose");
    }
    let prompt = if args.init_only { None } else { given_prompt(args.prompt.as_deref())? };
    if prompt != args.prompt {
        setup.unpiped_prompt = Some(args.prompt.clone().unwrap_or_default());
    }
    // A resumed session may have a deferred call to go on with.
    setup.opening.needs_work = prompt.is_none();
    if prompt.is_none() && !args.init_only && setup.session == nibiru_agent::SessionChoice::New {
        bail!(swallowed::advice(args).unwrap_or_else(|| NO_PROMPT.into()));
    }
    let options = ServerOptions { keeps_transcript: false, clear_keeps_id: true, ..ServerOptions::default() };
    let mut client = Server::new(setup, options).attach(Capabilities::default());
    let requests = client.requests.clone();
    // The hooks of the start look for a prompt that waits.
    if let Some(prompt) = prompt {
        requests.submit(Prompt::new(prompt), Delivery::NextStep);
    }
    let mut signals = Signals::that_end_a_run()?;
    match signals.during_start(client.call(Start)).await {
        Ok(started) => drop(started?),
        Err(signal) => return Ok(signal.exit_code()),
    }

    let mut output = Output::new(args);
    let mut progress = Progress::new(args.verbose && args.output_format == OutputFormat::Text);
    let steps = Steps::new(args.step, &requests);
    let mut printer = Printer::default();
    let (mut code, mut killed_by, mut interrupted) = (1, None, false);
    let (mut is_heard, mut write_error) = (true, None);
    loop {
        let message = tokio::select! {
            message = client.next(), if !printer.is_busy() => match message {
                Some(message) => message,
                None => break,
            },
            written = printer.written(), if printer.is_busy() => {
                if let Err(error) = written {
                    (is_heard, write_error) = (false, Some(error));
                    requests.run(Command::Close(CloseReason::Other));
                }
                continue;
            }
            () = tokio::time::sleep(READER_PATIENCE), if interrupted && printer.is_busy() => {
                (is_heard, printer) = (false, Printer::default());
                killed_by = killed_by.or(Some(Signal::Interrupt));
                continue;
            }
            signal = signals.next() => {
                // The first signal lets the history be closed in good order; a second does not wait.
                if std::mem::replace(&mut interrupted, true) {
                    return Ok(signal.exit_code());
                }
                killed_by = Some(signal).filter(|signal| *signal != Signal::Interrupt);
                requests.run(Command::Close(CloseReason::Other));
                continue;
            }
        };
        let stdout = output.of(&message);
        let Message::Update(Update { event, .. }) = message else { continue };
        if let Some(steps) = &steps {
            steps.show(&event);
        }
        if is_heard {
            printer.start(progress.of(&event), if killed_by.is_none() { stdout } else { String::new() });
        }
        if let Event::TurnEnded(report) = &event {
            code = messages::is_error(&report.ending).into();
            requests.run(Command::Close(CloseReason::Exit));
        }
    }
    match (killed_by, write_error) {
        (Some(signal), _) => Ok(signal.exit_code()),
        (None, Some(error)) if error.kind() == ErrorKind::BrokenPipe => Ok(Signal::BrokenPipe.exit_code()),
        (None, Some(error)) => {
            Err(error).context("cannot write to stdout; `nibiru sessions export` has the answer")
        }
        (None, None) => Ok(code),
    }
}

/// The argument, then what is piped in.
pub(crate) fn given_prompt(argument: Option<&str>) -> Result<Option<String>> {
    let piped = stdin::read_piped(MAX_STDIN_BYTES, argument.is_some(), &crate::report)
        .context("cannot read stdin")?;
    let parts: Vec<_> =
        argument.into_iter().chain(piped.as_deref()).filter(|part| !part.trim().is_empty()).collect();
    Ok((!parts.is_empty()).then(|| parts.join("\n")))
}
