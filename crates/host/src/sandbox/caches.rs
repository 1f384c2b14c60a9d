//! Build caches. Confined commands never change the user's own, since what is in them later runs unconfined.
//!
//! Where overlays work, the user's cache is read and changes land in a private layer. Elsewhere, and for a
//! cache that does not exist yet, a variable points the tool at a private folder. Both last between sessions.

use std::io;
use std::path::PathBuf;

use super::SandboxOptions;
use super::layout::Access;
use crate::Env;
use crate::file::create_private_dir;
use crate::platform::Canonical;

/// The variable that moves a cache, and its usual place under home. `~/.cache` holds those of pip, uv,
/// go's builds, yarn, deno, ccache and many more.
const KNOWN: &[(&str, &str)] = &[
    ("XDG_CACHE_HOME", ".cache"),
    ("CARGO_HOME", ".cargo"),
    ("npm_config_cache", ".npm"),
    ("GOPATH", "go"),
    ("GRADLE_USER_HOME", ".gradle"),
    ("BUN_INSTALL_CACHE_DIR", ".bun/install/cache"),
    ("NUGET_PACKAGES", ".nuget/packages"),
    ("PUB_CACHE", ".pub-cache"),
    ("YARN_GLOBAL_FOLDER", ".yarn/berry"),
    ("pnpm_config_store_dir", ".local/share/pnpm/store"),
    ("MAVEN_USER_HOME", ".m2"),
];

/// Caches that are inside one of those above, unless the user has moved them.
const MOVABLE: &[&str] = &["GOCACHE", "GOMODCACHE", "PIP_CACHE_DIR", "UV_CACHE_DIR", "CARGO_TARGET_DIR"];

pub(super) struct Caches {
    /// This project's folder.
    pub(super) store: PathBuf,
    /// Each cache's variable, and the user's own folder if it exists.
    known: Vec<(&'static str, Option<PathBuf>)>,
}

impl Caches {
    pub(super) fn new(options: &SandboxOptions) -> io::Result<Self> {
        let env = &options.env;
        let key = blake3::hash(options.project.as_os_str().as_encoded_bytes()).to_hex();
        let store = options.cache_dir.join(&key[..16]);
        create_private_dir(&store.join("own"))?;
        let usual = KNOWN
            .iter()
            .map(|(name, dir)| (*name, env.path(name).or_else(|| Some(env.path("HOME")?.join(dir)))));
        let moved = MOVABLE.iter().filter_map(|name| Some((*name, Some(env.path(name)?))));
        let is_in_project = |dir: &PathBuf| dir.is_relative() || dir.starts_with(&options.project);
        let known =
            usual.chain(moved).filter(|(name, _)| !env.path(name).as_ref().is_some_and(is_in_project));
        // A project may live inside a cache's folder, as in ~/go/src; its own place is further in and wins.
        let known = known.map(|(name, dir)| (name, dir.filter(|dir| dir.is_dir()))).collect();
        Ok(Self { store: store.canonical()?, known })
    }

    pub(super) fn places(&self) -> impl Iterator<Item = (PathBuf, Access)> {
        let users = self.known.iter().filter_map(|(_, dir)| Some((dir.clone()?, Access::Cache)));
        // `cargo install` and `go install` must fail, not seem to work while only the private copy changes.
        let programs = users.clone().map(|(dir, _)| (dir.join("bin"), Access::Protect));
        users.chain(programs).chain([(self.store.join("own"), Access::Write)])
    }

    pub(super) fn redirect(&self, env: &mut Env, overlays: bool) {
        for (name, users) in self.known.iter().filter(|(_, users)| !overlays || users.is_none()) {
            let own = self.store.join("own").join(name.to_lowercase());
            // cargo keeps its settings beside its cache.
            if let (&"CARGO_HOME", Some(users)) = (name, users)
                && own.symlink_metadata().is_err()
                && std::fs::create_dir(&own).is_ok()
            {
                let _ = crate::platform::symlink(users.join("config.toml"), own.join("config.toml"));
            }
            env.set(name, own);
        }
    }
}
