//! `nibiru replay`

use anyhow::Result;
use nibiru_config::{Config, Places};
use nibiru_ops::replay::{Replay, Today, folder_of};
use nibiru_session::Store;

use super::{load_config, say};
use crate::args::ConfigArgs;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// An id or a name; by default the newest session of this folder
    session: Option<String>,
    /// Print one JSON object, with both verdicts in full
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    config: ConfigArgs,
}

impl Options {
    pub(crate) async fn run(self, mut places: Places) -> Result<i32> {
        let session = match &self.session {
            // Not `inspect`'s search, which would import a transcript that has no verdicts.
            Some(name) => Store::new(&places.nibiru_home, &places.start).find(name)?,
            None => nibiru_ops::inspect::session(&places, None)?,
        };
        if let Some(folder) = folder_of(&session)?.filter(|folder| *folder != places.start) {
            crate::report(&format!("nibiru: going by the settings of {}, where it ran.", folder.display()));
            places = Places::find(&places.env, &folder).map_err(anyhow::Error::msg)?;
        }
        let config = load_config(&places, &self.config)?;
        let replay = Replay::of(&session, today(&config, &self.config).await?)?;
        if self.json {
            super::say_json(replay.to_json().to_string())?;
            return Ok(0);
        }
        for section in replay.sections() {
            say(section.title)?;
            section.rows.iter().try_for_each(|(name, text)| say(format!("  {name:<9}{text}")))?;
            say("")?;
        }
        say(replay.summary())?;
        Ok(0)
    }
}

/// Tells the user if the folder's own allow rules do not count.
pub(super) async fn today<'a>(config: &'a Config, args: &ConfigArgs) -> Result<Today<'a>> {
    if let Some(notice) = config.held_back_notice() {
        crate::report(&format!("nibiru: {notice}"));
    }
    let sandbox = nibiru_agent::probe_sandbox(&config.places, &std::env::current_exe()?).await;
    Ok(Today { config, mode: args.mode(), sandbox })
}
