//! ExitPlanMode: approve the plan and pick the next mode, comment on it, or edit it.

use std::cell::RefCell;
use std::rc::Rc;

use crossterm::event::{KeyCode, KeyEvent};
use nibiru_protocol::{Answer, Destination, Pick, QuestionId, Row};

use crate::editor::Field;
use crate::markdown;
use crate::screen::{Flow, List, ListKey, Screen};
use crate::text::Line;
use crate::ui::Ui;
use crate::view::{Area, View, indent};

#[derive(Clone, Copy)]
enum Item {
    Pick(Pick),
    Edit,
}

pub(super) struct Plan {
    id: QuestionId,
    asker: String,
    /// Shared with what runs when the editor returns.
    text: Rc<RefCell<String>>,
    list: List<Item>,
    comment: Option<Field>,
}

impl Plan {
    pub(super) fn new(
        id: QuestionId,
        asker: String,
        text: String,
        menu: Vec<(Pick, String)>,
        ui: &mut Ui,
    ) -> Self {
        print("Plan", text.clone(), ui);
        let row = |(pick, label): (Pick, String)| {
            Row::new(
                Item::Pick(pick),
                if pick == Pick::Refuse { label + ", and say what to change" } else { label },
            )
        };
        let list = List::menu(menu.into_iter().map(row).chain([Row::new(Item::Edit, "Edit it in $EDITOR")]));
        Self { id, asker, text: Rc::new(RefCell::new(text)), list, comment: None }
    }

    fn edit(&self, ui: &mut Ui) {
        let text = self.text.clone();
        ui.edit_text(&self.text.borrow(), move |ui, edited| {
            if edited != text.borrow().trim_end() {
                print("Plan, as you edited it", edited.clone(), ui);
                text.replace(edited);
            }
        });
    }
}

/// A plan goes to the scrollback, where it can be read at any length.
fn print(title: &'static str, text: String, ui: &mut Ui) {
    ui.print(move |area| {
        let body = indent(2, markdown::render(&text, area.inside(2), &area.theme));
        area.heading(title).into_iter().chain([Line::default()]).chain(body).collect()
    });
}

impl Screen for Plan {
    fn view(&mut self, _: &Ui, area: &Area) -> View {
        let mut view =
            View { lines: area.heading(&format!("{}Go ahead with this plan?", self.asker)), caret: None };
        view.gap();
        view.append(self.list.view(area, area.height.saturating_sub(5)));
        view.gap();
        if let Some(field) = &self.comment {
            view.input(
                &Line::new("  Comment: ", area.theme.accent),
                field.view(area.inside(11), &area.theme),
            );
        }
        view.extend(area.hints(&[
            "enter to confirm",
            if self.comment.is_some() { "esc to go back" } else { "esc to stop" },
        ]));
        view
    }

    fn key(&mut self, key: KeyEvent, ui: &mut Ui) -> Flow {
        match (self.comment.take(), key.code) {
            (Some(_), KeyCode::Esc) => {}
            (Some(field), KeyCode::Enter) => {
                return ui.answer(self.id, Answer::pick(Pick::Refuse, field.text()));
            }
            (Some(field), _) => _ = self.comment.insert(field).key(key),
            (None, _) => match (self.list.key(key), self.list.current().copied()) {
                (ListKey::Chosen, Some(Item::Pick(Pick::Refuse))) => self.comment = Some(Field::default()),
                (ListKey::Chosen, Some(Item::Pick(pick))) => {
                    let text = Some(self.text.borrow().clone());
                    return ui
                        .answer(self.id, Answer::Pick { pick, text, destination: Destination::Session });
                }
                (ListKey::Chosen, _) => self.edit(ui),
                (ListKey::Cancelled, _) => return ui.answer(self.id, Answer::pick(Pick::Refuse, "")),
                (ListKey::Ignored, _) => return Flow::Ignored,
                (ListKey::Moved, _) => {}
            },
        }
        Flow::Stay
    }

    fn field(&mut self) -> Option<&mut Field> {
        self.comment.as_mut()
    }
}
