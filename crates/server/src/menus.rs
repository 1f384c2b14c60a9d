//! The answers on offer for a call, a connection or a plan, and the consent that each stands for.

use nibiru_policy::{Rule, split_rules};
use nibiru_protocol::{
    Answer, Ask, Behavior, Consent, Interview, Mode, PermissionUpdate, Pick, PlanReview, RequestError,
    Verdict, View,
};

const PLAN_MODES: [(Mode, &str); 4] = [
    (Mode::Auto, "Yes, in auto mode"),
    (Mode::AcceptEdits, "Yes, and accept edits"),
    (Mode::Manual, "Yes, and ask before each edit"),
    (Mode::BypassPermissions, "Yes, and bypass permissions"),
];

pub(crate) fn of(ask: &Ask, view: &View) -> Vec<(Pick, String)> {
    let (verdict, is_edit) = match ask {
        Ask::Approval(approval) => (&approval.verdict, approval.preview.is_some()),
        Ask::Network(access) => (&access.verdict, false),
        Ask::Plan(_) => {
            let is_offered = |mode: &Mode| view.info.as_ref().is_some_and(|info| info.modes.contains(mode));
            let modes = PLAN_MODES.into_iter().filter(|(mode, _)| is_offered(mode));
            let afresh = modes.clone().next().map(|(mode, _)| {
                (
                    Pick::ProceedAfresh(mode),
                    format!("Yes, and clear the context first ({} mode)", mode.label()),
                )
            });
            let ways = modes.map(|(mode, label)| (Pick::Proceed(mode), label.to_owned()));
            return ways.chain(afresh).chain([(Pick::Refuse, "No".into())]).collect();
        }
        _ => return Vec::new(),
    };
    let mut menu = vec![(Pick::Once, "Yes".to_owned())];
    if is_edit && view.status.as_ref().is_some_and(|status| status.mode == Mode::Manual) {
        menu.push((Pick::AcceptEdits, "Yes, and accept edits for this session".into()));
    }
    if !verdict.suggestions.is_empty() {
        menu.push((Pick::Always, format!("Yes, and always allow {}", verdict.suggestions.join(", "))));
    }
    menu.push((Pick::Refuse, "No".into()));
    menu
}

/// What `answer` means for a call or a connection with this verdict.
pub(crate) fn consent(verdict: &Verdict, answer: Answer) -> Result<Consent, RequestError> {
    let allow = |updates, note| Ok(Consent::Allow { input: None, updates, note });
    match answer {
        Answer::Pick { pick: Pick::Once, text, .. } => allow(Vec::new(), text),
        Answer::Pick { pick: Pick::AcceptEdits, text, .. } => {
            allow(vec![PermissionUpdate::SetMode(Mode::AcceptEdits)], text)
        }
        Answer::Pick { pick: Pick::Always, text, destination } => {
            let rules = text.map_or_else(|| Ok(verdict.suggestions.clone()), |text| checked_rules(&text))?;
            allow(
                vec![PermissionUpdate::AddRules { behavior: Behavior::Allow, rules, to: destination }],
                None,
            )
        }
        other => whole_consent(other),
    }
}

pub(crate) fn plan_consent(review: &PlanReview, answer: Answer) -> Result<Consent, RequestError> {
    match answer {
        Answer::Pick { pick: pick @ (Pick::Proceed(mode) | Pick::ProceedAfresh(mode)), text, .. } => {
            let mut consent = review.approved(text.as_ref().unwrap_or(&review.plan), mode);
            if let (Pick::ProceedAfresh(_), Consent::Allow { input: Some(input), .. }) = (pick, &mut consent)
            {
                input[PlanReview::CLEARS_CONTEXT] = true.into();
            }
            Ok(consent)
        }
        other => whole_consent(other),
    }
}

pub(crate) fn interview_consent(interview: &Interview, answer: Answer) -> Result<Consent, RequestError> {
    match answer {
        Answer::Choices(choices) => Ok(interview.answered(choices)),
        other => whole_consent(other),
    }
}

/// The answers that fit every question that wants consent.
fn whole_consent(answer: Answer) -> Result<Consent, RequestError> {
    match answer {
        Answer::Consent(consent) => Ok(consent),
        Answer::Pick { pick: Pick::Refuse, text, .. } => {
            Ok(Consent::Refuse { interrupt: text.is_none(), note: text })
        }
        _ => Err(misfit()),
    }
}

pub(crate) fn misfit() -> RequestError {
    RequestError::failed("That answer does not fit the question.")
}

fn checked_rules(text: &str) -> Result<Vec<String>, RequestError> {
    let check =
        |text: &str| Rule::parse(text).and_then(|rule| rule.check_as_allow()).map(|()| text.to_owned());
    let rules: Vec<String> =
        split_rules(text).into_iter().map(check).collect::<Result<_, _>>().map_err(RequestError::failed)?;
    if rules.is_empty() {
        Err(RequestError::failed("Write a rule, such as Bash(npm test *)."))
    } else {
        Ok(rules)
    }
}
