//! An MCP server's question: a form to fill in, or a page to visit.

use crossterm::event::{KeyCode, KeyEvent};
use nibiru_host::open_browser;
use nibiru_protocol::{Answer, Elicitation, Elicited, QuestionId, Row};
use serde_json::{Map, Value};

use super::facts::{excerpt, facts};
use crate::editor::Field;
use crate::screen::{Flow, List, ListKey, Screen};
use crate::text::{Line, Style};
use crate::ui::Ui;
use crate::view::{Area, View};

#[derive(Clone)]
enum Item {
    /// By its name in the schema.
    Field(String),
    /// One of a field's options.
    Option(String, Value),
    Accept,
    Decline,
}

pub(crate) struct Form {
    request: Elicitation,
    id: QuestionId,
    values: Map<String, Value>,
    list: List<Item>,
    /// Takes the list's place while an option is being chosen.
    options: Option<List<Item>>,
    typing: Option<(String, Field)>,
    problem: String,
}

impl Form {
    pub(crate) fn new(id: QuestionId, request: Elicitation) -> Self {
        let values = fields(&request)
            .filter_map(|(name, field)| Some((name.clone(), field.get("default")?.clone())))
            .collect();
        let (list, problem) = (List::menu([]), String::new());
        let mut form = Self { request, id, values, list, options: None, typing: None, problem };
        form.redraw();
        form
    }

    fn redraw(&mut self) {
        let row = |(name, field): (&String, &Value)| {
            let value = self.values.get(name).map(shown);
            let blank = if self.is_required(name) { "(required)" } else { "" };
            Row::new(Item::Field(name.clone()), field["title"].as_str().unwrap_or(name))
                .detail(value.unwrap_or(blank.into()))
        };
        let accept = if self.request.url.is_some() { "Open the page" } else { "Send" };
        let ends = [Row::new(Item::Accept, accept), Row::new(Item::Decline, "Decline")];
        let rows: Vec<_> = fields(&self.request).map(row).chain(ends).collect();
        self.list.set_rows(rows);
    }

    fn choose(&mut self, item: Item, ui: &Ui) -> Flow {
        match item {
            Item::Field(name) => self.edit(name),
            Item::Option(name, value) if self.schema_of(&name)["type"] == "array" => {
                let mut ticked =
                    self.values.get(&name).and_then(Value::as_array).cloned().unwrap_or_default();
                match ticked.iter().position(|one| *one == value) {
                    Some(at) => _ = ticked.remove(at),
                    None => ticked.push(value),
                }
                self.values.insert(name.clone(), ticked.into());
                let rows = self.option_rows(&name);
                self.options.get_or_insert_with(|| List::menu([])).set_rows(rows);
            }
            Item::Option(name, value) => (_, self.options) = (self.values.insert(name, value), None),
            Item::Accept => return self.accept(ui),
            Item::Decline => return ui.answer(self.id, Answer::Form(Elicited::Decline)),
        }
        self.redraw();
        Flow::Stay
    }

    fn edit(&mut self, name: String) {
        let (rows, value) = (self.option_rows(&name), self.values.get(&name));
        if !rows.is_empty() {
            self.options = Some(List::menu(rows));
        } else if self.schema_of(&name)["type"] == "boolean" {
            let flipped = value != Some(&Value::Bool(true));
            self.values.insert(name, flipped.into());
        } else {
            self.typing = Some((name, Field::new(value.map(shown).unwrap_or_default())));
        }
    }

    fn take_typed(&mut self, name: String, field: Field) {
        match (field.text().trim(), parse(self.schema_of(&name), field.text().trim())) {
            ("", _) => _ = self.values.shift_remove(&name),
            (_, Ok(value)) => _ = self.values.insert(name, value),
            (_, Err(problem)) => (self.problem, self.typing) = (problem, Some((name, field))),
        }
        self.redraw();
    }

    fn accept(&mut self, ui: &Ui) -> Flow {
        if let Some(url) = &self.request.url {
            open_browser(url, &ui.env);
            return ui.answer(self.id, Answer::Form(Elicited::Accept(Value::Null)));
        }
        let missing = fields(&self.request)
            .find(|(name, _)| self.is_required(name) && !self.values.contains_key(*name));
        match missing.map(|(name, field)| format!("{} is required.", field["title"].as_str().unwrap_or(name)))
        {
            Some(problem) => self.problem = problem,
            None => return ui.answer(self.id, Answer::Form(Elicited::Accept(self.values.clone().into()))),
        }
        Flow::Stay
    }

