//! MCP and the web tools, through the real binary, against servers that the tests set up on this machine.

#![allow(clippy::unwrap_used)]

mod client;
mod commands;
mod faults;
mod oauth;
mod outside;
#[path = "../terminal/pty.rs"]
#[allow(dead_code)]
mod pty;
mod screens;
mod search;
#[path = "../cli/support.rs"]
#[allow(dead_code)]
mod support;
mod web;

use nibiru_testkit::Step;
use nibiru_testkit::site;
use serde_json::{Value, json};
use support::Scene;

/// A stdio server in the user's scope. See `server.sh`.
struct Fake<'a> {
    scene: &'a Scene,
    name: &'a str,
}

impl<'a> Fake<'a> {
    /// It has the tool `forecast`, which answers "sleet".
    fn new(scene: &'a Scene, name: &'a str) -> Self {
        let fake = Self { scene, name };
        let script = scene.write_home("server.sh", include_str!("server.sh"));
        define(scene, name, json!({"command": "bash", "args": [script, scene.home().join(name)]}));
        let about = json!({
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}, "prompts": {}},
            "serverInfo": {"name": name, "version": "1"},
        });
        fake.answers("initialize", about)
            .answers("tools_list", json!({"tools": [tool("forecast", "Weather for a city")]}));
        fake.answers("tools_call", said("sleet"));
        fake
    }

    fn answers(&self, method: &str, result: Value) -> &Self {
        self.scene.write_home(format!("{}/{method}.json", self.name), result.to_string());
        self
    }

    fn introduces(&self, change: impl FnOnce(&mut Value)) -> &Self {
        let mut about = serde_json::from_str(&self.file("initialize.json")).unwrap();
        change(&mut about);
        self.answers("initialize", about)
    }

    fn does(&self, method: &str, script: &str) -> &Self {
        self.scene.write_home(format!("{}/{method}.sh", self.name), script);
        self
    }

    /// Empty if it is not there.
    fn file(&self, name: &str) -> String {
        std::fs::read_to_string(self.scene.home().join(self.name).join(name)).unwrap_or_default()
    }
}

fn define(scene: &Scene, name: &str, definition: Value) {
    let path = scene.home().join(".claude.json");
    let mut state = std::fs::read(&path).map_or(json!({}), |bytes| serde_json::from_slice(&bytes).unwrap());
    state["mcpServers"][name] = definition;
    scene.write(path, state.to_string());
}

fn tool(name: &str, description: &str) -> Value {
    json!({"name": name, "description": description, "inputSchema": {"type": "object", "properties": {"city": {"type": "string"}}}})
}

fn said(text: &str) -> Value {
    json!({"content": [{"type": "text", "text": text}]})
}

fn forecast() -> Step {
    Step::call("mcp__sky__forecast", json!({"city": "Lviv"}))
}

fn search(query: &str) -> Step {
    Step::call("ToolSearch", json!({"query": query}))
}

fn dispatch(name: &str, input: Value) -> Step {
    Step::call("CallTool", json!({"name": name, "input": input}))
}

fn hook(event: &str, handler: Value) -> Value {
    json!({"hooks": {event: [{"hooks": [handler]}]}})
}

/// A hook that accepts every form with these values.
fn accepting(content: Value) -> Value {
    let answer = json!({"hookSpecificOutput": {"hookEventName": "Elicitation", "action": "accept", "content": content}});
    hook("Elicitation", json!({"type": "command", "command": format!("cat > asked.json; echo '{answer}'")}))
}
