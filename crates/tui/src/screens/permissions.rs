//! `/permissions`: the rules in force, the folders that they cover, and what was refused lately.

use nibiru_protocol::Command;
use std::cmp::Reverse;

use nibiru_protocol::request::{CheckRule, ListDestinations};
use nibiru_protocol::{
    Behavior, Destination, PermissionUpdate, PermissionsReport, Query, Refusal, Report, Row, RuleInfo,
    SuggestedRule, ToolKind,
};

use super::facts::{excerpt, facts};
use super::feed::Feed;
use super::replay;
use crate::editor::Field;
use crate::screen::{Entry, Flow, List, Picker};
use crate::text::Line;
use crate::ui::Ui;
use crate::view::Area;

enum Item {
    Add,
    Suggest,
    Replay,
    Rule(RuleInfo),
    Refusal(Refusal),
    Folder,
}

pub(crate) fn open(ui: &mut Ui, _: &str) {
    load(ui, |ui, rows| {
        let feed = Feed::new();
        let changes = feed.clone();
        let picker = Picker::new("Permissions", List::searchable(rows), move |ui, item| {
            match item {
                Item::Add => ask_rule(ui, String::new(), changes.clone()),
                Item::Suggest => {
                    let feed = changes.clone();
                    replay::suggest(ui, move |ui, SuggestedRule { rule, asks, .. }| {
                        ask_destination(ui, rule, Behavior::Allow, asks, feed.clone())
                    })
                }
                Item::Replay => replay::replay(ui),
                Item::Refusal(refusal) => ask_rule(ui, rule_for(refusal, ui), changes.clone()),
                Item::Rule(permission) => offer_removal(ui, permission.clone(), changes.clone()),
                Item::Folder => {}
            }
            Flow::Stay
        });
        ui.open(feed.into_picker(picker).preview(explain));
    });
}

fn load(ui: &mut Ui, then: impl FnOnce(&mut Ui, Vec<Row<Item>>) + 'static) {
    ui.query(Query::Permissions, |ui, report| {
        if let Report::Permissions(report) = report {
            let rows = rows(report, ui);
            then(ui, rows);
        }
    });
}

fn reload(ui: &mut Ui, feed: Feed<Item>) {
    load(ui, move |_, rows| feed.send(rows));
}

fn rows(mut report: PermissionsReport, ui: &Ui) -> Vec<Row<Item>> {
    let mut rows = vec![
        Row::new(Item::Add, "Add a rule"),
        Row::new(Item::Suggest, "Suggest rules"),
        Row::new(Item::Replay, "Replay this session"),
    ];
    rows.extend(report.refusals.into_iter().rev().map(|refusal| {
        let label = format!("refused  {} {}", refusal.call.tool, excerpt(&refusal.call.subject));
        Row::new(Item::Refusal(refusal), label)
    }));
    // In the order in which they decide. A rule that was just saved is the session's too, and is listed once.
    let is_sessions = |it: &RuleInfo| it.kept_in == Some(Destination::Session);
    report.rules.sort_by_cached_key(|it| (Reverse(it.behavior), it.rule.clone(), is_sessions(it)));
    report
        .rules
        .dedup_by(|it, kept| is_sessions(it) && (it.behavior, &it.rule) == (kept.behavior, &kept.rule));
    rows.extend(report.rules.into_iter().map(|permission| {
        let origin =
            permission.file.as_ref().map_or(permission.origin.clone(), |file| ui.folders().show(file));
        let label = format!("{:9}{}", permission.behavior.name(), permission.rule);
        Row::new(Item::Rule(permission), label).detail(origin)
    }));
    let folders = report.working_dirs.iter().map(|folder| format!("folder   {}", ui.folders().show(folder)));
    rows.extend(folders.map(|label| Row::new(Item::Folder, label)));
    rows
}

