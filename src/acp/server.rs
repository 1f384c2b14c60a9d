//! Answers what belongs to no session, and hands the rest to the session that it names.

use std::collections::HashMap;
use std::sync::Arc;

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::schema::{self as acp, ClientRequest, SessionId};
use agent_client_protocol::v1::{ConnectionTo, Responder};
use agent_client_protocol::{Client, Error, ErrorCode};
use nibiru_agent::{SessionChoice, Setup};
use nibiru_config::Places;
use nibiru_ops::sessions::{self, Reach};
use nibiru_session::{Store, Summary};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio::task::JoinHandle;

use super::editor::Editor;
use super::opening::{Kind, Opening, places_at};
use super::{Message, invalid, refuse, respond};

const SESSIONS_PER_PAGE: usize = 100;

pub(super) struct Server {
    template: Setup,
    capabilities: Arc<acp::ClientCapabilities>,
    sessions: HashMap<SessionId, Handle>,
}

/// Dropping `messages` closes the session, and `task` ends when it has.
struct Handle {
    messages: UnboundedSender<Message>,
    task: JoinHandle<()>,
}

impl Server {
    pub(super) fn new(template: Setup) -> Self {
        Self { template, capabilities: Arc::default(), sessions: HashMap::new() }
    }

    /// It never waits, so one session cannot hold up another.
    pub(super) fn take(&mut self, message: Message, connection: &ConnectionTo<Client>) {
        let (request, responder) = match message {
            Message::Cancel(cancel) => return self.pass(&cancel.session_id.clone(), Message::Cancel(cancel)),
            Message::Request(request, responder) => (request, responder),
        };
        let id = match &*request {
            ClientRequest::PromptRequest(request) => request.session_id.clone(),
            ClientRequest::SetSessionModeRequest(request) => request.session_id.clone(),
            ClientRequest::SetSessionConfigOptionRequest(request) => request.session_id.clone(),
            ClientRequest::CloseSessionRequest(request) => request.session_id.clone(),
            _ => return self.answer(*request, responder, connection),
        };
        self.pass(&id, Message::Request(request, responder));
    }

    pub(super) async fn close(self) {
        let tasks: Vec<_> = self.sessions.into_values().map(|handle| handle.task).collect();
        futures_util::future::join_all(tasks).await;
    }

    fn pass(&self, id: &SessionId, message: Message) {
        let undelivered = match self.sessions.get(id) {
            Some(handle) => handle.messages.send(message).err().map(|returned| returned.0),
            None => Some(message),
        };
        if let Some(Message::Request(_, responder)) = undelivered {
            let why = format!("the session {id} is not open; open it with session/load");
            refuse(responder, Error::new(ErrorCode::RESOURCE_NOT_FOUND, why));
        }
    }

    fn answer(&mut self, request: ClientRequest, responder: Responder, connection: &ConnectionTo<Client>) {
        let (kind, id, cwd, more_dirs, servers) = match request {
            ClientRequest::NewSessionRequest(it) => {
                let id = SessionId::new(uuid::Uuid::new_v4().to_string());
                (Kind::New, id, it.cwd, it.additional_directories, it.mcp_servers)
            }
            ClientRequest::LoadSessionRequest(it) => {
                (Kind::Load, it.session_id, it.cwd, it.additional_directories, it.mcp_servers)
            }
            ClientRequest::ResumeSessionRequest(it) => {
                (Kind::Resume, it.session_id, it.cwd, it.additional_directories, it.mcp_servers)
            }
            ClientRequest::InitializeRequest(request) => {
                self.capabilities = request.client_capabilities.into();
                return respond(responder, Ok(introduction(&self.capabilities)));
            }
            ClientRequest::ListSessionsRequest(request) => {
                let places = self.template.places.clone();
                return drop(tokio::task::spawn_blocking(move || respond(responder, list(request, &places))));
            }
            _ => return refuse(responder, Error::method_not_found()),
        };
        let editor =
            Editor { connection: connection.clone(), session: id, capabilities: self.capabilities.clone() };
        match (Opening { kind, cwd, more_dirs, servers }).setup(&self.template, &editor) {
            Ok(setup) => self.open(setup, editor, responder),
            Err(error) => refuse(responder, error),
        }
    }

    fn open(&mut self, mut setup: Setup, editor: Editor, responder: Responder) {
        self.sessions.retain(|_, handle| !handle.task.is_finished());
        let (id, (messages, inbox)) = (editor.session.clone(), unbounded_channel());
        // A session that is loaded again must first let go of its log.
        let earlier = self.sessions.remove(&id).map(|handle| handle.task);
        let task = tokio::spawn(async move {
            let was_open = !futures_util::future::join_all(earlier).await.is_empty();
            let (store, id) =
                (Store::new(&setup.places.nibiru_home, &setup.places.start), editor.session.to_string());
            // One that closed before its first prompt has left no log.
            if was_open && store.find(&id).is_err() {
                (setup.session, setup.session_id) = (SessionChoice::New, Some(id));
            }
            if let Some(session) = super::opening::open(setup, editor, responder).await {
                session.run(inbox).await;
            }
        });
        self.sessions.insert(id, Handle { messages, task });
    }
}

fn introduction(editor: &acp::ClientCapabilities) -> acp::InitializeResponse {
    let sessions = acp::SessionCapabilities::new()
        .list(acp::SessionListCapabilities::new())
        .resume(acp::SessionResumeCapabilities::new())
        .close(acp::SessionCloseCapabilities::new())
        .additional_directories(acp::SessionAdditionalDirectoriesCapabilities::new());
    let capabilities = acp::AgentCapabilities::new()
        .load_session(true)
        .prompt_capabilities(acp::PromptCapabilities::new().image(true).embedded_context(true))
        .mcp_capabilities(acp::McpCapabilities::new().http(true).sse(true))
        .session_capabilities(sessions);
    let login =
        acp::AuthMethodTerminal::new("login", "Sign in, or store an API key").args(vec!["--login".into()]);
    let auth_methods = if editor.auth.terminal { vec![acp::AuthMethod::Terminal(login)] } else { Vec::new() };
    acp::InitializeResponse::new(ProtocolVersion::V1)
        .auth_methods(auth_methods)
        .agent_capabilities(capabilities)
        .agent_info(acp::Implementation::new("nibiru", env!("CARGO_PKG_VERSION")))
}

/// The cursor counts the logs that earlier pages have passed.
fn list(request: acp::ListSessionsRequest, places: &Places) -> Result<acp::ListSessionsResponse, Error> {
    let passed = request.cursor.map_or(Ok(0), |cursor| cursor.parse::<usize>());
    let passed = passed.map_err(|_| invalid("the cursor is not one that session/list gave"))?;
    let logs = match request.cwd {
        Some(cwd) => sessions::logs(&places_at(&cwd, places)?, Reach::ThisFolder),
        None => sessions::logs(places, Reach::Everywhere),
    };
    let mut logs = logs.into_iter().skip(passed);
    let describe = |summary: Summary| {
        let title = summary.title.unwrap_or_else(|| crate::commands::excerpt(&summary.first_prompt));
        let modified = jiff::Timestamp::try_from(summary.modified).ok().map(|time| time.to_string());
        acp::SessionInfo::new(summary.paths.id().to_owned(), summary.cwd).title(title).updated_at(modified)
    };
    let page = logs.by_ref().take(SESSIONS_PER_PAGE).filter_map(Summary::read).map(describe).collect();
    let next = logs.next().map(|_| (passed + SESSIONS_PER_PAGE).to_string());
    Ok(acp::ListSessionsResponse::new(page).next_cursor(next))
}
