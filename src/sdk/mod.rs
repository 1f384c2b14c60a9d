//! `--input-format stream-json`: the protocol of the Claude Agent SDKs, in which a host program drives a session
//! over stdin and stdout.

mod bridge;
mod flags;
mod initialize;
mod input;
mod link;
mod pipes;

mod requests;
mod responses;

use anyhow::{Result, ensure};
use nibiru_agent::Front;
use nibiru_config::Places;
use nibiru_protocol::CloseReason;
use serde_json::Value;
use tokio::sync::mpsc::UnboundedReceiver;

use self::bridge::{Bridge, control_response};
use self::initialize::Initialize;
use self::input::Incoming;
use self::link::Link;
use self::pipes::Writer;
use crate::args::{Args, OutputFormat};
use crate::headless::READER_PATIENCE;
use crate::headless::messages::{Messages, bare_result};
use nibiru_host::signals::{Signal, Signals};

pub(crate) use self::flags::SdkArgs;

pub(crate) async fn run(args: &Args, places: Places) -> Result<i32> {
    ensure!(
        args.output_format == OutputFormat::StreamJson && args.verbose,
        "--input-format stream-json needs --output-format stream-json and --verbose"
    );
    ensure!(
        args.prompt.is_none() && !args.init_only,
        "with --input-format stream-json, prompts come on stdin; it takes no prompt argument and no --init-only"
    );
    let (mut lines, out, (link, outbox)) = (pipes::read_lines(), Writer::open(), Link::new());
    let Some(first) = lines.recv().await else { return Ok(0) };
    let initialize = match &first {
        Incoming::Request { id, request: Ok(request) } if request["subtype"] == "initialize" => {
            Some((id, Ok(request)))
        }
        // It may be an `initialize` whose hooks and rules would be lost.
        Incoming::Request { id, request: Err(problem) } => Some((id, Err(problem))),
        _ => None,
    };
    let options = initialize.map_or(Ok(Initialize::default()), |(_, request)| {
        Initialize::read(request.map_err(|problem| anyhow::anyhow!("{problem}"))?)
    });
    let asked = initialize.map(|(id, _)| id.clone());
    let refuse = async |error: anyhow::Error, out: Writer| {
        // Each SDK looks for the reason in another place.
        let problem = format!("{error:#}");
        out.send(&Messages::new(args).stamp(bare_result(Err(&problem), None)));
        if let Some(id) = &asked {
            out.send(&control_response(id, Err(problem)));
        }
        out.finish().await;
        Err(error)
    };
    let prepared = crate::setup::from_args(args, places, Front::Host).and_then(|mut setup| {
        let options = options?;
        let (own_servers, with_subagent_text) = (options.own_servers(), options.forward_subagent_text);
        options.apply(&mut setup).map(|()| (setup, own_servers, with_subagent_text))
    });
    let (setup, own_servers, with_subagent_text) = match prepared {
        Ok(prepared) => prepared,
        Err(error) => return refuse(error, out).await,
    };
    let mut bridge = Bridge::new(setup, args, link, out);
    bridge.own_servers = own_servers;
    bridge.messages.with_subagent_text |= with_subagent_text;
    bridge.started_from_initialize = asked.is_some();
    let mut signals = Signals::that_end_a_run()?;
    match signals.during_start(bridge.start(first)).await {
        Ok(Ok(())) => serve(bridge, lines, outbox, signals).await,
        Ok(Err(error)) => refuse(error.into(), bridge.out).await,
        Err(signal) => Ok(signal.exit_code()),
    }
}

async fn serve(
    mut bridge: Bridge,
    mut lines: UnboundedReceiver<Incoming>,
    mut outbox: UnboundedReceiver<Value>,
    mut signals: Signals,
) -> Result<i32> {
    let deserted = bridge.out.closed.clone();
    let (mut is_reading, mut stopped_by) = (true, None);
    loop {
        bridge.report_state();
        let signal = tokio::select! {
            // Events go before requests, so a host has seen a call by the time that it is asked about it.
            biased;
            signal = signals.next() => signal,
            () = deserted.cancelled(), if stopped_by.is_none() => Signal::BrokenPipe,
            // What a slow host has yet to read waits with the server, which keeps it on disk.
            message = async {
                if stopped_by.is_none() {
                    bridge.out.has_room().await;
                }
                bridge.client.next().await
            } => {
                match message {
                    Some(message) if is_heard(stopped_by) => bridge.show(message),
                    Some(_) => {}
                    None => break,
                }
                continue;
            }
            Some(request) = outbox.recv() => {
                bridge.out.send(&request);
                continue;
            }

            line = lines.recv(), if is_reading => {
                match line {
                    Some(line) => bridge.take(line),
                    None => {
                        is_reading = false;
                        bridge.end_input();
                    }
                }
                continue;
            }
        };
        // The first signal lets the history be closed in good order; a second does not wait.
        if stopped_by.replace(signal).is_some() {
            return Ok(signal.exit_code());
        }
        bridge.link.close();
        bridge.close(CloseReason::Other);
    }
    bridge.finish();
    if let Some(signal) = stopped_by.filter(|_| !is_heard(stopped_by)) {
        return Ok(signal.exit_code());
    }
    bridge.report_state();
    tokio::select! {
        () = bridge.out.finish() => Ok(bridge.has_failed.into()),
        () = tokio::time::sleep(READER_PATIENCE), if stopped_by.is_some() => Ok(Signal::Interrupt.exit_code()),
        signal = signals.next() => Ok(signal.exit_code()),
    }
}

/// After Ctrl+C the turn still gets its result.
fn is_heard(stopped_by: Option<Signal>) -> bool {
    stopped_by.is_none_or(|signal| signal == Signal::Interrupt)
}
