//! `nibiru doctor`

use std::io::{self, Write};

use anyhow::Result;
use nibiru_agent::Front;
use nibiru_config::{Config, Places};
use nibiru_ops::{Diagnosis, Section};

use crate::args::ConfigArgs;

/// A longer name pushes its own text along, and not the whole column.
const MAX_NAME_COLUMN: usize = 32;

#[derive(clap::Args)]
pub(crate) struct Command {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    config: ConfigArgs,
}

impl Command {
    pub(super) fn run(self, places: &Places) -> Result<i32> {
        let diagnosis = Diagnosis::of(&Config::load(places, &self.config.flags(Front::Terminal)?));
        match self.json {
            true => super::write_json(&serde_json::to_value(diagnosis)?)?,
            false => write_sections(&mut io::stdout().lock(), &diagnosis.sections(places))?,
        }
        Ok(0)
    }
}

pub(super) fn write_sections(out: &mut impl Write, sections: &[Section]) -> io::Result<()> {
    for (index, Section { title, rows }) in sections.iter().enumerate() {
        writeln!(out, "{}{title}", if index == 0 { "" } else { "\n" })?;
        let column =
            rows.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0).min(MAX_NAME_COLUMN);
        for (name, text) in rows {
            writeln!(out, "{}", format!("  {name:column$}  {text}").trim_end())?;
        }
    }
    Ok(())
}
