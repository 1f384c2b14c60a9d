//! `/copy` and `/export`. Both take the source, never the wrapped text on the screen.

use std::fs::File;
use std::io::Write;

use nibiru_ops::Masker;
use nibiru_ops::sessions::{call_as_markdown, fenced, join_parts};

use crate::transcript::{Block, Roots};
use crate::ui::{Effect, Ui};
use crate::{clipboard, format};

pub(super) fn copy(ui: &mut Ui, which: &str) {
    let Some(back) =
        (if which.is_empty() { Some(0) } else { which.parse::<usize>().ok().and_then(|n| n.checked_sub(1)) })
    else {
        return ui.complain("Give a number: /copy 2 copies the answer before the last.");
    };
    let Some(text) = ui.chat.answers().nth(back).map(|text| text.trim().to_owned()) else {
        return ui.complain("There is no such answer yet.");
    };
    ui.say(format!("Copied {}.", format::count(text.lines().count(), "line")));
    ui.effects.push_back(Effect::Signal(clipboard::sequence(&text)));
    let env = ui.config.child_env.clone();
    ui.spawn(async move { clipboard::write(&text, &env).await }, |_, ()| {});
}

pub(super) fn export(ui: &mut Ui, name: &str) {
    let made_up = format!("nibiru-{}.md", jiff::Zoned::now().strftime("%Y-%m-%d-%H%M%S"));
    let mut path = ui.resolve(name);
    if path.is_dir() {
        path.push(made_up);
    }
    let parts: Vec<String> =
        ui.chat.blocks().iter().filter_map(|block| markdown(block, &ui.chat.roots)).collect();
    let text = match Masker::new(&ui.config) {
        Ok(masker) => join_parts(parts, Some(masker)),
        Err(error) => return ui.complain(format!("Cannot mask the export: {error}")),
    };
    let shown = ui.chat.roots.show(&path);
    match File::create_new(&path).and_then(|mut file| writeln!(file, "{text}")) {
        Ok(()) => ui.say(format!("Saved the conversation in {shown}.")),
        Err(error) => ui.complain(format!("Cannot make {shown}: {error}. Give another name.")),
    }
}

fn markdown(block: &Block, roots: &Roots) -> Option<String> {
    Some(match block {
        Block::Prompt { text, .. } => format!("## You\n\n{}\n\n## nibiru", text.trim()),
        Block::Answer(text) => text.trim().to_owned(),
        Block::Call(result) | Block::Shell(result) => call_as_markdown(result, |path| roots.show(path)),
        Block::Check(run) => {
            format!(
                "**Check {}**\n\n{}",
                if run.passed { "passed" } else { "failed" },
                fenced("", &format!("{}\n{}", run.command, run.output))
            )
        }
        Block::Compacted(compacted) => format!("**Compacted**\n\n{}", compacted.summary.as_ref()?),
        Block::Closing(report) => format!("*{}*", report.ending.describe()?),
        Block::Thinking(_) | Block::Note(..) | Block::Drawn(_) => return None,
    })
}
