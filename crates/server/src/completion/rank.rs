//! The order of the paths that match a query.

use std::cmp::Reverse;

use nibiru_protocol::fuzzy::scores;

/// Other people's code and build output, where no ignore file says so.
const FOREIGN_FOLDERS: [&str; 7] =
    ["node_modules", "vendor", "third_party", "target", "dist", "build", "__pycache__"];

/// The best `limit` of `paths`, in which a folder ends with `/`. The project's own files come first, then
/// those whose name, not just path, matches.
pub(super) fn best_paths(query: &str, paths: &[String], limit: usize) -> Vec<String> {
    let scored = scores(query, &paths.iter().map(String::as_str).collect::<Vec<_>>());
    let wanted = query.rsplit('/').next().unwrap_or_default().as_bytes();
    let key = |(index, score): (usize, u16)| {
        let path = paths[index].as_str();
        let parts = || path.split_terminator('/');
        let name = parts().next_back().unwrap_or_default().as_bytes();
        let is_aside = |part: &str| part.starts_with('.') || FOREIGN_FOLDERS.contains(&part);
        let asked_for =
            |part: &str| query.split('/').any(|typed| !typed.is_empty() && part.starts_with(typed));
        let aside = parts().any(|part| is_aside(part) && !asked_for(part));
        let place = match wanted.len() {
            0 => Some(0),
            length => name.windows(length).position(|part| part.eq_ignore_ascii_case(wanted)),
        };
        let fit = match place {
            _ if path == query => 0,
            Some(0) if wanted.is_empty() || matches!(name.get(wanted.len()), None | Some(b'.')) => 1,
            Some(0) => 2,
            Some(_) => 3,
            None => 4,
        };
        // Among names that hold the query, the nearest file is the likeliest; the score is for the others.
        let score = if fit < 4 && !query.contains('/') { 0 } else { score };
        (
            fit == 4,
            aside,
            fit,
            Reverse(score),
            parts().count(),
            if wanted.is_empty() { 0 } else { path.len() },
            path,
        )
    };
    let mut keys: Vec<_> = scored.into_iter().map(key).collect();
    if keys.len() > limit {
        keys.select_nth_unstable(limit);
        keys.truncate(limit);
    }
    keys.sort_unstable();
    keys.into_iter().map(|(.., path)| path.to_owned()).collect()
}
