//! One running server, and what it has said unasked.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use nibiru_config::LspServer;
use nibiru_host::lock;
use nibiru_host::process::{Child, Pipe, Program, duplex};
use serde_json::{Value, json};
use tokio::sync::OnceCell;
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;
use url::Url;

use super::documents::Documents;
use super::rpc::Rpc;
use super::{Error, Launch};
use crate::excerpt;

pub(super) const LOOK_AGAIN: Duration = Duration::from_millis(5);
/// Servers register their abilities, and announce that they are loading, just after they have started.
const SETTLING: Duration = Duration::from_millis(100);

/// Dropping it ends the process.
pub(super) struct Server {
    pub(super) definition: LspServer,
    pub(super) root: PathBuf,
    pub(super) rpc: Arc<Rpc>,
    pub(super) heard: Arc<Mutex<Heard>>,
    pub(super) documents: Mutex<Documents>,
    /// The answer to `initialize`, which a task of its own waits for: a slow start outlasts any one question.
    started: Arc<OnceCell<Result<(), Error>>>,
    _tasks: [AbortOnDropHandle<()>; 2],
    _child: Child,
}

#[derive(Default)]
pub(super) struct Heard {
    /// It takes `textDocument/diagnostic`.
    pub(super) answers_pulls: bool,
    pub(super) published: HashMap<PathBuf, Published>,
    /// The tokens of the work that it has reported and not finished.
    at_work: HashSet<String>,
    /// It has been idle at least once, so it has loaded the project.
    has_loaded: bool,
    last_error_line: String,
}

pub(super) struct Published {
    pub(super) at: Instant,
    pub(super) version: Option<u64>,
    pub(super) diagnostics: Value,
}

impl Server {
    pub(super) fn start(launch: &Launch) -> Result<Self, Error> {
        Self::spawn(launch).map_err(|error| Error::Start(error.to_string()))
    }

    fn spawn(launch: &Launch) -> io::Result<Self> {
        let definition = launch.definition;
        let root = launch.root.join(definition.workspace_folder.as_deref().unwrap_or_default());
        let root: PathBuf = root.components().collect();
        let argv: Vec<OsString> =
            [&definition.command].into_iter().chain(&definition.args).map(Into::into).collect();
        let mut env = launch.env.clone();
        for (name, value) in &definition.env {
            env.set(name, value);
        }
        let ((input, output, [stdin, stdout]), (mut errors, stderr)) = (duplex()?, Pipe::open()?);
        let mut child = (launch.spawn)(Program {
            argv: &argv,
            cwd: &root,
            env: &env,
            stdio: [stdin, stdout, stderr.into()],
        })?;
        child.tie_to_this_process();

        let heard = Arc::<Mutex<Heard>>::default();
        let (shared, settings) = (heard.clone(), definition.settings.clone());
        let rpc = Arc::new(Rpc::new(input, output, move |method, params| {
            lock(&shared).take(method, params, &settings)
        }));
        let shared = heard.clone();
        let read_errors = async move {
            loop {
                let text = String::from_utf8_lossy(errors.next().await);
                if let Some(line) = text.lines().rfind(|line| !line.trim().is_empty()) {
                    lock(&shared).last_error_line = excerpt(line, 300);
                }
            }
        };
        let started = Arc::<OnceCell<_>>::default();
        let (outcome, greeting) =
            (started.clone(), initialize(rpc.clone(), heard.clone(), root.clone(), definition.clone()));
        let greet = async move { _ = outcome.set(greeting.await) };
        let tasks = [tokio::spawn(read_errors), tokio::spawn(greet)].map(AbortOnDropHandle::new);
        let (definition, documents) = (definition.clone(), Mutex::default());
        Ok(Self { definition, root, rpc, heard, documents, started, _tasks: tasks, _child: child })
    }

