//! An install has two steps, so that the user agrees to the very files that will load: stage, then put in place.

use std::path::{Path, PathBuf};

use anyhow::{Context, Error, Result, bail, ensure};
use nibiru_config::{
    Config, Installation, KnownMarketplace, Manifest, Marketplace, MarketplaceSource, PluginSource,
    PluginStore, Problem, Scope, SettingsFile, is_plugin_name,
};
use nibiru_host::process::Repository;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::fetch::{Fetched, commit_of, fetch, parse_source};
use super::{DIRECT, choose, contents, marketplaces, obstacle, switch_key, tree};
use crate::Section;

/// A plugin's files, fetched and not yet in force. Dropping it removes them.
pub struct Staged {
    pub id: String,
    /// What it is, what it will run and what it adds, to show before asking.
    pub sections: Vec<Section>,
    manifest: Manifest,
    commit: Option<String>,
    origin: MarketplaceSource,
    scratch: TempDir,
}

/// `typed` is `name`, `name@marketplace`, a folder, `owner/repo` or a git URL.
pub async fn stage(config: &Config, typed: &str) -> Result<Staged> {
    let is_name = !typed.contains(['/', ':']) && !typed.starts_with(['.', '~']);
    let (name, market) = typed.split_once('@').map_or((typed, None), |(name, market)| (name, Some(market)));
    if !is_name {
        let source = parse_source(config, typed)?.with_context(|| format!("`{typed}` is not a plugin"))?;
        return stage_direct(config, source, None).await;
    }
    let known = match market {
        Some(market) => marketplaces::find(config, market)?,
        None => marketplace_with(config, name).await?,
    };
    stage_listed(config, name, &known, false).await
}

/// Fetches an installed plugin again. `None` if its files have not changed.
pub async fn stage_update(config: &Config, name: &str) -> Result<Option<Staged>> {
    let installed = || config.plugins.iter().filter(|plugin| plugin.installation.is_some());
    let id = choose(installed().map(|plugin| plugin.id.as_str()), name)?;
    let origin = installed().find(|it| it.id == id).and_then(|it| it.installation.as_ref()?.origin.clone());
    let staged = match (id.split_once('@'), origin) {
        (Some((name, DIRECT)), Some(origin)) => stage_direct(config, origin, Some(name)).await?,
        (Some((name, market)), _) => {
            stage_listed(config, name, &marketplaces::find(config, market)?, true).await?
        }
        (None, _) => bail!("{id} has no marketplace to update from"),
    };
    let (old, new) = (copy_path(&PluginStore::of(&config.places), id)?, files(&staged.scratch));
    let is_same = tokio::task::spawn_blocking(move || tree::is_same(&old, &new).unwrap_or(false)).await?;
    Ok((!is_same).then_some(staged))
}

impl Staged {
    /// Puts it in place, saves the `options` and switches it on. Returns what to tell the user.
    pub fn install(self, config: &Config, scope: Scope, options: &[(String, String)]) -> Result<String> {
        self.save_options(config, options)?;
        self.put_in_place(config, Some(scope))?;
        let (id, file) = (&self.id, SettingsFile::of(&config.places, scope));
        file.set(&switch_key(id), &true.into())?;
        Ok(format!("Installed {id}{}.{}", self.pin(), obstacle(config, id, true, &file.path)))
    }

    /// Replaces the installed files, and leaves it on or off as it was.
    pub fn update(self, config: &Config) -> Result<String> {
        self.put_in_place(config, None)?;
        Ok(format!("Updated {}{}.", self.id, self.pin()))
    }

    /// Refuses a key that the plugin does not have.
    pub fn check_options(&self, options: &[(String, String)]) -> Result<()> {
        let known = &self.manifest.user_config;
        let Some((key, _)) = options.iter().find(|(key, _)| !known.contains_key(key)) else { return Ok(()) };
        let keys: Vec<&str> = known.keys().map(String::as_str).collect();
        bail!(
            "{} has no option `{key}`; it has {}",
            self.id,
            if keys.is_empty() { "none".into() } else { keys.join(", ") }
        )
    }

    fn save_options(&self, config: &Config, options: &[(String, String)]) -> Result<()> {
        self.check_options(options)?;
        if options.is_empty() {
            return Ok(());
        }
        let mut chosen = config.settings.plugin_configs.get(&self.id).cloned().unwrap_or_default();
        chosen.options.extend(options.iter().map(|(key, value)| (key.clone(), Value::from(value.as_str()))));
        let file = SettingsFile::of(&config.places, Scope::User);
        Ok(file.set(&format!("pluginConfigs.{}", self.id), &json!(chosen))?)
    }

