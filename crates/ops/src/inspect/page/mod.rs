//! An inspection as one page that needs nothing else.
//!
//! No session text is ever markup: it travels as JSON, and the script puts it into text nodes alone. The page's
//! policy enforces that, and forbids every request.

use std::io;
use std::path::Path;

use anyhow::Result;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use nibiru_config::Config;
use nibiru_protocol::words::counted;
use sha2::{Digest, Sha256};

use super::report::Inspection;
use crate::Masker;

const BODY: &str = include_str!("body.html");
/// The colours and fonts that the app uses too.
pub const LOOK: &str = include_str!("look.css");
const STYLE: &str = concat!(include_str!("look.css"), include_str!("page.css"));
const SCRIPT: &str = concat!(
    include_str!("text.js"),
    include_str!("session.js"),
    include_str!("charts.js"),
    include_str!("detail.js"),
    include_str!("list.js"),
    include_str!("main.js"),
);

#[derive(Debug, Clone, Copy)]
pub enum Secrets<'a> {
    /// With the secrets that this configuration knows, whatever they look like.
    Masked(&'a Config),
    Shown,
}

#[derive(Debug)]
pub struct Page {
    pub html: String,
    /// For its file, unless the user gives one.
    pub name: String,
    /// How many strings were masked. `None` where they are shown.
    pub masked: Option<usize>,
}

/// What a content security policy must list for the page's style and its script.
pub fn page_sources() -> [String; 2] {
    [STYLE, SCRIPT].map(|text| format!("'sha256-{}'", STANDARD.encode(Sha256::digest(text))))
}

impl Inspection {
    pub fn page(&self, secrets: Secrets<'_>) -> Result<Page> {
        self.page_at(secrets, "")
    }

    /// `place` is a call's id, or what the page has reported as its place.
    pub fn page_at(&self, secrets: Secrets<'_>, place: &str) -> Result<Page> {
        let (mut data, mut masked) = (serde_json::to_value(self)?, None);
        if let Secrets::Masked(config) = secrets {
            let mut masker = Masker::new(config)?;
            masker.mask_all(&mut data);
            masked = Some(masker.count);
            data["masked"] = masked.into();
        }
        data["place"] = place.into();
        let data = data.to_string().replace('<', "\\u003c");
        let [style, script] = page_sources();
        let policy = format!(
            "default-src 'none'; img-src data:; style-src {style}; script-src {script}; \
             base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
        );
        let html = format!(
            r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>nibiru inspect</title>
<link rel="icon" href="data:,">
<style>{STYLE}</style>
{BODY}<script type="application/json" id="data">{data}</script>
<script type="module">{SCRIPT}</script>
</html>
"#
        );
        let id: String = self.session.trim_start_matches("agent-").chars().take(8).collect();
        Ok(Page { html, name: format!("nibiru-{id}.html"), masked })
    }
}

impl Page {
    /// Writes it for the owner alone, and says so for the user.
    pub fn write(&self, path: &Path) -> io::Result<String> {
        let is_page = path.extension().is_some_and(|extension| extension == "html" || extension == "htm");
        if !is_page && path.is_file() {
            return Err(io::Error::other("it exists, and is not an .html file; choose another name"));
        }
        nibiru_host::file::write_private(path, self.html.as_bytes())?;
        let secrets = match self.masked {
            Some(count) => {
                format!("Masked {}; look it over before you share it.", counted(count, "likely secret"))
            }
            None => "Secrets are not masked.".into(),
        };
        Ok(format!("Wrote {}. {secrets}", path.display()))
    }
}
