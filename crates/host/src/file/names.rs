//! Paths as people type and read them.

use std::path::{Path, PathBuf};

/// The folders in which version control systems keep their data.
pub const REPOSITORY_FOLDERS: [&str; 6] = [".git", ".hg", ".svn", ".jj", ".sl", ".bzr"];

/// Where a path that was typed in `cwd` leads. It may start with `~`.
pub fn located(typed: impl AsRef<Path>, cwd: &Path, home: &Path) -> PathBuf {
    let typed = crate::platform::native(typed.as_ref());
    typed.strip_prefix("~").map_or_else(|_| cwd.join(&typed), |rest| home.join(rest))
}

/// From `cwd` where the path is inside it.
pub fn shown(path: &Path, cwd: &Path) -> String {
    inside(path, cwd).unwrap_or(path).to_string_lossy().into_owned()
}

/// From `cwd` where the path is inside it, else from `~`.
pub fn shown_briefly(path: &Path, cwd: Option<&Path>, home: &Path) -> String {
    match (cwd.and_then(|cwd| inside(path, cwd)), path.strip_prefix(home)) {
        (Some(rest), _) => rest.display().to_string(),
        (_, Ok(rest)) if home.parent().is_some() => {
            format!("~/{}", rest.display()).trim_end_matches('/').to_owned()
        }
        _ => path.display().to_string(),
    }
}

fn inside<'a>(path: &'a Path, folder: &Path) -> Option<&'a Path> {
    path.strip_prefix(folder).ok().filter(|rest| !rest.as_os_str().is_empty())
}
