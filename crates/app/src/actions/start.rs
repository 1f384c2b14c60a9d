//! Starts a session, as `nibiru --bg` would with the same options.

use anyhow::{Context, Error, Result, bail, ensure};
use nibiru_agent::StartError;
use nibiru_config::Places;
use nibiru_host::file::located;
use nibiru_host::platform::Canonical;
use nibiru_protocol::request::{GrantTrust, ReviewTrust};
use nibiru_server::fleet::Launch;

use super::{Outcome, go};
use crate::form::Form;
use crate::pages::trust_question;
use crate::route::Route;
use crate::tab::Tab;

const MAX_ATTEMPTS: usize = 32;

pub(super) async fn start(tab: &mut Tab, form: &Form) -> Result<Outcome> {
    let (app, id) = (tab.app.clone(), form.id.simple().to_string()[..8].to_owned());
    let attempts = form.get("attempts").parse().unwrap_or(1).clamp(1, MAX_ATTEMPTS);
    let page =
        if attempts > 1 { Route::parse(&format!("attempts/{id}")) } else { Route::of_session(&id, "") };
    // The form has been sent before.
    if app.fleet.list().iter().any(|job| job.task_id() == id) {
        return go(page);
    }
    let typed = form.get("folder").trim();
    let folder =
        located(typed, &app.places.start, &app.places.home).canonical().ok().filter(|folder| folder.is_dir());
    let places = Places::find(&app.places.env, &folder.with_context(|| format!("{typed} is not a folder."))?)
        .map_err(Error::msg)?;
    let is_new = form.get("resume").is_empty();
    let options = [("model", "--model"), ("mode", "--permission-mode"), ("resume", "--resume")];
    let given = options.iter().filter(|(name, _)| !form.get(name).trim().is_empty());
    let mut arguments: Vec<_> =
        given.map(|(name, flag)| format!("{flag}={}", form.get(name).trim())).collect();
    if is_new && form.get("worktree").is_empty() {
        ensure!(attempts == 1, "Several attempts need a worktree each.");
        arguments.push(r#"--settings={"worktree":{"bgIsolation":"none"}}"#.into());
    }
    let setup =
        (app.read_options)(&arguments, Places { nibiru_home: app.places.nibiru_home.clone(), ..places })?;
    let models: Vec<String> = form
        .get("model")
        .split(',')
        .map(|name| name.trim().to_owned())
        .filter(|name| !name.is_empty())
        .collect();
    if models.is_empty() && matches!(nibiru_agent::first_model(&setup).await, Err(StartError::NoModel(_))) {
        bail!("No model is set up yet. Sign in or add a key under Providers; your text is kept.");
    }
    match form.get("trust") {
        "" if is_new => {
            tab.enter_lobby(setup.clone()).await?;
            if let Some(review) = tab.lobby().await?.client.call(ReviewTrust).await? {
                tab.canvas.force("trust", trust_question(&review));
                return Ok(Outcome::Unfinished);
            }
        }
        "" | "no" => {}
        _ => _ = tab.lobby().await?.client.call(GrantTrust { token: form.decoded("trust")? }).await?,
    }
    let prompt = Some(form.get("prompt").replace("\r\n", "\n")).filter(|prompt| !prompt.trim().is_empty());
    app.fleet.launch(Launch { setup: &setup, id: Some(id), arguments, prompt, attempts, models }).await?;
    go(page)
}
