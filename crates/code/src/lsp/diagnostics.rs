//! Tells new errors from old ones.
//!
//! No earlier answer is trusted. The server is asked about the files as they are and, only if it finds errors, is
//! shown the text from before the change and asked again. What it finds both times is not the change's doing.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use nibiru_host::lock;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::Error;
use super::documents::{self, MAX_OPEN};
use super::server::{LOOK_AGAIN, Server, uri};
use crate::{Fault, Revision};

const ERROR: u64 = 1;
const MESSAGE_BYTES: usize = 300;
/// A server that pushes may send a file's errors in parts, unless it names the version.
const QUIET: Duration = Duration::from_millis(300);
/// Some send nothing for a file whose errors are as they were.
const PATIENCE: Duration = Duration::from_millis(1500);

/// By file. One that is missing got no current answer.
type Errors = HashMap<PathBuf, Vec<Fault>>;

impl Server {
    pub(super) async fn new_errors(
        &self,
        revisions: &[Revision],
        others: &[PathBuf],
    ) -> Result<Vec<(PathBuf, Vec<Fault>)>, Error> {
        self.catch_up();
        // What cannot be put back for the second look would make old errors seem new, but only in its users.
        let revisions = &revisions[..revisions.len().min(MAX_OPEN)];
        let revised = revisions.iter().filter_map(|it| Some((it.path.clone(), it.after.clone()?)));
        let unrevised = others.iter().take(MAX_OPEN - revisions.len());
        let now: Vec<_> = revised
            .chain(unrevised.filter_map(|path| Some((path.clone(), documents::read(path)?))))
            .collect();
        let mut errors = self.errors_in(&[], &now).await?;

        let (mut context, mut suspects) = (Vec::new(), Vec::new());
        let has_errors = |path: &Path| errors.get(path).is_some_and(|faults| !faults.is_empty());
        for Revision { path, before, .. } in revisions {
            let list = if has_errors(path) && before.is_some() { &mut suspects } else { &mut context };
            list.push((path.clone(), before.clone().unwrap_or_default()));
        }
        let is_revised = |path: &Path| revisions.iter().any(|it| it.path == path);
        suspects.extend(now.iter().filter(|(path, _)| has_errors(path) && !is_revised(path)).cloned());
        if !suspects.is_empty() {
            let mut earlier = self.errors_in(&context, &suspects).await?;
            self.catch_up();
            for (path, text) in &suspects {
                let current = now.iter().find(|(open, _)| open == path).map_or("", |(_, text)| text);
                if let (Some(old), Some(new)) = (earlier.remove(path), errors.remove(path)) {
                    errors.insert(path.clone(), without_old((new, current), (old, text)));
                } else {
                    errors.remove(path);
                }
            }
        }
        Ok(now.into_iter().filter_map(|(path, _)| errors.remove_entry(&path)).collect())
    }

    /// Shows the server all these texts, and gives the errors in the `asked` ones.
    async fn errors_in(
        &self,
        context: &[(PathBuf, String)],
        asked: &[(PathBuf, String)],
    ) -> Result<Errors, Error> {
        let since = Instant::now();
        for (path, text) in context {
            self.show(path, text);
        }
        let versions: Vec<_> = asked.iter().map(|(path, text)| (path, self.show(path, text))).collect();
        if !lock(&self.heard).answers_pulls
            && let Some(errors) = self.await_pushes(&versions, since).await?
        {
            return Ok(errors);
        }
        let mut errors = Errors::new();
        for (path, _) in asked {
            let report = self
                .rpc
                .request("textDocument/diagnostic", json!({"textDocument": {"uri": uri(path)}}))
                .await?;
            errors.insert(path.clone(), faults(&report["items"]));
        }
        Ok(errors)
    }

    /// `None` if the server turns out to answer pulls.
    async fn await_pushes(
        &self,
        versions: &[(&PathBuf, u64)],
        since: Instant,
    ) -> Result<Option<Errors>, Error> {
        loop {
            tokio::time::sleep(LOOK_AGAIN).await;
            self.rpc.require_alive()?;
            let heard = lock(&self.heard);
            if heard.answers_pulls {
                return Ok(None);
            }
            let current = |(path, version): &(&PathBuf, u64)| {
                let published = heard.published.get(*path)?;
                let is_current = published.version.map_or(published.at >= since, |it| it == *version);
                is_current.then(|| ((*path).clone(), published))
            };
            let answers: Vec<_> = versions.iter().filter_map(current).collect();
            let quiet = answers.iter().map(|(_, published)| published.at).max().unwrap_or(since).elapsed();
            let is_done = match answers.len() == versions.len() {
                true => answers.iter().all(|(_, published)| published.version.is_some()) || quiet >= QUIET,
                // One that names versions always answers, and one that has never spoken may be hanging.
                false => {
                    quiet >= PATIENCE
                        && (!answers.is_empty() || heard.published.values().any(|it| it.version.is_none()))
                }
            };
            if is_done {
                return Ok(Some(
                    answers.into_iter().map(|(path, it)| (path, faults(&it.diagnostics))).collect(),
                ));
            }
        }
    }
}

fn faults(diagnostics: &Value) -> Vec<Fault> {
    let errors = diagnostics
        .as_array()
        .into_iter()
        .flatten()
        .filter(|it| it["severity"].as_u64().unwrap_or(ERROR) == ERROR);
    let fault = |error: &Value| {
        let message =
            error["message"].as_str().unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ");
        let line = error["range"]["start"]["line"].as_u64().unwrap_or_default() as usize;
        Fault { line: line.saturating_add(1), message: crate::excerpt(&message, MESSAGE_BYTES) }
    };
    errors.map(fault).collect()
}

/// Each old error accounts for one new one with its message: on a line that reads the same, if there is one.
fn without_old(
    (mut new, new_text): (Vec<Fault>, &str),
    (mut old, old_text): (Vec<Fault>, &str),
) -> Vec<Fault> {
    let [new_lines, old_lines] =
        [new_text, old_text].map(|text| text.lines().map(str::trim).collect::<Vec<_>>());
    // A message may name a line, and lines move.
    let gist = |fault: &Fault| fault.message.replace(|c: char| c.is_ascii_digit(), "");
    for by_line in [true, false] {
        let key = |fault: &Fault, lines: &[&str]| {
            (gist(fault), lines.get(fault.line - 1).filter(|_| by_line).map(|it| it.to_string()))
        };
        let mut unmatched: HashMap<_, Vec<Fault>> = HashMap::new();
        for fault in old {
            unmatched.entry(key(&fault, &old_lines)).or_default().push(fault);
        }
        new.retain(|fault| unmatched.get_mut(&key(fault, &new_lines)).and_then(Vec::pop).is_none());
        old = unmatched.into_values().flatten().collect();
    }
    new
}
