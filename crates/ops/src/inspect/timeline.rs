//! Turns one log into its timeline, in one pass over every branch.

use std::collections::{HashMap, HashSet};

use nibiru_host::file::FileChange;
use nibiru_model::Reply;
use nibiru_protocol::words::{counted, tokens};
use nibiru_session::{Conversation, Entry, EntryId, Reader, Record, ResultRecord, SideCall, Trigger};

use super::cache;
use super::parts::{Parts, Slot, from_folder};
use super::report::{Agent, Call, Change, Event, Item, Judged, Moment, Outcome, Request, Side, SubagentRun};
use crate::words;

pub(super) fn read(reader: &Reader) -> Agent {
    let entries: Vec<Entry> = reader.all().collect();
    // As in the reader, an entry whose parent is lost follows the one before that.
    let parent_of = |index: usize| {
        let parent = entries[index].parent.unwrap_or(EntryId::MAX);
        entries[..index].partition_point(|earlier| earlier.id <= parent).checked_sub(1)
    };
    let parents: Vec<_> = (0..entries.len()).map(parent_of).collect();
    let live: HashSet<_> = std::iter::successors(entries.len().checked_sub(1), |&it| parents[it]).collect();
    // For each entry that a branch goes on from, the last such branch.
    let forks: HashMap<usize, usize> = (parents.iter().enumerate())
        .filter_map(|(index, parent)| parent.filter(|parent| parent + 1 != index).map(|fork| (fork, index)))
        .collect();

    let (mut builder, mut at_forks) = (Builder::default(), HashMap::<usize, Conversation>::new());
    for (index, entry) in entries.into_iter().enumerate() {
        let earlier = parents[index].filter(|parent| parent + 1 != index).and_then(|fork| {
            if forks[&fork] == index { at_forks.remove(&fork) } else { at_forks.get(&fork).cloned() }
        });
        builder.take(entry, earlier, live.contains(&index));
        if forks.contains_key(&index) {
            at_forks.insert(index, builder.conversation.clone());
        }
    }
    Agent { damaged_lines: reader.damaged_lines().into(), ..builder.finish() }
}

#[derive(Default)]
struct Builder {
    agent: Agent,
    conversation: Conversation,
    parts: Parts,
    time: jiff::Timestamp,
    breaks: Vec<String>,
    /// The newest request's place in the timeline.
    newest: Option<usize>,
    /// By id, each call's request and its place there.
    calls: HashMap<String, (usize, usize)>,
    /// The parts hold a stand-in for a result that may still come.
    has_stand_ins: bool,
}

impl Builder {
    /// `earlier` is the conversation that the entry goes on from, where that is not the current one.
    fn take(&mut self, entry: Entry, earlier: Option<Conversation>, is_live: bool) {
        self.time = entry.time;
        let now = self.now();
        let change =
            self.change(&entry.record).or(earlier.as_ref().map(|_| ("branch", "it branched".into())));
        if change.is_some() {
            self.parts.follow(&self.conversation, now);
        }
        if let Some(earlier) = earlier {
            self.conversation = earlier;
        }
        if let (Record::Request { encoding: Some(new), .. }, Some(old)) =
            (&entry.record, &self.conversation.encoding)
            && self.breaks.is_empty()
        {
            self.breaks.push(cache::changed_options(old, new));
        }
        let (id, record) = (entry.id, entry.record.clone());
        self.conversation.apply(entry);

        if let Some((kind, cause)) = change {
            self.parts.start_over(&self.conversation, now, &cause);
            self.has_stand_ins = self.conversation.awaits_results();
            if self.newest.is_some() || kind != "frame" {
                self.event(kind, cause.clone());
                self.breaks.push(cause);
            }
        } else if self.has_stand_ins && matches!(record, Record::Result(_)) {
            self.parts.start_over(&self.conversation, now, "the call's result came");
            self.has_stand_ins = self.conversation.awaits_results();
        } else if !self.conversation.awaits_results() {
            self.parts.follow(&self.conversation, now);
        }
        self.note(id, record, is_live);
    }

    fn now(&self) -> Moment {
        Moment { time: self.time, before_request: self.agent.totals.requests + 1 }
    }

