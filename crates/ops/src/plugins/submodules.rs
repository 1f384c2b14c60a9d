//! Fetches a repository's submodules, each at the commit that the repository records.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use nibiru_config::{Config, MarketplaceSource};
use nibiru_host::Env;
use nibiru_host::platform::Canonical;

use super::fetch::{check_out, git};

/// At all depths together.
const MAX_SUBMODULES: usize = 200;

struct Submodule {
    folder: PathBuf,
    url: String,
    commit: String,
}

/// One that cannot be fetched stays an empty folder, so that it costs only the plugins that hold it.
pub(super) async fn fetch_all(config: &Config, env: &Env, repository: &Path, url: &str) -> Result<()> {
    let mut waiting = list(env, repository, url).await?;
    let mut count = 0;
    while let Some(Submodule { folder, url, commit }) = waiting.pop() {
        count += 1;
        ensure!(count <= MAX_SUBMODULES, "it has over {MAX_SUBMODULES} submodules");
        let source = MarketplaceSource::Git { url: url.clone(), r#ref: None, path: None };
        if config.check_not_blocked(&source).is_err() {
            continue;
        }
        if check_out(env, &url, None, Some(&commit), &folder).await.is_ok() {
            waiting.extend(list(env, &folder, &url).await?);
        } else {
            std::fs::remove_dir_all(&folder)?;
            std::fs::create_dir(&folder)?;
        }
    }
    Ok(())
}

async fn list(env: &Env, repository: &Path, own_url: &str) -> Result<Vec<Submodule>> {
    // Git fails where there is no such file.
    let settings = git(env, repository, &["config", "--null", "--blob", "HEAD:.gitmodules", "--list"]).await;
    let Ok(settings) = settings else { return Ok(Vec::new()) };
    let settings: Vec<_> = settings.split('\0').filter_map(|setting| setting.split_once('\n')).collect();
    let paths = settings.iter().filter_map(|(key, path)| Some((key.strip_suffix(".path")?, *path)));
    let mut found = Vec::new();
    for (section, path) in paths.take(MAX_SUBMODULES + 1) {
        let value_of = |name: &str| {
            let key = format!("{section}.{name}");
            settings.iter().rfind(|setting| setting.0 == key).map(|setting| setting.1)
        };
        let Some(url) = value_of("url").filter(|_| value_of("update") != Some("none")) else { continue };
        let url = resolve(own_url, url);
        // A repository from elsewhere must not bring in one from this machine.
        if is_local(&url) && !is_local(own_url) {
            continue;
        }
        // Only a path that the commit itself records as a submodule counts.
        let entry = git(env, repository, &["ls-tree", "-z", "HEAD", "--", path]).await.unwrap_or_default();
        let recorded = entry.strip_prefix("160000 commit ").and_then(|rest| rest.split_once('\t'));
        let folder = repository.join(path);
        if let Some((commit, name)) = recorded
            && name.trim_end_matches('\0') == path
            && folder
                .canonical()
                .is_ok_and(|real| repository.canonical().is_ok_and(|top| real == top.join(path)))
            && !found.iter().any(|known: &Submodule| known.folder == folder)
        {
            found.push(Submodule { folder, url, commit: commit.to_owned() });
        }
    }
    Ok(found)
}

/// An address that starts with `./` or `../` goes on from the repository's own.
fn resolve(own_url: &str, url: &str) -> String {
    if !url.starts_with("./") && !url.starts_with("../") {
        return url.to_owned();
    }
    let mut base = format!("{}/", own_url.trim_end_matches('/'));
    let mut rest = url.trim_start_matches("./");
    while let Some(further) = rest.strip_prefix("../") {
        base.truncate(base.trim_end_matches(['/', ':']).rfind(['/', ':']).map_or(0, |at| at + 1));
        rest = further;
    }
    base + rest
}

/// Git takes an address for a path unless a colon comes before its first slash.
fn is_local(url: &str) -> bool {
    url.starts_with("file:") || !url.split('/').next().is_some_and(|start| start.contains(':'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_relative_address_goes_on_from_the_repositorys_own() {
        let cases = [
            ("https://git.example/a/b.git", "../c.git", "https://git.example/a/c.git", false),
            ("git@git.example:a/b.git", "../../c/d", "git@git.example:c/d", false),
            ("https://git.example/a/", "../../../../../etc/repository", "etc/repository", true),
            ("https://git.example/a", "file:///srv/c", "file:///srv/c", true),
            ("/srv/b.git", "./c", "/srv/b.git/c", true),
        ];
        for (own, url, whole, local) in cases {
            assert_eq!((resolve(own, url).as_str(), is_local(whole)), (whole, local));
        }
    }
}
