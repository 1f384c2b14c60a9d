//! Which committed or staged files a git command prints. No sandbox can mask those.

use super::Arg;
use crate::wildcard::{listed, listed_loosely};

/// Options that make `log` print contents.
const PATCHES: &str = "--patch --patch-with-* --unified* --cc --dd --word-diff* --color-words* --binary --check \
    --function-context --remerge-diff --diff-merges*";
/// Options that keep `show` and `diff` from printing contents.
const SUMMARIES: &str =
    "-s --no-patch --quiet --stat* --numstat --shortstat --name-only --name-status --raw --summary";
/// Options that choose commits, and are safe to hand to git.
const SELECTING: &str = "--max-count=* --skip=* --all --branches --tags --remotes --first-parent --merges --no-merges \
    --since=* --until=* --after=* --before=* --author=* --grep=* -m -c --cc --cached --staged --merge-base";
/// Options that change only how the same files are shown.
const STYLING: &str = "-p -u -U* -w -b -M --patch --unified=* --word-diff* --color* --no-color --oneline --format=* \
    --pretty* --date=* --graph --decorate* --no-decorate --abbrev* --reverse --no-ext-diff --check --exit-code";
const NAMES_ONLY: [&str; 5] = ["--format=", "--name-only", "-z", "--no-renames", "--no-relative"];

