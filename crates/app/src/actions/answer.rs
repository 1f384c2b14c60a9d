//! Reads the form of a question.

use anyhow::{Context, Result};
use nibiru_protocol::request::Respond;
use nibiru_protocol::{Answer, Ask, Destination, Elicitation, Elicited, Pace, Pick, RequestError};
use serde_json::Value;

use super::Outcome;
use crate::form::Form;
use crate::link::Link;

pub(super) async fn answer(link: &mut Link, form: &Form) -> Result<Outcome> {
    // A session that has started again counts its questions anew, so the number alone could mean another.
    let (id, seen) = (form.decoded("question")?, |text: &str| text.replace('\r', ""));
    let is_it = |asked: &&nibiru_protocol::Question| {
        asked.id == id && seen(&asked.ask.summary().1) == seen(form.get("seen"))
    };
    let (asked, pick) =
        (link.view.questions.iter().find(is_it).context(RequestError::NotOpen)?, form.decoded("pick")?);
    let answer = match (&asked.ask, pick) {
        (Ask::Form(_), Pick::Refuse) => Answer::Form(Elicited::Decline),
        (Ask::Login(_) | Ask::Pause(_), Pick::Refuse) => Answer::Dismiss,
        (Ask::Form(asked), _) => Answer::Form(Elicited::Accept(values(asked, form))),
        (Ask::Login(_), _) => Answer::Text(form.get("note").into()),
        (Ask::Pause(_), _) => Answer::Pace(Pace::ToNextPause),
        (Ask::Interview(interview), Pick::Once) => {
            let chosen = |at| {
                let parts = [form.all(&format!("choice-{at}")), form.all(&format!("other-{at}"))].concat();
                parts.into_iter().filter(|part| !part.trim().is_empty()).collect::<Vec<_>>().join(", ")
            };
            Answer::Choices((0..interview.questions.len()).map(chosen).collect())
        }
        (_, Pick::Always) => Answer::Pick {
            pick,
            text: Some(form.get("rules").into()),
            destination: form.decoded("destination")?,
        },
        (_, Pick::Proceed(_) | Pick::ProceedAfresh(_)) => {
            Answer::Pick { pick, text: None, destination: Destination::Session }
        }
        _ => Answer::pick(pick, form.get("note")),
    };
    link.client.call(Respond { id, answer }).await?;
    Ok(Outcome::Quiet)
}

fn values(asked: &Elicitation, form: &Form) -> Value {
    let Some(fields) = asked.schema["properties"].as_object() else { return Value::Null };
    let value = |(name, field): (&String, &Value)| {
        let (posted, kind) = (format!("field-{name}"), field["type"].as_str().unwrap_or_default());
        let value = match (kind, form.get(&posted)) {
            ("boolean", text) => Value::Bool(!text.is_empty()),
            (_, "") => return None,
            ("array", _) => form.all(&posted).into(),
            ("number" | "integer", text) => serde_json::from_str(text).ok()?,
            (_, text) => text.into(),
        };
        Some((name.clone(), value))
    };
    fields.iter().filter_map(value).collect()
}
