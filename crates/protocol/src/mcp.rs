//! What a client sees of MCP servers, and what it can do with them.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// What comes of each is reported by `Event::Session`, or by a notice.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum McpCommand {
    /// Reads the definitions again.
    Refresh,
    Reconnect(String),
    /// It is remembered for this project.
    Enable {
        server: String,
        enabled: bool,
    },
    /// Leads to an `Event::McpLogin`.
    Login(String),
    Logout(String),
    /// An object like `mcpServers`, in place of the one given before.
    SetServers(Value),
    /// What an `sdk` server sends unasked.
    Deliver(McpMessage),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct McpStatus {
    pub name: String,
    pub state: McpState,
    /// Whose settings define it: `user`, `project` and so on.
    pub layer: String,
    /// The file that defines it.
    pub path: PathBuf,
    /// `stdio`, `http`, `sse` or `sdk`.
    pub kind: String,
    /// Its command line or URL, with no variable expanded.
    pub summary: String,
    /// The protocol's `serverInfo`.
    pub identity: Value,
    pub tools: Vec<McpToolInfo>,
    pub is_logged_in: bool,
    /// The end of its stderr and its log messages.
    pub output: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum McpState {
    Connecting,
    Connected,
    NeedsLogin,
    Failed(String),
    Disabled,
    /// Its folder is not trusted, or has gained it since.
    HeldBack,
    /// A setting or a managed file rules it out.
    Blocked,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct McpToolInfo {
    /// As its server knows it.
    pub name: String,
    pub description: String,
    /// An estimate, for its definition.
    pub tokens: u64,
    /// Whether every request carries it. If not, the model finds it with ToolSearch.
    pub is_listed: bool,
}

impl McpStatus {
    /// In the shape that SDK programs know.
    pub fn to_json(&self) -> Value {
        let mut fields = json!({"name": self.name, "status": self.state.name()});
        match &self.state {
            McpState::Failed(why) => fields["error"] = why.as_str().into(),
            McpState::Connected => {
                fields["serverInfo"] = self.identity.clone();
                fields["tools"] = self.tools.iter().map(|tool| json!({"name": tool.name})).collect();
            }
            _ => {}
        }
        fields
    }
}

impl McpState {
    /// For programs.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Connecting => "pending",
            Self::Connected => "connected",
            Self::NeedsLogin => "needs-auth",
            Self::Failed(_) => "failed",
            Self::Disabled | Self::HeldBack | Self::Blocked => "disabled",
        }
    }

    /// For people.
    pub fn describe(&self) -> &'static str {
        match self {
            Self::Connecting => "connecting",
            Self::Connected => "connected",
            Self::NeedsLogin => "needs a login",
            Self::Failed(_) => "failed",
            Self::Disabled => "disabled",
            Self::HeldBack => "not approved",
            Self::Blocked => "blocked by a setting",
        }
    }
}

/// A server's question for the user: a form to fill in, or a page to visit.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Elicitation {
    pub server: String,
    pub message: String,
    /// The form: a JSON Schema for an object of plain values. Null for a page.
    pub schema: Value,
    pub url: Option<String>,
    pub id: Option<String>,
}

impl Elicitation {
    /// As hooks and SDK programs get it.
    pub fn to_json(&self) -> Value {
        let mut fields =
            json!({"mcp_server_name": self.server, "message": self.message, "mode": self.mode()});
        match &self.url {
            Some(url) => fields["url"] = url.as_str().into(),
            None => fields["requested_schema"] = self.schema.clone(),
        }
        if let Some(id) = &self.id {
            fields["elicitation_id"] = id.as_str().into();
        }
        fields
    }

    pub fn mode(&self) -> &'static str {
        if self.url.is_some() { "url" } else { "form" }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Elicited {
    /// With the form's values, or null for a page.
    Accept(Value),
    Decline,
    Cancel,
}

impl Elicited {
    /// Reads `{action, content}`.
    pub fn from_json(answer: &Value) -> Option<Self> {
        match answer["action"].as_str()? {
            "accept" => Some(Self::Accept(answer["content"].clone())),
            "decline" => Some(Self::Decline),
            "cancel" => Some(Self::Cancel),
            _ => None,
        }
    }

    pub fn to_json(&self) -> Value {
        match self {
            Self::Accept(content) if content.is_object() => json!({"action": "accept", "content": content}),
            Self::Accept(_) => json!({"action": "accept"}),
            Self::Decline => json!({"action": "decline"}),
            Self::Cancel => json!({"action": "cancel"}),
        }
    }
}

/// The user should open `url`. The question is withdrawn when the browser comes back; if that runs on
/// another machine, answer with the address at which it ended.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct McpLogin {
    pub server: String,
    pub url: String,
}

/// One JSON-RPC message to or from an `sdk` server.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct McpMessage {
    pub server: String,
    pub message: Value,
}
