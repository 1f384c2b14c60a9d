//! `nibiru inspect`

use std::io;
use std::io::{BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use nibiru_config::{Config, Flags, Places};
use nibiru_host::stdout::Unbuffered;
use nibiru_ops::inspect;
use nibiru_ops::inspect::{Inspection, Rebuilt, Row, Secrets, Tone};
use nibiru_protocol::words::visible;
use nibiru_session::SessionPaths;
use serde_json::json;

use super::{say, write_json};

#[derive(clap::Args)]
pub(crate) struct Options {
    /// An id, the start of one, or a title [default: the newest session here]
    session: Option<String>,
    /// Print the exact body of the Nth request
    #[arg(long, value_name = "N", group = "view")]
    request: Option<usize>,
    /// Print what the Nth request added and lost
    #[arg(long, value_name = "N", group = "view")]
    diff: Option<usize>,
    /// Say whether the model still sees this text, where it entered, and when and why it left
    #[arg(long, value_name = "TEXT", group = "view", allow_hyphen_values = true)]
    find: Option<String>,
    /// Write one page with a timeline, charts and every step
    #[arg(long, group = "view")]
    html: bool,
    /// Where the page goes; `-` is stdout [default: nibiru-ID.html]
    #[arg(short, long, value_name = "FILE", requires = "html")]
    output: Option<PathBuf>,
    /// Do not mask the strings in the page that look like secrets
    #[arg(long, requires = "html")]
    show_secrets: bool,
    /// Inspect this subagent's conversation
    #[arg(long, value_name = "ID")]
    subagent: Option<String>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Options {
    pub(crate) async fn run(self, places: Places) -> Result<i32> {
        let mut paths = inspect::session(&places, self.session.as_deref())?;
        if let Some(id) = &self.subagent {
            paths = inspect::subagent(&paths, id)?;
        }
        if let Some(number) = self.request {
            return self.print_request(&paths, number, &places);
        }
        let inspection = Inspection::read(&paths)?;
        if let Some(text) = &self.find {
            let finding = inspection.find(text)?;
            match self.json {
                true => write_json(&serde_json::to_value(&finding)?)?,
                false => write_rows(finding.rows(), &places)?,
            }
            return Ok(i32::from(!finding.seen));
        }
        match (self.diff, self.json) {
            _ if self.html => self.write_page(&inspection, &places)?,
            (Some(number), true) => write_json(&inspection.diff_as_json(number)?)?,
            (Some(number), false) => write_rows(inspection.diff(number)?, &places)?,
            (None, true) => write_json(&serde_json::to_value(inspection)?)?,
            (None, false) => write_rows(inspection.sections().into_iter().flatten(), &places)?,
        }
        Ok(0)
    }

    fn print_request(&self, paths: &SessionPaths, number: usize, places: &Places) -> Result<i32> {
        let embedded = crate::setup::embedded_model(places, None)?;
        let rebuilt = Rebuilt::of(paths, number, places, embedded.as_deref())?;
        let mut out = Unbuffered;
        if self.json {
            write_json(&rebuilt.to_json())?;
        } else if std::io::stdout().is_terminal() {
            writeln!(out, "{}", visible(&String::from_utf8_lossy(&rebuilt.body.json)))?;
        } else {
            out.write_all(&rebuilt.body.json)?;
            out.flush()?;
        }
        Ok(i32::from(rebuilt.problem.inspect(|problem| crate::report(problem)).is_some()))
    }

    fn write_page(&self, inspection: &Inspection, places: &Places) -> Result<()> {
        let config = Config::load(places, &Flags::default());
        let page =
            inspection.page(if self.show_secrets { Secrets::Shown } else { Secrets::Masked(&config) })?;
        if self.output.as_deref() == Some(Path::new("-")) {
            return Ok(Unbuffered.write_all(page.html.as_bytes())?);
        }
        let path = places.start.join(self.output.clone().unwrap_or_else(|| page.name.clone().into()));
        let done = page.write(&path).with_context(|| format!("cannot write {}", path.display()))?;
        match self.json {
            true => write_json(
                &json!({"version": nibiru_ops::inspect::VERSION, "path": path.to_string_lossy(), "masked": page.masked}),
            )?,
            false => say(done)?,
        }
        Ok(())
    }
}

fn write_rows(rows: impl IntoIterator<Item = Row>, places: &Places) -> io::Result<()> {
    let env = &places.env;
    let in_colour =
        io::stdout().is_terminal() && env.get("NO_COLOR").is_none() && env.get("TERM") != Some("dumb");
    let mut out = BufWriter::new(Unbuffered);
    for row in rows {
        let mut line = String::new();
        for (tone, text) in [(Tone::Dim, "    │ ".repeat(row.depth))].into_iter().chain(row.spans) {
            match code(tone).filter(|_| in_colour && !text.is_empty()) {
                Some(code) => line += &format!("\x1b[{code}m{text}\x1b[m"),
                None => line += &text,
            }
        }
        writeln!(out, "{}", line.trim_end())?;
    }
    out.flush()
}

fn code(tone: Tone) -> Option<u8> {
    Some(match tone {
        Tone::Plain => return None,
        Tone::Strong => 1,
        Tone::Dim => 2,
        Tone::Bad => 31,
        Tone::Good => 32,
        Tone::Warning => 33,
        Tone::Accent => 36,
    })
}
