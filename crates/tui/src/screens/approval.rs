//! May this call run? It shows all that would happen, hidden characters too, and which part needs consent.

use std::cell::RefCell;
use std::rc::Rc;

use crossterm::event::{KeyCode, KeyEvent};
use nibiru_host::file::ChangeKind;
use nibiru_protocol::request::Respond;
use nibiru_protocol::{
    Answer, Approval, Decision, Destination, Folders, Part, Pick, QuestionId, Row, ToolKind, Verdict,
};

use crate::editor::Field;
use crate::markdown;
use crate::screen::{Flow, List, ListKey, Screen};
use crate::text::{Line, Style};
use crate::ui::Ui;
use crate::view::{Area, SEE_ALL, View, indent};

/// One of them may go to saying that there is more.
const FEWEST_BODY_ROWS: usize = 5;
const DESTINATIONS: [Destination; 4] =
    [Destination::Local, Destination::Session, Destination::User, Destination::Project];

pub(super) struct Permit {
    id: QuestionId,
    title: String,
    /// `None` for a connection, whose title says it all.
    call: Option<Approval>,
    verdict: Verdict,
    answers: Vec<(Pick, String)>,
    list: List<Pick>,
    destination: usize,
    /// The note or the rules of the current answer, while they are typed.
    field: Option<Field>,
    /// What the server has found wrong with the rules.
    problem: Rc<RefCell<String>>,
}

impl Permit {
    pub(super) fn new(id: QuestionId, title: String, verdict: Verdict, answers: Vec<(Pick, String)>) -> Self {
        let mut permit = Self {
            id,
            title,
            call: None,
            verdict,
            answers,
            list: List::menu([]),
            destination: 0,
            field: None,
            problem: Rc::default(),
        };
        permit.label_rows();
        permit
    }

    pub(super) fn for_call(
        id: QuestionId,
        asker: &str,
        approval: Approval,
        answers: Vec<(Pick, String)>,
        ui: &Ui,
    ) -> Self {
        let title = format!("{asker}{}", title(&approval, ui.folders()));
        Self { call: Some(approval.clone()), ..Self::new(id, title, approval.verdict, answers) }
    }

    fn rules(&self) -> String {
        self.verdict.suggestions.join(", ")
    }

    fn label_rows(&mut self) {
        let row = |(choice, label): &(Pick, String)| {
            Row::new(
                *choice,
                match choice {
                    Pick::Always => format!("{label} {}", DESTINATIONS[self.destination].reach()),
                    Pick::Refuse => format!("{label}, and say what to do instead"),
                    _ => label.clone(),
                },
            )
        };
        let rows: Vec<_> = self.answers.iter().map(row).collect();
        self.list.set_rows(rows);
    }

    fn current(&self) -> Pick {
        self.list.current().copied().unwrap_or(Pick::Refuse)
    }

    /// `text` is the rules for "always", and a note for the others.
    fn decide(&mut self, text: &str, ui: &mut Ui) -> Flow {
        if self.current() != Pick::Always {
            return ui.answer(self.id, Answer::pick(self.current(), text));
        }
        let answer = Answer::Pick {
            pick: Pick::Always,
            text: Some(text.into()),
            destination: DESTINATIONS[self.destination],
        };
        let problem = self.problem.clone();
        ui.try_request(Respond { id: self.id, answer }, move |_, outcome| {
            if let Err(error) = outcome {
                problem.replace(error.to_string());
            }
        });
        // It closes with its question, unless the rules need fixing.
        self.field = Some(Field::new(text));
        Flow::Stay
    }

    fn show_field(&self, view: &mut View, area: &Area) {
        if let Some(field) = &self.field {
            let label = if self.current() == Pick::Always { "  Rules: " } else { "  Note: " };
            let label = Line::new(label, area.theme.accent);
            view.input(&label, field.view(area.inside(label.width()), &area.theme));
            view.extend(area.paragraph(2, &self.problem.borrow(), area.theme.error));
        }
    }

