//! `/mcp`: each server's state, tools and cost, and what can be done about it.

use nibiru_protocol::Command;
use nibiru_protocol::{McpCommand, McpState, McpStatus, McpToolInfo, Row};

use super::facts::{excerpt, facts};
use crate::format;
use crate::screen::{Flow, List, Picker};
use crate::text::{Line, Style};
use crate::ui::Ui;
use crate::view::Area;

const USAGE: &str = "Write /mcp, or /mcp reconnect|enable|disable|login|logout NAME.";

pub(crate) fn open(ui: &mut Ui, arguments: &str) {
    if !arguments.is_empty() {
        let (action, name) = arguments.split_once(' ').unwrap_or((arguments, ""));
        return match command(action, name.trim()).filter(|_| !name.is_empty()) {
            Some(command) => ui.send(Command::Mcp(command)),
            None => ui.complain(USAGE),
        };
    }
    ui.send(Command::Mcp(McpCommand::Refresh));
    let picker = Picker::new("MCP servers", List::menu([]), |ui, server: &McpStatus| {
        manage(server, ui);
        Flow::Stay
    });
    let row = |server: &McpStatus| Row::new(server.clone(), &server.name).detail(outline(server));
    let picker = picker.refresh(move |ui, list| {
        list.set_rows(ui.session.info.iter().flat_map(|info| &info.mcp_servers).map(row))
    });
    ui.open(
        picker
            .about("Add one with `nibiru mcp add`.")
            .preview(explain)
            .hints(&["enter to manage", "esc to go back"]),
    );
}

fn command(action: &str, name: &str) -> Option<McpCommand> {
    let server = name.to_owned();
    Some(match action {
        "reconnect" => McpCommand::Reconnect(server),
        "enable" | "disable" => McpCommand::Enable { server, enabled: action == "enable" },
        "login" => McpCommand::Login(server),
        "logout" => McpCommand::Logout(server),
        _ => return None,
    })
}

fn manage(server: &McpStatus, ui: &mut Ui) {
    let is_off = matches!(server.state, McpState::Disabled | McpState::HeldBack);
    let is_on = !is_off && server.state != McpState::Blocked;
    let actions = [
        ("tools", "See its tools", !server.tools.is_empty()),
        ("login", "Log in", is_on && matches!(server.kind.as_str(), "http" | "sse")),
        ("reconnect", "Reconnect", is_on),
        ("logout", "Log out", server.is_logged_in),
        ("enable", "Enable", is_off),
        ("disable", "Disable", is_on || server.state == McpState::HeldBack),
    ];
    let rows = actions
        .into_iter()
        .filter(|(.., applies)| *applies)
        .map(|(action, label, _)| Row::new(action, label));
    let (chosen, shown) = (server.clone(), server.clone());
    let picker = Picker::new(&server.name, List::menu(rows), move |ui, action: &&str| {
        let Some(command) = command(action, &chosen.name) else {
            show_tools(&chosen, ui);
            return Flow::Stay;
        };
        ui.send(Command::Mcp(command));
        Flow::Close
    });
    ui.open(picker.intro(move |area| explain(&shown, area)));
}

fn show_tools(server: &McpStatus, ui: &mut Ui) {
    let row = |tool: &McpToolInfo| {
        let cost =
            format!("{} tokens{}", tool.tokens, if tool.is_listed { "" } else { " when searched for" });
        Row::new(tool.description.clone(), &tool.name).detail(cost).keywords(&tool.description)
    };
    let picker = Picker::new(
        format!("Tools of {}", server.name),
        List::searchable(server.tools.iter().map(row)),
        |_, _: &String| Flow::Stay,
    );
    ui.open(
        picker
            .preview(|description, area| area.paragraph(2, &excerpt(description), Style::PLAIN))
            .hints(&["esc to go back"]),
    );
}

fn outline(server: &McpStatus) -> String {
    let (state, count) = (server.state.describe(), server.tools.len());
    let listed: u64 = server.tools.iter().filter(|tool| tool.is_listed).map(|tool| tool.tokens).sum();
    match (count, listed) {
        (0, _) => state.into(),
        (1, 0) => format!("{state}, 1 tool, loaded by search"),
        (_, 0) => format!("{state}, {count} tools, loaded by search"),
        _ => format!("{state}, {}, {listed} tokens a request", format::count(count, "tool")),
    }
}

fn explain(server: &McpStatus, area: &Area) -> Vec<Line> {
    let from = format!("{} ({})", server.path.display(), server.layer);
    let mut lines = facts(
        &[(if server.kind == "stdio" { "Runs" } else { "Address" }, &server.summary), ("From", &from)],
        area,
    );
    match &server.state {
        McpState::Failed(why) => lines.extend(area.paragraph(2, why, area.theme.error)),
        _ => lines.extend(area.paragraph(2, &server.output, area.theme.dim)),
    }
    lines
}