    /// The kind and the cause, for a record that changes what had been sent.
    fn change(&self, record: &Record) -> Option<(&'static str, String)> {
        Some(match record {
            Record::Frame(frame) => match &self.conversation.frame {
                Some(old) if old.model != frame.model => {
                    ("frame", format!("the model changed from {} to {}", old.model, frame.model))
                }
                _ if frame.cause == "compaction" => {
                    ("frame", "the prompt and tools were brought up to date".into())
                }
                _ => ("frame", frame.cause.clone()),
            },
            Record::Compaction(compaction) => {
                let how = if compaction.trigger == Trigger::Auto { "to make room" } else { "on request" };
                let size = tokens(compaction.tokens_before);
                ("compaction", format!("the conversation was compacted {how}, at {size} tokens"))
            }
            Record::Mask { tokens_before, .. } => {
                let size = tokens(*tokens_before);
                ("mask", format!("old tool output was removed to make room, at {size} tokens"))
            }
            Record::SetAside { cause, notice: Some(_), .. } => {
                ("set_aside", format!("the oldest images were removed, as {cause}"))
            }
            Record::SetAside { entries, cause, notice: None } => {
                let what =
                    if entries.is_empty() { "the earlier reasoning" } else { "part of the conversation" };
                ("set_aside", format!("{what} was set aside, as the provider refused it: {cause}"))
            }
            Record::Branch { cause } => {
                ("branch", format!("the conversation went to another point ({cause})"))
            }
            _ => return None,
        })
    }

    fn note(&mut self, id: EntryId, record: Record, is_live: bool) {
        let time = self.time;
        match record {
            Record::Start(start) => {
                self.parts.folder = start.cwd.display().to_string();
                (self.agent.started, self.agent.folder) = (Some(time), self.parts.folder.clone());
            }
            Record::Title { title } => self.agent.title = title,
            Record::Prompt(prompt) if self.agent.title.is_empty() => self.agent.title = prompt.typed_text(),
            Record::Request { encoder, bytes, .. } => self.add_request(encoder, bytes, is_live),
            Record::Reply { reply, duration_ms } => self.add_reply(id, &reply, duration_ms),
            Record::Retry { error, delay_ms } => {
                let (number, delay) = (self.agent.totals.requests, words::duration(delay_ms));
                self.event(
                    "retry",
                    format!("request {number} was sent again after {delay}, because: {error}"),
                );
            }
            Record::Failure { error, duration_ms } => {
                self.agent.totals.spend(Default::default(), 0.0, duration_ms);
                if let Some(request) = self.request(self.newest) {
                    (request.error, request.duration_ms) = (Some(error), duration_ms);
                }
            }
            Record::Call(record) => {
                if let Some(call) = self.call(&record.call_id) {
                    let (allowed, mode, verdict) = (record.allowed, record.mode, record.verdict);
                    call.verdicts.push(Judged {
                        allowed,
                        mode,
                        verdict,
                        settled: record.settled,
                        input: record.input.map(|input| input.to_string()),
                    });
                }
            }
            Record::Result(result) => self.add_result(id, result),
            Record::Hook(run) => match run.call_id.as_ref().and_then(|id| self.call(id)) {
                Some(call) => call.hooks.push(run),
                None => self.agent.timeline.push(Item::Hook { time, run }),
            },
            Record::Side(side) => self.add_side(side),
            Record::Subagent { agent_id, agent_type, call_id, .. } => {
                let run = SubagentRun { id: agent_id, agent_type, ended: time };
                match self.call(&call_id) {
                    Some(call) => call.subagent = Some(run),
                    None => self.agent.other_runs.push(run),
                }
            }
            Record::Mode { mode } => self.event("mode", format!("the mode became {}", mode.name())),
            Record::Rewind { step, .. } => {
                self.event(
                    "rewind",
                    format!("the user undid the changes to {}", counted(step.changes.len(), "file")),
                );
            }
            Record::Redo { step, .. } => {
                self.event(
                    "redo",
                    format!("the user redid the changes to {}", counted(step.changes.len(), "file")),
                );
            }
            _ => {}
        }
    }

    fn add_request(&mut self, encoder: String, bytes: usize, is_live: bool) {
        self.agent.totals.requests += 1;
        let frame = self.conversation.frame.as_ref();
        let request = Request {
            number: self.agent.totals.requests,
            time: self.time,
            rewound: !is_live,
            model: frame.map(|frame| frame.model.clone()).unwrap_or_default(),
            effort: frame.and_then(|frame| frame.effort),
            encoder,
            bytes,
            breaks: std::mem::take(&mut self.breaks),
            is_caching_off: self.conversation.encoding.as_ref().is_some_and(|it| it["caching"] == false),
            ..self.parts.send()
        };
        self.newest = Some(self.agent.timeline.len());
        self.agent.timeline.push(Item::Request(Box::new(request)));
    }

