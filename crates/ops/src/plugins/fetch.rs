//! Reads what the user typed as a source, and checks a git repository out at one commit.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use nibiru_config::{Config, Layer, MarketplaceSource, Source};
use nibiru_host::platform::Canonical;
use nibiru_host::process::{self, End, Finished, Spec};
use nibiru_host::{Env, file};

const GIT_TIMEOUT: Duration = Duration::from_secs(600);
/// The others start a helper program, and `ext` starts any program at all.
const PROTOCOLS: &str = "https:http:ssh:git:file";

/// A folder or file, `owner/repo`, or a git URL; the last two may end in `#ref`. `None` for a plain name.
pub(super) fn parse_source(config: &Config, typed: &str) -> Result<Option<MarketplaceSource>> {
    let places = &config.places;
    let path = nibiru_host::file::located(typed, &places.start, &places.home);
    if let Some(path) = path.canonical().ok().filter(|_| !typed.is_empty()) {
        let is_bare_repository = path.join("HEAD").is_file() && path.join("objects").is_dir();
        let text = path.to_str().context("the path is not valid UTF-8; rename the folder")?;
        return Ok(Some(match path.is_dir() {
            true if is_bare_repository => {
                MarketplaceSource::Git { url: text.into(), r#ref: None, path: None }
            }
            true => MarketplaceSource::Directory { path },
            false => MarketplaceSource::File { path },
        }));
    }
    ensure!(!typed.starts_with(['.', '/', '~']), "there is no {}", path.display());
    let (place, r#ref) = typed.split_once('#').map_or((typed, None), |(place, name)| (place, Some(name)));
    if place.contains(':') {
        let url = place.to_owned();
        return Ok(Some(match place.ends_with(".json") {
            true => MarketplaceSource::Url { url, headers: Default::default() },
            false => MarketplaceSource::Git { url, r#ref: r#ref.map(Into::into), path: None },
        }));
    }
    let (repo, r#ref) = place.split_once('@').map_or((place, r#ref), |(repo, name)| (repo, Some(name)));
    let source = MarketplaceSource::Github { repo: repo.into(), r#ref: r#ref.map(Into::into), path: None };
    Ok(repo.contains('/').then_some(source))
}

/// What a source holds, on this machine.
pub(super) struct Fetched {
    /// Nothing outside it belongs to the source.
    pub boundary: PathBuf,
    pub path: PathBuf,
    pub commit: Option<String>,
}

/// A repository goes to a new folder in `scratch`, at `sha` if that is given. A folder stays where it is.
pub(super) async fn fetch(
    config: &Config,
    source: &MarketplaceSource,
    sha: Option<&str>,
    scratch: &Path,
) -> Result<Fetched> {
    let (url, r#ref, inner) = match source {
        MarketplaceSource::Directory { path } | MarketplaceSource::File { path } => {
            return Ok(Fetched { boundary: path.clone(), path: path.clone(), commit: None });
        }
        MarketplaceSource::Github { repo, r#ref, path } => (github_url(repo)?, r#ref, path),
        MarketplaceSource::Git { url, r#ref, path } => (url.clone(), r#ref, path),
        _ => bail!("cannot fetch {source}: nibiru fetches only folders and git repositories"),
    };
    let boundary = scratch.join("repository");
    let env = environment(config);
    let checked_out = async {
        let commit = check_out(&env, &url, r#ref.as_deref(), sha, &boundary).await?;
        super::submodules::fetch_all(config, &env, &boundary, &url).await?;
        anyhow::Ok(commit)
    };
    let commit = checked_out.await.with_context(|| format!("cannot fetch {source}"))?;
    let path = super::tree::inside(&boundary, &boundary.join(inner.as_deref().unwrap_or_default()))?;
    Ok(Fetched { boundary: boundary.canonical()?, path, commit: Some(commit) })
}

/// The commit of a repository that was fetched earlier.
pub(super) async fn commit_of(config: &Config, repository: &Path) -> Result<String> {
    git(&environment(config), repository, &["rev-parse", "HEAD"]).await
}

pub(super) async fn check_out(
    env: &Env,
    url: &str,
    r#ref: Option<&str>,
    sha: Option<&str>,
    folder: &Path,
) -> Result<String> {
    let is_plain =
        |text: &str| !text.is_empty() && !text.starts_with('-') && !text.contains(char::is_control);
    ensure!(is_plain(url), "that is not a repository's address");
    let name = r#ref.unwrap_or("HEAD");
    ensure!(is_plain(name) && !name.contains([':', '*', '+', '^', ' ']), "`{name}` is not a branch or a tag");
    let is_hash =
        |sha: &str| (7..=64).contains(&sha.len()) && sha.bytes().all(|byte| byte.is_ascii_hexdigit());
    ensure!(sha.is_none_or(is_hash), "`{}` is not a commit's hash", sha.unwrap_or_default());

    file::create_private_dir(folder)?;
    git(env, folder, &["init", "--quiet", "--template="]).await?;
    let wanted = match (download(env, folder, url, &["--depth=1"], sha.unwrap_or(name)).await, sha) {
        (Ok(()), _) => "FETCH_HEAD",
        // Not every server hands out a commit by its hash, and none by a short one.
        (Err(_), Some(sha)) => {
            download(env, folder, url, &["--tags"], "refs/heads/*:refs/remotes/origin/*").await?;
            sha
        }
        (Err(error), None) => return Err(error),
    };
    let commit =
        git(env, folder, &["rev-parse", "--verify", "--quiet", &format!("{wanted}^{{commit}}")]).await;
    // A branch can have a name that looks like a hash.
    let commit = commit.ok().filter(|commit| sha.is_none_or(|sha| commit.starts_with(&sha.to_lowercase())));
    let commit = commit.with_context(|| format!("it has no commit {}", sha.unwrap_or(name)))?;
    git(env, folder, &["checkout", "--quiet", "--detach", &commit]).await?;
    Ok(commit)
}

/// The one call that leaves the machine. The user's credential helpers work here, for private repositories.
async fn download(env: &Env, folder: &Path, url: &str, options: &[&str], what: &str) -> Result<()> {
    let program = process::find_program("git", env).context("git is not installed, or not on PATH")?;
    let mut env = env.clone();
    env.set("GIT_ALLOW_PROTOCOL", PROTOCOLS);
    env.set("GIT_TERMINAL_PROMPT", "0");
    // A local source that is a partial clone would fetch what it lacks in a way of its own choosing.
    env.set("GIT_NO_LAZY_FETCH", "1");
    let quiet = ["core.hooksPath=/dev/null", "gc.auto=0", "maintenance.auto=false"].map(|it| ["-c", it]);
    let fetch = ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules"];
    let args = [quiet.as_flattened(), &fetch, options, &["--", url, what]].concat();
    let spec = Spec { timeout: GIT_TIMEOUT, ..Spec::program(program, args, folder, &env) };
    output(process::run(spec).await?).map(drop)
}

pub(super) async fn git(env: &Env, folder: &Path, args: &[&str]) -> Result<String> {
    let spec = Spec { timeout: GIT_TIMEOUT, ..process::git_spec_without_filters(folder, env, args).await? };
    output(process::run(spec).await?)
}

fn output(finished: Finished) -> Result<String> {
    ensure!(finished.end != End::TimedOut, "git took over {} minutes", GIT_TIMEOUT.as_secs() / 60);
    ensure!(finished.succeeded(), "{}", finished.stderr_text());
    Ok(finished.stdout_text())
}

/// Without stored keys, and without what an untrusted folder sets.
fn environment(config: &Config) -> Env {
    process::without_repository(config.env_for(&Source {
        layer: Layer::User,
        path: PathBuf::new(),
        trusted: true,
    }))
}

fn github_url(repo: &str) -> Result<String> {
    let is_part = |part: &str| {
        !part.trim_matches('.').is_empty()
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    let is_repo = repo.split_once('/').is_some_and(|(owner, name)| is_part(owner) && is_part(name));
    ensure!(is_repo, "`{repo}` is not a folder here, nor a repository written as owner/name");
    Ok(format!("https://github.com/{}.git", repo.trim_end_matches(".git")))
}
