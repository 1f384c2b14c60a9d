//! `nibiru usage`

use anyhow::Result;
use jiff::civil::Date;
use nibiru_config::Places;
use nibiru_ops::usage::{Scope, USUAL_DAYS, Usage};

use super::say;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// How many days, today included
    #[arg(long, value_name = "N", default_value_t = USUAL_DAYS, group = "period")]
    #[arg(value_parser = clap::value_parser!(u16).range(1..))]
    days: u16,
    /// From this day on, as in 2026-01-31
    #[arg(long, value_name = "DAY", group = "period")]
    since: Option<Date>,
    /// Include all days
    #[arg(long, group = "period")]
    all: bool,
    /// This project only
    #[arg(long)]
    here: bool,
    /// Print one JSON object, with exact counts
    #[arg(long)]
    json: bool,
}

impl Options {
    pub(crate) async fn run(self, places: Places) -> Result<i32> {
        let since = self.since.or(Scope::last_days(self.days).since).filter(|_| !self.all);
        let usage = Usage::read(&places, Scope { since, this_project_only: self.here });
        usage.problems.iter().for_each(|problem| crate::report(&format!("nibiru: left out: {problem}")));
        if self.json {
            super::say_json(usage.to_json().to_string())?;
        } else if usage.is_empty() {
            say(format!("No requests {}.", usage.period()))?;
        } else {
            let tables = usage.tables(&places.home, 50).into_iter().map(|table| table.join("\n"));
            say(format!("Usage {}\n\n{}", usage.period(), tables.collect::<Vec<_>>().join("\n\n")))?;
        }
        Ok(0)
    }
}
