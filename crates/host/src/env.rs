//! The environment as a value, read once at the edge so that no test sees the machine's own.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::PathBuf;

#[derive(Clone, Default, PartialEq, Eq)]
pub struct Env(BTreeMap<OsString, OsString>);

impl Env {
    pub fn of_this_process() -> Self {
        std::env::vars_os().collect()
    }

    /// An empty value counts as unset.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(&*key(OsStr::new(name)))?.to_str().filter(|value| !value.is_empty())
    }

    pub fn path(&self, name: &str) -> Option<PathBuf> {
        self.0.get(&*key(OsStr::new(name))).filter(|value| !value.is_empty()).map(PathBuf::from)
    }

    /// Git Bash sets `HOME`, but Claude Code's files are under `USERPROFILE` all the same.
    pub fn home(&self) -> Option<PathBuf> {
        self.path("USERPROFILE").filter(|_| cfg!(windows)).or_else(|| self.path("HOME"))
    }

    pub fn number(&self, name: &str) -> Option<u64> {
        self.get(name)?.trim().parse().ok()
    }

    pub fn is_on(&self, name: &str) -> bool {
        let on = |value: &str| ["1", "true", "yes", "on"].iter().any(|word| value.eq_ignore_ascii_case(word));
        self.get(name).is_some_and(on)
    }

    pub fn set(&mut self, name: impl Into<OsString>, value: impl Into<OsString>) {
        self.0.insert(key(&name.into()).into_owned(), value.into());
    }

    pub fn remove(&mut self, name: &str) {
        self.0.remove(&*key(OsStr::new(name)));
    }

    /// The variables whose names and values are valid UTF-8.
    pub fn texts(&self) -> BTreeMap<String, String> {
        self.iter()
            .filter_map(|(name, value)| Some((name.to_str()?.into(), value.to_str()?.into())))
            .collect()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&OsStr, &OsStr)> {
        self.0.iter().map(|(name, value)| (name.as_os_str(), value.as_os_str()))
    }
}

/// Windows ignores the case of names, and usually spells one `Path`.
fn key(name: &OsStr) -> Cow<'_, OsStr> {
    if cfg!(windows) { name.to_ascii_uppercase().into() } else { name.into() }
}

impl<K: Into<OsString>, V: Into<OsString>> FromIterator<(K, V)> for Env {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        Self(pairs.into_iter().map(|(name, value)| (key(&name.into()).into_owned(), value.into())).collect())
    }
}

/// Names only: the values include keys.
impl fmt::Debug for Env {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}
