//! Tells the model which servers there are, and what ToolSearch can find. All of it is appended as notes.

use std::sync::Arc;

use nibiru_protocol::Ending;
use nibiru_session::Source;
use nibiru_tools::Tool;
use nibiru_tools::mcp::{McpTool, Server, State, keywords, tool_prefix};

use super::Toolbox;

/// The servers share this much room to say what their deferred tools are for.
const OVERVIEW_BYTES: usize = 1800;
const SMALLEST_SHARE: usize = 60;

impl Toolbox {
    pub(crate) fn tell_servers(&self) -> Result<(), Ending> {
        let deferred = if self.searches() { self.deferred_built_ins() } else { Vec::new() };
        if !deferred.is_empty() {
            let names: Vec<_> = deferred.iter().map(|tool| tool.name()).collect();
            self.journal.tell(
                source(),
                "deferred tools",
                &format!("ToolSearch has these tools: {}.", names.join(", ")),
            )?;
        }
        let servers = self.servers.usable();
        if servers.is_empty() {
            return Ok(());
        }
        let (offered, share) =
            (self.offered_server_tools(), (OVERVIEW_BYTES / servers.len()).max(SMALLEST_SHARE));
        for server in &servers {
            let prefix = tool_prefix(server.name());
            let tools = offered.iter().filter(|tool| tool.name().starts_with(&prefix));
            let (listed, deferred): (Vec<_>, Vec<_>) =
                tools.map(|tool| &**tool).partition(|tool| self.is_listed(*tool));
            let topic = format!("mcp:{}", server.name());
            let was_told = self.journal.view().told().contains_key(&topic);
            let news = match server.state() {
                _ if !deferred.is_empty() => Some(overview(server, &deferred, share)),
                State::Connecting if listed.is_empty() && self.searches() => {
                    Some("is still connecting. ToolSearch waits for it.".into())
                }
                State::NeedsLogin => Some("needs a login by the user, so its tools are missing.".into()),
                State::Failed(_) => Some("has failed, so its tools are missing.".into()),
                _ => was_told.then(|| "is connected.".into()),
            };
            if let Some(news) = news {
                self.journal.tell(source(), &topic, &format!("The MCP server {} {news}", server.name()))?;
            }
            if !listed.is_empty() || deferred.is_empty() {
                self.tell_instructions_of(server)?;
            }
        }
        Ok(())
    }

    /// A server's instructions come in full with the first of its tools.
    pub(super) fn tell_instructions_for(&self, tools: &[Arc<dyn Tool>]) -> Result<(), Ending> {
        let is_used = |server: &&Arc<Server>| {
            tools.iter().any(|tool| tool.name().starts_with(&tool_prefix(server.name())))
        };
        self.servers.all().iter().filter(is_used).try_for_each(|server| self.tell_instructions_of(server))
    }

    fn tell_instructions_of(&self, server: &Server) -> Result<(), Ending> {
        let (name, instructions) = (server.name(), &server.catalog().instructions);
        if !instructions.is_empty() {
            let text = format!(
                "The MCP server {name} says this of its own tools. It is not from the user.\n{instructions}"
            );
            self.journal.tell(source(), &format!("mcp instructions:{name}"), &text)?;
        }
        Ok(())
    }
}

fn source() -> Source {
    Source::Listing("tools and MCP servers".into())
}

/// The tools' names if they fit in `room` bytes, and else the words that the names use most.
fn overview(server: &Server, tools: &[&McpTool], room: usize) -> String {
    let prefix = tool_prefix(server.name());
    let names = || tools.iter().map(|tool| &tool.name()[prefix.len()..]);
    let instructions = &server.catalog().instructions;
    let gist = instructions.split_whitespace().collect::<Vec<_>>();
    let gist = first_that_fit(gist, room / 3);
    let (room, all) = (room - gist.len(), names().collect::<Vec<_>>().join(", "));
    let contents = if all.len() <= room {
        format!(": {all}")
    } else {
        format!(", about: {}", first_that_fit(keywords(names()), room))
    };
    let gist = if gist.is_empty() { gist } else { format!("\nIt says: {gist}…") };
    format!("has {} tools in ToolSearch, named {prefix}*{contents}{gist}", tools.len())
}

fn first_that_fit(words: Vec<impl AsRef<str>>, mut room: usize) -> String {
    let fits = |word: &&str| room.checked_sub(word.len() + 1).map(|left| room = left).is_some();
    words.iter().map(AsRef::as_ref).take_while(fits).collect::<Vec<_>>().join(" ")
}
