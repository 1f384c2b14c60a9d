//! Opens a connection over each kind of transport. Streamable HTTP is rmcp's; the others are a [`Channel`].

mod answers;
mod remote;
mod sse;
mod stdio;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::BoxFuture;
use nibiru_config::Transport as Kind;
use rmcp::RoleClient;
use rmcp::model::{ClientJsonRpcMessage, ProtocolVersion, ServerJsonRpcMessage};
use rmcp::service::{ClientLifecycleMode, serve_client_with_lifecycle_and_ct as serve};
use rmcp::transport::Transport;
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use self::remote::Endpoint;
use self::stdio::Process;
use super::connection::Connection;
use super::failure::Fault;
use super::handler::{Desk, Handler};
use super::{Launch, lock};

const LOCAL_PATIENCE: Duration = Duration::from_secs(30 * 60);
const REMOTE_PATIENCE: Duration = Duration::from_secs(5 * 60);
/// How long the goodbye to a server may take.
const PARTING: Duration = Duration::from_millis(500);
/// A server that sends faster than its messages are handled has to wait.
const QUEUE: usize = 16;

/// What the present connection holds on to.
#[derive(Default)]
pub(super) struct Link {
    process: tokio::sync::Mutex<Option<Process>>,
    /// The way in for an `sdk` server's own messages.
    inlet: Mutex<Option<Inlet>>,
    /// Stops rmcp's task, and tells when it has let go of the transport.
    session: Mutex<Option<(CancellationToken, CancellationToken)>>,
}

impl Link {
    /// Tries the handshake that servers have long had, then the one that took its place in 2026-07-28.
    pub(super) async fn open(&self, launch: &Launch, desk: &Arc<Desk>) -> Result<Connection, Fault> {
        let refusal = match self.shake_hands(launch, desk, ClientLifecycleMode::Initialize).await {
            Err(refusal @ Fault::Refused(_)) => refusal,
            other => return other,
        };
        self.close().await;
        let preferred_versions = vec![ProtocolVersion::V_2026_07_28];
        let opened =
            self.shake_hands(launch, desk, ClientLifecycleMode::Discover { preferred_versions }).await;
        opened.map_err(|fault| if matches!(fault, Fault::Unauthorized(_)) { fault } else { refusal })
    }

    /// Why the connection failed. A process's own end says more than the closed pipe does.
    pub(super) async fn cause(&self, fault: &Fault) -> String {
        match (fault, &mut *self.process.lock().await) {
            (Fault::Lost(_), Some(process)) => process.cause().await,
            _ => fault.to_string(),
        }
    }

    pub(super) async fn close(&self) {
        lock(&self.inlet).take();
        let session = lock(&self.session).take();
        if let Some((stop, ended)) = session {
            stop.cancel();
            let _ = tokio::time::timeout(PARTING, ended.cancelled()).await;
        }
        if let Some(process) = self.process.lock().await.take() {
            process.end().await;
        }
    }

    pub(super) async fn deliver(&self, message: Value) {
        let inlet = lock(&self.inlet).clone();
        if let Some(inlet) = inlet {
            inlet.pass(message.to_string().as_bytes()).await;
        }
    }

    async fn shake_hands(
        &self,
        launch: &Launch,
        desk: &Arc<Desk>,
        mode: ClientLifecycleMode,
    ) -> Result<Connection, Fault> {
        desk.log.clear();
        let (stop, lost, ended) =
            (CancellationToken::new(), CancellationToken::new(), CancellationToken::new());
        *lock(&self.session) = Some((stop.clone(), ended.clone()));
        let signals = [lost.clone().drop_guard(), ended.drop_guard()];
        let handler = Handler(desk.clone());
        let usual = launch.remote().map_or(LOCAL_PATIENCE, |_| REMOTE_PATIENCE);
        let patience = usual.max(launch.call_timeout().unwrap_or_default());
        let channel = match &launch.definition.transport {
            Kind::Http(remote) => {
                let inner = Endpoint::open(launch, remote).await?.streamable();
                let service = serve(handler, Watched { inner, _signals: signals }, mode, stop).await?;
                return Ok(Connection { service, lost, patience });
            }
            Kind::Sse(remote) => sse::open(Endpoint::open(launch, remote).await?, desk.log.clone()).await?,
            Kind::Stdio { command, args, env } => {
                let (process, channel) = Process::start(command, args, env, launch, desk.log.clone())?;
                *self.process.lock().await = Some(process);
                channel
            }
            Kind::Sdk => self.relayed(desk.clone()),
        };
        let service = serve(handler, Watched { inner: channel, _signals: signals }, mode, stop).await?;
        Ok(Connection { service, lost, patience })
    }

