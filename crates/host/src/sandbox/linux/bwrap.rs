//! A layout as bubblewrap's arguments.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use crate::Env;
use crate::file::create_private_dir;
use crate::sandbox::layout::{Access, Layout};

const ISOLATION: &str = "--unshare-user --unshare-pid --unshare-net --unshare-ipc --unshare-uts \
    --unshare-cgroup-try --cap-drop ALL --die-with-parent --as-pid-1";
const LAYER_SETS: usize = 256;

/// One set of private cache layers. Two overlays must not share one, so commands that run at once each
/// claim their own; the first is the one that gets warm.
pub(super) struct Layers {
    dir: PathBuf,
    _lock: File,
}

impl Layers {
    pub(super) fn claim(layout: &Layout) -> io::Result<Self> {
        for number in 0..LAYER_SETS {
            let dir = layout.caches.store.join(format!("layers-{number}"));
            create_private_dir(&dir)?;
            let lock = File::open(&dir)?;
            if lock.try_lock().is_ok() {
                return Ok(Self { dir, _lock: lock });
            }
        }
        Err(io::Error::other(format!("{LAYER_SETS} sandboxed commands are running already")))
    }

    /// Whether the layers can be used again at once. Some kernels first want the old mounts gone, which
    /// takes as long as writing out the disk's cache.
    pub(super) fn release(self) -> bool {
        !std::fs::read("/sys/module/overlay/parameters/index").is_ok_and(|setting| setting.starts_with(b"Y"))
    }

    /// The folders that hold the changes to `cache`, and the kernel's work on them.
    fn over(&self, cache: &Path) -> io::Result<[PathBuf; 2]> {
        let key = blake3::hash(cache.as_os_str().as_encoded_bytes()).to_hex();
        let dirs = ["changes", "work"].map(|kind| self.dir.join(format!("{}-{kind}", &key[..8])));
        dirs.iter().try_for_each(|dir| create_private_dir(dir))?;
        Ok(dirs)
    }
}

/// With `overlays` but no `layers`, changes to the caches are thrown away.
pub(super) fn arguments(
    layout: &Layout,
    overlays: bool,
    layers: Option<&Layers>,
    cwd: &Path,
    env: &Env,
) -> io::Result<Vec<OsString>> {
    let mut arguments: Vec<OsString> = ISOLATION.split_whitespace().map(Into::into).collect();
    let mut add = |flag: &str, paths: &[&Path]| {
        arguments.push(flag.into());
        arguments.extend(paths.iter().map(|path| path.as_os_str().to_owned()));
    };
    let (root, tmp) = (Path::new("/"), Path::new("/tmp"));
    let (is_all_writable, places) = match &layout.places[..] {
        [(first, Access::Write), rest @ ..] if first == root => (true, rest),
        all => (false, all),
    };
    add(if is_all_writable { "--bind" } else { "--ro-bind" }, &[root, root]);
    add("--dev", &[Path::new("/dev")]);
    add("--proc", &[Path::new("/proc")]);
    if tmp.is_dir() && !layout.guard.roots.iter().any(|dir| tmp.starts_with(dir)) {
        add("--bind", &[&layout.temp, tmp]);
        for dir in needed_in_tmp(layout, cwd, env)? {
            add("--ro-bind", &[&dir, &dir]);
        }
    }
    for (path, access) in places {
        match (access, layers) {
            (Access::Cache, Some(layers)) => {
                let [changes, work] = layers.over(path)?;
                add("--overlay-src", &[path]);
                add("--overlay", &[&changes, &work, path]);
            }
            (Access::Cache, None) if overlays => {
                add("--overlay-src", &[path]);
                add("--tmp-overlay", &[path]);
            }
            (Access::Write, _) => add("--bind", &[path, path]),
            (Access::Cache | Access::Protect | Access::Show, _) => add("--ro-bind", &[path, path]),
            (Access::Replace(other), _) => add("--ro-bind", &[other, path]),
            (Access::HideFolder, _) => add("--tmpfs", &[path]),
        }
    }
    for (copy, index) in &layout.indexes {
        add("--ro-bind", &[copy, index]);
    }
    // Only now, since what is shown inside them needs its mount points made.
    for (path, _) in layout.places.iter().filter(|(_, access)| *access == Access::HideFolder) {
        add("--remount-ro", &[path]);
    }

    add("--", &[]);
    Ok(arguments)
}

/// The entries of the real `/tmp` that must show through the private one, such as a project that lives there.
fn needed_in_tmp(layout: &Layout, cwd: &Path, env: &Env) -> io::Result<BTreeSet<PathBuf>> {
    let mut paths: Vec<PathBuf> = std::env::split_paths(&env.path("PATH").unwrap_or_default()).collect();
    paths.extend(env.path("HOME").into_iter().chain([cwd.to_owned()]));
    paths.extend(layout.places.iter().map(|(path, _)| path).chain(&layout.limits.searched).cloned());
    paths.extend(layout.limits.visible.iter().chain(&layout.limits.unix_sockets).cloned());
    let tops = paths.iter().filter_map(|path| path.strip_prefix("/tmp").ok()?.iter().next());
    let tops: BTreeSet<_> = tops.collect();
    tops.into_iter().filter_map(|top| layout.temp_folder.mount_point_for(top).transpose()).collect()
}
