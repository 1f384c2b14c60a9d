//! What each form does.

mod answer;
mod composer;
mod providers;
mod start;

use anyhow::{Result, bail, ensure};
use nibiru_protocol::request::{AskForReview, ChangeComments, ChangeReview, Run, SendComments};
use nibiru_protocol::{
    Command, Comment, CommentAction, JobAction, MergeOutcome, PermissionUpdate, Piece, Report, RequestError,
    Response, Rewind, RewindChoices,
};

use crate::form::Form;
use crate::route::Route;
use crate::tab::Tab;

const FAILURE_CHARS: usize = 600;

pub(crate) enum Outcome {
    /// Nothing on the page depends on it.
    Quiet,
    /// With what to say, and where to go.
    Done(String, Option<Route>),
    /// The form has gained a question, and keeps what it holds.
    Unfinished,
    /// A task or a response will tell.
    Later,
}

fn done(said: impl Into<String>) -> Result<Outcome> {
    Ok(Outcome::Done(said.into(), None))
}

fn go(to: Route) -> Result<Outcome> {
    Ok(Outcome::Done(String::new(), Some(to)))
}

pub(crate) async fn perform(tab: &mut Tab, form: &Form) -> Result<Outcome> {
    match form.action.as_str() {
        "start" => start::start(tab, form).await,
        "sign-in" | "paste-address" | "save-key" | "choose-model" | "sign-out" => {
            providers::perform(tab, form).await
        }
        "revoke" => tab.app.access.revoke(form.get("device")).and_then(|()| done("Revoked.")),
        "stop" | "remove" | "hand-back" | "merge" => on_job(tab, form),
        "send" => composer::send(tab, form).await,
        "suggest" | "list-models" => composer::suggest(tab, form).await,
        "images" => composer::images(tab, form).await,
        "answer" => answer::answer(tab.link(form.get("job")).await?, form).await,
        _ => on_session(tab, form).await,
    }
}

/// These may wait for git, checks or a session's end, so the page goes on meanwhile.
fn on_job(tab: &mut Tab, form: &Form) -> Result<Outcome> {
    let (fleet, id, action) =
        (tab.app.fleet.clone(), tab.job(form.get("job"))?.id.clone(), form.action.clone());
    let (discard, fingerprint, runs_checks) =
        (!form.get("discard").is_empty(), form.get("fingerprint").to_owned(), form.get("checks") != "no");
    let work = async move {
        match action.as_str() {
            "stop" => fleet.act(&id, JobAction::Stop).await.and_then(|()| done("Stopped.")),
            "remove" => {
                fleet.act(&id, JobAction::Remove { discard }).await.and_then(|()| go(Route::default()))
            }
            "hand-back" => {
                fleet.act(&id, JobAction::HandBack).await.and_then(|()| go(Route::of_session(&id, "")))
            }
            _ => {
                let plan = fleet.plan_merge(&id).await?;
                ensure!(
                    plan.preview.fingerprint == fingerprint,
                    "The session or the checkout has changed since the preview. Look again."
                );
                match fleet.merge(plan, runs_checks).await? {
                    MergeOutcome::Merged { .. } => done("Merged. `nibiru undo` takes it back."),
                    MergeOutcome::CheckFailed(run) => {
                        let end = &run.output
                            [run.output.ceil_char_boundary(run.output.len().saturating_sub(FAILURE_CHARS))..];
                        bail!("Nothing was merged, as `{}` fails on the result:\n{end}", run.command)
                    }
                }
            }
        }
    };
    let form = form.id;
    tab.tasks.spawn(async move { (form, work.await) });
    Ok(Outcome::Later)
}

async fn on_session(tab: &mut Tab, form: &Form) -> Result<Outcome> {
    let (id, task) = (form.get("job"), form.get("task").to_owned());
    let (link, conversation) = (tab.link(id).await?, Route::of_session(id, ""));
    let command = match form.action.as_str() {
        "resume" => return done(""),
        "change-review" => {
            return done(
                link.client
                    .call(ChangeReview { scope: form.decoded("scope")?, action: form.decoded("change")? })
                    .await?,
            );
        }
        "comment" => {
            let comment = Comment { text: form.get("text").into(), ..form.decoded("comment")? };
            link.client.call(ChangeComments { action: CommentAction::Add(comment) }).await?;
            return go(Route::parse(form.get("then")));
        }
        "drop-comment" => {
            link.client
                .call(ChangeComments { action: CommentAction::Remove(form.get("comment").into()) })
                .await?;
            return done("");
        }
        "send-comments" => {
            return link.client.call(SendComments).await.map_err(Into::into).and_then(|()| go(conversation));
        }
        "ask-for-review" => {
            link.client.call(AskForReview { scope: form.decoded("scope")? }).await?;
            return go(conversation);
        }
        "interrupt" => Command::Interrupt,
        "withdraw" => Command::Withdraw(form.get("prompt").into()),
        "set-mode" => {
            Command::Permit(PermissionUpdate::SetMode(form.get("mode").parse().map_err(anyhow::Error::msg)?))
        }
        "set-effort" => Command::SetEffort(form.get("effort").parse().ok()),
        "set-model" => Command::SetModel(form.get("model").into()),
        "stop-task" => Command::StopTask(task),
        "steer" => Command::Steer { agent_id: task, text: form.get("text").into() },
        "type" => Command::Type {
            task_id: task,
            keys: [form.get("line"), Some(form.get("keys")).filter(|it| !it.is_empty()).unwrap_or("\r")]
                .concat(),
        },
        "redo" => Command::Redo,
        "rewind" => {
            ensure!(
                !link.view.chat.is_busy(),
                "A turn is running. Wait for it or stop it, and then go back."
            );
            let choices = RewindChoices {
                overwrite: Some(form.all("overwrite").iter().map(Into::into).collect()),
                git: form.decoded("git")?,
            };
            Command::Rewind(Rewind {
                prompt_id: form.get("prompt").into(),
                scope: form.decoded("scope")?,
                choices,
            })
        }
        _ => bail!("That form is out of date. Reload the page."),
    };
    link.send_for(form.id, Run { command });
    Ok(Outcome::Later)
}

/// For a request that was sent with [`Link::send_for`](crate::link::Link::send_for).
pub(crate) fn read_response(
    tab: &mut Tab,
    id: &str,
    response: Result<Response, RequestError>,
) -> Result<Outcome> {
    match response? {
        Response::Run(Some(Report::Restored(_))) => go(Route::of_session(id, "")),
        Response::Run(Some(Report::Aside(answer))) => {
            if let Some(link) = tab.links.get_mut(id) {
                link.view
                    .chat
                    .push(Piece::Answer(format!("**By the way** (the agent has not seen this)\n\n{answer}")));
            }
            Ok(Outcome::Quiet)
        }
        Response::AwaitSignIn(lines) => Ok(Outcome::Done(lines.join(" "), Some(Route::parse("new")))),
        _ => done(""),
    }
}
