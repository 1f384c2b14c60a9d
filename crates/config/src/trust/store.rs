//! `trust.json`: the trusted folders, and a digest of each item that the user has seen in them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use super::{HeldBack, Trust};
use crate::json::or_report;
use crate::places::real;
use crate::state::{self, UserState};
use crate::{Config, Flags, Places, Problem, disk};

/// Version 1 had only `folders`. Each of those gets its record when nibiru next sees it.
const VERSION: u64 = 2;
/// An item can hide another, as a link hides the skill behind it.
const MAX_ROUNDS: usize = 6;
const DIGEST_CHARS: usize = 32;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Stored {
    folders: BTreeSet<PathBuf>,
    /// Also for the folders that are trusted in Claude Code.
    seen: BTreeMap<PathBuf, Seen>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Seen {
    items: BTreeSet<String>,
    /// Where earlier trust was taken over, the time of that, in seconds since 1970. The files of other subfolders
    /// were not read then, and count as long as they have not changed since.
    #[serde(skip_serializing_if = "Option::is_none")]
    first_sight: Option<i64>,
}

/// What is known of the folder that a run starts in.
#[derive(Clone)]
pub(crate) struct FolderTrust {
    pub(crate) trust: Trust,
    /// The folder that was trusted, or would be.
    folder: PathBuf,
    /// An item's file is named from the first of these that holds it, so that all checkouts share a yes.
    roots: Vec<PathBuf>,
    /// `None` counts everything as seen.
    seen: Option<Seen>,
}

impl FolderTrust {
    /// Trust that has no record yet takes the folder as it is now, and stores that.
    pub(crate) fn find(places: &Places, claude: &UserState, problems: &mut Vec<Problem>) -> Self {
        let stored = or_report(read(places), problems);
        let mut found = Self::stored(places, claude, stored.as_ref().unwrap_or(&Stored::default()));
        // With a damaged file, nothing says what was seen.
        let is_first_sight = stored.is_some_and(|stored| !stored.seen.contains_key(&found.folder));
        if found.trust == Trust::Trusted && is_first_sight {
            let seen = found.take_as_it_is(places, claude);
            let kept = update(places, |stored| {
                stored.seen.entry(found.folder.clone()).or_insert(seen.clone()).clone()
            });
            found.seen = Some(or_report(kept, problems).unwrap_or(seen));
        }
        found
    }

    /// For `--trust`.
    pub(crate) fn whole(places: &Places) -> Self {
        Self { trust: Trust::Trusted, folder: places.project().into(), roots: Vec::new(), seen: None }
    }

    /// Trust in a folder covers its subfolders, but not a repository inside it.
    fn stored(places: &Places, claude: &UserState, stored: &Stored) -> Self {
        let root = places.repo_root.as_deref().unwrap_or(Path::new("/"));
        let above = places.start.ancestors().filter(|dir| dir.starts_with(root));
        let trusted = [places.project()].into_iter().chain(above).find(|dir| {
            let in_claude = claude.projects.get(*dir).is_some_and(|it| it.has_trust_dialog_accepted);
            !places.home.starts_with(dir) && (stored.folders.contains(*dir) || in_claude)
        });
        let folder = trusted.unwrap_or(places.project()).to_owned();
        let roots = match places.repo_root.as_deref() == Some(places.top()) {
            true => vec![places.top().into(), places.project().into()],
            false => vec![folder.clone()],
        };
        Self {
            trust: if trusted.is_some() { Trust::Trusted } else { Trust::Untrusted },
            seen: Some(stored.seen.get(&folder).filter(|_| trusted.is_some()).cloned().unwrap_or_default()),
            folder,
            roots,
        }
    }

    fn take_as_it_is(&self, places: &Places, claude: &UserState) -> Seen {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs() as i64);
        let mut seen = Seen::default();
        let starts = BTreeSet::from([places.start.clone(), places.top().to_owned()]);
        for start in starts {
            let places = Places { start, ..places.clone() };
            for _ in 0..MAX_ROUNDS {
                let so_far = Self { seen: Some(seen.clone()), ..self.clone() };
                let gained = Config::load_with(&places, &Flags::default(), claude.clone(), so_far).gained();
                if gained.is_empty() {
                    break;
                }
                seen.items.extend(gained.iter().map(|item| self.digest(item)));
            }
        }
        // A file's time comes from a coarser clock, which may lag.
        Seen { first_sight: Some(now - 1), ..seen }
    }

    /// Whether the file belongs to this folder, and not to a repository inside it.
    pub(crate) fn covers(&self, file: &Path) -> bool {
        let Some(root) = self.roots.iter().find(|root| file.starts_with(root)) else { return false };
        file.ancestors().skip(1).take_while(|dir| dir != root).all(|dir| !dir.join(".git").exists())
    }

    /// Gives the item back if it must wait for a yes.
    pub(crate) fn admit(&self, item: HeldBack) -> Result<(), HeldBack> {
        let Some(seen) = &self.seen else { return Ok(()) };
        if self.trust == Trust::Untrusted {
            return Err(item);
        }
        // A new link can lead to an old file.
        let is_older = |time: i64| real(&item.path) == item.path && disk::changed_before(&item.path, time);
        if seen.items.contains(&self.digest(&item)) || seen.first_sight.is_some_and(is_older) {
            return Ok(());
        }
        Err(HeldBack { is_new: true, ..item })
    }

    fn digest(&self, item: &HeldBack) -> String {
        let name = self.roots.iter().find_map(|root| item.path.strip_prefix(root).ok()).unwrap_or(&item.path);
        let text = format!("{}\0{}\0{}", name.display(), item.what, item.digest);
        blake3::hash(text.as_bytes()).to_hex()[..DIGEST_CHARS].to_owned()
    }
}

/// Trusts the project from now on, with the items that the user was shown. The home folder and those above it are
/// never stored: that returns false, and the caller keeps the answer for this run in [`crate::Flags::trust`].
pub fn remember_trust(places: &Places, shown: &[HeldBack]) -> Result<bool, Problem> {
    if places.home.starts_with(places.project()) {
        return Ok(false);
    }
    let claude = state::read_claude_state(&places.claude_state).unwrap_or_default();
    update(places, |stored| {
        let known = FolderTrust::stored(places, &claude, stored);
        if known.trust == Trust::Untrusted {
            stored.folders.insert(known.folder.clone());
        }
        let seen = stored.seen.entry(known.folder.clone()).or_default();
        seen.items.extend(shown.iter().map(|item| known.digest(item)));
        true
    })
}

/// What nibiru writes into a trusted folder at the user's request needs no second yes.
pub(crate) fn remember_own_edit(places: &Places, written: &[HeldBack]) -> Result<(), Problem> {
    // A damaged file is reported when the settings load.
    let Some(stored) = read(places).ok().filter(|stored| !stored.seen.is_empty() && !written.is_empty())
    else {
        return Ok(());
    };
    let claude = state::read_claude_state(&places.claude_state).unwrap_or_default();
    let known = FolderTrust::stored(places, &claude, &stored);
    if known.trust == Trust::Trusted && stored.seen.contains_key(&known.folder) {
        remember_trust(places, written)?;
    }
    Ok(())
}

pub(crate) fn file(places: &Places) -> PathBuf {
    places.nibiru_home.join("trust.json")
}

fn read(places: &Places) -> Result<Stored, Problem> {
    state::read_up_to(&file(places), VERSION)
}

fn update<R>(places: &Places, change: impl FnOnce(&mut Stored) -> R) -> Result<R, Problem> {
    state::update_to(&file(places), VERSION, |stored| Ok(change(stored)))
}
