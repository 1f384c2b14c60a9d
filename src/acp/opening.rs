//! Opens a session as an editor asks for it.

use std::path::{Path, PathBuf};

use agent_client_protocol::v1::Responder;
use agent_client_protocol::v1::schema::{self as acp, McpServer};
use agent_client_protocol::{Error, ErrorCode};
use nibiru_agent::{SessionChoice, Setup};
use nibiru_config::Places;
use nibiru_protocol::request::{ListModels, Start};
use nibiru_protocol::{Capabilities, RequestError};
use serde_json::{Value, json};

use super::editor::Editor;
use super::session::Session;
use super::{failed, invalid, refuse, respond};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    New,
    Load,
    /// As `Load`, for an editor that still shows the conversation.
    Resume,
}

pub(super) struct Opening {
    pub kind: Kind,
    pub cwd: PathBuf,
    pub more_dirs: Vec<PathBuf>,
    pub servers: Vec<McpServer>,
}

impl Opening {
    pub(super) fn setup(self, template: &Setup, editor: &Editor) -> Result<Setup, Error> {
        let (mut setup, id) = (template.clone(), editor.session.to_string());
        // Anything else would be taken for a title, and could name a session that is open under its id.
        uuid::Uuid::try_parse(&id).map_err(|_| invalid(format!("`{id}` is not a session's id")))?;
        setup.places = places_at(&self.cwd, &template.places)?;
        match self.kind {
            Kind::New => setup.session_id = Some(id),
            Kind::Load | Kind::Resume => setup.session = SessionChoice::Named(id),
        }
        setup.wants_history = self.kind == Kind::Load;

        // Opening a stranger's folder in an editor is no consent to run its hooks.
        setup.flags.headless = false;
        setup.flags.add_dirs.extend(self.more_dirs);
        if !self.servers.is_empty() {
            let servers = self.servers.into_iter().map(definition).collect::<Result<Value, _>>()?;
            setup.flags.mcp_configs.push(json!({"mcpServers": servers}).to_string());
        }
        Ok(setup)
    }
}

pub(super) fn places_at(cwd: &Path, launch: &Places) -> Result<Places, Error> {
    if !cwd.is_absolute() || !cwd.is_dir() {
        return Err(invalid(format!("cwd must be the absolute path of a folder; {} is not", cwd.display())));
    }
    Places::find(&launch.env, cwd).map_err(failed)
}

/// A server's name, and its entry as `--mcp-config` takes it.
fn definition(server: McpServer) -> Result<(String, Value), Error> {
    let remote = |kind: &str, url: String, headers: Vec<acp::HttpHeader>| {
        let headers: Value = headers.into_iter().map(|header| (header.name, header.value)).collect();
        json!({"type": kind, "url": url, "headers": headers})
    };
    Ok(match server {
        McpServer::Http(server) => (server.name, remote("http", server.url, server.headers)),
        McpServer::Sse(server) => (server.name, remote("sse", server.url, server.headers)),
        McpServer::Stdio(server) => {
            let env: Value = server.env.into_iter().map(|variable| (variable.name, variable.value)).collect();
            (server.name, json!({"command": server.command, "args": server.args, "env": env}))
        }
        _ => return Err(invalid("an MCP server must use stdio, http or sse")),
    })
}

/// Answers the request that asked for the session, whether it opens or not.
pub(super) async fn open(setup: Setup, editor: Editor, responder: Responder) -> Option<Session> {
    let is_new = setup.session == SessionChoice::New;
    let server = nibiru_server::Server::new(
        setup,
        nibiru_server::ServerOptions { keeps_transcript: false, clear_keeps_id: true, ..Default::default() },
    );
    let mut client = server
        .attach(Capabilities { buffers: editor.capabilities.fs.read_text_file, ..Capabilities::default() });
    match client.call(Start).await {
        Ok(_) => {}
        Err(RequestError::NoModel(why)) if editor.capabilities.auth.terminal => {
            refuse(responder, Error::new(ErrorCode::AUTH_REQUIRED, why));
            return None;
        }
        Err(error) => {
            refuse(responder, failed(error));
            return None;
        }
    }
    let models = client.call(ListModels).await.unwrap_or_default().into_iter().map(|row| row.value).collect();
    let mut session = Session::new(client, editor.clone(), models);
    // The history must come before the answer. Until that, an editor knows no new session to show the rest in.
    let rest = session.take_greeting();
    let (modes, options) = (session.choices.modes(), session.choices.options());
    if is_new {
        let answer = acp::NewSessionResponse::new(editor.session.clone());
        respond(responder, Ok(answer.modes(modes).config_options(options)));
    } else {
        respond(responder, Ok(acp::LoadSessionResponse::new().modes(modes).config_options(options)));
    }
    for message in rest {
        session.react(message);
    }
    Some(session)
}
