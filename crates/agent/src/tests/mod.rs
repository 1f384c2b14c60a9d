//! The parts by themselves, on real files and processes. No agent is built, and no loop runs.

mod context;
mod gate;
mod hooks;

use std::sync::{Arc, Weak};

use async_trait::async_trait;
use nibiru_session::{Conversation, Log, Store};
use nibiru_testkit::{Server, Step, Workspace};
use serde_json::Value;
use tokio::sync::mpsc::UnboundedReceiver;

use crate::assignment::Assignment;
use crate::base::Base;
use crate::choice::ModelChoice;
use crate::events::Events;
use crate::hooks::{Handlers, Hooks};
use crate::journal::Journal;
use crate::loaded::Loaded;
use crate::mcp::McpAccess;
use crate::permissions::Permissions;
use crate::role::Role;
use crate::session_config::SessionConfig;
use crate::shared::Shared;
use crate::toolbox::Toolbox;
use crate::{Event, Front, Mode, Places, Setup};

struct Parts {
    base: Base,
    hooks: Arc<Hooks>,
    events: UnboundedReceiver<Event>,
    model: Server,
    workspace: Workspace,
    _handlers: Arc<Echo>,
}

/// Stands in for the MCP servers, and answers a hook with the input that it was given.
struct Echo;

#[async_trait]
impl Handlers for Echo {
    async fn investigate(self: Arc<Self>, _: Assignment) -> Result<String, String> {
        Err("there are no subagents here".into())
    }

    async fn call_server_tool(&self, _: &str, _: &str, input: Value) -> Result<String, String> {
        Ok(input.to_string())
    }
}

impl Parts {
    /// `settings` are the user's own.
    fn with(settings: Value) -> Self {
        let model = Server::always(Step::text("Unused.")).aside(Step::text("The notes."));
        let workspace = Workspace::new().with_server(&model);
        workspace.write_home(".claude/settings.json", settings.to_string());
        let places =
            Places::find(&workspace.variables().into_iter().collect(), &workspace.project()).unwrap();
        let paths = Store::new(&places.nibiru_home, &places.start).paths("session");
        let log = Log::create(paths.clone(), &places.start, None).unwrap();
        let setup = Setup::new(places, Front::Host);
        let loaded = Loaded::new(&setup, None);
        let provider = loaded.open_model(None).unwrap();
        let config = Arc::new(SessionConfig::new(setup, paths, loaded));
        let (sender, events) = Events::new();
        let journal = Arc::new(Journal::new(log, Conversation::default(), config.clone(), sender.clone()));
        let permissions =
            Permissions::new(config.clone(), sender.clone(), journal.clone(), Mode::Manual, Vec::new());
        let choice = ModelChoice::new(config.clone(), sender.clone(), provider, None);
        let base = Base::main(config, sender, journal, permissions, Role::main(None), choice);
        let echo = Arc::new(Echo);
        let handlers: Weak<Echo> = Arc::downgrade(&echo);
        let hooks = Arc::new(Hooks::new(&base, None, handlers));
        Self { base, hooks, events, model, workspace, _handlers: echo }
    }

    /// With only the file tools and the shell.
    fn toolbox(&self) -> (Shared, Arc<Toolbox>) {
        let shared = Shared::new(&self.base, &self.hooks);
        shared.shell_env.update();
        let toolbox = Toolbox::new(&self.base, Arc::new(McpAccess::new(&self.base, shared.servers.clone())));
        toolbox
            .install([nibiru_tools::files::tools(self.base.seen.clone()), self.base.shell.tools()].concat());
        (shared, toolbox)
    }

    /// All that the model would be sent.
    fn conversation(&self) -> String {
        serde_json::to_string(self.base.journal.view().messages()).unwrap()
    }
}
