//! May this call run? It shows all that would happen, hidden characters too, and which part needs consent.

use crossterm::event::{KeyCode, KeyEvent};
use nibiru_agent::{Approval, Consent, Destination, PermissionUpdate};
use nibiru_host::file::ChangeKind;
use nibiru_policy::{Behavior, Decision, Mode, Part, Rule, split_rules};

use super::{Ask, written};
use crate::editor::Field;
use crate::markdown;
use crate::screen::{Flow, List, Pick, Row, Screen};
use crate::text::{Line, Style};
use crate::transcript::Roots;
use crate::ui::Ui;
use crate::view::{Area, SEE_ALL, View, indent};

/// One of them may go to saying that there is more.
const FEWEST_BODY_ROWS: usize = 2;
const DESTINATIONS: [(Destination, &str); 4] = [
    (Destination::Local, "in this project"),
    (Destination::Session, "in this session"),
    (Destination::User, "in all my projects"),
    (Destination::Project, "for everyone in this project"),
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Answer {
    Once,
    Always,
    AcceptEdits,
    No,
}

pub(super) struct Permit {
    ask: Ask,
    answers: Vec<Answer>,
    list: List<Answer>,
    destination: usize,
    /// The note or the rules of the current answer, while they are typed.
    field: Option<Field>,
    problem: String,
}

impl Permit {
    pub(super) fn new(ask: Ask, ui: &Ui) -> Self {
        let is_manual = ui.status.as_ref().is_some_and(|status| status.mode == Mode::Manual);
        let offered = |answer: &Answer| match answer {
            Answer::Always => !ask.approval.verdict.suggestions.is_empty(),
            Answer::AcceptEdits => is_manual && ask.approval.preview.is_some(),
            Answer::Once | Answer::No => true,
        };
        let answers = [Answer::Once, Answer::AcceptEdits, Answer::Always, Answer::No]
            .into_iter()
            .filter(offered)
            .collect();
        let mut permit =
            Self { ask, answers, list: List::menu([]), destination: 0, field: None, problem: String::new() };
        permit.label_rows();
        permit
    }

    fn rules(&self) -> String {
        self.ask.approval.verdict.suggestions.join(", ")
    }

    fn label_rows(&mut self) {
        let label = |answer: &Answer| match answer {
            Answer::Once => "Yes".to_owned(),
            Answer::Always => {
                format!("Yes, and always allow {} {}", self.rules(), DESTINATIONS[self.destination].1)
            }
            Answer::AcceptEdits => "Yes, and accept edits for this session".to_owned(),
            Answer::No => "No, and say what to do instead".to_owned(),
        };
        let rows: Vec<_> = self.answers.iter().map(|answer| Row::new(*answer, label(answer))).collect();
        self.list.set_rows(rows);
    }

    fn current(&self) -> Answer {
        self.list.current().copied().unwrap_or(Answer::No)
    }

    /// `text` is the rules for "always", and a note for the others.
    fn decide(&mut self, text: &str) -> Flow {
        let (updates, note) = match self.current() {
            Answer::No => return self.ask.refuse(text),
            Answer::Once => (Vec::new(), written(text)),
            Answer::AcceptEdits => (vec![PermissionUpdate::SetMode(Mode::AcceptEdits)], written(text)),
            Answer::Always => match checked_rules(text) {
                Ok(rules) => {
                    let to = DESTINATIONS[self.destination].0;
                    (vec![PermissionUpdate::AddRules { behavior: Behavior::Allow, rules, to }], None)
                }
                Err(problem) => {
                    (self.problem, self.field) = (problem, Some(Field::new(text)));
                    return Flow::Stay;
                }
            },
        };
        self.ask.answer(Consent::Allow { input: None, updates, note })
    }

    fn show_field(&self, view: &mut View, area: &Area) {
        if let Some(field) = &self.field {
            let label = if self.current() == Answer::Always { "  Rules: " } else { "  Note: " };
            let label = Line::new(label, area.theme.accent);
            view.input(&label, field.view(area.inside(label.width()), &area.theme));
            view.extend(area.paragraph(2, &self.problem, area.theme.error));
        }
    }

    /// In a short terminal, what is being approved comes before reasons, hints and the other answers.
    fn cramped(&mut self, mut view: View, body: Vec<Line>, area: &Area) -> View {
        view.lines.truncate(1);
        let mut controls = View::default();
        self.show_field(&mut controls, area);
        if self.field.is_none() {
            let rows = area.height.saturating_sub(1 + body.len().min(FEWEST_BODY_ROWS));
            // Drawing fewer answers scrolls the list, so the first height that fits is the last one tried.
            for answers in (1..=self.answers.len()).rev() {
                controls = self.list.view(area, answers);
                if controls.lines.len() <= rows {
                    break;
                }
            }
        }
        let height = area.height.saturating_sub(1 + controls.lines.len()).max(1);
        view.extend(Area { height, ..*area }.clip(body, SEE_ALL));
        view.append(controls);
        view
    }

    fn controls(&mut self, area: &Area) -> View {
        let (answer, mut view) = (self.current(), self.list.view(area, self.answers.len()));
        view.gap();
        self.show_field(&mut view, area);
        view.extend(area.hints(match (answer, self.field.is_some()) {
            (Answer::No, true) => &["enter to send", "with no note the turn stops", "esc to go back"],
            (_, true) => &["enter to confirm", "esc to go back"],
            (Answer::Always, _) => {
                &["enter to choose", "tab to edit the rule", "left, right for where it holds"]
            }
            _ => &["enter to choose", "tab to add a note", "esc to refuse and stop"],
        }));
        view
    }
}

impl Screen for Permit {
    fn view(&mut self, ui: &Ui, area: &Area) -> View {
        let (controls, approval) = (self.controls(area), &self.ask.approval);
        let mut view = View::default();
        view.extend(area.heading(&format!("{}{}", self.ask.asker, title(approval, &ui.chat.roots))));
        let room = area.height.saturating_sub(view.lines.len() + controls.lines.len() + 3);
        let reasons = reasons(approval, &ui.chat.roots, &Area { height: room / 2, ..*area });
        let room = Area { height: room - reasons.len(), ..*area };
        let body = body(approval, area);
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

    fn key(&mut self, key: KeyEvent, _: &mut Ui) -> Flow {
        self.problem.clear();
        let ready = if self.current() == Answer::Always { self.rules() } else { String::new() };
        match (self.field.take(), key.code) {
            (Some(_), KeyCode::Esc) => {}
            (Some(field), KeyCode::Enter) => return self.decide(field.text()),
            (Some(field), _) => _ = self.field.insert(field).key(key),
            (None, KeyCode::Tab) => self.field = Some(Field::new(ready)),
            (None, KeyCode::Left | KeyCode::Right) if self.current() == Answer::Always => {
                let step = if key.code == KeyCode::Right { 1 } else { DESTINATIONS.len() - 1 };
                self.destination = (self.destination + step) % DESTINATIONS.len();
                self.label_rows();
            }
            (None, _) => match (self.list.key(key), self.current()) {
                (Pick::Chosen, Answer::No) => self.field = Some(Field::default()),
                (Pick::Chosen, Answer::Always) => return self.decide(&self.rules()),
                (Pick::Chosen, _) => return self.decide(""),
                (Pick::Cancelled, _) => return self.ask.refuse(""),
                (Pick::Ignored, _) => return Flow::Ignored,
                (Pick::Moved, _) => {}
            },
        }
        Flow::Stay
    }

    fn field(&mut self) -> Option<&mut Field> {
        self.field.as_mut()
    }

    fn is_over(&self) -> bool {
        self.ask.is_over()
    }
}

fn checked_rules(text: &str) -> Result<Vec<String>, String> {
    let check =
        |text: &str| Rule::parse(text).and_then(|rule| rule.check_as_allow()).map(|()| text.to_owned());
    let rules: Vec<String> = split_rules(text)
        .into_iter()
        .map(check)
        .collect::<Result<_, _>>()
        .map_err(|error| error.to_string())?;
    if rules.is_empty() { Err("Write a rule, such as Bash(npm test *).".to_owned()) } else { Ok(rules) }
}

fn title(approval: &Approval, roots: &Roots) -> String {
    let (call, parts) = (&approval.call, &approval.verdict.parts);
    if let Some(change) = &approval.preview {
        let verb = match change.kind {
            ChangeKind::Created => "Create",
            ChangeKind::Modified => "Edit",
            ChangeKind::Deleted => "Delete",
        };
        return format!("{verb} {}?", roots.show(&change.path));
    }
    match (call.tool.as_str(), parts.iter().filter(|part| part.decision != Decision::Allow).count()) {
        ("Bash" | "PowerShell", _) if parts.len() < 2 => "Run this?".to_owned(),
        ("Bash" | "PowerShell", 1) => format!("Run this? 1 of {} parts needs you", parts.len()),
        ("Bash" | "PowerShell", open) => format!("Run this? {open} of {} parts need you", parts.len()),
        ("Network", _) => call.subject.clone(),
        (tool, _) => format!("Allow {tool}?"),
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
        match (approval.call.tool.as_str(), name.as_str()) {
            ("Bash", "command") => _ = lines.splice(..0, markdown::highlight(&text, "bash", theme)),
            ("Network", _) => {}
            ("Bash", "description") => lines.push(Line::reveal(&text, theme.dim, theme)),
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
fn reasons(approval: &Approval, roots: &Roots, area: &Area) -> Vec<Line> {
    let all = verdicts(approval.verdict.parts.iter(), roots, area);
    if all.len() <= area.height {
        return all;
    }
    let open = approval.verdict.parts.iter().filter(|part| part.decision != Decision::Allow);
    area.clip(verdicts(open, roots, area), SEE_ALL)
}

fn verdicts<'a>(parts: impl Iterator<Item = &'a Part>, roots: &Roots, area: &Area) -> Vec<Line> {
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
