//! The Glob tool.

use std::collections::BinaryHeap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Instant, SystemTime};

use globset::{GlobBuilder, GlobSet};
use ignore::DirEntry;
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
    matcher: GlobSet,
    /// The parts of the wildcards. An ignored folder that is one of them has been asked for.
    named: Vec<String>,
    max_depth: Option<usize>,
}

impl BlockingTool for Glob {
    const NAME: &str = "Glob";
    const KIND: ToolKind = ToolKind::Search;
    const DESCRIPTION: &str = include_str!("../../../prompts/Glob.md");
    const PATH_FIELDS: &[&str] = &["path", "pattern"];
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
        let Found { files, total, has_left_out } =
            if query.root.is_dir() { query.search(context)? } else { Found::default() };

        let mut room = context.output_limit.saturating_sub(NOTICE_BYTES);
        let fits = |name: &String| room.checked_sub(name.len() + 1).inspect(|&left| room = left).is_some();
        let names: Vec<_> = files
            .into_sorted_vec()
            .iter()
            .map(|(_, file)| path::shown(file, &context.cwd))
            .take_while(fits)
            .collect();
        let text = match names.len() {
            _ if total == 0 && has_left_out => "No files found. Ignored folders were left out: to search one, name it in `pattern` or `path`.".into(),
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
        let globs = super::spellings(&wildcards)
            .into_iter()
            .map(|glob| GlobBuilder::new(&glob).literal_separator(true).build());
        let matcher = globs
            .collect::<Result<Vec<_>, _>>()
            .and_then(GlobSet::new)
            .map_err(|error| format!("Invalid `pattern`: {}.", error.kind()))?;
        let named = wildcards.split(['/', '{', ',', '}']).map(String::from).collect();
        let max_depth = (!wildcards.contains("**")).then(|| wildcards.split('/').count());
        Ok(Self { root, matcher, named, max_depth })
    }

    fn search(&self, context: &Context) -> Result<Found, Failure> {
        let mut walk = Walk::new(&self.root, context)?;
        let (rules, named, root) =
            (Mutex::new(walk.builder.build_matchers().pop()), self.named.clone(), self.root.clone());
        let found = Arc::new(Mutex::new(Found::default()));
        let passing_over = found.clone();
        // The walk's own filters would also hide ignored files, such as `.env`, in the project's own folders.
        walk.builder.standard_filters(false).max_depth(self.max_depth).filter_entry(move |entry| {
            let relative = entry.path().strip_prefix(&root).unwrap_or(entry.path());
            let is_left_out = entry.file_type().is_some_and(|kind| kind.is_dir())
                && !relative.iter().any(|part| named.iter().any(|name| part == name.as_str()))
                && lock(&rules).as_mut().is_some_and(|rules| rules.matched(relative, true).is_ignore());
            if is_left_out {
                lock(&passing_over).has_left_out = true;
            }
            !is_left_out
        });
        walk.run(|| {
            |entry: &DirEntry| {
                if self.matcher.is_match(walk.relative(entry)) && !walk.is_hidden(entry) {
                    let modified = entry.metadata().ok().and_then(|metadata| metadata.modified().ok());
                    lock(&found).add(modified.unwrap_or(SystemTime::UNIX_EPOCH), entry.path());
                }
            }
        })?;
        Ok(std::mem::take(&mut *lock(&found)))
    }
}

#[derive(Default)]
struct Found {
    /// The oldest matches.
    files: BinaryHeap<(SystemTime, PathBuf)>,
    total: usize,
    /// The walk has passed over an ignored folder.
    has_left_out: bool,
}

impl Found {
    fn add(&mut self, modified: SystemTime, path: &Path) {
        self.total += 1;
        self.files.push((modified, path.to_owned()));
        if self.files.len() > MAX_FILES {
            self.files.pop();
        }
    }
}
