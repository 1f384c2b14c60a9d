//! Takes up edits to the user's files. It looks before each step, and between steps only while a hook watches
//! for them, so an idle session otherwise never wakes.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use nibiru_config::{Flags, HookEvent, Places, Problem};
use nibiru_host::lock;
use serde_json::json;

use crate::base::Base;
use crate::children::ShellEnv;
use crate::choice::ModelChoice;
use crate::events::Events;
use crate::hooks::Hooks;
use crate::loaded::Loaded;
use crate::session_config::SessionConfig;

const INTERVAL: Duration = Duration::from_millis(500);
const POLICY: &str = "policy_settings";

pub(crate) struct Reloader {
    config: Arc<SessionConfig>,
    events: Events,
    model: Arc<ModelChoice>,
    hooks: Arc<Hooks>,
    shell_env: Arc<ShellEnv>,
    /// The configuration that a hook has refused. It is not offered again until its files change.
    refused: tokio::sync::Mutex<Option<Loaded>>,
}

impl Reloader {
    pub(crate) fn new(base: &Base, hooks: Arc<Hooks>, shell_env: Arc<ShellEnv>) -> Self {
        Self {
            config: base.config.clone(),
            events: base.events.clone(),
            model: base.model.clone(),
            hooks,
            shell_env,
            refused: Default::default(),
        }
    }

    /// It costs some `stat` calls when nothing has changed.
    pub(crate) async fn refresh(&self) {
        let mut refused = self.refused.lock().await;
        self.hooks.report_changed_files().await;
        let old = self.config.loaded();
        if !refused.as_ref().unwrap_or(&old).is_stale() {
            return;
        }
        let new = self.config.read_again();
        if self.may_apply(config_changes(&old)).await {
            *refused = None;
            self.take_up(new);
        } else {
            *refused = Some(new);
        }
    }

    /// Until the session ends.
    pub(crate) fn start_watching(self: Arc<Self>) {
        self.hooks.changed_files();
        tokio::spawn(self.hooks.closing().run_until_cancelled_owned(async move {
            loop {
                self.hooks.until_any_watches().await;
                tokio::time::sleep(INTERVAL).await;
                self.refresh().await;
            }
        }));
    }

    pub(crate) async fn set_settings(&self, json: String) -> Result<(), String> {
        self.refresh().await;
        let old = self.config.loaded();
        let flags = Flags { settings: Some(json), ..old.config.flags.clone() };
        let new = Loaded::with(&self.config.setup, &flags, old.thinking_budget, Some(&old));
        let is_fresh = |problem: &&Problem| problem.is_warning() && !old.config.problems.contains(problem);
        if let Some(problem) = new.config.problems.iter().find(is_fresh) {
            return Err(problem.to_string());
        }
        self.take_up(new);
        Ok(())
    }

    pub(crate) async fn set_thinking_budget(&self, tokens: Option<u32>) -> Result<(), String> {
        self.refresh().await;
        let old = self.config.loaded();
        let new = Loaded::with(&self.config.setup, &old.config.flags, tokens, Some(&old));
        let model = new.open_model(Some(&self.model.current().info().qualified_id()));
        self.model.choose(model.map_err(|error| error.to_string())?);
        self.take_up(new);
        Ok(())
    }

    fn take_up(&self, new: Loaded) {
        let known = self.config.loaded().warnings();
        for problem in new.warnings().iter().filter(|problem| !known.contains(problem)) {
            self.events.warn(problem.to_string());
        }
        if let Some(notice) =
            new.trust_notice.clone().filter(|it| Some(it) != self.config.loaded().trust_notice.as_ref())
        {
            self.events.warn(notice);
        }
        self.config.replace(new);
        self.hooks.rewatch();
        self.shell_env.update();
        self.events.session_changed();
    }

    /// No hook holds back the organisation's settings.
    async fn may_apply(&self, changes: Vec<(&'static str, PathBuf)>) -> bool {
        let is_ordered = changes.iter().any(|(source, _)| *source == POLICY);
        let mut may_apply = true;
        for (source, path) in changes {
            let fields = || json!({"source": source, "file_path": path.to_string_lossy()});
            if let Some(reason) = self.hooks.fire(HookEvent::ConfigChange, fields).await.block {
                may_apply = is_ordered;
                let fate =
                    if is_ordered { "applies, since managed settings changed" } else { "does not apply" };
                self.events.warn(format!("The change to {} {fate}. {reason}", path.display()));
            }
        }
        may_apply
    }
}

/// The changed settings files, and one of the changed skills, each with its `source`.
fn config_changes(old: &Loaded) -> Vec<(&'static str, PathBuf)> {
    let settings = old.config.changed_paths().into_iter();
    let settings = settings.filter_map(|path| Some((settings_source(&old.config.places, &path)?, path)));
    let skill = lock(&old.skills).changed_paths().into_iter().max_by_key(|path| !path.is_dir());
    settings.chain(skill.map(|path| ("skills", path))).collect()
}

fn settings_source(places: &Places, path: &Path) -> Option<&'static str> {
    let is_users =
        path.parent().is_some_and(|folder| folder == places.nibiru_home || folder == places.claude_dir);
    match path.file_name()?.to_str()? {
        _ if path.starts_with(&places.managed_dir) => Some(POLICY),
        "settings.local.json" => Some("local_settings"),
        "settings.json" if is_users => Some("user_settings"),
        "settings.json" => Some("project_settings"),
        _ => None,
    }
}
