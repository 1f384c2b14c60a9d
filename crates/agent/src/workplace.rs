//! Decides where a session works, and keeps that place from being removed while it does.

use std::path::{Path, PathBuf};

use nibiru_config::Config;
use nibiru_host::file::located;
use nibiru_host::platform::Canonical;
use nibiru_host::worktree::{Lease, Maker, Worktree};
use nibiru_protocol::WorktreeChoice;
use nibiru_session::{Entry, Record, SessionPaths, Skim};
use serde_json::json;

use crate::api::Setup;
use crate::worktree::OpenWorktree;

/// Where an earlier session worked.
pub(crate) struct Origin {
    id: String,
    folder: Option<PathBuf>,
    /// What its log names.
    pub recorded: Option<Worktree>,
}

impl Origin {
    pub(crate) fn of(paths: &SessionPaths) -> Result<Self, nibiru_session::Error> {
        let mut entries = Skim::<Entry>::open(paths, &["worktree"])?;
        let folder = entries.start.take().map(|start| start.cwd);
        let recorded = match entries.last().map(|entry| entry.record) {
            Some(Record::Worktree { worktree }) => Some(worktree),
            _ => None,
        };
        Ok(Self { id: paths.id().to_owned(), folder, recorded })
    }

    /// A log of version 1 names only its folder.
    fn worktree(&self) -> Option<Worktree> {
        self.recorded.clone().or_else(|| Worktree::around(self.folder.as_ref()?))
    }
}

#[derive(Default)]
pub(crate) struct Workplace {
    open: Option<OpenWorktree>,
    /// Where the session starts, unless that is where nibiru was launched.
    folder: Option<PathBuf>,
    /// nibiru made the worktree, and the user's shell is not in it.
    is_removable: bool,
    /// On all the worktrees that hold a working directory.
    lease: Lease,
    pub choice: WorktreeChoice,
}

impl Workplace {
    /// The worktree that `-w` names, else that of the session to resume, else that of the session before
    /// `/clear`, else the folder of the launch.
    pub(crate) async fn choose(
        setup: &Setup,
        config: &Config,
        origin: Option<&Origin>,
    ) -> Result<Self, String> {
        let launch = &setup.places.start;
        let hook_fields =
            json!({"session_id": setup.session_id.as_ref().or(origin.map(|origin| &origin.id))});
        let wanted = origin.map_or_else(|| setup.current_worktree.clone(), Origin::worktree);
        let name = match setup.worktree.as_deref() {
            Some("") if wanted.as_ref().is_some_and(Worktree::exists) => None,
            Some("") => Some(uuid::Uuid::new_v4().simple().to_string()[..8].to_owned()),
            name => name.map(str::to_owned),
        };
        let open = if let Some(name) = name {
            Some(OpenWorktree::named(config, &name, config.settings.worktree.base_ref, hook_fields).await?)
        } else if let Some(worktree) = wanted {
            let entered = OpenWorktree::enter(worktree.clone(), hook_fields).await;
            Some(entered.ok_or_else(|| gone(&worktree, origin))?)
        } else if let Some(worktree) = Worktree::around(launch) {
            OpenWorktree::enter(worktree, hook_fields).await
        } else {
            None
        };
        let mut workplace = Self::default();
        if let Some(OpenWorktree { worktree, .. }) = &open {
            let earlier = origin.and_then(|origin| origin.folder.as_deref());
            let earlier = earlier.filter(|folder| is_inside(folder, worktree) && folder.is_dir());
            workplace.folder =
                (!is_inside(launch, worktree)).then(|| earlier.unwrap_or(&worktree.path).to_owned());
            workplace.is_removable = worktree.maker != Maker::User && !launch.starts_with(&worktree.path);
        }
        workplace.open = open;
        Ok(workplace)
    }

    pub(crate) fn worktree(&self) -> Option<&Worktree> {
        self.open.as_ref().map(|open| &open.worktree)
    }

    /// The worktree and the folder in it to start in, unless the session stays where nibiru was launched.
    pub(crate) fn destination(&self) -> Option<(&Worktree, &Path)> {
        self.worktree().zip(self.folder.as_deref())
    }

    /// The worktree, if it is this session's to remove.
    pub(crate) fn removable(&self) -> Option<&Worktree> {
        self.worktree().filter(|_| self.is_removable)
    }

    /// Also keeps the worktrees around the start folder and the added ones.
    pub(crate) async fn hold_folders(&mut self, setup: &Setup) {
        let places = &setup.places;
        self.lease.cover(&places.start).await;
        for dir in &setup.flags.add_dirs {
            if let Ok(folder) = located(dir, &places.start, &places.home).canonical() {
                self.lease.cover(&folder).await;
            }
        }
    }

    /// Returns what stays, and why.
    pub(crate) async fn leave(self, config: &Config) -> Option<String> {
        drop(self.lease);
        self.open.filter(|_| self.is_removable)?.close(config, &self.choice).await
    }

    /// For a session that failed to start: takes back only what the attempt made.
    pub(crate) async fn abandon(mut self, config: &Config) {
        self.open.take_if(|open| !open.is_new);
        self.leave(config).await;
    }
}

/// Not in another worktree that lies inside this one.
fn is_inside(folder: &Path, worktree: &Worktree) -> bool {
    folder.starts_with(&worktree.path)
        && Worktree::around(folder).is_none_or(|innermost| worktree.path.starts_with(innermost.path))
}

fn gone(worktree: &Worktree, origin: Option<&Origin>) -> String {
    let resume = origin.map(|origin| format!(" -r {}", origin.id)).unwrap_or_default();
    format!(
        "the session's worktree {} is gone. To go on in a new one, run `nibiru{resume} -w {}` in the repository",
        worktree.path.display(),
        worktree.name
    )
}
