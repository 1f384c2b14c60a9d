//! What the terminal does for each slash command that has a screen. The table of them is the server's.

mod export;
pub(crate) mod reports;
mod session;

use nibiru_protocol::{BuiltInCommand, SlashCommand, split_command};

use crate::complete::Command;
use crate::screens;
use crate::ui::Ui;

/// Runs `text` if it is one of nibiru's own commands, and returns whether it was.
pub(crate) fn run(text: &str, ui: &mut Ui) -> bool {
    let Some((name, arguments)) = split_command(text).filter(|_| text.starts_with('/')) else { return false };
    let Some(command) = ui.session.built_in_commands.iter().find(|command| command.is_named(name)) else {
        return false;
    };
    match command.screen {
        Some(screen) => opener(screen)(ui, arguments),
        None => ui.queue(text.trim_end().to_owned(), text.trim_end().to_owned(), Vec::new()),
    }
    true
}

/// What it gives takes the text after the command's name.
fn opener(screen: nibiru_protocol::Screen) -> fn(&mut Ui, &str) {
    use nibiru_protocol::Screen::*;
    match screen {
        Help => screens::help::help,
        Background => session::background,
        App => session::open_app,
        Dashboard => screens::dashboard::open,
        Stop => session::stop,
        Clear => session::clear,
        Resume => screens::resume::open,
        Rewind => screens::rewind::open,
        Redo => screens::rewind::redo,
        Branches => screens::rewind::branches,
        Branch => session::branch,
        Rename => session::rename,
        Model => screens::model::model,
        Effort => screens::model::effort,
        Plan => session::plan,
        Diff => screens::review::open,
        Review => screens::review::ask_model,
        Btw => session::btw,
        Cd => session::change_folder,
        Tasks => screens::tasks::open,
        Context => screens::context::open,
        Inspect => screens::inspect::open,
        Cost => reports::cost,
        Usage => screens::usage::open,
        Step => screens::step::toggle,
        Status => reports::status,
        Copy => export::copy,
        Export => export::export,
        AddDir => session::add_dir,
        Permissions => screens::permissions::open,
        Trust => screens::trust::open,
        Config => screens::config::open,
        Memory => screens::memory::open,
        Skills => screens::skills::open,
        Agents => screens::agents::open,
        Mcp => screens::mcp::open,
        Hooks => screens::hooks::open,
        Plugin => screens::plugin::open,
        Doctor => screens::doctor::open,
        Keybindings => screens::help::keybindings,
        Login => screens::login::login,
        Logout => screens::login::logout,
        Exit => |ui, _| screens::ending::exit(ui),
    }
}

/// nibiru's own commands, then the skills.
pub(crate) fn listed(ui: &Ui) -> Vec<Command> {
    ui.session.commands(true).map(offered).collect()
}

/// As [`listed`], with the aliases.
pub(crate) fn all(ui: &Ui) -> Vec<Command> {
    let aliases =
        ui.session.built_in_commands.iter().flat_map(|BuiltInCommand { command, aliases, .. }| {
            let description = format!("The same as /{}", command.name);
            aliases.iter().map(move |alias| Command {
                name: alias.clone(),
                description: description.clone(),
                ..offered(command)
            })
        });
    listed(ui).into_iter().chain(aliases).collect()
}

fn offered(command: &SlashCommand) -> Command {
    Command {
        name: command.name.clone(),
        hint: command.argument_hint.clone(),
        description: command.description.lines().next().unwrap_or_default().to_owned(),
    }
}
