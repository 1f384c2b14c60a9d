//! Facts about a command line that do not depend on any rule.

use std::path::{Path, PathBuf};

use crate::Touch;
use crate::paths::Resolved;
use crate::programs::Usage;
use crate::shell::{Line, Step};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct CommandFacts {
    /// Files that are printed whole, as by `cat f`, in a line that changes nothing.
    /// The model has seen them if the line succeeds and its output is not cut.
    pub read_whole: Vec<PathBuf>,
    /// The commands that restoring the working directories would not undo, such as `git push`.
    pub irreversible: Vec<String>,
    /// Those that a rewind can undo too, but only in a repository of the working directories, such as `git commit`.
    pub local_git: Vec<String>,
    /// It runs a git command that does more than read.
    pub runs_git: bool,
    pub touches: Vec<Touch>,
    /// Arguments of unknown programs that may be paths, and at which nothing is yet.
    pub mentions: Vec<PathBuf>,
}

impl CommandFacts {
    pub fn of(text: &str, cwd: &Path, home: &Path) -> Self {
        let line = Line::read(text, cwd, home);
        let mut facts = Self::default();
        for step in line.steps.iter().filter(|step| step.conduct.irreversible) {
            let list = if step.conduct.is_local_git { &mut facts.local_git } else { &mut facts.irreversible };
            if !list.contains(&step.source) {
                list.push(step.source.clone());
            }
        }
        for step in line.steps.iter().filter(|step| !step.changes_nothing()) {
            facts.runs_git |= step.args.first().is_some_and(|program| matches!(program.name(), "git" | "gh"));
            facts.touches.extend(step.touches());
            let mentioned = step.uses().filter(|(_, usage)| *usage == Usage::Mention);
            let paths = mentioned.filter_map(|(arg, _)| step.path_of(arg)).filter(|path| !path.exists());
            facts.mentions.extend(paths.map(|path| Resolved::new(&path).real));
        }
        if line.changes_nothing() {
            facts.read_whole = line.steps.iter().filter(|step| prints_files(step)).flat_map(files).collect();
        }
        facts
    }
}

fn prints_files(step: &Step) -> bool {
    let Some((program, args)) = step.args.split_first() else { return false };
    step.prints
        && program.name() == "cat"
        && args.iter().all(|arg| !arg.text.starts_with('-') || arg.text == "-n")
}

fn files(step: &Step) -> impl Iterator<Item = PathBuf> {
    let read = step.conduct.uses.iter().filter(|(_, usage)| *usage == Usage::Read);
    read.filter_map(|(arg, _)| step.path_of(arg)).filter(|path| path.is_file())
}
