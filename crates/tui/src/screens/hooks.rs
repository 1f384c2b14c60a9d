//! `/hooks`: the hooks in force, each with its file and its last run.

use std::path::PathBuf;
use std::time::Duration;

use nibiru_protocol::{HookStatus, Query, Report, Row};

use super::editing;
use super::facts::{excerpt, facts};
use crate::format;
use crate::screen::{Flow, List, Picker};
use crate::text::Line;
use crate::ui::Ui;
use crate::view::Area;

pub(crate) fn open(ui: &mut Ui, _: &str) {
    ui.query(Query::Hooks, |ui, report| {
        let Report::Hooks(hooks) = report else { return };
        if hooks.is_empty() {
            return ui.say("No hook is in force. They go under \"hooks\" in a settings file.");
        }
        let rows = hooks.into_iter().map(|hook| {
            let label = format!("{} {}", hook.event, hook.matcher);
            let outcome = hook.last_run.as_ref().map(|run| format!("[{}] ", run.outcome)).unwrap_or_default();
            let (detail, origin) = (outcome + &excerpt(&hook.handler), hook.origin.clone());
            Row::new(hook, label).detail(detail).keywords(origin)
        });
        let picker = Picker::new("Hooks", List::searchable(rows), |ui, hook: &HookStatus| {
            let Some(file) = file_of(&hook.origin) else { return Flow::Stay };
            editing::edit(ui, file, "", |_| {});
            Flow::Close
        });
        ui.open(picker.preview(explain).hints(&["enter to open its file", "esc to go back"]));
    });
}

/// An origin may end in a line number, or be no file at all.
fn file_of(origin: &str) -> Option<PathBuf> {
    let names = [Some(origin), origin.rsplit_once(':').map(|(path, _)| path)];
    names.into_iter().flatten().map(PathBuf::from).find(|path| path.is_file())
}

fn explain(hook: &HookStatus, area: &Area) -> Vec<Line> {
    let last = hook.last_run.as_ref().map_or_else(
        || "none in this session".to_owned(),
        |run| format!("{}, after {}", run.outcome, format::duration(Duration::from_millis(run.duration_ms))),
    );
    facts(&[("From", &hook.origin), ("Last run", &last), ("Runs", &hook.handler)], area)
}