    /// In a short terminal, what is being approved comes before reasons, hints and the other answers.
    fn cramped(&mut self, mut view: View, body: Vec<Line>, area: &Area) -> View {
        // The title names the file or the host.
        view.lines.truncate((area.height / 4).max(1));
        let title_rows = view.lines.len();
        let mut controls = View::default();
        self.show_field(&mut controls, area);
        if self.field.is_none() {
            let rows = area.height.saturating_sub(title_rows + body.len().min(FEWEST_BODY_ROWS));
            // Drawing fewer answers scrolls the list, so the first height that fits is the last one tried.
            for answers in (1..=self.answers.len()).rev() {
                controls = self.list.view(area, answers);
                if controls.lines.len() <= rows {
                    break;
                }
            }
        }
        let height = area.height.saturating_sub(title_rows + controls.lines.len()).max(1);
        view.extend(Area { height, ..*area }.clip(body, SEE_ALL));
        view.append(controls);
        view
    }

    fn controls(&mut self, area: &Area) -> View {
        let (answer, mut view) = (self.current(), self.list.view(area, self.answers.len()));
        view.gap();
        self.show_field(&mut view, area);
        view.extend(area.hints(match (answer, self.field.is_some()) {
            (Pick::Refuse, true) => &["enter to send", "with no note the turn stops", "esc to go back"],
            (_, true) => &["enter to confirm", "esc to go back"],
            (Pick::Always, _) => {
                &["enter to choose", "tab to edit the rule", "left, right for where it holds"]
            }
            _ => &["enter to choose", "tab to add a note", "esc to refuse and stop"],
        }));
        view
    }
}

impl Screen for Permit {
    fn view(&mut self, ui: &Ui, area: &Area) -> View {
        let controls = self.controls(area);
        let mut view = View::default();
        view.extend(area.heading(&self.title));
        let room = area.height.saturating_sub(view.lines.len() + controls.lines.len() + 3);
        let reasons = reasons(&self.verdict, ui.folders(), &Area { height: room / 2, ..*area });
        let room = Area { height: room - reasons.len(), ..*area };
        let body = self.call.as_ref().map_or_else(Vec::new, |approval| body(approval, area));
        if room.height < body.len().min(FEWEST_BODY_ROWS) {
            return self.cramped(view, body, area);
        }
        for part in [room.clip(body, SEE_ALL), reasons] {
            view.extend((!part.is_empty()).then(Line::default));
            view.extend(part);
        }
        view.gap();
        view.append(controls);
        view
    }

    fn key(&mut self, key: KeyEvent, ui: &mut Ui) -> Flow {
        self.problem.take();
        let ready = if self.current() == Pick::Always { self.rules() } else { String::new() };
        match (self.field.take(), key.code) {
            (Some(_), KeyCode::Esc) => {}
            (Some(field), KeyCode::Enter) => return self.decide(field.text(), ui),
            (Some(field), _) => _ = self.field.insert(field).key(key),
            (None, KeyCode::Tab) => self.field = Some(Field::new(ready)),
            (None, KeyCode::Left | KeyCode::Right) if self.current() == Pick::Always => {
                let step = if key.code == KeyCode::Right { 1 } else { DESTINATIONS.len() - 1 };
                self.destination = (self.destination + step) % DESTINATIONS.len();
                self.label_rows();
            }
            (None, _) => match (self.list.key(key), self.current()) {
                (ListKey::Chosen, Pick::Refuse) => self.field = Some(Field::default()),
                (ListKey::Chosen, Pick::Always) => return self.decide(&self.rules(), ui),
                (ListKey::Chosen, _) => return self.decide("", ui),
                (ListKey::Cancelled, _) => return ui.answer(self.id, Answer::pick(Pick::Refuse, "")),
                (ListKey::Ignored, _) => return Flow::Ignored,
                (ListKey::Moved, _) => {}
            },
        }
        Flow::Stay
    }

    fn field(&mut self) -> Option<&mut Field> {
        self.field.as_mut()
    }
}

