//! The secrets that a session knows, and the files that they come from.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use nibiru_host::{file, lock};

use crate::env_file::{self, MAX_FILE_BYTES};
use crate::mask::API_KEY;
use crate::masker::Masker;
use crate::variable::{Origin, Scope, Secret, secrets_of};

/// A shorter key is a placeholder for a server that needs none, and masking it would garble text.
const SHORTEST_KEY: usize = 12;
const MAX_WATCHED: usize = 1000;
const SEARCH_DEPTH: usize = 6;

/// A value is never forgotten, so it stays masked after its file is moved or removed.
#[derive(Default)]
pub struct Secrets {
    values: Mutex<Values>,
    /// Held while files are read, so that no caller goes on before their values are known. Masking never waits for it.
    files: Mutex<Files>,
}

#[derive(Default)]
struct Values {
    /// Several variables may have one value.
    known: BTreeSet<(String, Secret)>,
    shown: BTreeSet<String>,
    /// Built when it is next needed.
    masker: Option<Arc<Masker>>,
}

#[derive(Default)]
struct Files {
    /// Each with its size and time when it was last read.
    watched: BTreeMap<PathBuf, Option<(u64, SystemTime)>>,
    /// Let through for as long as a rule allows them.
    allowed: BTreeSet<PathBuf>,
    /// Let through for good.
    attached: BTreeSet<PathBuf>,
}

impl Secrets {
    pub fn mask<'t>(&self, text: &'t str) -> Cow<'t, str> {
        self.masker().mask(text)
    }

    /// Providers' keys. They are masked whatever they look like, also in a file that is let through.
    pub fn add_keys(&self, keys: impl IntoIterator<Item = String>) {
        let keys = keys.into_iter().filter(|key| key.len() >= SHORTEST_KEY);
        self.add(keys.map(|key| (key, Secret { label: API_KEY.into(), scope: Scope::Always })));
    }

    /// Takes the values of those that are named like secrets, and the passwords in any.
    pub fn add_variables<'a>(&self, variables: impl IntoIterator<Item = (&'a str, &'a str)>) {
        self.add(
            variables.into_iter().flat_map(|(name, value)| secrets_of(name, value, Origin::Environment)),
        );
    }

    /// Reads these files of variables at each [`Self::refresh`] from now on.
    pub fn watch(&self, paths: impl IntoIterator<Item = PathBuf>) {
        let mut files = lock(&self.files);
        for path in paths.into_iter().filter(|path| path.is_file()) {
            if files.watched.len() < MAX_WATCHED {
                files.watched.entry(path).or_default();
            } else {
                self.read(&path);
            }
        }
    }

    /// Watches the `.env` files in a folder.
    pub fn watch_folder(&self, folder: &Path) {
        self.watch(env_file::find(folder, 0));
    }

    /// Watches the `.env` files in a folder and those below it.
    pub fn watch_tree(&self, folder: &Path) {
        self.watch(env_file::find(folder, SEARCH_DEPTH));
    }

    /// From the next [`Self::refresh`] on, the secrets in this file are not masked.
    pub fn let_through(&self, path: &Path) {
        lock(&self.files).attached.insert(path.to_owned());
    }

    /// Reads the files that have changed. Of those and the ones `in_use`, each that `is_allowed` is let through.
    pub fn refresh(&self, in_use: &[PathBuf], is_allowed: &dyn Fn(&Path) -> bool) {
        let Files { watched, allowed, attached } = &mut *lock(&self.files);
        for (path, stamp) in watched.iter_mut() {
            let now = path.metadata().ok().and_then(|it| Some((it.len(), it.modified().ok()?)));
            if std::mem::replace(stamp, now) != now {
                self.read(path);
            }
        }
        allowed.retain(|path| is_allowed(path));
        allowed.extend(watched.keys().chain(in_use).filter(|path| is_allowed(path)).cloned());

        let mut shown = BTreeSet::new();
        for path in allowed.union(attached) {
            let text = file::read_text(path, MAX_FILE_BYTES).unwrap_or_default().replace("\r\n", "\n");
            shown.extend(self.masker().find(&text).into_iter().map(|found| text[found.place].to_owned()));
        }
        let mut values = lock(&self.values);
        if values.shown != shown {
            (values.shown, values.masker) = (shown, None);
        }
    }

    fn read(&self, path: &Path) {
        let variables = env_file::read(path);
        self.add(variables.iter().flat_map(|(name, value)| secrets_of(name, value, Origin::EnvFile)));
    }

    fn add(&self, secrets: impl Iterator<Item = (String, Secret)>) {
        let mut values = lock(&self.values);
        for secret in secrets {
            if values.known.insert(secret) {
                values.masker = None;
            }
        }
    }

    fn masker(&self) -> Arc<Masker> {
        let Values { known, shown, masker } = &mut *lock(&self.values);
        masker.get_or_insert_with(|| Arc::new(Masker::new(known, shown.clone()))).clone()
    }
}
