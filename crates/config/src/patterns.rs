//! Patterns for paths and URLs.

use std::path::Path;
use std::sync::OnceLock;

use globset::{Glob, GlobBuilder, GlobSet};

/// Globs as in `.gitignore`, and with braces: a name with no slash matches at any depth, and a folder
/// matches all that is in it. They are compiled at the first use.
#[derive(Debug, Clone, Default)]
pub struct Globs {
    patterns: Vec<String>,
    compiled: OnceLock<GlobSet>,
}

impl Globs {
    /// A pattern that [`Self::check`] refuses matches nothing.
    pub fn new(patterns: Vec<String>) -> Self {
        Self { patterns, compiled: OnceLock::new() }
    }

    pub fn check(pattern: &str) -> Result<(), String> {
        glob(pattern, "").map(drop).map_err(|error| format!("`{pattern}` is not a glob: {}", error.kind()))
    }

    pub fn patterns(&self) -> &[String] {
        &self.patterns
    }

    /// Whether `path` is under `base` and matches from there.
    pub fn matches(&self, base: &Path, path: &Path) -> bool {
        let compile = || {
            let globs = self.patterns.iter().flat_map(|pattern| [glob(pattern, ""), glob(pattern, "/**")]);
            GlobSet::new(globs.flatten()).unwrap_or_default()
        };
        !self.patterns.is_empty()
            && path.strip_prefix(base).is_ok_and(|path| self.compiled.get_or_init(compile).is_match(path))
    }
}

impl PartialEq for Globs {
    fn eq(&self, other: &Self) -> bool {
        self.patterns == other.patterns
    }
}

fn glob(pattern: &str, suffix: &str) -> Result<Glob, globset::Error> {
    let pattern = pattern.trim_end_matches('/');
    let depth = if pattern.contains('/') { "" } else { "**/" };
    let pattern = pattern.trim_start_matches("./").trim_start_matches('/');
    GlobBuilder::new(&format!("{depth}{pattern}{suffix}")).literal_separator(true).build()
}

/// `*` matches any text, but one in the host never reaches into the path. A pattern with no path covers all.
pub fn url_matches(pattern: &str, url: &str) -> bool {
    let (origin_pattern, path_pattern) = split_url(pattern);
    let (origin, path) = split_url(url);
    wildcard_matches(&origin_pattern, &origin)
        && (path_pattern.is_empty() || wildcard_matches(path_pattern, path))
}

/// The scheme, host and port in lower case, and what follows the slash after them.
fn split_url(url: &str) -> (String, &str) {
    let (scheme, rest) = url.split_at(url.find("://").map_or(0, |at| at + 3));
    let (authority, path) = rest.split_at(rest.find(['/', '?', '#', '\\']).unwrap_or(rest.len()));
    let host = authority.rsplit('@').next().unwrap_or(authority).trim_end_matches('.');
    (format!("{scheme}{host}").to_lowercase(), path.trim_start_matches('/'))
}

pub(crate) fn wildcard_matches(pattern: &str, text: &str) -> bool {
    nibiru_policy::fits_with('*', pattern, text)
}