    fn relayed(&self, desk: Arc<Desk>) -> Channel {
        let (inlet, incoming) = Inlet::open();
        *lock(&self.inlet) = Some(inlet.clone());
        let send = move |message: Value| -> Sending {
            let (desk, inlet) = (desk.clone(), inlet.clone());
            Box::pin(async move {
                let is_request = message.get("method").is_some() && message.get("id").is_some();
                let answer = desk.host.relay(&desk.server, message).await;
                if is_request {
                    let answer = answer
                        .ok_or_else(|| Fault::Other("the program that runs it gave no answer".into()))?;
                    inlet.pass(answer.to_string().as_bytes()).await;
                }
                Ok(())
            })
        };
        Channel { send: Box::new(send), incoming, _reader: None }
    }
}

type Sending = BoxFuture<'static, Result<(), Fault>>;

/// A transport made of a function that sends and a queue that receives.
struct Channel {
    send: Box<dyn Fn(Value) -> Sending + Send>,
    incoming: mpsc::Receiver<ServerJsonRpcMessage>,
    _reader: Option<AbortOnDropHandle<()>>,
}

impl Transport<RoleClient> for Channel {
    type Error = Fault;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = Result<(), Fault>> + Send + 'static {
        (self.send)(json!(message))
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        self.incoming.recv().await
    }

    async fn close(&mut self) -> Result<(), Fault> {
        Ok(())
    }
}

#[derive(Clone)]
struct Inlet(mpsc::Sender<ServerJsonRpcMessage>);

impl Inlet {
    fn open() -> (Self, mpsc::Receiver<ServerJsonRpcMessage>) {
        let (sender, receiver) = mpsc::channel(QUEUE);
        (Self(sender), receiver)
    }

    /// Returns whether it was a message.
    async fn pass(&self, json: &[u8]) -> bool {
        let Some(message) = answers::read(json, None) else { return false };
        let _ = self.0.send(message).await;
        true
    }
}

/// rmcp drops a transport when its connection ends, which fires the signals.
struct Watched<T> {
    inner: T,
    _signals: [tokio_util::sync::DropGuard; 2],
}

impl<T: Transport<RoleClient>> Transport<RoleClient> for Watched<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        self.inner.send(message)
    }

    fn receive(&mut self) -> impl Future<Output = Option<ServerJsonRpcMessage>> + Send {
        self.inner.receive()
    }

    fn close(&mut self) -> impl Future<Output = Result<(), T::Error>> + Send {
        self.inner.close()
    }
}

/// Holds a server to a rate at which it cannot starve the rest of the session.
struct Throttle {
    since: tokio::time::Instant,
    count: usize,
}

impl Throttle {
    const MESSAGES_PER_SECOND: usize = 5000;

    fn new() -> Self {
        Self { since: tokio::time::Instant::now(), count: 0 }
    }

    async fn admit(&mut self, log: &super::log::Log) {
        self.count += 1;
        if self.count < Self::MESSAGES_PER_SECOND {
            return tokio::task::coop::consume_budget().await;
        }
        let due = self.since + Duration::from_secs(1);
        if tokio::time::Instant::now() < due {
            log.report_once("floods its connection, and is being slowed down");
            tokio::time::sleep_until(due).await;
        }
        *self = Self::new();
    }
}