    /// Does `work` once the server is ready, and gives up after `limit`.
    pub(super) async fn within<T>(
        &self,
        limit: Duration,
        work: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, Error> {
        let outcome = tokio::time::timeout(limit, async {
            self.ready().await?;
            work.await
        });
        match outcome.await {
            Ok(Err(Error::Crashed(why))) => {
                // Its last words may still be on their way.
                tokio::time::sleep(LOOK_AGAIN).await;
                let last = &lock(&self.heard).last_error_line;
                Err(Error::Crashed(if last.is_empty() { why } else { format!("{why} ({last})") }))
            }
            Ok(outcome) => outcome,
            Err(_) if self.is_loading() => Err(Error::Loading),
            Err(_) => Err(Error::Silent(limit)),
        }
    }

    /// Whether it says that it is busy with its first look at the project.
    pub(super) fn is_loading(&self) -> bool {
        let heard = lock(&self.heard);
        !heard.has_loaded && !heard.at_work.is_empty()
    }

    async fn ready(&self) -> Result<(), Error> {
        while !self.started.initialized() || self.is_loading() {
            self.rpc.require_alive()?;
            tokio::time::sleep(LOOK_AGAIN).await;
        }
        lock(&self.heard).has_loaded = true;
        self.started.get().cloned().unwrap_or(Ok(()))
    }
}

async fn initialize(
    rpc: Arc<Rpc>,
    heard: Arc<Mutex<Heard>>,
    root: PathBuf,
    definition: LspServer,
) -> Result<(), Error> {
    let dynamic = json!({"dynamicRegistration": true});
    let params = json!({
        // In the sandbox it could not see this process, and would exit.
        "processId": null,
        "clientInfo": {"name": "nibiru"},
        "rootUri": uri(&root),
        "workspaceFolders": [{"uri": uri(&root), "name": root.file_name().unwrap_or_default().to_string_lossy()}],
        "initializationOptions": definition.initialization_options,
        "capabilities": {
            "window": {"workDoneProgress": true},
            "workspace": {"configuration": true, "didChangeWatchedFiles": dynamic, "symbol": {}},
            "textDocument": {
                "synchronization": {},
                "diagnostic": dynamic,
                "publishDiagnostics": {"versionSupport": true},
                "hover": {"contentFormat": ["markdown", "plaintext"]},
                "documentSymbol": {"hierarchicalDocumentSymbolSupport": true},
                "definition": {}, "implementation": {}, "references": {}, "callHierarchy": {}, "rename": {},
            },
        },
    });
    let limit = definition.startup_timeout.map_or(Duration::MAX, Duration::from_millis);
    let answer = match tokio::time::timeout(limit, rpc.request("initialize", params)).await {
        Ok(Err(Error::Refused(why))) => Err(Error::Start(why)),
        Ok(answer) => answer,
        Err(_) => Err(Error::Start(format!("it took over {limit:?}"))),
    }?;
    lock(&heard).answers_pulls |= answer["capabilities"]["diagnosticProvider"].is_object();
    rpc.notify("initialized", json!({}));
    if !definition.settings.is_null() {
        rpc.notify("workspace/didChangeConfiguration", json!({"settings": definition.settings}));
    }
    tokio::time::sleep(SETTLING).await;
    Ok(())
}

impl Heard {
    /// Gives the answer, in case it is a request.
    fn take(&mut self, method: &str, params: Value, settings: &Value) -> Value {
        let list = |field: &str| params[field].as_array().into_iter().flatten();
        match method {
            "textDocument/publishDiagnostics" => {
                let (version, diagnostics) = (params["version"].as_u64(), params["diagnostics"].clone());
                let published = Published { at: Instant::now(), version, diagnostics };
                self.published.extend(path_of(&params["uri"]).map(|path| (path, published)));
            }
            "client/registerCapability" => {
                self.answers_pulls |=
                    list("registrations").any(|it| it["method"] == "textDocument/diagnostic");
            }
            "$/progress" if params["value"]["kind"] == "end" => {
                _ = self.at_work.remove(&params["token"].to_string())
            }
            "$/progress" => _ = self.at_work.insert(params["token"].to_string()),
            "workspace/configuration" => {
                let section = |item: &Value| {
                    let keys = item["section"]
                        .as_str()
                        .into_iter()
                        .flat_map(|section| section.split_terminator('.'));
                    keys.fold(settings, |value, key| &value[key]).clone()
                };
                return list("items").map(section).collect();
            }
            "workspace/applyEdit" => return json!({"applied": false}),
            _ => {}
        }
        Value::Null
    }
}

pub(super) fn uri(path: &Path) -> String {
    Url::from_file_path(path).map(String::from).unwrap_or_default()
}

pub(super) fn path_of(uri: &Value) -> Option<PathBuf> {
    Url::parse(uri.as_str()?).ok()?.to_file_path().ok()
}
