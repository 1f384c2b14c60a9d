//! The organisation's say in where plugins come from: `strictKnownMarketplaces` and `blockedMarketplaces`.

use std::fmt;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use crate::places::real;
use crate::{Config, MarketplaceSource};

/// A source, in a form in which two spellings of one place are equal.
struct Place<'a> {
    /// Empty for a place on this machine.
    host: String,
    path: String,
    r#ref: Option<&'a str>,
    inner_path: Option<&'a str>,
}

impl Config {
    /// Refuses a marketplace, or a plugin that has none, that managed settings rule out.
    pub fn check_marketplace(&self, source: &MarketplaceSource) -> Result<(), String> {
        self.refusal().map_or(Ok(()), Err)?;
        self.check_not_blocked(source)?;
        match &self.settings.strict_known_marketplaces {
            Some(allowed) if !allowed.iter().any(|entry| self.names(entry, source, true)) => {
                Err(format!("{source} is not among your organisation's strictKnownMarketplaces"))
            }
            _ => Ok(()),
        }
    }

    /// For a repository that an allowed marketplace points to.
    pub fn check_not_blocked(&self, source: &MarketplaceSource) -> Result<(), String> {
        if self.settings.blocked_marketplaces.iter().any(|entry| self.names(entry, source, false)) {
            return Err(format!("{source} is among your organisation's blockedMarketplaces"));
        }
        Ok(())
    }

    pub(super) fn restricts_marketplaces(&self) -> bool {
        self.settings.strict_known_marketplaces.is_some() || !self.settings.blocked_marketplaces.is_empty()
    }

    /// An entry that allows must have the same `ref` and `path`. One that blocks covers all that it leaves open.
    fn names(&self, entry: &Value, source: &MarketplaceSource, allows: bool) -> bool {
        let place = self.place(source);
        let finds = |pattern: &str, text: &str| {
            let found = fancy_regex::Regex::new(pattern).ok().and_then(|regex| regex.is_match(text).ok());
            found.unwrap_or(!allows)
        };
        if let Some(pattern) = entry["hostPattern"].as_str() {
            return !place.host.is_empty() && finds(pattern, &place.host);
        }
        if let Some(pattern) = entry["pathPattern"].as_str() {
            return place.host.is_empty() && finds(pattern, &place.path);
        }
        let listed = MarketplaceSource::deserialize(entry).unwrap_or(MarketplaceSource::Unsupported);
        let listed = self.place(&listed);
        let agrees = |listed: Option<&str>, given| listed == given || !allows && listed.is_none();
        // `owner/*` stands for each repository of that owner.
        let owner = listed.path.strip_suffix("/*").filter(|_| !listed.host.is_empty());
        let is_covered =
            (!allows || owner.is_some()) && Path::new(&place.path).starts_with(owner.unwrap_or(&listed.path));
        !listed.path.is_empty()
            && listed.host == place.host
            && (listed.path == place.path || is_covered)
            && agrees(listed.r#ref, place.r#ref)
            && agrees(listed.inner_path, place.inner_path)
    }

    fn place<'a>(&self, source: &'a MarketplaceSource) -> Place<'a> {
        let local = |path: &str| {
            let path = real(&self.places.resolve(&self.places.start, path));
            (String::new(), path.to_string_lossy().trim_end_matches("/.git").to_owned())
        };
        let address = |url: &str| remote(url).unwrap_or_else(|| local(url.trim_start_matches("file://")));
        let ((host, path), r#ref, inner_path) = match source {
            MarketplaceSource::Github { repo, r#ref, path } => {
                (address(&format!("https://github.com/{repo}")), r#ref, path)
            }
            MarketplaceSource::Git { url, r#ref, path } => (address(url), r#ref, path),
            MarketplaceSource::Url { url, .. } => (address(url), &None, &None),
            MarketplaceSource::Directory { path } | MarketplaceSource::File { path } => {
                (local(&path.to_string_lossy()), &None, &None)
            }
            MarketplaceSource::Unsupported => (Default::default(), &None, &None),
        };
        Place { host, path, r#ref: r#ref.as_deref(), inner_path: inner_path.as_deref() }
    }
}

/// The host and path of `https://host/path` or `user@host:path`.
fn remote(url: &str) -> Option<(String, String)> {
    let (authority, path) = match url.split_once("://") {
        Some(("file", _)) => return None,
        Some((_, rest)) => rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len())),
        None => url.split_once(':').filter(|(host, _)| !host.contains('/'))?,
    };
    let host = authority.rsplit('@').next()?.split(':').next()?.trim_end_matches('.').to_lowercase();
    let path = nibiru_policy::normalize(Path::new(path.trim_matches('/'))).to_string_lossy().to_lowercase();
    Some((host.trim_start_matches("www.").to_owned(), path.trim_end_matches(".git").to_owned()))
}

/// Without the credentials that a URL may hold.
impl fmt::Display for MarketplaceSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = |url: &str| {
            let (scheme, rest) = url.split_once("://")?;
            let at = rest[..rest.find('/').unwrap_or(rest.len())].rfind('@')?;
            Some(format!("{scheme}://{}", &rest[at + 1..]))
        };
        let (place, r#ref) = match self {
            Self::Github { repo, r#ref, .. } => (format!("github.com/{repo}"), r#ref),
            Self::Git { url, r#ref, .. } => (shown(url).unwrap_or_else(|| url.clone()), r#ref),
            Self::Url { url, .. } => (shown(url).unwrap_or_else(|| url.clone()), &None),
            Self::Directory { path } | Self::File { path } => (path.display().to_string(), &None),
            Self::Unsupported => ("a source that nibiru does not know".to_owned(), &None),
        };
        write!(f, "{place}{}", r#ref.as_ref().map(|name| format!("#{name}")).unwrap_or_default())
    }
}
