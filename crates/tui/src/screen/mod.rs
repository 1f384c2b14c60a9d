//! What takes the place of the prompt for a while. Most screens are one of the three here, filled in:
//! a [`Picker`] to choose, an [`Entry`] to type a line, a [`Pager`] to read.

mod entry;
mod list;
mod pager;
mod picker;

use crossterm::event::KeyEvent;

use crate::editor::Field;
use crate::ui::Ui;
use crate::view::{Area, View};
pub(crate) use entry::Entry;
pub(crate) use list::{List, ListKey};
pub(crate) use pager::{Pager, Sections};
pub(crate) use picker::Picker;

/// Open one with [`Ui::open`]. Screens stack, and the top one gets the keys. Ctrl+C arrives as Esc.
pub(crate) trait Screen {
    /// At most `area.height` rows.
    fn view(&mut self, ui: &Ui, area: &Area) -> View;

    fn key(&mut self, key: KeyEvent, ui: &mut Ui) -> Flow;

    /// Where a paste goes.
    fn field(&mut self) -> Option<&mut Field> {
        None
    }

    fn paste(&mut self, text: &str) -> Flow {
        let Some(field) = self.field() else { return Flow::Ignored };
        field.paste(text);
        Flow::Stay
    }

    /// Whether it is drawn on the alternate screen.
    fn is_full_screen(&self) -> bool {
        false
    }

    /// Whether it should close by itself, as a question does that nobody waits on any more.
    fn is_over(&self, _ui: &Ui) -> bool {
        false
    }
}

/// What becomes of a screen after a key. One that it has opened meanwhile comes on top afterwards.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Flow {
    Stay,
    Close,
    /// Closes the screens below it too.
    CloseAll,
    /// The key means nothing here. At one of the agent's questions, it goes to the draft.
    Ignored,
}
