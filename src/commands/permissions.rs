//! `nibiru permissions`

use anyhow::Result;
use nibiru_config::{Places, Scope, SettingsFile};
use nibiru_ops::replay::{Suggestions, USUAL_RULES, USUAL_SESSIONS, word};
use nibiru_policy::{Behavior, Confine, Rule};

use super::{load_config, say};
use crate::args::ConfigArgs;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Judge a call without running it, and give the reason for each part
    Explain {
        /// Written like a rule: 'Bash(git status && rm -rf build)', 'Edit(src/main.rs)'
        call: String,
        #[command(flatten)]
        config: ConfigArgs,
    },
    /// Propose the few harmless allow rules that would have saved the most prompts in this folder
    Suggest(Suggest),
}

#[derive(clap::Args)]
pub(crate) struct Suggest {
    /// At most this many rules
    #[arg(long, value_name = "N", default_value_t = USUAL_RULES)]
    limit: usize,
    /// How many of the newest sessions to go by
    #[arg(long, value_name = "N", default_value_t = USUAL_SESSIONS)]
    sessions: usize,
    /// Add the rules to this project's local settings
    #[arg(long)]
    save: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    config: ConfigArgs,
}

impl Command {
    pub(super) async fn run(self, places: &Places) -> Result<i32> {
        match self {
            Self::Explain { call, config } => explain(&call, &config, places).await,
            Self::Suggest(suggest) => suggest.run(places).await,
        }
    }
}

async fn explain(call: &str, args: &ConfigArgs, places: &Places) -> Result<i32> {
    let config = load_config(places, args)?;
    let mode = args.mode().or(config.settings.permissions.default_mode).unwrap_or_default();
    let sandbox = nibiru_agent::probe_sandbox(places, &std::env::current_exe()?).await;
    let verdict = nibiru_ops::explain(&config, mode, sandbox, call).map_err(anyhow::Error::msg)?;
    for part in &verdict.parts {
        say(format!("{:<7}{}\n       {}", word(part.decision), part.subject, part.reason))?;
    }
    let place = match verdict.confine {
        Confine::No => "",
        Confine::Workspace => ", in the sandbox",
        Confine::ReadOnly => ", in the read-only sandbox",
    };
    say(format!("\nIn {} mode: {}{place}", mode.name(), word(verdict.decision)))?;
    if !verdict.suggestions.is_empty() {
        say(format!("Rules that would allow it: {}", verdict.suggestions.join(", ")))?;
    }
    if let Some(notice) = config.held_back_notice() {
        say(notice)?;
    }
    Ok(0)
}

impl Suggest {
    async fn run(self, places: &Places) -> Result<i32> {
        let config = load_config(places, &self.config)?;
        let today = super::replay::today(&config, &self.config).await?;
        let found = Suggestions::find(today, self.sessions, self.limit);
        match self.json {
            true => super::say_json(serde_json::to_string(&found)?)?,
            false => say(as_text(&found))?,
        }
        if found.rules.is_empty() {
            return Ok(0);
        }
        let file = SettingsFile::of(places, Scope::Local);
        if self.save {
            for proposal in &found.rules {
                for guard in &proposal.asks {
                    file.add_rule(Behavior::Ask, &Rule::parse(guard)?).map_err(anyhow::Error::msg)?;
                }
                file.add_rule(Behavior::Allow, &Rule::parse(&proposal.rule)?).map_err(anyhow::Error::msg)?;
            }
            crate::report(&format!("Added to {}.", file.path.display()));
            config.saved_rule_caveat().into_iter().for_each(crate::report);
        } else if !self.json {
            say(format!("--save adds them to {}.", nibiru_host::file::shown(&file.path, &places.start)))?;
        }
        Ok(0)
    }
}

fn as_text(found: &Suggestions) -> String {
    let mut text = found.summary();
    let width = found.rules.iter().map(|proposal| proposal.rule.chars().count()).max().unwrap_or(0);
    text.extend((width > 0).then_some("\n"));
    for it in &found.rules {
        text += &format!("\n{:>5}  {:width$}  {}", it.saves, it.rule, it.examples.join("; "));
    }
    text.extend((!found.left.is_empty()).then_some("\n\nLeft to ask:"));
    for it in &found.left {
        text += &format!("\n{:>5}  {}", it.prompts, it.call);
    }
    text.extend((width > 0).then_some("\n"));
    text.extend(found.caution().map(|caution| format!("\n{caution}")));
    text
}
