//! Keeps the session's secrets up to date around each call, and keeps their masks out of files.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use nibiru_host::{Env, file, lock};
use nibiru_policy::{Effect, Policy};
use nibiru_secrets::{Secrets, env_files_named_in, is_env_file, masks_in};
use nibiru_tools::shell::Shell;
use serde_json::Value;

use crate::access::Access;
use crate::secrets::{learn_variables, watch_project};
use crate::session_config::SessionConfig;

/// The largest file that a tool can edit, and the largest saved output with its note on what was dropped.
const MAX_FILE_BYTES: u64 = 65 << 20;

#[derive(Clone)]
pub(crate) struct SecretScanner {
    config: Arc<SessionConfig>,
    access: Arc<Access>,
    shell: Shell,
    search: Arc<Mutex<FolderSearch>>,
}

impl SecretScanner {
    pub(crate) fn new(config: Arc<SessionConfig>, access: Arc<Access>, shell: Shell) -> Self {
        Self { config, access, shell, search: Arc::default() }
    }

    pub(crate) fn for_subagent(&self, access: Arc<Access>, shell: Shell) -> Self {
        Self { access, shell, ..self.clone() }
    }

    /// Makes the next scan search the working directories again.
    pub(crate) fn forget_search(&self) {
        *lock(&self.search) = FolderSearch::default();
    }

    pub(crate) fn scan(&self) -> Scan {
        Scan {
            secrets: self.config.loaded().secrets.clone(),
            search: Some(lock(&self.search).clone()),
            policy: self.access.policy(),
            cwd: self.shell.cwd(),
            env_script: self.config.env_file(),
            variables: self.shell.exported_variables(),
            paths: Vec::new(),
        }
    }
}

/// Searches the working directories for `.env` files once for each prompt, and only when they are needed.
#[derive(Clone, Default)]
struct FolderSearch {
    /// Held during the search, so that calls which run side by side all wait for it.
    is_done: Arc<Mutex<bool>>,
}

impl FolderSearch {
    fn run_if_due(&self, secrets: &Secrets, policy: &Policy) {
        let mut is_done = lock(&self.is_done);
        if std::mem::replace(&mut *is_done, true) {
            return;
        }
        let setup = policy.setup();
        for folder in setup.working_directories.iter().chain([&setup.places.start]) {
            watch_project(secrets, folder, &setup.places.home);
        }
    }
}

/// One look for new secrets.
pub(crate) struct Scan {
    secrets: Arc<Secrets>,
    search: Option<FolderSearch>,
    policy: Policy,
    cwd: PathBuf,
    /// What a hook exports for later commands.
    env_script: PathBuf,
    /// What the shell's start-up files export.
    variables: Env,
    paths: Vec<PathBuf>,
}

impl Scan {
    pub(crate) fn without_search(self) -> Self {
        Self { search: None, ..self }
    }

    /// Also looks at these files, wherever they are.
    pub(crate) fn with_files(mut self, paths: impl IntoIterator<Item = PathBuf>) -> Self {
        self.paths.extend(paths);
        self
    }

    /// Also looks at the `.env` files that a command or its output names.
    pub(crate) fn with_files_in(mut self, text: &str) -> Self {
        let home = &self.policy.setup().places.home;
        self.paths
            .extend(env_files_named_in(text).into_iter().map(|name| file::located(name, &self.cwd, home)));
        self
    }

    pub(crate) async fn run(self) {
        let scan = move || {
            let Self { secrets, search, policy, cwd, env_script, variables, paths } = self;
            if let Some(search) = search {
                search.run_if_due(&secrets, &policy);
            }
            learn_variables(&secrets, &variables);
            secrets.watch_folder(&cwd);
            secrets.watch(paths.iter().filter(|path| is_env_file(path)).cloned().chain([env_script]));
            secrets.refresh(&paths, &|path| policy.allows_by_name(path));
        };
        // If it fails, what was known before is still masked.
        let _ = tokio::task::spawn_blocking(scan).await;
    }
}

/// Masks the file in which a tool has saved its whole output.
pub(crate) async fn mask_saved_output(secrets: Arc<Secrets>, path: PathBuf) -> std::io::Result<()> {
    let mask = move || {
        let bytes = file::read(&path, MAX_FILE_BYTES)?;
        if file::is_binary(&bytes) {
            return Ok(());
        }
        match secrets.mask(&String::from_utf8_lossy(&bytes)) {
            std::borrow::Cow::Owned(masked) => file::write_private(&path, masked.as_bytes()),
            std::borrow::Cow::Borrowed(_) => Ok(()),
        }
    };
    tokio::task::spawn_blocking(mask).await?
}

/// A mask in the input of a call that could store it. One that a file to be written already holds is that file's own text.
pub(crate) fn stray_mask<'a>(input: &'a Value, effects: &[Effect]) -> Option<&'a str> {
    let may_store = |effect: &Effect| {
        matches!(
            effect,
            Effect::Write(_) | Effect::Command { .. } | Effect::PowerShell { .. } | Effect::External
        )
    };
    let mut masks = Vec::new();
    collect_masks(input, &mut masks);
    if masks.is_empty() || !effects.iter().any(may_store) {
        return None;
    }
    let text_of = |path: &Path| file::read_text(path, MAX_FILE_BYTES).unwrap_or_default();
    for effect in effects {
        if let Effect::Write(path) = effect {
            let text = text_of(path);
            masks.retain(|mask| !text.contains(mask));
        }
    }
    masks.first().copied()
}

fn collect_masks<'a>(value: &'a Value, masks: &mut Vec<&'a str>) {
    match value {
        Value::String(text) => masks.extend(masks_in(text)),
        Value::Array(items) => items.iter().for_each(|item| collect_masks(item, masks)),
        Value::Object(fields) => fields.values().for_each(|field| collect_masks(field, masks)),
        _ => {}
    }
}
