//! AskUserQuestion: one question after another, each with its choices and room for another answer.

use crossterm::event::{KeyCode, KeyEvent};
use nibiru_protocol::{Answer, MultipleChoice, Pick, QuestionId, Row};

use crate::editor::Field;
use crate::screen::{Flow, List, ListKey, Screen};
use crate::text::{Line, Style, lines};
use crate::ui::Ui;
use crate::view::{Area, View};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Item {
    Choice(usize),
    Other,
    Done,
}

pub(super) struct Questions {
    id: QuestionId,
    asker: String,
    questions: Vec<MultipleChoice>,
    /// One for each question before the current one.
    answers: Vec<String>,
    /// For each question, what has been chosen and typed. It is still there after going back.
    drafts: Vec<(Vec<bool>, String)>,
    list: List<Item>,
    other: Option<Field>,
}

impl Questions {
    pub(super) fn new(id: QuestionId, asker: String, questions: Vec<MultipleChoice>) -> Self {
        let mut screen = Self {
            id,
            asker,
            drafts: questions
                .iter()
                .map(|question| (vec![false; question.options.len()], String::new()))
                .collect(),
            questions,
            answers: Vec::new(),
            list: List::menu([]),
            other: None,
        };
        screen.begin();
        screen
    }

    fn current(&self) -> &MultipleChoice {
        &self.questions[self.answers.len()]
    }

    fn begin(&mut self) {
        let (ticked, typed) = self.draft();
        let chosen = ticked
            .iter()
            .position(|ticked| *ticked)
            .map(Item::Choice)
            .or((!typed.is_empty()).then_some(Item::Other));
        self.list = List::menu(self.rows()).starting_at(|item| Some(*item) == chosen);
    }

    fn draft(&self) -> &(Vec<bool>, String) {
        &self.drafts[self.answers.len()]
    }

    fn rows(&self) -> Vec<Row<Item>> {
        let question = self.current();
        let choices =
            question.options.iter().zip(&self.draft().0).enumerate().map(|(index, (choice, ticked))| {
                let tick = if !question.multi_select {
                    ""
                } else if *ticked {
                    "[x] "
                } else {
                    "[ ] "
                };
                Row::new(Item::Choice(index), format!("{tick}{}", choice.label)).detail(&choice.description)
            });
        let done = question.multi_select.then(|| Row::new(Item::Done, "Done"));
        choices.chain([Row::new(Item::Other, "Something else")]).chain(done).collect()
    }

    fn choose(&mut self, ui: &Ui) -> Flow {
        match self.list.current().copied() {
            Some(Item::Choice(index)) => {
                let is_single = !self.current().multi_select;
                let (ticked, typed) = &mut self.drafts[self.answers.len()];
                if is_single {
                    ticked.iter_mut().enumerate().for_each(|(at, ticked)| *ticked = at == index);
                    typed.clear();
                    return self.finish(ui);
                }
                ticked[index] = !ticked[index];
                self.list.set_rows(self.rows());
            }
            Some(Item::Other) => self.other = Some(Field::new(&self.draft().1)),
            Some(Item::Done) | None => return self.finish(ui),
        }
        Flow::Stay
    }

    /// Answers the current question with what is ticked and what was typed.
    fn finish(&mut self, ui: &Ui) -> Flow {
        let (ticked, typed) = self.draft();
        let ticked = self.current().options.iter().zip(ticked).filter(|(_, ticked)| **ticked);
        let parts: Vec<String> = ticked
            .map(|(choice, _)| choice.label.clone())
            .chain(Some(typed.trim().to_owned()).filter(|typed| !typed.is_empty()))
            .collect();
        if parts.is_empty() && !self.current().multi_select {
            return Flow::Stay;
        }
        if self.answers.len() + 1 == self.questions.len() {
            let answers = self.answers.iter().cloned().chain([parts.join(", ")]);
            return ui.answer(self.id, Answer::Choices(answers.collect()));
        }
        self.answers.push(parts.join(", "));
        self.begin();
        Flow::Stay
    }

    fn preview(&self, area: &Area) -> Vec<Line> {
        let Some(Item::Choice(index)) = self.list.current() else { return Vec::new() };
        let bar = Line::new(area.glyph("  │ ", "  "), area.theme.dim);
        let preview =
            lines(self.current().options[*index].preview.as_deref().unwrap_or_default(), Style::PLAIN);
        area.clip(
            preview.iter().flat_map(|line| line.wrap_code(area.width, &bar, &bar, &area.theme)).collect(),
            "",
        )
    }
}

impl Screen for Questions {
    fn view(&mut self, _: &Ui, area: &Area) -> View {
        let (question, count) = (self.current(), self.questions.len());
        let header = if question.header.is_empty() { "Question" } else { &question.header };
        let place =
            if count > 1 { format!(" ({} of {count})", self.answers.len() + 1) } else { String::new() };
        let enter = if question.multi_select && self.other.is_none() {
            "enter or space to tick"
        } else {
            "enter to answer"
        };
        let back = if self.answers.is_empty() { "" } else { "left for the one before" };
        let hints = area.hints(&[
            enter,
            back,
            if self.other.is_some() { "esc to go back" } else { "esc to decline" },
        ]);
        let mut view = View { lines: area.heading(&format!("{}{header}{place}", self.asker)), caret: None };
        view.gap();
        view.extend(area.paragraph(2, &question.question, area.theme.strong));
        view.gap();
        view.append(self.list.view(area, area.height.saturating_sub(view.lines.len() + hints.len() + 1)));
        view.gap();
        if let Some(field) = &self.other {
            view.input(&Line::new("  Answer: ", area.theme.accent), field.view(area.inside(10), &area.theme));
        }
        let preview = self.preview(&Area {
            height: area.height.saturating_sub(view.lines.len() + hints.len() + 1),
            ..*area
        });
        let gap = (!preview.is_empty()).then(Line::default);
        view.extend(preview.into_iter().chain(gap).chain(hints));
        view
    }

    fn key(&mut self, key: KeyEvent, ui: &mut Ui) -> Flow {
        match (self.other.take(), key.code) {
            (Some(_), KeyCode::Esc) => {}
            (Some(field), KeyCode::Enter) => {
                let keeps_ticks = self.current().multi_select;
                let (ticked, typed) = &mut self.drafts[self.answers.len()];
                ticked.iter_mut().for_each(|ticked| *ticked &= keeps_ticks);
                *typed = field.text().into();
                return self.finish(ui);
            }
            (Some(field), _) => _ = self.other.insert(field).key(key),
            (None, KeyCode::Char(' ')) if self.current().multi_select => return self.choose(ui),
            (None, KeyCode::Left) if self.answers.pop().is_some() => self.begin(),
            (None, _) => match self.list.key(key) {
                ListKey::Chosen => return self.choose(ui),
                ListKey::Cancelled => return ui.answer(self.id, Answer::pick(Pick::Refuse, "")),
                ListKey::Ignored => return Flow::Ignored,
                ListKey::Moved => {}
            },
        }
        Flow::Stay
    }

    fn field(&mut self) -> Option<&mut Field> {
        self.other.as_mut()
    }
}
