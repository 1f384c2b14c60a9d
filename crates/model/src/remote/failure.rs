//! A failed attempt, as an error that says what to fix.

use super::classify::{self, Absence, Action, Lasting, Match, Passing, Refused};
use super::remedy::Refusal;
use super::retry::{MAX_ASKED_DELAY, Outlook};
use super::{Complaint, Credential, Fault, Remote, Sent};
use crate::{Content, Error, ErrorKind, Message, lock};

const MAX_QUOTED_CHARS: usize = 1000;
/// Shorter keys are placeholders for local servers, and would match ordinary words.
const MIN_SECRET_LENGTH: usize = 8;

pub(super) struct Failure {
    pub(super) error: Error,
    pub(super) outlook: Outlook,
}

impl Failure {
    fn of(kind: ErrorKind, message: String) -> Self {
        Self { error: Error { kind, status: None, message }, outlook: Outlook::Final }
    }
}

impl Remote {
    pub(super) fn explain(&self, fault: Fault, sent: &Sent<'_>) -> Failure {
        let (server, host) = (self.server(), &self.endpoint.host);
        let (message, outlook) = match fault {
            Fault::Reported(complaint) => return self.reported(&complaint, sent),
            Fault::Unauthorized(why) => {
                return Failure::of(ErrorKind::Authentication, format!("{}.", self.quote(&why)));
            }
            Fault::Truncated(tokens) => {
                let message = format!(
                    "{server} read only {tokens} tokens of the request. Give the model a larger window there."
                );
                return Failure::of(ErrorKind::TooLong { window: Some(tokens) }, message);
            }
            Fault::Unreachable(cause) => {
                let check = if host.needs_key() { "the network, any proxy" } else { "that it is running" };
                let (cause, variable) = (self.quote(&cause), &host.base_url_variable);
                (
                    format!("Cannot reach {server}: {cause}. Check {check} and {variable}."),
                    Outlook::Unreachable,
                )
            }
            Fault::Broken(cause) => {
                (format!("The request to {server} failed: {}.", self.quote(&cause)), Outlook::Passing)
            }
            Fault::Silent(wait) => {
                let wait = wait.as_secs_f64();
                (
                    format!("Nothing came from {server} for {wait} s. API_TIMEOUT_MS sets this limit."),
                    Outlook::Passing,
                )
            }
            Fault::Unusable(why) => {
                let (why, variable) = (self.quote(&why), &host.base_url_variable);
                (format!("Cannot use {server}: {why}. {variable} sets the address."), Outlook::Final)
            }
        };
        Failure { error: Error { kind: ErrorKind::Transport, status: None, message }, outlook }
    }

    fn reported(&self, complaint: &Complaint, sent: &Sent<'_>) -> Failure {
        let decided =
            classify::matches(complaint).find_map(|row| Some((self.act(&row, complaint, sent)?, row)));
        let (kind, row) = decided.unwrap_or((ErrorKind::InvalidRequest, Match::UNKNOWN));
        let may_pass = match row.action {
            Action::Retry(_) => complaint.should_retry.unwrap_or(true),
            Action::Adapt(_) => false,
            Action::Stop(lasting) if lasting != Lasting::Request => false,
            _ => complaint.should_retry.unwrap_or(false),
        };
        let outlook =
            if may_pass { complaint.wait.map_or(Outlook::Passing, Outlook::After) } else { Outlook::Final };
        let mut message = match complaint.status {
            Some(status) => format!("Error {status} from {}", self.server()),
            None => format!("Error from {}", self.server()),
        };
        if !complaint.message.is_empty() {
            message = format!("{message}: {}", self.quote(&complaint.message));
        }
        let for_action = match row.action {
            Action::Stop(Lasting::Policy) => Some(
                "The provider's policy refuses this conversation; /rewind goes back to an earlier point.",
            ),
            Action::Stop(Lasting::Quota) => {
                Some("This limit will not clear soon. --model or /model chooses another model.")
            }
            _ => None,
        };
        if let Some(advice) =
            row.advice.or(for_action).map(String::from).or_else(|| self.advice(&kind, complaint))
        {
            message = format!("{message}. {advice}");
        }
        Failure { error: Error { kind, status: complaint.status, message }, outlook }
    }

    /// Takes a row's action. `None` where it cannot help this request.
    fn act(&self, row: &Match, complaint: &Complaint, sent: &Sent<'_>) -> Option<ErrorKind> {
        Some(match row.action {
            Action::Retry(Passing::RateLimit) | Action::Stop(Lasting::Quota) => ErrorKind::RateLimit,
            Action::Retry(Passing::Overloaded) => ErrorKind::Overloaded,
            Action::Retry(Passing::Server) => ErrorKind::Server,
            Action::Compact(()) => ErrorKind::TooLong { window: complaint.window.or(row.tokens) },
            Action::SetAside(Refused::Reasoning) => ErrorKind::RejectedThinking,
            Action::SetAside(Refused::Place) => rejected(at_place(complaint, sent)?)?,
            Action::SetAside(Refused::Media) => {
                let messages = sent.request.messages;
                let mut suspects = at_place(complaint, sent).unwrap_or_else(|| (0..messages.len()).collect());
                suspects.retain(|&index| has_media(&messages[index]));
                rejected(suspects)?
            }
            Action::Adapt(remedy) => {
                let Sent { target, request, body } = *sent;
                let adaptation =
                    Refusal { target, request, sent: body, complaint }.adaptation(remedy, row.tokens)?;
                let (change, mut lessons) = (adaptation.describe(), lock(&self.lessons));
                let is_news = lessons.has_room().then(|| lessons.learn(adaptation))?;
                let notice = || {
                    let (id, said) = (&target.info.id, self.quote(&complaint.message));
                    format!(
                        "A request to {id} was refused, so nibiru now {change}. The provider said: {said}."
                    )
                };
                ErrorKind::Adapted { notice: is_news.then(notice) }
            }
            Action::FallBack(Absence::Missing | Absence::Unusable) => ErrorKind::ModelNotFound,
            Action::Stop(Lasting::Authentication) => ErrorKind::Authentication,
            Action::Stop(Lasting::Billing) => ErrorKind::Billing,
            Action::Stop(Lasting::Policy | Lasting::Request) => ErrorKind::InvalidRequest,
        })
    }

