//! Every request of a session, with what was added before it and what came of it.

use std::collections::HashMap;

use jiff::Timestamp;
use nibiru_model::Stop;
use nibiru_protocol::styled::{Row, Tone};
use nibiru_protocol::words::{counted, tokens};

use super::calls::{call_rows, hook_row, side_rows};
use super::report::{Agent, By, Inspection, Item, MissKind, Part, Request};
use crate::words::{clock, duration, excerpt, local, spent};

impl Inspection {
    /// A heading, then the rows of each thing that happened. A subagent's stand under its call.
    pub fn sections(&self) -> Vec<Vec<Row>> {
        let waiting =
            self.agents[1..].iter().filter_map(|it| Some((it.id.as_deref()?, (it, &it.timeline[..]))));
        let mut lister = Lister { waiting: waiting.collect(), standing_miss: None };
        let mut sections = vec![self.heading()];
        sections.extend(self.main().timeline.iter().map(|item| lister.item(self.main(), item)));
        // Those that are still running, were killed, or were started by no call.
        let others = self.agents[1..].iter().filter_map(|agent| agent.id.as_deref());
        sections.extend(others.map(|id| lister.subagent(id, Timestamp::MAX)).filter(|rows| !rows.is_empty()));
        sections
    }

    fn heading(&self) -> Vec<Row> {
        let (main, totals) = (self.main(), &self.totals);
        let started = main.started.map(|time| local(time, "%Y-%m-%d %H:%M")).unwrap_or_default();
        let mut counts = vec![counted(totals.requests, "request")];
        let others = [(self.agents.len() - 1, "subagent"), (totals.side_calls, "side call")];
        counts.extend(others.into_iter().filter(|(number, _)| *number > 0).map(|(n, noun)| counted(n, noun)));
        let mut rows = vec![
            Row::new(Tone::Strong, excerpt(&main.title)),
            Row::new(Tone::Dim, format!("{}  {started}  {}", self.session, main.folder)),
            Row::new(Tone::Plain, counts.join(", ")),
            Row::new(Tone::Plain, spent(totals.usage, totals.cost_usd, totals.model_ms)),
            Row::new(Tone::Dim, "+ was added, with ~its tokens   < the model said   > the model called"),
        ];
        for agent in self.agents.iter().filter(|agent| !agent.damaged_lines.is_empty()) {
            let whose = agent.id.as_ref().map_or("the session".into(), |_| agent.name());
            let (lost, first) = (counted(agent.damaged_lines.len(), "damaged line"), agent.damaged_lines[0]);
            rows.push(Row::new(
                Tone::Warning,
                format!("Skipped {lost} in the log of {whose}, from line {first}."),
            ));
        }
        rows
    }
}

struct Lister<'a> {
    /// By subagent, what has not been listed yet.
    waiting: HashMap<&'a str, (&'a Agent, &'a [Item])>,
    /// A cause that holds for request after request is given once.
    standing_miss: Option<&'a str>,
}

impl<'a> Lister<'a> {
    fn item(&mut self, agent: &'a Agent, item: &'a Item) -> Vec<Row> {
        match item {
            Item::Request(request) => self.request(agent, request),
            Item::Side(side) => side_rows(side),
            Item::Hook { run, .. } => vec![hook_row(2, run)],
            Item::Event(event) => {
                vec![
                    Row::default(),
                    Row::new(Tone::Warning, format!("* {}  {}", clock(event.time), event.text)),
                ]
            }
        }
    }

