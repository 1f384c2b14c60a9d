//! `nibiru prompts`

use std::path::Path;

use anyhow::{Context, Result, ensure};
use nibiru_agent::{PromptFile, Prompts};
use nibiru_config::Places;
use nibiru_host::file;
use serde_json::json;

use super::{load_config, say};
use crate::args::ConfigArgs;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List the profiles and the prompt files
    List(ConfigArgs),
    /// Print the prompt files that are in use
    Show(Choice),
    /// Copy prompt files to nibiru's home, where your changes to them take effect
    Eject {
        #[command(flatten)]
        choice: Choice,
        /// Make the copies a new profile of this name, which extends --profile
        #[arg(long = "as", value_name = "NAME", requires = "profile", value_parser = nibiru_ops::eval::plain_name)]
        new_profile: Option<String>,
    },
}

#[derive(clap::Args)]
pub(crate) struct Choice {
    /// Files or folders, such as system, tools/Bash or profiles/gpt; all if none is named
    names: Vec<String>,
    /// Choose among the files that this profile gives the model
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
    #[command(flatten)]
    config: ConfigArgs,
}

impl Command {
    pub(super) fn run(self, places: &Places) -> Result<i32> {
        let (Self::List(args)
        | Self::Show(Choice { config: args, .. })
        | Self::Eject { choice: Choice { config: args, .. }, .. }) = &self;
        let prompts = Prompts::new(&load_config(places, args)?);
        prompts.problems.iter().for_each(|problem| crate::report(&format!("nibiru: {problem}")));
        match self {
            Self::List(_) => list(&prompts)?,
            Self::Show(choice) => show(&choice.files(&prompts)?)?,
            Self::Eject { choice, new_profile } => {
                let (files, mut folder) = (choice.files(&prompts)?, places.nibiru_home.join("prompts"));
                folder.extend(
                    new_profile.iter().chain(&choice.profile).take(1).flat_map(|name| ["profiles", name]),
                );
                if let Some(name) = new_profile {
                    ensure!(prompts.profile(&name).is_err(), "there already is a profile `{name}`");
                    copy_out(
                        &folder.join("profile.json"),
                        &format!("{:#}\n", json!({"extends": choice.profile})),
                    )?;
                }
                files.iter().try_for_each(|file| copy_out(&folder.join(&file.name), file.text))?;
            }
        }
        Ok(0)
    }
}

impl Choice {
    fn files<'a>(&self, prompts: &'a Prompts) -> Result<Vec<PromptFile<'a>>> {
        let mut files = match &self.profile {
            Some(name) => prompts.files_of(&*prompts.profile(name).map_err(anyhow::Error::msg)?),
            None => prompts.files(),
        };
        let is_named = |file: &PromptFile, name: &String| {
            let path = Path::new(&file.name);
            path.starts_with(name) || path.with_extension("") == Path::new(name)
        };
        for name in &self.names {
            let is_known = files.iter().any(|file| is_named(file, name));
            ensure!(is_known, "there is no prompt `{name}`; `nibiru prompts list` names them");
        }
        files.retain(|file| self.names.is_empty() || self.names.iter().any(|name| is_named(file, name)));
        Ok(files)
    }
}

fn list(prompts: &Prompts) -> Result<()> {
    say("Profiles")?;
    for profile in prompts.profiles() {
        say(format!("  {:<10} {}", profile.name, profile.description))?;
    }
    say("\nFiles")?;
    for file in prompts.files() {
        say(format!("  {:<34} {}", file.name, origin(&file)))?;
    }
    Ok(())
}

fn show(files: &[PromptFile]) -> Result<()> {
    if let [only] = files {
        return Ok(say(only.text.trim_end())?);
    }
    for file in files {
        say(format!("==> {} ({}) <==\n{}\n", file.name, origin(file), file.text.trim_end()))?;
    }
    Ok(())
}

fn origin(file: &PromptFile) -> String {
    file.path.map_or_else(|| "built in".into(), |path| path.display().to_string())
}

fn copy_out(path: &Path, text: &str) -> Result<()> {
    if path.symlink_metadata().is_ok() {
        return Ok(say(format!("Kept your {}", path.display()))?);
    }
    file::write_private(path, text.as_bytes()).with_context(|| format!("cannot write {}", path.display()))?;
    Ok(say(format!("Wrote {}", path.display()))?)
}