    fn advice(&self, kind: &ErrorKind, complaint: &Complaint) -> Option<String> {
        let host = &self.endpoint.host;
        let is_account = matches!(self.endpoint.credential, Some(Credential::Account(_)));
        Some(match (kind, &self.endpoint.key_origin) {
            (ErrorKind::Authentication, _) if is_account && complaint.status == Some(403) => {
                "Check that the account's plan, workspace and region allow this.".into()
            }
            (ErrorKind::Authentication, _) if is_account => {
                format!("Sign in again with /login or `nibiru login {}`.", host.name)
            }
            (ErrorKind::Billing, _) if host.quirks.chatgpt_plan => {
                "See the plan's limits, and nibiru's share, at https://chatgpt.com/settings/usage".into()
            }
            (ErrorKind::Authentication, None)
                if host.vertex_publisher.is_some() && self.endpoint.credential.is_some() =>
            {
                "Check Google's default credentials, and that they may use this model in this project.".into()
            }
            (ErrorKind::Authentication, Some(variable)) if complaint.status == Some(403) => {
                format!("Check what the API key in {variable} may do.")
            }
            (ErrorKind::Authentication, Some(variable)) => format!("Check the API key in {variable}."),
            (ErrorKind::Authentication, None) if self.endpoint.credential.is_some() => {
                "Check the AWS credentials, and that they may use this model in this region.".into()
            }
            (ErrorKind::Authentication, None) => format!("No API key was sent; set {}.", host.key_variable),
            (ErrorKind::Billing, _) => "Check the account's balance and spending limits.".into(),
            (ErrorKind::ModelNotFound, _) if self.target().direct => {
                format!(
                    "Check the model's name, `{}`, or choose another with --model.",
                    self.target().info.id
                )
            }
            (ErrorKind::ModelNotFound, _) => {
                format!(
                    "Check {} and the model's name, `{}`, which --model sets.",
                    host.base_url_variable,
                    self.target().info.id
                )
            }
            _ => {
                let wait = complaint.wait.filter(|wait| *wait > MAX_ASKED_DELAY)?;
                format!("It asks for a wait of {} minutes.", wait.as_secs().div_ceil(60))
            }
        })
    }

    /// The provider's name, or its address where the name would mislead. Never a URL's password or query.
    fn server(&self) -> String {
        let (host, origin) = (&self.endpoint.host, self.endpoint.url.origin().ascii_serialization());
        match (host.needs_key(), self.target().direct) {
            (false, _) => format!("{} at {origin}", host.title),
            (true, true) => host.title.clone(),
            (true, false) => origin,
        }
    }

    /// Another's text on one line, without keys, control characters or a final full stop.
    pub(super) fn quote(&self, text: &str) -> String {
        let printed = self.endpoint.credential.iter().flat_map(Credential::printed).collect::<Vec<_>>();
        let secrets =
            self.endpoint.secrets.iter().chain(&printed).filter(|secret| secret.len() >= MIN_SECRET_LENGTH);
        let text = secrets.fold(text.to_owned(), |text, secret| text.replace(secret, "[hidden]"));
        let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
        let line = words.collect::<Vec<_>>().join(" ");
        match line.char_indices().nth(MAX_QUOTED_CHARS) {
            Some((end, _)) => format!("{}…", &line[..end]),
            None => line.trim_end_matches('.').into(),
        }
    }
}

/// The messages of the request that became the part of the body that the error names.
fn at_place(complaint: &Complaint, sent: &Sent<'_>) -> Option<Vec<usize>> {
    let (message, block) = complaint.place()?;
    let sources = sent.target.wire.get().sources(sent.target, sent.request).into_iter().nth(message)?;
    let mut suspects =
        block.and_then(|block| sources.get(block)).map(|source| vec![*source]).unwrap_or(sources);
    suspects.dedup();
    suspects.retain(|&index| index < sent.request.messages.len());
    Some(suspects)
}

fn rejected(suspects: Vec<usize>) -> Option<ErrorKind> {
    (!suspects.is_empty()).then_some(ErrorKind::RejectedBlock { suspects })
}

fn has_media(message: &Message) -> bool {
    match message {
        Message::User { content } | Message::Result { content, .. } => {
            content.iter().any(|content| !matches!(content, Content::Text { .. }))
        }
        Message::Assistant { .. } => false,
    }
}
