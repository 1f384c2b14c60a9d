//! Keeps one server connected, and makes its failures cost nothing but its own tools.

use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use tokio::sync::watch;

use super::connection::Connection;
use super::failure::Fault;
use super::handler::Desk;
use super::transport::Link;
use super::{Catalog, Launch, Server, Tokens};

const MAX_RECONNECTS: u32 = 5;
const FIRST_DELAY: Duration = Duration::from_secs(1);
/// A connection that has lasted this long earns a fresh set of tries.
const STABLE_AFTER: Duration = Duration::from_secs(60);
const RELIST_INTERVAL: Duration = Duration::from_millis(100);

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum State {
    /// Also while it reconnects, when its tools stay on offer.
    Connecting,
    Connected,
    NeedsLogin,
    /// Why, with the end of its stderr.
    Failed(String),
    Stopped,
}

#[derive(Clone)]
pub(super) struct Standing {
    pub(super) state: State,
    pub(super) connection: Option<Arc<Connection>>,
    pub(super) catalog: Arc<Catalog>,
    /// Why the last connection ended.
    pub(super) last_failure: String,
}

/// The part of a server that its task holds.
pub(super) struct Supervisor {
    pub(super) launch: Launch,
    pub(super) desk: Arc<Desk>,
    pub(super) link: Link,
    pub(super) standing: watch::Sender<Standing>,
    pub(super) owner: Weak<Server>,
}

impl Supervisor {
    pub(super) async fn keep_connected(&self) {
        let (name, host) = (&self.desk.server, &self.desk.host);
        // `None` until it has worked once: a server that cannot start is not tried again unasked.
        let mut tries: Option<u32> = None;
        let fault = loop {
            let began = Instant::now();
            let fault = match self.connect().await {
                Ok(connection) => {
                    self.attend(&connection).await;
                    tries = tries.filter(|_| began.elapsed() < STABLE_AFTER).or(Some(0));
                    Fault::Lost("the connection closed".into())
                }
                Err(fault) => fault,
            };
            let why = self.desk.log.explain(&self.link.cause(&fault).await);
            self.standing.send_modify(|standing| {
                (standing.state, standing.connection, standing.last_failure) =
                    (State::Connecting, None, why.clone());
            });
            match tries {
                Some(tried)
                    if tried < MAX_RECONNECTS
                        && !matches!(fault, Fault::Unauthorized(_) | Fault::MoreScope(_)) =>
                {
                    if tried == 0 {
                        host.warn(format!("Reconnecting to the MCP server {name}: {why}"));
                    }
                    host.changed();
                    self.link.close().await;
                    tokio::time::sleep(FIRST_DELAY * 2_u32.pow(tried)).await;
                    tries = Some(tried + 1);
                }
                _ => break fault,
            }
        };
        self.keep_challenge(&fault);
        if matches!(fault, Fault::Unauthorized(_) | Fault::MoreScope(_)) {
            host.warn(login_advice(name, &fault));
            return self.settle(State::NeedsLogin);
        }
        let why = self.standing.borrow().last_failure.clone();
        host.warn(format!("The MCP server {name} failed: {why}"));
        self.settle(State::Failed(why));
    }

    async fn connect(&self) -> Result<Arc<Connection>, Fault> {
        let limit = self.launch.start_timeout();
        let open = async {
            let connection = Arc::new(self.link.open(&self.launch, &self.desk).await?);
            self.desk.stale.send_replace(false);
            self.read_lists(&connection).await?;
            Ok(connection)
        };
        let slow =
            || Err(Fault::Other(format!("it did not start within {} s (MCP_TIMEOUT)", limit.as_secs_f64())));
        nibiru_host::time::timeout(limit, open).await.unwrap_or_else(slow)
    }

    /// Keeps the lists fresh until the connection is lost.
    async fn attend(&self, connection: &Arc<Connection>) {
        let mut stale = self.desk.stale.subscribe();
        let relist = async {
            while stale.wait_for(|stale| *stale).await.is_ok() {
                let read =
                    tokio::time::timeout(self.launch.start_timeout(), self.read_lists(connection)).await;
                if !matches!(read, Ok(Ok(()))) {
                    self.desk.log.report_once("announced new tools, and then did not list them");
                }
                // News that came in the meantime calls for another round.
                let again = stale.has_changed().unwrap_or_default();
                self.desk.stale.send_replace(false);
                tokio::time::sleep(RELIST_INTERVAL).await;
                self.desk.stale.send_modify(|stale| *stale |= again);
            }
        };
        tokio::select! {
            () = connection.lost.cancelled() => {}
            () = connection.follow_changes() => {}
            () = relist => {}
        }
    }

    async fn read_lists(&self, connection: &Arc<Connection>) -> Result<(), Fault> {
        let catalog = Arc::new(Catalog::read(connection, &self.launch, &self.owner).await?);
        self.standing.send_modify(|standing| {
            (standing.state, standing.connection, standing.catalog) =
                (State::Connected, Some(connection.clone()), catalog);
        });
        self.desk.host.changed();
        Ok(())
    }

    /// Enters a state without tools.
    pub(super) fn settle(&self, state: State) {
        self.standing.send_modify(|standing| {
            (standing.state, standing.connection, standing.catalog) = (state, None, Arc::default())
        });
        self.desk.stale.send_replace(false);
        self.desk.host.changed();
    }

    /// The next login needs to know what the server asked for.
    pub(super) fn keep_challenge(&self, fault: &Fault) {
        if let (Fault::Unauthorized(Some(challenge)) | Fault::MoreScope(challenge), Some(tokens)) =
            (fault, Tokens::of(&self.launch))
            && let Err(problem) = tokens.keep_challenge(challenge)
        {
            self.desk.host.warn(problem);
        }
    }
}

pub(super) fn login_advice(name: &str, fault: &Fault) -> String {
    format!(
        "The MCP server {name} refused: {fault}. The user can log in from /mcp, or with `nibiru mcp login {name}`."
    )
}