    /// All its records name one copy, so each of them gets the new version.
    fn put_in_place(&self, config: &Config, scope: Option<Scope>) -> Result<()> {
        let store = PluginStore::of(&config.places);
        let place = copy_path(&store, &self.id)?;
        let record = |scope: String, project_path: Option<PathBuf>| Installation {
            scope,
            project_path,
            install_path: place.clone(),
            version: self.manifest.version.clone(),
            git_commit_sha: self.commit.clone(),
            origin: Some(self.origin.clone()),
        };
        Ok(store.update_installations(&self.id, |records| {
            tree::swap(&files(&self.scratch), &place, self.scratch.path())
                .map_err(|error| Problem::new(&place, format!("cannot be written: {error}")))?;
            *records = records.drain(..).map(|old| record(old.scope, old.project_path)).collect();
            let added = scope.or(records.is_empty().then_some(Scope::User)).map(|scope| {
                record(
                    scope.layer().name().into(),
                    (scope != Scope::User).then(|| config.places.project().into()),
                )
            });
            records.extend(added.filter(|added| !records.contains(added)));
            Ok(())
        })?)
    }

    fn pin(&self) -> String {
        self.commit.as_ref().map(|commit| format!(" at commit {commit}")).unwrap_or_default()
    }
}

pub(super) fn copy_path(store: &PluginStore, id: &str) -> Result<PathBuf> {
    let parts = id.split_once('@').filter(|(name, market)| is_plugin_name(name) && is_plugin_name(market));
    let (name, market) =
        parts.with_context(|| format!("`{id}` is not a plugin's name; use letters, digits and `-`"))?;
    Ok(store.folder.join("cache").join(market).join(name))
}

fn files(scratch: &TempDir) -> PathBuf {
    scratch.path().join("plugin")
}

async fn marketplace_with(config: &Config, name: &str) -> Result<KnownMarketplace> {
    let (mut having, mut troubles) = (Vec::new(), String::new());
    for known in marketplaces::known(config) {
        match marketplaces::open(config, &known, false).await {
            Ok(marketplace) if marketplace.plugins.iter().any(|entry| entry.name == name) => {
                having.push(known.name)
            }
            Ok(_) => {}
            Err(error) => troubles += &format!("\n{}: {error:#}", known.name),
        }
    }
    match &having[..] {
        [market] => marketplaces::find(config, market),
        [] => bail!(
            "no marketplace lists `{name}`; add one with `nibiru plugin marketplace add`, or write a folder as ./{name}{troubles}"
        ),
        _ => bail!(
            "`{name}` is in several marketplaces; write {name}@{}",
            having.join(&format!(" or {name}@"))
        ),
    }
}

