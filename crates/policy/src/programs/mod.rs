//! What well-known programs do with their arguments.

mod arg;
mod editors;
mod find;
mod git;
mod git_history;
mod options;
mod printers;
mod reach;
mod readers;
mod sed;
mod wrappers;

use std::path::Path;

pub(crate) use arg::Arg;
pub(crate) use git_history::{Files, History};
pub(crate) use options::Options;
pub(crate) use wrappers::{SHELLS, unwrap};

use crate::wildcard::{HOLE, listed};

#[derive(Debug)]
pub(crate) struct Conduct {
    pub kind: Kind,
    pub uses: Vec<(Arg, Usage)>,
    pub starts: Vec<Started>,
    /// Some option of this program writes files or runs commands.
    pub has_risky_options: bool,
    /// The folder in which a read-only git command looks for its repository.
    pub repository: Option<Arg>,
    /// What a git command prints from commits or the index.
    pub history: Option<History>,
    /// Why it cannot work in the sandbox.
    pub needs_host: Option<&'static str>,
    /// It may delete files that it does not name.
    pub discards: bool,
    /// A rewind of the working directories would not undo it.
    pub irreversible: bool,
    /// It changes a repository's refs, index or stash and nothing else, which checkpoints record.
    pub is_local_git: bool,
    /// A sandbox that lets git write to its repository does not stop it, whatever `needs_host` says.
    pub git_write: Option<GitWrite>,
    pub transfers: Vec<Transfer>,
}

/// A git command that changes a repository's data, and nothing that git obeys.
#[derive(Debug)]
pub(crate) struct GitWrite {
    /// Where git looks for the repository.
    pub folder: Arg,
    /// It may change any file of the work tree.
    pub checks_out: bool,
    /// It is meant to throw work away, as `reset --hard` is.
    pub drops_work: bool,
    /// It works in the sandbox only if this folder is a temporary one.
    pub makes: Option<Arg>,
}

/// One source of a `cp` or an `mv`, and the path that it gets.
#[derive(Debug)]
pub(crate) struct Transfer {
    pub from: Arg,
    pub to: Arg,
    pub is_move: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Kind {
    ReadOnly,
    /// Changes only the files that it names, as `mkdir` and `mv` do.
    Edit,
    /// May do anything, for the reason given. An allow rule can cover it.
    Runs(String),
    /// Like `Runs`, but only a rule without a `*` can cover it.
    Unclear(&'static str),
    /// May start commands that cannot be seen, so any deny rule might apply.
    Opaque(String),
}

/// What a command does with a path.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Usage {
    /// An argument of an unknown program, which may not be a path at all.
    Mention,
    /// A file that a program changes among other things. It counts only where writing is denied or asked about.
    Target,
    /// Sees names and sizes only.
    List,
    Read,
    /// Reads all that is under it.
    Search,
    /// Like `Search`, through symlinks too.
    Follow,
    /// Reads the files of its repository that git tracks.
    Tracked,
    /// Makes it, or changes it with what it holds left in place.
    Extend,
    Write,
    /// Writes or moves all that is under it.
    Rewrite,
    Remove,
}

/// A command that a program starts.
#[derive(Debug)]
pub(crate) enum Started {
    Command(Vec<Arg>),
    Script(String),
    /// A shell runs its standard input.
    Input,
}

impl Usage {
    pub(crate) fn writes(self) -> bool {
        matches!(self, Self::Target | Self::Extend | Self::Write | Self::Rewrite | Self::Remove)
    }
}

impl Conduct {
    pub(crate) fn new(kind: Kind) -> Self {
        Self {
            kind,
            uses: Vec::new(),
            starts: Vec::new(),
            has_risky_options: false,
            repository: None,
            history: None,
            needs_host: None,
            discards: false,
            irreversible: false,
            is_local_git: false,
            git_write: None,
            transfers: Vec::new(),
        }
    }