#[derive(Debug)]
pub(crate) struct History {
    /// The folder that git works in.
    pub folder: Arg,
    /// The paths in arguments such as `HEAD:src/a.rs`.
    pub named: Vec<String>,
    pub others: Files,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Files {
    None,
    /// Those that git lists when it is given these arguments. If it fails, it may be any.
    Listed(Vec<String>),
    /// Any that was ever committed.
    Any,
}

impl Files {
    /// The arguments with which git lists every file that was ever committed.
    pub(crate) fn ever_committed() -> Vec<String> {
        ["log", "--all", "--reflog", "--root"].into_iter().chain(NAMES_ONLY).map(String::from).collect()
    }
}

/// `None` for a command that prints nothing from git's objects.
pub(super) fn printed(command: &str, args: &[Arg], folder: &Arg) -> Option<History> {
    let words: Vec<&str> = args.iter().map(|arg| arg.text.as_str()).collect();
    let (front, paths) = words.split_at(words.iter().position(|word| *word == "--").unwrap_or(words.len()));
    let (mut options, mut operands) = (Vec::new(), Vec::new());
    let mut rest = front.iter();
    while let Some(&word) = rest.next() {
        match word {
            "-n" if command != "grep" => options.push(format!("-n{}", rest.next().unwrap_or(&""))),
            _ if word.starts_with('-') => options.push(word.to_owned()),
            _ => operands.push(word),
        }
    }
    let has = |list: &str| options.iter().any(|option| listed_loosely(list, option));
    let is_open = args.iter().any(|arg| !arg.is_known());
    let has_patch = is_open || has(PATCHES) || options.iter().any(|option| is_short_patch(option));
    let is_summary = has(SUMMARIES) && !has_patch;
    let list = |command: &str, operands: &[&str]| match listing(command, &options, operands, paths) {
        Some(arguments) if !is_open => Files::Listed(arguments),
        _ => Files::Any,
    };
    let in_revision = |operand: &&str| path_in_revision(operand).is_some();
    let (named, revisions): (Vec<&str>, Vec<&str>) = operands.iter().copied().partition(in_revision);

    let others = match command {
        "show" | "cat-file" if is_open => Files::Any,
        "show" if revisions.is_empty() && !named.is_empty() => Files::None,
        // A hash may be that of a file, which is printed whatever the options say.
        "show" if is_summary && !revisions.iter().any(|it| is_hash(it)) => Files::None,
        "show" if is_summary => {
            let hashes = revisions.iter().filter(|it| is_hash(it)).map(|hash| as_commit(hash));
            Files::Listed(["show", "-s", "--format="].map(String::from).into_iter().chain(hashes).collect())
        }
        "show" => list("show", &revisions),
        "cat-file" if has("-t -s -e") => return None,
        "cat-file" if has("--batch*") || revisions.iter().any(|it| is_hash(it)) => Files::Any,
        "cat-file" => Files::None,
        "log" | "whatchanged" if has_patch => list("log", &operands),
        "diff" | "diff-index" if is_summary || has("--no-index") => return None,
        "diff" | "diff-index" if !named.is_empty() => Files::Any,
        "diff" | "diff-index" if !operands.is_empty() || has("--cached --staged") => list("diff", &operands),
        "status" if has("-v* --verbose") => {
            Files::Listed(["diff", "--cached"].into_iter().chain(NAMES_ONLY).map(String::from).collect())
        }
        "grep" if has("--cached") => {
            Files::Listed(["ls-files", "-z", "--full-name", ":/"].map(String::from).into())
        }
        "grep" => return searched_revisions(args, folder),
        "diff-tree" | "reflog" if has_patch => Files::Any,
        "stash" if has_patch && matches!(operands[..], ["show" | "list", ..]) => Files::Any,
        _ if listed("range-diff format-patch archive fast-export", command) => Files::Any,
        _ => return None,
    };
    let named = named.into_iter().filter_map(path_in_revision).map(String::from).collect();
    Some(History { folder: folder.clone(), named, others })
}

/// The same command, made to print names. `None` if it has an option whose effect is not known.
fn listing(command: &str, options: &[String], operands: &[&str], paths: &[&str]) -> Option<Vec<String>> {
    let mut arguments: Vec<String> = [command].into_iter().chain(NAMES_ONLY).map(String::from).collect();
    for option in options {
        let is_count = option[1..].trim_start_matches('n').parse::<u32>().is_ok();
        if is_count || listed_loosely(SELECTING, option) {
            arguments.push(option.clone());
        } else if !listed_loosely(STYLING, option) && !listed_loosely(SUMMARIES, option) {
            return None;
        }
    }
    arguments.extend(operands.iter().map(|it| if is_hash(it) { as_commit(it) } else { it.to_string() }));
    arguments.extend(paths.iter().map(|path| path.to_string()));
    Some(arguments)
}

/// `git grep` takes revisions and paths alike after its pattern. A path has no revision of its name.
fn searched_revisions(args: &[Arg], folder: &Arg) -> Option<History> {
    let end = args.iter().position(|arg| arg.text == "--").unwrap_or(args.len());
    let options = super::Options::parse(&args[..end], "-e -f -A -B -C -m --max-depth");
    let operands = options.operands.get(usize::from(!options.has("-e -f"))..).filter(|it| !it.is_empty())?;
    let others = if operands.iter().all(Arg::is_known) {
        // This fails if one of them is a revision, and else lists nothing that the sandbox could not mask.
        let start = ["ls-files", "--error-unmatch", "--format=", "--"].map(String::from);
        Files::Listed(start.into_iter().chain(operands.iter().map(|arg| arg.text.clone())).collect())
    } else {
        Files::Any
    };
    Some(History { folder: folder.clone(), named: Vec::new(), others })
}

/// Whether a group of short options, such as `-pw`, asks for a patch.
fn is_short_patch(option: &str) -> bool {
    let letters = option.strip_prefix('-').filter(|rest| !rest.starts_with('-')).unwrap_or_default();
    // The rest of the word is the value of these.
    letters
        .split(['S', 'G', 'O', 'I'])
        .next()
        .is_some_and(|flags| flags.contains(['p', 'u', 'U', 'L', 'W', 'c']))
}

/// The path in `REV:path`, `:path` and `:2:path`. `:/words` is a search for a commit.
fn path_in_revision(operand: &str) -> Option<&str> {
    let after_date = operand.find('}').filter(|end| operand[..*end].contains("@{")).unwrap_or(0);
    let (revision, path) =
        operand[after_date..].split_once(':').filter(|(_, path)| !path.starts_with('/'))?;
    let is_stage = |(stage, _): &(&str, &str)| revision.is_empty() && listed("0 1 2 3", stage);
    Some(path.split_once(':').filter(is_stage).map_or(path, |(_, path)| path))
}

fn is_hash(word: &str) -> bool {
    let start = word.split('^').next().unwrap_or_default();
    start.len() >= 4 && start.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// git fails on this if the hash is a file's.
fn as_commit(hash: &str) -> String {
    match hash.split_once('^') {
        Some((start, rest)) => format!("{start}^{{commit}}^{rest}"),
        None => format!("{hash}^{{commit}}"),
    }
}
