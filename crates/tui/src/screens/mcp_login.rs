//! A login to an MCP server: the address to open, and room for the one that a browser elsewhere ends at.

use crossterm::event::{KeyCode, KeyEvent};
use nibiru_agent::{Asking, McpLogin};
use nibiru_login::browser::open_browser;

use crate::editor::Field;
use crate::screen::{Flow, Screen};
use crate::text::{Line, Style};
use crate::ui::{Effect, Ui};
use crate::view::{Area, View};

pub(super) const ADVICE: &str = "Approve in the browser; the address is above, and on the clipboard. If the browser is on \
    another machine, it ends at a page that does not load. Paste that page's address here.";

pub(crate) struct Login {
    title: String,
    asking: super::Open<McpLogin, String>,
    field: Field,
}

impl Login {
    pub(crate) fn new(asking: Asking<McpLogin, String>, ui: &mut Ui) -> Self {
        let McpLogin { server, url } = &asking.question;
        show_address(url, ui);
        Self {
            title: format!("Log in to {server}"),
            asking: super::Open::new(asking),
            field: Field::default(),
        }
    }
}

pub(super) fn show_address(url: &str, ui: &mut Ui) {
    open_browser(url, &ui.setup.places.env);
    ui.say(url);
    // It is too long for one row, and so is hard to select.
    ui.effects.push_back(Effect::Signal(crate::clipboard::sequence(url)));
}

impl Screen for Login {
    fn view(&mut self, _: &Ui, area: &Area) -> View {
        let mut view = View { lines: area.heading(&self.title), caret: None };
        view.extend(area.paragraph(2, ADVICE, Style::PLAIN));
        view.gap();
        view.input(
            &Line::new("  Address: ", area.theme.accent),
            self.field.view(area.inside(11), &area.theme),
        );
        view.gap();
        view.extend(area.hints(&["enter to confirm", "esc to give up"]));
        view
    }

    fn key(&mut self, key: KeyEvent, _: &mut Ui) -> Flow {
        match key.code {
            KeyCode::Esc => return Flow::Close,
            KeyCode::Enter if !self.field.text().trim().is_empty() => {
                self.asking.answer(self.field.text().into());
                return Flow::Close;
            }
            _ => _ = self.field.key(key),
        }
        Flow::Stay
    }

    fn field(&mut self) -> Option<&mut Field> {
        Some(&mut self.field)
    }

    fn is_over(&self) -> bool {
        self.asking.is_over()
    }
}
