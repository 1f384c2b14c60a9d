//! The Agent Client Protocol: an editor's requests become commands, and events become its updates.

mod approval;
mod calls;
mod choices;
mod editor;
mod input;
mod opening;
mod server;
mod session;
mod transcript;
mod transport;

use agent_client_protocol::v1::Responder;
use agent_client_protocol::v1::schema::{CancelNotification, ClientRequest};
use agent_client_protocol::{Agent, Error, ErrorCode, on_receive_notification, on_receive_request};
use anyhow::Result;
use nibiru_agent::Setup;
use tokio::sync::mpsc::unbounded_channel;

use self::server::Server;
use nibiru_host::signals::Signals;

/// What an editor sends, in the order that it sent it.
enum Message {
    Request(Box<ClientRequest>, Responder),
    Cancel(CancelNotification),
}

/// Serves one editor on stdin and stdout, until it leaves. Each session starts from `template`.
pub(crate) async fn serve(template: Setup) -> Result<i32> {
    let mut signals = Signals::that_end_a_run()?;
    let mut killed = async || signals.next().await.exit_code();
    let (requests, mut messages) = unbounded_channel();
    let cancels = requests.clone();
    let mut server = Server::new(template);
    let served = Agent
        .v1()
        .on_receive_request(
            async move |request: ClientRequest, responder, _| {
                requests.send(Message::Request(request.into(), responder)).map_err(failed)
            },
            on_receive_request!(),
        )
        .on_receive_notification(
            async move |cancel: CancelNotification, _| cancels.send(Message::Cancel(cancel)).map_err(failed),
            on_receive_notification!(),
        )
        .connect_with(transport::stdio(), async |connection| {
            loop {
                tokio::select! {
                    biased;
                    code = killed() => return Ok(code),
                    Some(message) = messages.recv() => server.take(message, &connection),
                    () = connection.incoming_closed() => return Ok(0),
                }
            }
        })
        .await;
    // The sessions close in good order, unless a signal says not to wait.
    tokio::select! {
        () = server.close() => Ok(served?),
        code = killed() => Ok(code),
    }
}

/// An editor that has gone is noticed by its closed input, so an answer that cannot be sent is no error.
fn respond(responder: Responder, answer: Result<impl serde::Serialize, Error>) {
    let _ = responder.respond_with_result(answer.and_then(|answer| Ok(serde_json::to_value(answer)?)));
}

fn refuse(responder: Responder, error: Error) {
    respond(responder, Err::<(), _>(error));
}

fn invalid(why: impl ToString) -> Error {
    Error::new(ErrorCode::INVALID_PARAMS, why.to_string())
}

fn failed(why: impl ToString) -> Error {
    Error::new(ErrorCode::INTERNAL_ERROR, why.to_string())
}