    fn add_reply(&mut self, id: EntryId, reply: &Reply, duration_ms: u64) {
        self.agent.totals.spend(reply.usage, reply.cost_usd, duration_ms);
        // An imported transcript has replies to requests that nibiru never made.
        let Some(place) = self.newest else { return };
        let Some(request) = self.request(Some(place)).filter(|request| request.reply.is_none()) else {
            return;
        };
        (request.reply, request.stop) = (Some(id), Some(reply.stop.clone()));
        (request.usage, request.cost_usd, request.duration_ms) = (reply.usage, reply.cost_usd, duration_ms);
        let (counted, estimated) = (reply.usage.prompt(), request.context.values().sum::<u64>().max(1));
        for tokens in request.context.values_mut().filter(|_| counted > 0) {
            *tokens = (u128::from(*tokens) * u128::from(counted) / u128::from(estimated)) as u64;
        }
        let call = |call: &nibiru_model::Call| Call {
            id: call.id.clone(),
            tool: call.name.clone(),
            ..Call::default()
        };
        request.calls = reply.calls().map(call).collect();
        self.calls.extend(reply.calls().enumerate().map(|(index, call)| (call.id.clone(), (place, index))));
    }

    fn add_result(&mut self, id: EntryId, result: ResultRecord) {
        let change = |change: &FileChange| Change {
            path: from_folder(&change.path, &self.agent.folder),
            kind: change.kind,
            added: change.added,
            removed: change.removed,
            diff: change.hunks.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n"),
        };
        let (changes, time) = (result.changes.iter().map(change).collect(), self.time);
        let Some(call) = self.call(&result.call_id) else { return };
        call.outcome = match (result.refused, result.is_error) {
            (true, _) => Outcome::Refused,
            (false, true) => Outcome::Failed,
            (false, false) => Outcome::Ok,
        };
        (call.result, call.ended, call.duration_ms) = (Some(id), Some(time), result.duration_ms);
        (call.subject, call.summary, call.saved) = (result.subject, result.summary, result.saved);
        call.changes = changes;
    }

    fn add_side(&mut self, side: SideCall) {
        let SideCall { purpose, model, system, prompt, reply, duration_ms } = side;
        let (answer, usage, cost_usd) =
            reply.as_ref().map(|reply| (reply.text(), reply.usage, reply.cost_usd)).unwrap_or_default();
        self.agent.totals.side_calls += 1;
        self.agent.totals.spend(usage, cost_usd, duration_ms);
        let (time, error) = (self.time, reply.err());
        let side = Side { time, purpose, model, system, prompt, answer, error, usage, cost_usd, duration_ms };
        self.agent.timeline.push(Item::Side(side));
    }

    fn event(&mut self, kind: &'static str, text: String) {
        self.agent.timeline.push(Item::Event(Event { time: self.time, kind, text }));
    }

    fn request(&mut self, place: Option<usize>) -> Option<&mut Request> {
        let Item::Request(request) = self.agent.timeline.get_mut(place?)? else { return None };
        Some(request)
    }

    fn call(&mut self, id: &str) -> Option<&mut Call> {
        let (place, index) = *self.calls.get(id)?;
        self.request(Some(place))?.calls.get_mut(index)
    }

    fn finish(mut self) -> Agent {
        self.parts.follow(&self.conversation, self.now());
        let mut requests = Vec::new();
        for item in &mut self.agent.timeline {
            let Item::Request(request) = item else { continue };
            if let Some(reply) = request.reply {
                request.reasoning = self.parts.original(&Slot::Reasoning(reply));
                request.answer = self.parts.original(&Slot::Answer(reply));
                for call in &mut request.calls {
                    call.input = self.parts.original(&Slot::Call(reply, call.id.clone()));
                    if let (None, Some(input)) = (call.result, call.input) {
                        call.subject = self.parts.all[input].text.clone();
                    }
                    call.output =
                        call.result.and_then(|it| self.parts.original(&Slot::Output(it, call.id.clone())));
                }
            }
            requests.push(&mut **request);
        }
        cache::explain_misses(requests);
        Agent { parts: self.parts.all, ..self.agent }
    }
}
