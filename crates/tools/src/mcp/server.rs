//! One MCP server as its callers see it: its state, its lists and its requests.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use super::connection::{Connection, Progress};
use super::failure::Fault;
use super::handler::Desk;
use super::log::Log;
use super::supervisor::{Standing, State, Supervisor, login_advice};
use super::transport::Link;
use super::{Catalog, Host, Launch, lock};

/// How long a failed call waits to learn why the server went.
const LAST_WORDS: Duration = Duration::from_secs(2);

/// Dropping it kills the server's processes; [`Self::stop`] ends them gently.
pub struct Server {
    supervisor: Arc<Supervisor>,
    task: Mutex<Option<(JoinHandle<()>, CancellationToken)>>,
}

impl Server {
    /// Connects in the background. Needs a tokio runtime.
    pub fn start(launch: Launch, host: Arc<dyn Host>) -> Arc<Self> {
        let log = Log::new(&launch, host.clone());
        let desk = Arc::new(Desk::new(launch.definition.name.clone(), host, log));
        let standing = Standing {
            state: State::Connecting,
            connection: None,
            catalog: Arc::default(),
            last_failure: String::new(),
        };
        let server = Arc::new_cyclic(|owner| {
            let (link, standing) = (Link::default(), watch::Sender::new(standing));
            let supervisor = Arc::new(Supervisor { launch, desk, link, standing, owner: owner.clone() });
            Self { supervisor, task: Mutex::default() }
        });
        server.reconnect();
        server
    }

    pub fn name(&self) -> &str {
        &self.launch().definition.name
    }

    pub fn launch(&self) -> &Launch {
        &self.supervisor.launch
    }

    pub fn state(&self) -> State {
        self.supervisor.standing.borrow().state.clone()
    }

    pub fn catalog(&self) -> Arc<Catalog> {
        self.supervisor.standing.borrow().catalog.clone()
    }

    /// Why it cannot be used now, as a sentence that names it.
    pub fn trouble(&self) -> Option<String> {
        let (name, standing) = (self.name(), self.supervisor.standing.borrow());
        Some(match &standing.state {
            State::Connected => return None,
            State::NeedsLogin => login_advice(name, &Fault::Unauthorized(None)),
            State::Stopped => format!("The MCP server {name} is switched off."),
            State::Failed(why) => format!("The MCP server {name} has failed: {why}"),
            State::Connecting => {
                format!("The MCP server {name} is still connecting. {}", standing.last_failure)
                    .trim_end()
                    .into()
            }
        })
    }

    /// The end of its stderr and of its log messages.
    pub fn output(&self) -> String {
        self.supervisor.desk.log.tail()
    }

    /// Waits while it connects or reads a changed list, for `MCP_TIMEOUT` at most.
    pub async fn settled(&self) {
        let supervisor = &self.supervisor;
        let (mut standing, mut stale) = (supervisor.standing.subscribe(), supervisor.desk.stale.subscribe());
        let _ = tokio::time::timeout(self.launch().start_timeout() + LAST_WORDS, async {
            let _ = standing.wait_for(|standing| standing.state != State::Connecting).await.map(drop);
            let _ = stale.wait_for(|stale| !stale).await.map(drop);
        })
        .await;
    }

    /// Ends the connection, if there is one, and makes a new one.
    pub fn reconnect(&self) {
        let (supervisor, stop) = (self.supervisor.clone(), CancellationToken::new());
        let mut task = lock(&self.task);
        let earlier = task.take().map(|(handle, stop)| (stop.cancel(), handle).1);
        supervisor
            .standing
            .send_modify(|standing| (standing.state, standing.connection) = (State::Connecting, None));
        let stopped = stop.clone();
        let work = async move {
            if let Some(earlier) = earlier {
                let _ = earlier.await;
            }
            stopped.run_until_cancelled(supervisor.keep_connected()).await;
            supervisor.link.close().await;
        };
        *task = Some((tokio::spawn(work), stop));
    }

