//! Ctrl+O: the whole conversation with nothing folded, laid out afresh for the terminal's width.

use crate::screen::{Pager, Sections};
use crate::text::Line;
use crate::ui::Ui;
use crate::view::Area;

/// `appendix` comes after the conversation.
pub(crate) fn whole(appendix: Vec<Line>) -> Pager {
    Pager::new("Transcript", Whole { appendix }).following()
}

struct Whole {
    appendix: Vec<Line>,
}

impl Sections for Whole {
    fn count(&self, ui: &Ui) -> usize {
        ui.session.chat.pieces.len() + 1
    }

    fn is_growing(&self, ui: &Ui) -> bool {
        ui.session.chat.is_busy()
    }

    fn lines(&self, index: usize, ui: &Ui, area: &Area) -> Vec<Line> {
        if index < ui.session.chat.pieces.len() {
            return ui.chat().in_full(index, area);
        }
        let appendix = self
            .appendix
            .iter()
            .flat_map(|line| line.wrap_code(area.width, &Line::default(), &Line::default(), &area.theme));
        ui.chat().running_calls(area).into_iter().chain([Line::default()]).chain(appendix).collect()
    }
}