    fn request(&mut self, agent: &'a Agent, request: &'a Request) -> Vec<Row> {
        let mut rows = vec![Row::default(), head(request)];
        let parts = |indexes: &[usize]| indexes.iter().map(|&index| &agent.parts[index]).collect::<Vec<_>>();
        let size = |parts: &[&Part]| format!("  ~{}", tokens(parts.iter().map(|part| part.tokens).sum()));
        if request.number == 1 {
            let effort =
                request.effort.map(|effort| format!(", {} effort", effort.name())).unwrap_or_default();
            rows.push(Row::field(2, Tone::Dim, "to").with(Tone::Plain, format!("{}{effort}", request.model)));
        }
        if !request.removed.is_empty() {
            let row = Row::field(2, Tone::Bad, "- removed")
                .with(Tone::Plain, counted(request.removed.len(), "part"));
            rows.push(row.with(Tone::Dim, size(&parts(&request.removed))));
        }
        // The model's own reply stands under the request that it answered.
        let added: Vec<_> = parts(&request.added).into_iter().filter(|part| part.by != By::Model).collect();
        // Old output gives way to many copies of one pointer.
        let is_pointer = |one: &Part, next: &Part| !request.removed.is_empty() && one.text == next.text;
        let are_alike = |one: &&Part, next: &&Part| match (one.by, next.by) {
            (By::Definition, By::Definition) => true,
            (By::Tool, By::Tool) => is_pointer(one, next),
            _ => false,
        };
        for group in added.chunk_by(are_alike) {
            rows.push(match group {
                [part] => part_row("+", Tone::Good, part),
                _ => {
                    let (name, text) = match group[0].by {
                        By::Definition => ("+ definition", counted(group.len(), "tool")),
                        _ => (
                            "+ tool",
                            format!("{}: {}", counted(group.len(), "result"), excerpt(&group[0].text)),
                        ),
                    };
                    Row::field(2, Tone::Good, name).with(Tone::Plain, text).with(Tone::Dim, size(group))
                }
            });
        }
        if let Some(miss) =
            request.cache_miss.as_ref().filter(|miss| Some(&*miss.cause) != self.standing_miss)
        {
            let is_standing = matches!(miss.kind, MissKind::Off | MissKind::Unreported);
            let tone = if miss.kind == MissKind::First { Tone::Dim } else { Tone::Warning };
            let row = Row::field(2, tone, "! cache miss").with(Tone::Plain, &miss.cause);
            rows.push(row.with(Tone::Dim, if is_standing { ", here and below" } else { "" }));
            self.standing_miss = if is_standing { Some(&miss.cause) } else { self.standing_miss };
        }
        for (name, index) in [("< reasoning", request.reasoning), ("< answer", request.answer)] {
            let text = index.map(|index| excerpt(&agent.parts[index].text));
            rows.extend(text.map(|text| Row::field(2, Tone::Accent, name).with(Tone::Plain, text)));
        }
        rows.extend(
            trouble(request).map(|text| Row::field(2, Tone::Bad, "! stopped").with(Tone::Plain, text)),
        );
        for call in &request.calls {
            rows.extend(call_rows(call));
            rows.extend(call.subagent.iter().flat_map(|run| self.subagent(&run.id, run.ended)));
        }
        rows
    }

    fn subagent(&mut self, id: &str, until: Timestamp) -> Vec<Row> {
        let Some((agent, waiting)) = self.waiting.get_mut(id) else { return Vec::new() };
        let (agent, (items, later)) =
            (*agent, waiting.split_at(waiting.partition_point(|it| it.time() <= until)));
        *waiting = later;
        let mut rows = Vec::from_iter(items.first().map(|_| Row::new(Tone::Strong, agent.name())));
        rows.extend(items.iter().flat_map(|item| self.item(agent, item)));
        rows.iter_mut().for_each(|row| row.depth += 1);
        rows
    }
}

pub(super) fn head(request: &Request) -> Row {
    let numbers = match request.usage.prompt() {
        0 => format!("~{} in  {}", tokens(request.context.values().sum()), duration(request.duration_ms)),
        _ => spent(request.usage, request.cost_usd, request.duration_ms),
    };
    Row { hang: 2, ..Row::new(Tone::Strong, format!("#{}", request.number)) }
        .with(Tone::Dim, format!("  {}  ", clock(request.time)))
        .with(Tone::Strong, numbers)
        .with(Tone::Warning, if request.rewound { "  rewound" } else { "" })
}

pub(super) fn part_row(sign: &str, tone: Tone, part: &Part) -> Row {
    Row::field(2, tone, &format!("{sign} {}", part.by.word()))
        .with(Tone::Plain, excerpt(if part.name.is_empty() { &part.text } else { &part.name }))
        .with(Tone::Dim, format!("  ~{}", tokens(part.tokens)))
}

fn trouble(request: &Request) -> Option<String> {
    Some(match &request.stop {
        None => request.error.clone().unwrap_or_else(|| "the log holds no reply".into()),
        Some(Stop::Done | Stop::Paused) => return None,
        Some(Stop::OutputLimit) => "the reply reached the output limit".into(),
        Some(Stop::WindowFull) => "the reply filled the window".into(),
        Some(Stop::Refused { explanation }) => format!("the model refused: {explanation}"),
        Some(Stop::Interrupted) => "the user interrupted".into(),
    })
}