    /// Returns once its processes have ended.
    pub async fn stop(&self) {
        let task = lock(&self.task).take();
        self.supervisor.settle(State::Stopped);
        if let Some((handle, stop)) = task {
            stop.cancel();
            let _ = handle.await;
        }
    }

    /// Sends a request, once the server is connected. The error is a sentence that names the server.
    pub async fn request(
        &self,
        method: &str,
        params: Value,
        progress: Progress<'_>,
    ) -> Result<Value, String> {
        let connection = self.connection().await?;
        let limit = self.launch().call_timeout().unwrap_or(Duration::MAX);
        let timed_out = || Err(Fault::Other(format!("it gave no answer within {} s", limit.as_secs_f64())));
        match nibiru_host::time::timeout(limit, connection.request(method, params, progress))
            .await
            .unwrap_or_else(timed_out)
        {
            Ok(result) => Ok(result),
            Err(fault) => Err(self.take_fault(fault, &connection).await),
        }
    }

    /// Calls the tool that the server knows as `tool`, and returns the protocol's result.
    pub async fn call(&self, tool: &str, arguments: Value) -> Result<Value, String> {
        self.request("tools/call", json!({"name": tool, "arguments": arguments}), &|_| {}).await
    }

    /// Its resources, then its resource templates.
    pub async fn resources(&self) -> Result<Vec<Value>, String> {
        let connection = self.connection().await?;
        if !self.catalog().has_resources {
            return Ok(Vec::new());
        }
        match connection.list("resources/list", "resources").await {
            Ok(mut all) => {
                all.extend(
                    connection
                        .list("resources/templates/list", "resourceTemplates")
                        .await
                        .unwrap_or_default(),
                );
                Ok(all)
            }
            Err(fault) => Err(self.take_fault(fault, &connection).await),
        }
    }

    /// Tells the server that [`Host::roots`] would now answer otherwise.
    pub fn roots_changed(&self) {
        if let Some(connection) = self.supervisor.standing.borrow().connection.clone() {
            tokio::spawn(async move { connection.service.notify_roots_list_changed().await });
        }
    }

    /// Takes a message that an `sdk` server sends unasked.
    pub async fn deliver(&self, message: Value) {
        self.supervisor.link.deliver(message).await;
    }

    async fn connection(&self) -> Result<Arc<Connection>, String> {
        let mut standing = self.supervisor.standing.subscribe();
        let is_decided = |standing: &Standing| match &standing.connection {
            Some(connection) => !connection.lost.is_cancelled(),
            None => standing.state != State::Connecting,
        };
        let _ =
            tokio::time::timeout(self.launch().start_timeout() + LAST_WORDS, standing.wait_for(is_decided))
                .await
                .map(drop);
        let connection = standing.borrow().connection.clone();
        connection.ok_or_else(|| self.trouble().unwrap_or_default())
    }

    async fn take_fault(&self, fault: Fault, connection: &Arc<Connection>) -> String {
        let (name, supervisor) = (self.name(), &self.supervisor);
        supervisor.keep_challenge(&fault);
        match fault {
            Fault::Lost(why) => {
                connection.lost.cancel();
                let mut standing = supervisor.standing.subscribe();
                let is_gone = |standing: &Standing| {
                    !standing.connection.as_ref().is_some_and(|it| Arc::ptr_eq(it, connection))
                };
                let _ = tokio::time::timeout(LAST_WORDS, standing.wait_for(is_gone)).await.map(drop);
                let why = if supervisor.launch.remote().is_some() {
                    why
                } else {
                    standing.borrow().last_failure.clone()
                };
                format!("The MCP server {name} went away, and may or may not have done the work: {why}")
            }
            Fault::Unauthorized(_) => {
                connection.lost.cancel();
                login_advice(name, &fault)
            }
            Fault::MoreScope(_) => login_advice(name, &fault),
            Fault::NeedsVisits(_) => format!(
                "The MCP server {name} did nothing: {fault}. The user has the address. Call again once they are done."
            ),
            Fault::Refused(why) | Fault::Other(why) => format!("The MCP server {name} failed: {why}"),
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        lock(&self.task).iter().for_each(|(handle, _)| handle.abort());
    }
}
