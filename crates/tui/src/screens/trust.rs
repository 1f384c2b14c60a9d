//! The question of trust: for a new folder, for what a trusted one has gained, and on `/trust`.

use std::rc::Rc;

use nibiru_protocol::request::{GrantTrust, ReviewTrust};
use nibiru_protocol::{HeldItem, Row, Token, TrustReview};

use crate::screen::{Flow, List, Picker};
use crate::text::{Line, Style};
use crate::ui::Ui;
use crate::view::{Area, SEE_ALL};

#[derive(Clone)]
struct Question {
    /// No session runs yet, so leaving the question leaves nibiru.
    is_at_start: bool,
    /// Runs after the last answer.
    then: Rc<dyn Fn(&mut Ui)>,
}

pub(crate) fn at_start(ui: &mut Ui, then: impl Fn(&mut Ui) + 'static) {
    Question { is_at_start: true, then: Rc::new(then) }.ask(ui, "");
}

pub(crate) fn open(ui: &mut Ui, _: &str) {
    Question { is_at_start: false, then: Rc::new(|_| {}) }
        .ask(ui, "Nothing in this folder waits for your trust.");
}

pub(crate) fn after_move(ui: &mut Ui) {
    Question { is_at_start: false, then: Rc::new(|_| {}) }.ask(ui, "");
}

impl Question {
    /// `otherwise` is said if there is nothing to ask.
    fn ask(self, ui: &mut Ui, otherwise: &'static str) {
        ui.request(ReviewTrust, move |ui, review| match review {
            Some(review) => self.show(ui, review),
            None => {
                if !otherwise.is_empty() {
                    ui.say(otherwise);
                }
                (self.then)(ui);
            }
        });
    }

    fn show(&self, ui: &mut Ui, TrustReview { token, folder, is_new_folder, items }: TrustReview) {
        let (title, yes, no) = match is_new_folder {
            true => (
                "Do you trust this folder?",
                "Yes, trust it",
                "No, use only its instructions and its restrictions",
            ),
            false => ("Do you trust what is new in this folder?", "Yes, trust it", "No, go on without it"),
        };
        let mut rows = vec![Row::new(Some(true), yes), Row::new(Some(false), no)];
        rows.extend(self.is_at_start.then(|| Row::new(None, "Exit")));
        let (question, shown) = (self.clone(), ui.hold(token));
        let picker = Picker::new(title, List::menu(rows), move |ui, answer| {
            match *answer {
                None => ui.exit(),
                Some(false) => (question.then)(ui),
                Some(true) => question.clone().accept(ui, shown.token()),
            }
            Flow::Close
        });

        let picker = picker.intro(move |area| describe(&folder, is_new_folder, &items, area));
        match self.is_at_start {
            true => ui.open(picker.cancelled(Ui::exit).hints(&["enter to choose", "esc to exit"])),
            false => ui.open(picker),
        }
    }

    fn accept(self, ui: &mut Ui, token: Token) {
        ui.try_request(GrantTrust { token }, |ui, outcome| {
            let is_stored = outcome.unwrap_or_else(|problem| {
                ui.complain(problem);
                false
            });
            // A yes can bring more to light, such as the hooks of a skill behind a link.
            self.ask(
                ui,
                if is_stored {
                    "Trusted. The folder's set-up applies from the next step."
                } else {
                    "Trusted from the next /clear until you exit."
                },
            );
        });
    }
}

fn describe(folder: &str, is_new_folder: bool, held: &[HeldItem], area: &Area) -> Vec<Line> {
    let theme = &area.theme;
    let mut lines = area.paragraph(2, folder, theme.strong);
    let about = match held {
        [] => "It holds no hooks, servers or settings now. If it gains any, you will be asked again.",
        _ if is_new_folder => "Trusting it switches these on:",
        _ => "It has gained these since you trusted it:",
    };
    lines.extend(area.paragraph(2, about, Style::PLAIN));
    for item in held {
        let (mark, style) = if item.runs { ("  runs  ", theme.warning) } else { ("  sets  ", theme.dim) };
        let text = Line::reveal(&item.what, Style::PLAIN, theme).with(": ", theme.dim);
        let text = text.then(&Line::reveal(&item.detail, theme.code, theme));
        lines.extend(text.wrap_indented(area.width, &Line::new(mark, style), &Line::spaces(mark.len())));
    }
    area.clip(lines, SEE_ALL)
}
