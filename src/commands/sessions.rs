//! `nibiru sessions`

use anyhow::Result;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use nibiru_config::{Config, Flags, Places};
use nibiru_ops::Masker;
use nibiru_ops::sessions::{self, Listed, Reach};
use nibiru_session::Summary;
use serde_json::{Value, json};

use super::{excerpt, say};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List sessions, newest first, with Claude Code's transcripts of this folder
    List {
        #[command(flatten)]
        scope: Scope,
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Find the sessions whose prompts, answers, calls or output hold some text
    Search {
        /// The words to look for
        text: String,
        #[command(flatten)]
        scope: Scope,
    },
    /// Print a session
    Export {
        /// An id or a title
        session: String,
        /// What to print it as
        #[arg(long, default_value = "markdown")]
        format: Format,
        /// Do not mask the strings that look like secrets
        #[arg(long)]
        show_secrets: bool,
    },
    /// Delete a session, with its saved output
    Delete {
        /// An id or a title
        session: String,
    },
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub(crate) enum Format {
    Markdown,
    /// The trajectory format of the Harbor eval runner
    Atif,
}

#[derive(clap::Args)]
pub(crate) struct Scope {
    /// Of all folders, not only this one
    #[arg(long)]
    all: bool,
    #[arg(long, value_name = "N", default_value_t = 50)]
    limit: usize,
}

impl Command {
    pub(super) fn run(self, places: &Places) -> Result<i32> {
        match self {
            Self::List { scope, json } => {
                let listed = sessions::list(places, scope.reach(), scope.limit);
                if json {
                    super::say_json(listed.iter().map(as_json).collect::<Value>().to_string())?;
                } else if listed.is_empty() {
                    crate::report("There is no session here yet.");
                } else {
                    listed.iter().try_for_each(|it| say(row(&it.summary, it.is_transcript, &scope)))?;
                }
            }
            Self::Search { text, scope } => {
                let mut code = 1;
                for (summary, excerpt) in sessions::search(places, scope.reach(), &text).take(scope.limit) {
                    say(format!("{}\n    {excerpt}", row(&summary, false, &scope)))?;
                    code = 0;
                }
                return Ok(code);
            }
            Self::Export { session, format, show_secrets } => {
                let config = Config::load(places, &Flags { headless: true, ..Flags::default() });
                let masker = if show_secrets { None } else { Some(Masker::new(&config)?) };
                export(places, &session, format, masker)?;
            }
            Self::Delete { session } => say(format!("Deleted {}.", sessions::delete(places, &session)?))?,
        }
        Ok(0)
    }
}

fn export(places: &Places, session: &str, format: Format, masker: Option<Masker>) -> Result<()> {
    match format {
        Format::Markdown => say(sessions::export(places, session, masker)?)?,
        Format::Atif => {
            let mut json = nibiru_ops::Trajectory::read(&sessions::find(places, session)?)?.to_json();
            if let Some(mut masker) = masker {
                masker.mask_all(&mut json);
            }
            super::write_json(&json)?;
        }
    }
    Ok(())
}

impl Scope {
    fn reach(&self) -> Reach {
        if self.all { Reach::Everywhere } else { Reach::ThisFolder }
    }
}

fn row(summary: &Summary, is_transcript: bool, scope: &Scope) -> String {
    let time = modified(summary).to_zoned(TimeZone::system()).strftime("%Y-%m-%d %H:%M");
    let label = excerpt(summary.title.as_ref().unwrap_or(&summary.first_prompt));
    let folder = if scope.all { format!("  {}", summary.cwd.display()) } else { String::new() };
    format!(
        "{}  {time}  {label}{folder}{}",
        summary.paths.id(),
        if is_transcript { "  (Claude Code)" } else { "" }
    )
}

fn as_json(Listed { summary, is_transcript }: &Listed) -> Value {
    json!({
        "id": summary.paths.id(),
        "source": if *is_transcript { "claude-code" } else { "nibiru" },
        "title": summary.title,
        "first_prompt": summary.first_prompt,
        "last_prompt": summary.last_prompt,
        "cwd": summary.cwd.to_string_lossy(),
        "git_branch": summary.git_branch,
        "modified": modified(summary).to_string(),
        "path": summary.paths.log().to_string_lossy(),
    })
}

fn modified(summary: &Summary) -> Timestamp {
    summary.modified.try_into().unwrap_or_default()
}
