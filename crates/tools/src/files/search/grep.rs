//! The Grep tool.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use ignore::DirEntry;
use ignore::overrides::{Override, OverrideBuilder};
use ignore::types::{Types, TypesBuilder};
use nibiru_host::lock;
use nibiru_policy::Effect;
use nibiru_protocol::ToolKind;
use nibiru_protocol::words::counted;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Walk;
use super::matches::{Matches, Scanner};
use crate::files::blocking::BlockingTool;
use crate::files::path;
use crate::{Context, Failure, Intent, Output};

const DEFAULT_HEAD_LIMIT: usize = 250;
const MAX_OFFSET: usize = 100_000;
const NOTICE_BYTES: usize = 200;

pub(in crate::files) struct Grep;

#[derive(Deserialize, JsonSchema)]
pub(in crate::files) struct Input {
    pub(super) pattern: String,
    /// File or folder; default: the working directory
    path: Option<String>,
    /// Only these files: "*.{ts,tsx}", "!*.md"
    glob: Option<String>,
    /// Only this language: js, py, rust...
    r#type: Option<String>,
    #[serde(default)]
    pub(super) output_mode: Mode,
    /// Lines after each match
    #[serde(rename = "-A")]
    pub(super) after: Option<usize>,
    /// Lines before
    #[serde(rename = "-B")]
    pub(super) before: Option<usize>,
    /// Lines before and after
    #[serde(rename = "-C")]
    pub(super) around: Option<usize>,
    #[schemars(skip)]
    pub(super) context: Option<usize>,
    /// Line numbers; default true
    #[serde(rename = "-n")]
    pub(super) line_numbers: Option<bool>,
    /// Ignore case
    #[serde(rename = "-i", default)]
    pub(super) ignore_case: bool,
    /// Only the matched part
    #[serde(rename = "-o", default)]
    pub(super) only_matching: bool,
    /// Most results; default 250, 0 for all
    head_limit: Option<usize>,
    /// Results to skip
    #[serde(default)]
    offset: usize,
    /// Let a match span lines
    #[serde(default)]
    pub(super) multiline: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum Mode {
    #[default]
    FilesWithMatches,
    Content,
    Count,
}

/// The first result lines in path order, whatever order the threads find them in.
#[derive(Default)]
struct Results {
    lines_by_file: BTreeMap<PathBuf, Vec<String>>,
    lines: usize,
    files: usize,
    matches: usize,
    unreadable: usize,
}

impl BlockingTool for Grep {
    const NAME: &str = "Grep";
    const KIND: ToolKind = ToolKind::Search;
    const DESCRIPTION: &str = include_str!("../../../prompts/Grep.md");
    type Input = Input;

    fn intent(input: &Input, cwd: &Path) -> Result<Intent, Failure> {
        if input.offset > MAX_OFFSET {
            return Err(format!("`offset` may be at most {MAX_OFFSET}. Narrow the search.").into());
        }
        let root = super::root(input.path.as_deref(), cwd)?;
        let place = if root == cwd { String::new() } else { format!(" in {}", path::shown(&root, cwd)) };
        Ok(Intent { subject: format!("{}{place}", input.pattern), effects: vec![Effect::Read(root)] })
    }

    fn run(&self, input: Input, context: &Context) -> Result<Output, Failure> {
        let head_limit = Some(input.head_limit.unwrap_or(DEFAULT_HEAD_LIMIT)).filter(|&limit| limit > 0);
        // No line is shorter than two bytes, so no more than this can be shown.
        let limit = head_limit.unwrap_or(usize::MAX).min(context.output_limit / 2);
        let results = search(&input, input.offset.saturating_add(limit + 1), context)?;
        Ok(results.report(&input, limit, context))
    }
}

fn search(input: &Input, wanted: usize, context: &Context) -> Result<Results, Failure> {
    let root = super::root(input.path.as_deref(), &context.cwd)?;
    let scanner = Scanner::new(input, wanted, context)?;
    let mut walk = Walk::new(&root, context)?;
    let globs = globs(input.glob.as_deref().unwrap_or_default(), &root, &context.cwd)?;
    // As a filter: as an override, `**/*` would bring every ignored folder back in.
    walk.builder.filter_entry(move |entry| {
        !globs.matched(entry.path(), entry.file_type().is_some_and(|kind| kind.is_dir())).is_ignore()
    });
    if let Some(name) = input.r#type.as_deref().filter(|name| !name.is_empty()) {
        walk.builder.types(file_type(name)?);
    }
    let results = Mutex::new(Results::default());
    let found = || lock(&results);
    walk.run(|| {
        let (mut scanner, walk) = (scanner.clone(), &walk);
        move |entry: &DirEntry| {
            let is_file = entry.depth() == 0 || entry.file_type().is_some_and(|kind| kind.is_file());
            // The other modes report totals, so they search everything.
            if !is_file || input.output_mode == Mode::Content && found().is_full_before(entry.path(), wanted)
            {
                return;
            }
            match scanner.scan(entry.path()) {
                Ok(Matches { count: 0, .. }) => {}
                _ if walk.is_hidden(entry) => {}
                Ok(matches) => found().add(entry.path(), matches, wanted),
                Err(_) => found().unreadable += 1,
            }
        }
    })?;
    Ok(results.into_inner().unwrap_or_else(PoisonError::into_inner))
}

