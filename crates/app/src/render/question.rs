//! A question as a form, for the conversation and for the inbox.

use maud::{Markup, html};
use nibiru_protocol::{
    Approval, Ask, Decision, Destination, Elicitation, Folders, MultipleChoice, Pick, Question, ToolKind,
    Verdict,
};
use serde_json::Value;

use super::{diff, hidden, markdown, revealed};
use crate::form::encoded;

pub(crate) fn question(job: &str, question: &Question, folders: &Folders) -> Markup {
    let (key, suggestions) = (
        format!("ask-{job}-{}", question.id),
        question.ask.as_call().map(|(_, verdict)| verdict.suggestions.join(", ")),
    );
    let (title, body) = match &question.ask {
        Ask::Approval(approval) => approval_of(approval, folders),
        Ask::Network(access) => (access.question.clone(), verdicts(&access.verdict)),
        Ask::Plan(review) => {
            ("Go ahead with this plan?".into(), html! { div.answer { (markdown(&review.plan, true)) } })
        }
        Ask::Interview(interview) => (
            "The model asks".into(),
            html! { @for (at, it) in interview.questions.iter().enumerate() { (choices(&key, at, it)) } },
        ),
        Ask::Form(form) => (format!("{} asks", form.server), fields(&key, form)),
        Ask::Login(login) => (
            format!("Sign in to {}", login.server),
            html! {
                p { (web_link(&login.url)) }
                label { "If you sign in on another machine, the address at which its browser ended" input name="note" id={(key) "-note"}; }
            },
        ),
        Ask::Pause(step) => (
            step.title.clone(),
            html! { p { (step.explanation) } pre tabindex="0" { (format!("{:#}", step.abridged)) } },
        ),
    };
    html! {
        form.question data-action="answer" aria-labelledby=(key) {
            (hidden(&[("job", job), ("question", &question.id.to_string()), ("seen", &question.ask.summary().1)]))
            h2 id=(key) { @if let Some(who) = &question.asker { (who.agent_type) " asks: " } (title) }
            (body)
            @if !question.menu.is_empty() {
                details.options id={(key) "-options"} {
                    summary { "Add a note" @if question.menu.iter().any(|(pick, _)| *pick == Pick::Always) { ", or change the rule" } }
                    label { "Note. If you deny, it tells the model what to do instead" textarea name="note" id={(key) "-note"} rows="2" {} }
                    @if let Some(rules) = suggestions.filter(|rules| !rules.is_empty()) {
                        label { "Rule to always allow" input name="rules" id={(key) "-rules"} value=(rules); }
                        label { "It holds" select name="destination" id={(key) "-where"} {
                            @for it in [Destination::Local, Destination::Session, Destination::User, Destination::Project] { option value=(encoded(&it)) { (it.reach()) } }
                        } }
                    }
                }
            }
            div.buttons {
                @for (at, (pick, label)) in question.menu.iter().enumerate() { button.primary[at == 0] name="pick" value=(encoded(pick)) { (label) } }
                @if question.menu.is_empty() {
                    button.primary name="pick" value=(encoded(&Pick::Once)) { "Answer" }
                    button name="pick" value=(encoded(&Pick::Refuse)) formnovalidate { "Decline" }
                }
            }
        }
    }
}

fn approval_of(Approval { call, kind, verdict, preview }: &Approval, folders: &Folders) -> (String, Markup) {
    let title = match preview {
        Some(change) => format!("Change {}?", folders.show(&change.path)),
        None if *kind == ToolKind::Command => "Run this?".into(),
        None => format!("Allow {}?", call.tool),
    };
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
    let body = html! {
        @if let Some(change) = preview.as_ref().filter(|change| !change.hunks.is_empty()) { (diff(change, usize::MAX)) } @else {
            @for (name, value) in call.input.as_object().into_iter().flatten() {
                @match (*kind, name.as_str()) {
                    (ToolKind::Command, "description") => p.dim { (revealed(&text(value))) },
                    (ToolKind::Command, "command") => pre tabindex="0" { (revealed(&text(value))) },
                    _ => pre tabindex="0" { span.dim { (name) ": " } (revealed(&text(value))) },
                }
            }
        }
        (verdicts(verdict))
    };
    (title, body)
}

fn verdicts(verdict: &Verdict) -> Markup {
    html! {
        ul.verdicts {
            @for part in &verdict.parts {
                @let (tone, word) = match part.decision {
                    Decision::Allow => ("good", "ok"),
                    Decision::Review | Decision::Ask => ("warn", "ask"),
                    Decision::Deny => ("bad", "deny"),
                };
                li { b class=(tone) { (word) } span { code { (revealed(&part.subject)) } " " span.dim { (part.reason) } } }
            }
        }
    }
}

fn choices(key: &str, at: usize, asked: &MultipleChoice) -> Markup {
    html! {
        fieldset {
            legend { (asked.question) }
            @for (number, choice) in asked.options.iter().enumerate() {
                label.choice {
                    input type=(if asked.multi_select { "checkbox" } else { "radio" }) name={"choice-" (at)} id={(key) "-" (at) "-" (number)} value=(choice.label);
                    span { (choice.label) " " span.dim { (choice.description) } }
                }
                @if let Some(preview) = &choice.preview { pre tabindex="0" { (preview) } }
            }
            label { "Something else" input name={"other-" (at)} id={(key) "-other-" (at)}; }
        }
    }
}

fn fields(key: &str, form: &Elicitation) -> Markup {
    html! {
        p { (form.message) }
        @if let Some(url) = &form.url { p { (web_link(url)) } }
        @for (at, (name, field)) in form.schema["properties"].as_object().into_iter().flatten().enumerate() {
            @let (id, posted) = (format!("{key}-{at}"), format!("field-{name}"));
            @let is_required = form.schema["required"].as_array().is_some_and(|names| names.iter().any(|it| it == name));
            @let listed = if field["type"] == "array" { &field["items"] } else { field };
            @let options = ["enum", "oneOf", "anyOf"].iter().find_map(|key| listed[key].as_array());
            label {
                (field["title"].as_str().unwrap_or(name)) " " span.dim { (field["description"].as_str().unwrap_or_default()) }
                @match (options, field["type"].as_str().unwrap_or_default()) {
                    (Some(options), kind) => select name=(posted) id=(id) multiple[kind == "array"] required[is_required] {
                        @for option in options {
                            @let value = option.as_str().or(option["const"].as_str()).unwrap_or_default();
                            option value=(value) selected[field["default"] == value] { (option["title"].as_str().unwrap_or(value)) }
                        }
                    },
                    (_, "boolean") => input type="checkbox" name=(posted) id=(id) value="true" checked[field["default"] == true];,
                    (_, kind @ ("number" | "integer")) => input type="number" name=(posted) id=(id) step=(if kind == "number" { "any" } else { "1" }) required[is_required] value=[field["default"].as_f64()];,
                    _ => input name=(posted) id=(id) required[is_required] value=[field["default"].as_str()];,
                }
            }
        }
    }
}

pub(crate) fn web_link(url: &str) -> Markup {
    let is_safe = url.starts_with("https://") || url.starts_with("http://");
    html! { @if is_safe { a href=(url) target="_blank" rel="noopener noreferrer" { (url) } } @else { (url) } }
}