fn title(approval: &Approval, roots: &Folders) -> String {
    let (call, parts) = (&approval.call, &approval.verdict.parts);
    if let Some(change) = &approval.preview {
        let verb = match change.kind {
            ChangeKind::Created => "Create",
            ChangeKind::Modified => "Edit",
            ChangeKind::Deleted => "Delete",
        };
        return format!("{verb} {}?", roots.show(&change.path));
    }
    match (approval.kind, parts.iter().filter(|part| part.decision != Decision::Allow).count()) {
        (ToolKind::Command, _) if parts.len() < 2 => "Run this?".to_owned(),
        (ToolKind::Command, 1) => format!("Run this? 1 of {} parts needs you", parts.len()),
        (ToolKind::Command, open) => format!("Run this? {open} of {} parts need you", parts.len()),
        _ => format!("Allow {}?", call.tool),
    }
}

/// The diff, the command, or else every input.
fn body(approval: &Approval, area: &Area) -> Vec<Line> {
    let (input, theme, margin) = (&approval.call.input, &area.theme, Line::spaces(2));
    if let Some(change) = approval.preview.as_ref().filter(|change| !change.hunks.is_empty()) {
        return indent(2, markdown::diff(change, area.inside(2), theme, usize::MAX));
    }
    let mut lines = Vec::new();
    for (name, value) in input.as_object().into_iter().flatten() {
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        match (approval.kind, name.as_str()) {
            (ToolKind::Command, "command") => {
                _ = lines.splice(..0, markdown::highlight(&text, &approval.call.tool.to_lowercase(), theme))
            }
            (ToolKind::Command, "description") => lines.push(Line::reveal(&text, theme.dim, theme)),
            _ => {
                let label = Line::reveal(name, theme.dim, theme).with(": ", theme.dim);
                let value = text.split('\n').map(|line| Line::reveal(line, Style::PLAIN, theme));
                lines.extend(crate::view::hang(&label, value.collect()));
            }
        }
    }
    lines.iter().flat_map(|line| line.wrap_code(area.width, &margin, &margin, theme)).collect()
}

/// Each part's verdict. When there is no room for all, those that are allowed make way.
fn reasons(verdict: &Verdict, roots: &Folders, area: &Area) -> Vec<Line> {
    let all = verdicts(verdict.parts.iter(), roots, area);
    if all.len() <= area.height {
        return all;
    }
    let open = verdict.parts.iter().filter(|part| part.decision != Decision::Allow);
    area.clip(verdicts(open, roots, area), SEE_ALL)
}

fn verdicts<'a>(parts: impl Iterator<Item = &'a Part>, roots: &Folders, area: &Area) -> Vec<Line> {
    const WORD_COLUMNS: usize = 8;
    let theme = &area.theme;
    let parts: Vec<_> =
        parts.map(|part| (part, Line::reveal(&roots.show(&part.subject), Style::PLAIN, theme))).collect();
    let column = WORD_COLUMNS + parts.iter().map(|(_, subject)| subject.width() + 2).max().unwrap_or(0);
    let (mut rows, margin) = (Vec::new(), Line::spaces(WORD_COLUMNS));
    for (part, subject) in parts {
        let word = match part.decision {
            Decision::Allow => Line::new("  ok", theme.success),
            Decision::Review | Decision::Ask => Line::new("  ask", theme.warning.patch(theme.strong)),
            Decision::Deny => Line::new("  deny", theme.error),
        };
        let (word, reason) = (word.pad(WORD_COLUMNS, Style::PLAIN), Line::new(&part.reason, theme.dim));
        if column <= area.width * 3 / 5 {
            let lead = word.then(&subject).pad(column, Style::PLAIN);
            rows.extend(reason.wrap_indented(area.width, &lead, &Line::spaces(column)));
        } else {
            rows.extend(
                subject.with("  ", Style::PLAIN).then(&reason).wrap_indented(area.width, &word, &margin),
            );
        }
    }
    rows
}