    /// The protocol has three ways to list options, for one choice or for several.
    fn option_rows(&self, name: &str) -> Vec<Row<Item>> {
        let field = self.schema_of(name);
        let (takes_many, holder) = (field["type"] == "array", field.get("items").unwrap_or(field));
        let plain =
            items(&holder["enum"]).iter().enumerate().map(|(at, value)| (value, &holder["enumNames"][at]));
        let titled = items(&holder["oneOf"])
            .iter()
            .chain(items(&holder["anyOf"]))
            .map(|one| (&one["const"], &one["title"]));
        let row = |(value, title): (&Value, &Value)| {
            let is_ticked = self.values.get(name).is_some_and(|ticked| items(ticked).contains(value));
            let tick = if !takes_many {
                ""
            } else if is_ticked {
                "[x] "
            } else {
                "[ ] "
            };
            Row::new(
                Item::Option(name.into(), value.clone()),
                format!("{tick}{}", shown(if title.is_null() { value } else { title })),
            )
        };
        plain.chain(titled).map(row).collect()
    }

    fn schema_of(&self, name: &str) -> &Value {
        &self.request.schema["properties"][name]
    }

    fn is_required(&self, name: &str) -> bool {
        items(&self.request.schema["required"]).iter().any(|required| required == name)
    }
}

impl Screen for Form {
    fn view(&mut self, _: &Ui, area: &Area) -> View {
        let mut view = View {
            lines: area.heading(&format!("The MCP server {} asks", self.request.server)),
            caret: None,
        };
        let mut intro = area.paragraph(2, &self.request.message, Style::PLAIN);
        intro = Area { height: area.height / 3, ..*area }.clip(intro, "");
        intro.extend(facts(&[("Page", self.request.url.as_deref().unwrap_or_default())], area));
        view.extend(intro);
        view.gap();
        let about = match self.list.current() {
            Some(Item::Field(name)) => {
                excerpt(self.schema_of(name)["description"].as_str().unwrap_or_default())
            }
            _ => String::new(),
        };
        let is_inside = self.typing.is_some() || self.options.is_some();
        let mut below = area.paragraph(2, &about, area.theme.dim);
        below.extend(area.paragraph(2, &self.problem, area.theme.error));
        below.extend(
            area.hints(&["enter to choose", if is_inside { "esc to go back" } else { "esc to dismiss" }]),
        );
        let room = area.height.saturating_sub(view.lines.len() + below.len() + 2);
        view.append(self.options.as_mut().unwrap_or(&mut self.list).view(area, room));
        view.gap();
        if let Some((_, field)) = &self.typing {
            view.input(&Line::new("  Value: ", area.theme.accent), field.view(area.inside(9), &area.theme));
        }
        view.extend(below);
        view
    }

    fn key(&mut self, key: KeyEvent, ui: &mut Ui) -> Flow {
        self.problem.clear();
        match (self.typing.take(), key.code) {
            (Some(_), KeyCode::Esc) => {}
            (Some((name, field)), KeyCode::Enter) => self.take_typed(name, field),
            (Some(typing), _) => _ = self.typing.insert(typing).1.key(key),
            (None, _) => {
                let list = self.options.as_mut().unwrap_or(&mut self.list);
                match (list.key(key), list.current().cloned()) {
                    (ListKey::Chosen, Some(item)) => return self.choose(item, ui),
                    (ListKey::Cancelled, _) if self.options.take().is_none() => {
                        return ui.answer(self.id, Answer::Form(Elicited::Cancel));
                    }
                    (ListKey::Ignored, _) => return Flow::Ignored,
                    _ => {}
                }
            }
        }
        Flow::Stay
    }

    fn field(&mut self) -> Option<&mut Field> {
        self.typing.as_mut().map(|(_, field)| field)
    }
}

fn fields(request: &Elicitation) -> impl Iterator<Item = (&String, &Value)> {
    request.schema["properties"].as_object().into_iter().flatten()
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn shown(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Bool(is_on) => if *is_on { "yes" } else { "no" }.into(),
        Value::Array(values) => values.iter().map(shown).collect::<Vec<_>>().join(", "),
        other => other.to_string(),
    }
}

fn parse(field: &Value, text: &str) -> Result<Value, String> {
    let (value, size, [least, most], unit) = match field["type"].as_str() {
        Some(kind @ ("number" | "integer")) => {
            let number =
                text.parse::<serde_json::Number>().ok().filter(|number| kind == "number" || !number.is_f64());
            let number =
                number.ok_or(if kind == "number" { "Give a number." } else { "Give a whole number." })?;
            (number.clone().into(), number.as_f64().unwrap_or_default(), ["minimum", "maximum"], "")
        }
        _ => (text.into(), text.chars().count() as f64, ["minLength", "maxLength"], " characters"),
    };
    match (field[least].as_f64(), field[most].as_f64()) {
        (Some(least), _) if size < least => Err(format!("Give at least {least}{unit}.")),
        (_, Some(most)) if size > most => Err(format!("Give at most {most}{unit}.")),
        _ => Ok(value),
    }
}