async fn stage_listed(config: &Config, name: &str, known: &KnownMarketplace, fresh: bool) -> Result<Staged> {
    let marketplace = marketplaces::open(config, known, fresh).await?;
    let id = format!("{name}@{}", known.name);
    let Some(entry) = marketplace.plugins.iter().find(|entry| entry.name == name) else {
        let mut problems = Vec::new();
        let _ = Marketplace::read(&marketplace.file, &mut problems);
        let problems: String = problems.iter().map(|problem| format!("\n{problem}")).collect();
        bail!(
            "{0} does not list `{name}`; `nibiru plugin marketplace update {0}` fetches its list again{problems}",
            known.name
        );
    };
    let scratch = tree::scratch(&PluginStore::of(&config.places))?;
    let remote = async |source: MarketplaceSource, sha: &Option<String>| {
        config.check_not_blocked(&source).map_err(Error::msg)?;
        anyhow::Ok((fetch(config, &source, sha.as_deref(), scratch.path()).await?, source))
    };
    let (fetched, from) = match entry.source.clone() {
        PluginSource::Folder(path) => {
            let commit = marketplace_commit(config, known, &marketplace.root).await?;
            (Fetched { boundary: marketplace.root.clone(), path, commit }, known.source.clone())
        }
        PluginSource::Github { repo, r#ref, sha } => {
            remote(MarketplaceSource::Github { repo, r#ref, path: None }, &sha).await?
        }
        PluginSource::Git { url, path, r#ref, sha } => {
            let is_shorthand = !url.contains(':') && !url.starts_with(['/', '.', '-']);
            let source = match is_shorthand {
                true => MarketplaceSource::Github { repo: url, r#ref, path },
                false => MarketplaceSource::Git { url, r#ref, path },
            };
            remote(source, &sha).await?
        }
        PluginSource::Unsupported => {
            bail!("{id} comes from npm, an archive or a command; nibiru installs only from folders and git")
        }
    };
    let left_out = copy(&fetched, &scratch).await.with_context(|| format!("cannot install {id}"))?;
    entry.pin(&files(&scratch))?;
    describe(config, id, known.source.clone(), &from, fetched, &left_out, scratch)
}

/// A folder of the user's has no commit: its files may differ from any.
async fn marketplace_commit(
    config: &Config,
    known: &KnownMarketplace,
    root: &Path,
) -> Result<Option<String>> {
    let clone = Repository::around(root).map(|repository| repository.root);
    let clone = clone.filter(|clone| clone.parent().is_some_and(|parent| parent.ends_with("marketplaces")));
    match clone.filter(|_| marketplaces::is_repository(&known.source)) {
        Some(clone) => commit_of(config, &clone).await.map(Some),
        None => Ok(None),
    }
}

/// `name` is the one that it was installed under before.
async fn stage_direct(config: &Config, source: MarketplaceSource, name: Option<&str>) -> Result<Staged> {
    config.check_marketplace(&source).map_err(Error::msg)?;
    let scratch = tree::scratch(&PluginStore::of(&config.places))?;
    let fetched = fetch(config, &source, None, scratch.path()).await?;
    contents::check_is_plugin(&fetched.path).with_context(|| format!("cannot install {source}"))?;
    let left_out = copy(&fetched, &scratch).await.with_context(|| format!("cannot install {source}"))?;
    let own_name = Manifest::read(&files(&scratch), &mut Vec::new())?.and_then(|manifest| manifest.name);
    let place = source.to_string();
    let folder = place.split('#').next().unwrap_or_default().trim_end_matches('/').rsplit(['/', ':']).next();
    let name =
        name.or(own_name.as_deref()).or(folder.map(|it| it.trim_end_matches(".git"))).unwrap_or_default();
    let id = format!("{}@{DIRECT}", name.replace(' ', "-"));
    describe(config, id, source.clone(), &source, fetched, &left_out, scratch)
}

async fn copy(fetched: &Fetched, scratch: &TempDir) -> Result<Vec<PathBuf>> {
    let (boundary, from, to) = (fetched.boundary.clone(), fetched.path.clone(), files(scratch));
    let is_checkout = fetched.commit.is_some();
    tokio::task::spawn_blocking(move || tree::copy(&boundary, &from, &to, is_checkout)).await?
}

fn describe(
    config: &Config,
    id: String,
    origin: MarketplaceSource,
    from: &MarketplaceSource,
    Fetched { commit, .. }: Fetched,
    left_out: &[PathBuf],
    scratch: TempDir,
) -> Result<Staged> {
    copy_path(&PluginStore::of(&config.places), &id)?;
    let root = files(&scratch);
    let alone = config.with_only_plugin(Some(&id), &root);
    let first_problem = alone.problems.first().map(ToString::to_string).unwrap_or_default();
    let first_problem = first_problem.replace(&format!("{}/", root.display()), "");
    ensure!(!alone.plugins.is_empty(), "cannot install {id}: {first_problem}");
    let manifest = alone.plugins[0].manifest.clone();

    let installed =
        config.plugins.iter().find(|plugin| plugin.id == id).and_then(|it| it.installation.as_ref());
    let replaces = installed.map(|old| {
        let parts =
            [old.version.clone(), old.git_commit_sha.clone(), old.origin.as_ref().map(ToString::to_string)];
        parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
    });
    let left_out: Vec<_> = left_out.iter().map(|path| path.to_string_lossy()).collect();
    let left_out = (!left_out.is_empty()).then(|| {
        format!(
            "{} (links that lead outside it, special files, or submodules that could not be fetched)",
            left_out.join(", ")
        )
    });
    let facts = [
        ("about", manifest.description.clone()),
        ("version", manifest.version.clone()),
        ("from", Some(from.to_string())),
        ("commit", commit.clone()),
        ("replaces", replaces),
        ("left out", left_out),
        ("also needs", contents::missing_dependencies(config, &manifest)),
    ];
    let facts = facts.into_iter().filter_map(|(name, value)| Some((name, value?)));
    let sections = [Section::new(&id, facts)]
        .into_iter()
        .chain(contents::Contents::of(&alone).sections(&root))
        .collect();
    Ok(Staged { id, sections, manifest, commit, origin, scratch })
}
