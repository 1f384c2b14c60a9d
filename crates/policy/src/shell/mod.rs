//! Reads a bash or zsh command line into the commands that it may run and the files that they get.

mod braces;
mod builtins;
mod evaluate;
mod evidence;
mod expand;
mod glob;
mod grammar;
mod invoke;
mod parser;
mod simple;
mod state;
mod syntax;
mod walk;
mod word;

use std::path::{Path, PathBuf};

use crate::programs::{Arg, Conduct, Kind, Usage};
pub use evidence::Evidence;
use state::{State, Value};
use walk::Walker;

/// A longer line is still checked against denies, but no pattern allows it.
const MAX_ALLOWED_CHARS: usize = 10_000;
/// A longer line is not parsed.
const MAX_PARSED_BYTES: usize = 1 << 20;

#[derive(Debug, Default)]
pub(crate) struct Line {
    /// A command in a loop appears once for each value that it may get.
    pub steps: Vec<Step>,
    /// As written, for rules such as `Bash(curl * | sh)`.
    pub pipelines: Vec<String>,
    /// The shell may end up in another folder.
    pub moves: bool,
}

/// One command, or one construct that needs a judgement of its own.
#[derive(Debug)]
pub(crate) struct Step {
    pub source: String,
    /// The program and its arguments, without harmless wrappers and assignments.
    pub args: Vec<Arg>,
    pub conduct: Conduct,
    pub redirects: Vec<(Arg, Usage)>,
    pub directory: Option<PathBuf>,
    /// Every way to spell the command. A deny or ask rule needs to match one.
    pub spellings: Vec<String>,
    /// The spellings that an allow rule may match, each with the bytes at its start that no `*` may cover.
    pub names: Vec<(String, usize)>,
    /// Another program starts it, as `sudo` and `bash -c` do.
    pub carried: bool,
    /// Its output goes straight to the model.
    pub prints: bool,
}

impl Line {
    pub(crate) fn read(text: &str, cwd: &Path, home: &Path) -> Self {
        let mut walker = Walker::new();
        if text.len() > MAX_PARSED_BYTES {
            walker.opaque(text, "it is too long to follow");
            return walker.line;
        }
        let end = walker.script(text, State::new(Some(cwd.into()), Value::of_path(home))).either();
        walker.carried = false;
        if walker.is_spent() {
            walker.opaque(text, "it is too complex to follow");
        } else if text.chars().count() > MAX_ALLOWED_CHARS {
            walker.note(text, Kind::Unclear("it is too long for a pattern to allow"));
        }
        let mut line = walker.line;
        line.moves = end.directories.iter().any(|directory| directory.as_deref() != Some(cwd));
        line.distrust_what_may_change();
        line
    }

    pub(crate) fn changes_nothing(&self) -> bool {
        self.steps.iter().all(Step::changes_nothing)
    }

    /// Globs and repositories were looked at before the line runs, and the line itself may change them.
    fn distrust_what_may_change(&mut self) {
        let creates = |(arg, usage): &(Arg, Usage), prefixes: &[&str]| {
            let name = arg.text.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
            *usage == Usage::Rewrite
                || matches!(usage, Usage::Extend | Usage::Write)
                    && prefixes.iter().any(|start| name.starts_with(start))
        };
        let any_creates =
            |prefixes| self.steps.iter().flat_map(Step::uses).any(|used| creates(used, prefixes));
        let (plants_option, plants_repository) = (any_creates(&["-"]), any_creates(&["HEAD", "config"]));
        for step in
            self.steps.iter_mut().filter(|step| matches!(step.conduct.kind, Kind::ReadOnly | Kind::Edit))
        {
            let globs = step.args.iter().filter_map(|arg| arg.glob.as_deref());
            let is_loose = globs.into_iter().any(|glob| glob.starts_with(['*', '?', '[', '-']));
            if plants_option && is_loose && step.conduct.has_risky_options {
                step.conduct.kind =
                    Kind::Runs("a file that this line creates could be taken for an option".into());
            }
            let repository = step.conduct.repository.as_ref().and_then(|arg| step.path_of(arg));
            if plants_repository && repository.is_some_and(|folder| !folder.join(".git").exists()) {
                step.conduct.kind =
                    Kind::Runs("this line may create the repository that git would obey".into());
            }
        }
    }
}

impl Step {
    fn new(source: &str, kind: Kind) -> Self {
        Self {
            source: source.into(),
            args: Vec::new(),
            conduct: Conduct::new(kind),
            redirects: Vec::new(),
            directory: None,
            spellings: Vec::new(),
            names: Vec::new(),
            carried: false,
            prints: false,
        }
    }

    pub(crate) fn uses(&self) -> impl Iterator<Item = &(Arg, Usage)> {
        self.conduct.uses.iter().chain(&self.redirects)
    }

    /// `None` if the path is only known once the line runs.
    pub(crate) fn path_of(&self, arg: &Arg) -> Option<PathBuf> {
        arg.path_from(self.directory.as_deref())
    }

    pub(crate) fn changes_nothing(&self) -> bool {
        self.conduct.kind == Kind::ReadOnly
            && self.uses().all(|(arg, usage)| !usage.writes() || arg.is_device(*usage))
    }
}