fn explain(item: &Item, area: &Area) -> Vec<Line> {
    match item {
        Item::Add => {
            area.paragraph(2, "A deny rule beats an ask rule, which beats an allow rule.", area.theme.dim)
        }
        Item::Suggest => area.paragraph(
            2,
            "The harmless rules that would have saved the most prompts here.",
            area.theme.dim,
        ),
        Item::Replay => area.paragraph(
            2,
            "See which past calls would get another verdict from today's rules and mode.",
            area.theme.dim,
        ),
        Item::Folder => area.paragraph(2, "A working folder. /add-dir adds another.", area.theme.dim),
        Item::Rule(it) => facts(&[("Rule", &it.rule), ("From", &it.origin)], area),
        Item::Refusal(it) => {
            facts(&[("Why", &it.reason), (it.call.tool.as_str(), &excerpt(&it.call.subject))], area)
        }
    }
}

/// A first draft of the rule that covers the refused call.
fn rule_for(Refusal { call, .. }: &Refusal, ui: &Ui) -> String {
    let is_command =
        ui.session.info.as_ref().is_some_and(|info| info.kind_of(&call.tool) == ToolKind::Command);
    match call.subject.as_str() {
        "" => call.tool.clone(),
        // In a rule, one slash starts at the settings file and two at the root.
        path if path.starts_with('/') && !is_command => format!("{}(/{path})", call.tool),
        subject => format!("{}({subject})", call.tool),
    }
}

fn ask_rule(ui: &mut Ui, draft: String, feed: Feed<Item>) {
    let about = "Write a tool and a pattern, such as Bash(npm test *), Edit(docs/**), Read(.env).";
    let check = |text: &str| CheckRule { text: text.into() };
    ui.open(Entry::requesting("Add a rule", about, Field::new(draft), check, move |ui, _, (rule, unfit)| {
        ask_behavior(ui, rule, unfit, feed.clone());
        Flow::Close
    }));
}

/// `unfit` says why the rule cannot allow.
fn ask_behavior(ui: &mut Ui, rule: String, unfit: Option<String>, feed: Feed<Item>) {
    let rows = [
        Row::new(Behavior::Allow, "Allow").detail("runs without asking"),
        Row::new(Behavior::Ask, "Ask").detail("always asks"),
        Row::new(Behavior::Deny, "Deny").detail("never runs"),
    ];
    let rows = List::menu(rows.into_iter().filter(|row| row.value != Behavior::Allow || unfit.is_none()));
    let picker = Picker::new(rule.clone(), rows, move |ui, behavior| {
        ask_destination(ui, rule.clone(), *behavior, Vec::new(), feed.clone());
        Flow::Close
    });
    ui.open(picker.about(unfit.unwrap_or_default()));
}

/// `asks` are ask rules that go with it.
fn ask_destination(ui: &mut Ui, rule: String, behavior: Behavior, asks: Vec<String>, feed: Feed<Item>) {
    ui.request(ListDestinations, move |ui, rows| {
        ui.open(Picker::new(
            format!("Where to {} {rule}", behavior.name()),
            List::menu(rows),
            move |ui, to| {
                for (behavior, rules) in [(Behavior::Ask, asks.clone()), (behavior, vec![rule.clone()])] {
                    ui.send(Command::Permit(PermissionUpdate::AddRules { behavior, rules, to: *to }));
                }
                reload(ui, feed.clone());
                Flow::Close
            },
        ));
    });
}

/// Only its own files are nibiru's to change. Any other is opened for the user.
fn offer_removal(
    ui: &mut Ui,
    RuleInfo { rule, behavior, origin, file, kept_in: from }: RuleInfo,
    feed: Feed<Item>,
) {
    let file = file.filter(|path| path.is_file());
    let change = match (from, &file) {
        (Some(_), _) => Some("Remove it"),
        (None, Some(_)) => Some("Open the file in your editor"),
        (None, None) => None,
    };
    let rows = [Row::new(false, "Keep it")].into_iter().chain(change.map(|label| Row::new(true, label)));
    let picker = Picker::new(format!("{} {rule}", behavior.name()), List::menu(rows), move |ui, change| {
        let feed = feed.clone();
        match (*change, from, &file) {
            (true, Some(from), _) => {
                let rules = vec![rule.clone()];
                ui.send(Command::Permit(PermissionUpdate::RemoveRules { behavior, rules, from }));
                reload(ui, feed);
            }
            (true, None, Some(file)) => ui.edit_file(file.clone(), |ui| reload(ui, feed)),
            _ => {}
        }
        Flow::Close
    });
    ui.open(picker.about(format!("From {origin}.")));
}