/// Several globs are parted by spaces, or by commas outside braces. One with a folder may start from either base.
fn globs(list: &str, root: &Path, cwd: &Path) -> Result<Override, Failure> {
    let mut depth = 0;
    let is_separator = |character: char| {
        depth += i32::from(character == '{') - i32::from(character == '}');
        depth == 0 && (character == ',' || character.is_whitespace())
    };
    let invalid = |error| format!("Invalid `glob`: {error}.");
    let mut builder = OverrideBuilder::new(root);
    for glob in list.split(is_separator).filter(|glob| !glob.is_empty()).flat_map(super::spellings) {
        let (sign, glob) = glob.split_at(usize::from(glob.starts_with('!')));
        builder.add(&format!("{sign}{}", glob.trim_start_matches("./"))).map_err(invalid)?;
        if let Ok(below_root) = cwd.join(glob).strip_prefix(root) {
            builder.add(&format!("{sign}/{}", below_root.display())).map_err(invalid)?;
        }
    }
    Ok(builder.build().map_err(invalid)?)
}

/// A name that ripgrep lacks, such as `rs` or `tsx`, is taken for an extension.
fn file_type(name: &str) -> Result<Types, Failure> {
    let mut builder = TypesBuilder::new();
    let types = builder.add_defaults().select(name).build().or_else(|_| {
        builder.add(name, &format!("*.{name}"))?;
        builder.build()
    });
    Ok(types.map_err(|_| format!("There is no file type `{name}`. Use `glob` instead."))?)
}

impl Results {
    fn is_full_before(&self, path: &Path, wanted: usize) -> bool {
        self.lines >= wanted
            && self.lines_by_file.last_key_value().is_some_and(|(last, _)| last.as_path() < path)
    }

    fn add(&mut self, path: &Path, matches: Matches, wanted: usize) {
        self.files += 1;
        self.matches += matches.count;
        self.lines += matches.lines.len();
        self.lines_by_file.insert(path.to_owned(), matches.lines);
        while let Some(last) = self.lines_by_file.last_entry()
            && self.lines - last.get().len() >= wanted
        {
            self.lines -= last.remove().len();
        }
    }

    fn report(self, input: &Input, limit: usize, context: &Context) -> Output {
        let mut room = context.output_limit.saturating_sub(NOTICE_BYTES);
        let fits = |line: &&String| room.checked_sub(line.len() + 1).inspect(|&left| room = left).is_some();
        let page = self.lines_by_file.values().flatten().skip(input.offset).take(limit).take_while(fits);
        let lines: Vec<_> = page.map(String::as_str).collect();
        let (content, next) = (lines.join("\n"), input.offset + lines.len());
        let is_cut = next < self.lines;

        let files = counted(self.files, "file");
        let (summary, mut structured) = match input.output_mode {
            Mode::FilesWithMatches => (files, json!({"numFiles": lines.len(), "filenames": lines})),
            Mode::Content => (
                counted(lines.len(), "line"),
                json!({"numFiles": 0, "filenames": [], "content": content, "numLines": lines.len()}),
            ),
            Mode::Count => (
                format!("{} in {files}", counted(self.matches, "matching line")),
                json!({"numFiles": self.files, "filenames": [], "content": content, "numMatches": self.matches}),
            ),
        };
        structured["mode"] = json!(input.output_mode);
        if is_cut {
            structured["appliedLimit"] = lines.len().into();
        }
        if input.offset > 0 {
            structured["appliedOffset"] = input.offset.into();
        }

        let mut text = match self.files {
            0 => "No matches.".to_owned(),
            _ if lines.is_empty() && !is_cut => format!("No results after offset {}.", input.offset),
            _ => content,
        };
        if self.files > 0
            && (input.output_mode == Mode::Count || is_cut && input.output_mode != Mode::Content)
        {
            text += &format!("\n[{summary} in all.]");
        }
        if is_cut {
            text += &format!("\n[There is more. Narrow the search, or go on with offset {next}.]");
        }
        if self.unreadable > 0 {
            text += &format!("\n[{} could not be searched.]", counted(self.unreadable, "file"));
        }
        Output::text(text, structured).summarised(summary)
    }
}
