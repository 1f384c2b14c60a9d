//! The dashboard's requests.

use nibiru_host::process::{self, Spec};
use nibiru_protocol::RequestError;
use nibiru_protocol::request::{ActOnJob, ListJobs, MergeJob, OpenApp, PreviewMerge, StartJob};

use super::{Context, Outcome, failed};
use crate::fleet::{Fleet, Launch};

pub(crate) async fn list(ListJobs { known }: ListJobs, context: Context) -> Outcome<ListJobs> {
    Ok(Fleet::new(&context.launch).list_unlike(known.as_ref()).await)
}

pub(crate) async fn start(StartJob { prompt }: StartJob, context: Context) -> Outcome<StartJob> {
    let mut setup = context.setup;
    setup.take_over(None, None);
    (setup.places, setup.worktree) = (context.launch, None);
    let launch = Launch {
        setup: &setup,
        id: None,
        arguments: context.job_arguments,
        prompt: Some(prompt),
        attempts: 1,
        models: Vec::new(),
    };
    Fleet::new(&setup.places).launch(launch).await.map_err(failed)
}

pub(crate) async fn act(ActOnJob { id, action }: ActOnJob, context: Context) -> Outcome<ActOnJob> {
    let (fleet, id) = known(&context, &id)?;
    fleet.act(&id, action).await.map_err(failed)
}

pub(crate) async fn preview(PreviewMerge { id }: PreviewMerge, context: Context) -> Outcome<PreviewMerge> {
    let (fleet, id) = known(&context, &id)?;
    Ok(fleet.plan_merge(&id).await.map_err(failed)?.preview)
}

pub(crate) async fn merge(MergeJob { id, fingerprint }: MergeJob, context: Context) -> Outcome<MergeJob> {
    let (fleet, id) = known(&context, &id)?;
    let plan = fleet.plan_merge(&id).await.map_err(failed)?;
    if plan.preview.fingerprint != fingerprint {
        return Err(failed("The session or the checkout has changed since the preview. Look again."));
    }
    fleet.merge(plan, true).await.map_err(failed)
}

/// The app is built on this crate, so it is reached as the user would reach it.
pub(crate) async fn open_app(_: OpenApp, context: Context) -> Outcome<OpenApp> {
    let (program, places) = (std::env::current_exe().map_err(failed)?, &context.launch);
    let arguments = ["app", "--background", "--no-open", "--session", &context.started()?.0.id];
    let spec =
        Spec { leftovers_outlive: true, ..Spec::program(program, arguments, &places.start, &places.env) };
    match process::run(spec).await.map_err(failed)? {
        done if done.succeeded() => Ok(done.stdout_text().lines().next().unwrap_or_default().into()),
        done => Err(failed(done.stderr_text())),
    }
}

/// An id becomes a file's name, so only one that is listed is taken.
fn known(context: &Context, id: &str) -> Result<(Fleet, String), RequestError> {
    let fleet = Fleet::new(&context.launch);
    let job = fleet.find(id).map_err(failed)?.remove(0);
    Ok((fleet, job.id))
}
