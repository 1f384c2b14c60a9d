//! The Glob tool.

use std::collections::BinaryHeap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::{Instant, SystemTime};

use globset::{GlobBuilder, GlobMatcher};
use ignore::{DirEntry, IncrementalIgnore};
use nibiru_host::lock;
use nibiru_policy::Effect;
use nibiru_protocol::ToolKind;
use nibiru_protocol::words::counted;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::Walk;
use crate::files::blocking::BlockingTool;
use crate::files::path;
use crate::{Context, Failure, Intent, Output};

const MAX_FILES: usize = 100;
const NOTICE_BYTES: usize = 100;

pub(in crate::files) struct Glob;

#[derive(Deserialize, JsonSchema)]
pub(in crate::files) struct Input {
    pattern: String,
    /// Folder to search; default: the working directory
    path: Option<String>,
}

/// A pattern, split into the folder that it spells out and the wildcards below that.
struct Query {
    root: PathBuf,
    matcher: GlobMatcher,
    max_depth: Option<usize>,
}

impl BlockingTool for Glob {
    const NAME: &str = "Glob";
    const KIND: ToolKind = ToolKind::Search;
    const DESCRIPTION: &str = include_str!("../../../prompts/Glob.md");
    type Input = Input;

    fn intent(input: &Input, cwd: &Path) -> Result<Intent, Failure> {
        Ok(Intent {
            subject: input.pattern.clone(),
            effects: vec![Effect::Read(Query::new(input, cwd)?.root)],
        })
    }

    fn run(&self, input: Input, context: &Context) -> Result<Output, Failure> {
        let started = Instant::now();
        let query = Query::new(&input, &context.cwd)?;
        let base = super::root(input.path.as_deref(), &context.cwd)?;
        base.metadata().map_err(|error| path::unreadable(&base, &error, context))?;
        let (found, total) = if query.root.is_dir() { query.search(context)? } else { (Vec::new(), 0) };

        let mut room = context.output_limit.saturating_sub(NOTICE_BYTES);
        let fits = |name: &String| room.checked_sub(name.len() + 1).inspect(|&left| room = left).is_some();
        let names: Vec<_> =
            found.iter().map(|found| path::shown(found, &context.cwd)).take_while(fits).collect();
        let text = match names.len() {
            _ if total == 0 => "No files found.".into(),
            shown if shown == total => names.join("\n"),
            shown => {
                format!("{}\n[{shown} of {total} files. Narrow the pattern or the path.]", names.join("\n"))
            }
        };
        let structured = json!({
            "filenames": names,
            "numFiles": names.len(),
            "truncated": names.len() < total,
            "durationMs": started.elapsed().as_millis() as u64,
            "totalMatches": total,
        });
        Ok(Output::text(text, structured).summarised(counted(total, "file")))
    }
}

impl Query {
    fn new(input: &Input, cwd: &Path) -> Result<Self, Failure> {
        let base = super::root(input.path.as_deref(), cwd)?;
        let pattern = input.pattern.trim();
        // The working directory's own name may hold brackets.
        let in_base = pattern.strip_prefix(&*base.to_string_lossy()).filter(|rest| rest.starts_with('/'));
        let pattern = &in_base.map_or_else(|| pattern.to_owned(), |rest| format!(".{rest}"));
        let literal = &pattern[..pattern.find(['*', '?', '[', '{', '\\']).unwrap_or(pattern.len())];
        let (root, wildcards) = match literal.rfind('/').map(|slash| pattern.split_at(slash + 1)) {
            Some((folder, "")) => (path::resolve(folder, &base)?, "**".to_owned()),
            Some((folder, rest)) => (path::resolve(folder, &base)?, rest.to_owned()),
            None if pattern.contains('/') => (base, pattern.to_owned()),
            None => (base, format!("**/{pattern}")),
        };
        let glob = GlobBuilder::new(&wildcards).literal_separator(true).build();
        let matcher =
            glob.map_err(|error| format!("Invalid `pattern`: {}.", error.kind()))?.compile_matcher();
        let max_depth = (!wildcards.contains("**")).then(|| wildcards.split('/').count());
        Ok(Self { root, matcher, max_depth })
    }

    /// The files to list, and how many match.
    fn search(&self, context: &Context) -> Result<(Vec<PathBuf>, usize), Failure> {
        let mut walk = Walk::new(&self.root, context)?;
        let rules = walk.builder.build_matchers().pop();
        let shortlist = Mutex::new(Shortlist { files: BinaryHeap::new(), total: 0, rules });
        walk.builder.standard_filters(false).max_depth(self.max_depth);
        walk.run(|| {
            |entry: &DirEntry| {
                if !self.matcher.is_match(walk.relative(entry)) || walk.is_hidden(entry) {
                    return;
                }
                let modified = entry.metadata().ok().and_then(|metadata| metadata.modified().ok());
                let modified = modified.unwrap_or(SystemTime::UNIX_EPOCH);
                let file = Found { is_ignored: false, modified, path: entry.path().to_owned() };
                lock(&shortlist).offer(file, walk.relative(entry));
            }
        })?;
        let Shortlist { files, total, .. } = shortlist.into_inner().unwrap_or_else(PoisonError::into_inner);
        let mut files = files.into_sorted_vec();
        if files.len() == total {
            files.sort_by_key(|file| file.modified);
        }
        Ok((files.into_iter().map(|file| file.path).collect(), total))
    }
}

/// The oldest matches. When not all fit, ignored files give way to the project's own.
struct Shortlist {
    files: BinaryHeap<Found>,
    total: usize,
    rules: Option<IncrementalIgnore>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Found {
    is_ignored: bool,
    modified: SystemTime,
    path: PathBuf,
}

impl Shortlist {
    /// Reading a folder's ignore files costs more than walking it, so that waits until a file may make the list.
    fn offer(&mut self, mut file: Found, relative: &Path) {
        self.total += 1;
        if self.files.len() == MAX_FILES && self.files.peek().is_some_and(|last| *last < file) {
            return;
        }
        file.is_ignored = self.rules.as_mut().is_some_and(|rules| rules.matched(relative, false).is_ignore());
        self.files.push(file);
        if self.files.len() > MAX_FILES {
            self.files.pop();
        }
    }
}