    fn runs(why: &str) -> Self {
        Self::new(Kind::Runs(why.into()))
    }

    fn add<'a>(&mut self, args: impl IntoIterator<Item = &'a Arg>, usage: Usage) {
        self.uses.extend(args.into_iter().map(|arg| (arg.clone(), usage)));
    }

    /// Takes away a read-only command's standing if it has one of the `risky` options, or may have.
    fn guard(&mut self, options: &Options, risky: &str) {
        self.has_risky_options = !risky.is_empty();
        if let Some(option) = options.might_have(risky) {
            self.kind = Kind::Runs(format!("{option} can write files or run commands"));
        }
    }

    /// Notes each argument that may be a path, also in the forms `--name=path` and `@path`.
    fn mention(&mut self, args: &[Arg]) {
        for arg in args.iter().filter(|arg| arg.is_known() && !arg.text.contains('\n')) {
            let value = arg.text.split_once('=').map_or(&*arg.text, |(_, value)| value);
            self.uses.push((arg.with_text(value.trim_start_matches('@')), Usage::Mention));
        }
    }
}

/// What the command `args`, which is not empty, would do in `directory`.
pub(crate) fn conduct(args: &[Arg], directory: Option<&Path>) -> Conduct {
    let (program, rest) = (&args[0], &args[1..]);
    if !program.has_known_name() || program.glob.is_some() || program.text.starts_with('=') {
        return Conduct::new(Kind::Opaque("its program is only known once the line runs".into()));
    }
    let name = program.name();
    let known = match name {
        "git" => Some(git::conduct(rest)),
        "find" => Some(find::conduct(rest)),
        "sed" => Some(sed::conduct(rest)),
        _ => printers::conduct(name, rest)
            .or_else(|| readers::conduct(name, rest, directory))
            .or_else(|| editors::conduct(name, rest, directory))
            .or_else(|| wrappers::conduct(name, rest)),
    };
    let mut conduct = known.unwrap_or_else(|| {
        let mut conduct = Conduct::runs("it is not known to be read-only");
        conduct.mention(rest);
        conduct.add(&editors::targets(name, rest), Usage::Target);
        conduct
    });
    if !program.is_system_program() && matches!(conduct.kind, Kind::ReadOnly | Kind::Edit) {
        conduct.kind = Kind::Runs(format!("it may not be the system's `{name}`"));
    }
    if conduct.kind != Kind::ReadOnly {
        reach::mark(name, rest, &mut conduct);
    }
    conduct
}

/// The texts that a deny or ask rule is tried on: the program by path and by name, and git without its own options.
pub(crate) fn spellings(args: &[Arg]) -> Vec<String> {
    let join = |program: &str, rest: &[Arg]| {
        rest.iter().fold(program.to_owned(), |text, arg| text + " " + &arg.text)
    };
    let (program, rest) = (&args[0], &args[1..]);
    let mut spellings = vec![join(program.name(), rest)];
    if program.is_known() || !program.has_known_name() {
        spellings.push(join(&program.text, rest));
    }
    if program.name() == "git" {
        spellings.push(join("git", &git::plain_arguments(rest)));
    }
    if rest.iter().any(|arg| arg.splits) {
        let kept: Vec<_> =
            rest.iter().filter(|arg| !arg.splits || arg.text.chars().any(|c| c != HOLE)).cloned().collect();
        // An unquoted expansion may vanish. The hole keeps this spelling from counting as certain.
        spellings.push(join(program.name(), &kept) + "\0");
    }
    if cfg!(target_os = "macos") {
        spellings.push(join(&program.name().to_lowercase(), rest));
    }
    spellings.dedup();
    spellings
}

fn words(args: &[Arg]) -> Vec<&str> {
    args.iter().map(|arg| arg.text.as_str()).collect()
}

fn any_listed(list: &str, args: &[Arg]) -> bool {
    args.iter().any(|arg| listed(list, &arg.text))
}
