//! git: its own options, and the forms of its commands that only read.

use super::{Arg, Conduct, GitWrite, Kind, Options, Usage, words};
use crate::wildcard::{listed, listed_loosely};

/// Commands that print names and hashes.
const LISTING: &str = "status rev-parse rev-list ls-files ls-tree merge-base name-rev show-ref for-each-ref describe \
    shortlog count-objects check-ignore check-attr cherry show-branch version";
/// Commands that print what files hold.
const SHOWING: &str =
    "log show diff diff-tree diff-files diff-index range-diff whatchanged blame annotate cat-file grep";
/// Commands that change only the files, the refs, the index or the stash.
const LOCAL: &str =
    "add rm mv restore commit switch checkout stash merge rebase reset cherry-pick revert pull am tag branch";
/// More commands that the sandbox lets git run.
const CONFINABLE: &str = "apply bisect notes update-index";
const KEEPING_FILES: &str = "add rm mv commit tag branch notes update-index";
const VALUED: &str = "--format --grep --author --since --until --sort";
const RISKY: &str = "--output --ext-diff --help --open-files-in-pager";

const HARMLESS_OPTIONS: &str =
    "--no-pager -P --no-optional-locks --literal-pathspecs --no-replace-objects --version";
const HARMLESS_SETTINGS: &str = "color.* core.quotepath=* core.quotePath=* core.pager=cat";

/// The arguments from git's command on. Where an alias may stand for the command, that is not known.
pub(super) fn plain_arguments(args: &[Arg]) -> Vec<Arg> {
    let (own, rest) = split(args);
    let defines_alias = own.iter().any(|arg| arg.text.to_lowercase().contains("alias.") || arg.splits);
    if defines_alias { vec![Arg::anything()] } else { rest.to_vec() }
}

fn split(args: &[Arg]) -> (&[Arg], &[Arg]) {
    let mut at = 0;
    while let Some(arg) = args.get(at).filter(|arg| arg.text.starts_with('-')) {
        at += 1 + usize::from(listed(
            "-C -c --git-dir --work-tree --namespace --config-env --attr-source",
            &arg.text,
        ));
    }
    args.split_at(at.min(args.len()))
}

pub(super) fn conduct(args: &[Arg]) -> Conduct {
    let (own, rest) = split(args);
    let (command, args) =
        rest.split_first().map_or(("version", rest), |(command, args)| (&*command.text, args));
    let folder = folder(own);
    let mut conduct = reading(command, args).unwrap_or_else(|| changing(command, args));
    if folder.is_none() && conduct.kind == Kind::ReadOnly {
        conduct.kind = Kind::Runs("an option before git's command can make it run a program".into());
    }
    let folder = folder.or_else(|| named_folder(own)).unwrap_or_else(|| Arg::literal("."));
    if conduct.needs_host.is_some() {
        conduct.git_write = confinable(command, args, &folder);
    }
    conduct.history = super::git_history::printed(command, args, &folder);
    for (arg, _) in
        conduct.uses.iter_mut().filter(|(arg, _)| folder.text != "." && !arg.text.starts_with('/'))
    {
        arg.text = format!("{}/{}", folder.text, arg.text);
    }
    if conduct.kind == Kind::ReadOnly && command != "version" {
        conduct.add([&folder], Usage::List);
        conduct.repository = Some(folder);
    }
    conduct
}

/// The folder that git works in, or `None` if it is given an option that is not harmless.
fn folder(own: &[Arg]) -> Option<Arg> {
    let mut folder = Arg::literal(".");
    let mut rest = own.iter();
    while let Some(arg) = rest.next() {
        match arg.text.as_str() {
            "-C" => {
                let next = rest.next().filter(|arg| !arg.splits && arg.glob.is_none())?;
                let from = if next.text.starts_with('/') { String::new() } else { folder.text + "/" };
                folder = next.with_text(from + &next.text);
            }
            "-c" => drop(
                rest.next().filter(|arg| arg.is_known() && listed_loosely(HARMLESS_SETTINGS, &arg.text))?,
            ),
            other => listed(HARMLESS_OPTIONS, other).then_some(())?,
        }
    }
    Some(folder)
}

/// As [`folder`], whatever settings `-c` gives.
fn named_folder(own: &[Arg]) -> Option<Arg> {
    let is_setting = |at: usize| own[at].text == "-c" || at > 0 && own[at - 1].text == "-c";
    let rest: Vec<Arg> = (0..own.len()).filter(|at| !is_setting(*at)).map(|at| own[at].clone()).collect();
    folder(&rest)
}

/// `None` for a command that needs the network, the user's keys or git's settings.
fn confinable(command: &str, args: &[Arg], folder: &Arg) -> Option<GitWrite> {
    let options =
        Options::parse(args, if command == "worktree" { "-b -B --reason" } else { "-m -F --message" });
    let (mut drops_work, mut makes) = (false, None);
    match (command, words(&options.operands).as_slice()) {
        ("pull", _) => return None,
        ("commit" | "merge" | "rebase" | "cherry-pick" | "revert", _) if options.has("-S --gpg-sign") => {
            return None;
        }
        ("tag", _) if options.has("-s -u --sign --local-user") => return None,
        ("worktree", ["add" | "remove", _, ..]) => makes = Some(options.operands[1].clone()),
        ("init", []) => makes = Some(Arg::literal(".")),
        ("init", [_]) => makes = Some(options.operands[0].clone()),
        ("stash", ["drop" | "clear", ..]) => drops_work = true,
        ("reset", _) => drops_work = options.has("--hard"),
        ("branch", _) => drops_work = options.has("-D -M -C -f --force"),
        ("tag", _) => drops_work = options.has("-d -f --delete --force"),
        ("switch" | "checkout", _) => {
            drops_work = options.has("-f -B -C --force --force-create --discard-changes")
        }
        _ if listed(LOCAL, command) || listed(CONFINABLE, command) => {}
        _ => return None,
    }
    let checks_out = makes.is_none() && !listed(KEEPING_FILES, command);
    Some(GitWrite { folder: folder.clone(), checks_out, drops_work, makes })
}

fn reading(command: &str, args: &[Arg]) -> Option<Conduct> {
    let (usage, args) = match (command, words(args).as_slice()) {
        _ if listed(LISTING, command) => (Usage::List, args),
        _ if listed(SHOWING, command) => (Usage::Read, args),
        ("stash", ["list" | "show", ..]) | ("reflog", ["show", ..]) => (Usage::Read, &args[1..]),
        ("reflog", words)
            if words.iter().all(|word| word.starts_with('-') || word.parse::<u32>().is_ok()) =>
        {
            (Usage::Read, args)
        }
        _ => {
            return only_lists(command, args)
                .then(|| Conduct { has_risky_options: true, ..Conduct::new(Kind::ReadOnly) });
        }
    };
    let valued = if command == "grep" { "-e -f" } else { VALUED };
    let options = Options::parse(args, valued);
    let mut conduct = Conduct::new(Kind::ReadOnly);
    let skips_pattern = command == "grep" && !options.has("-e -f");
    for arg in options.operands.iter().skip(usize::from(skips_pattern)).chain(options.other_values()) {
        let is_plain_diff =
            command == "diff" && options.operands.len() == 2 && !args.iter().any(|arg| arg.text == "--");
        conduct.add([arg], if is_plain_diff || options.has("--no-index") { Usage::Search } else { usage });
        let in_revision = arg.text.split_once(':').filter(|(_, path)| !path.starts_with('/'));
        conduct.add(&in_revision.map(|(_, path)| arg.with_text(path)), usage);
    }
    conduct.add(options.values("-f"), Usage::Read);
    conduct.add(options.values("--output"), Usage::Write);
    let is_summary = options.has("--stat --numstat --shortstat --name-only --name-status --quiet")
        && options.only("--stat --numstat --shortstat --name-only --name-status --quiet --cached --staged");
    if command == "grep" && options.has("--no-index --untracked") {
        conduct.add([&Arg::literal(".")], Usage::Search);
    } else if listed("diff diff-files diff-index grep", command) && !is_summary
        || command == "status" && options.has("-v --verbose")
    {
        conduct.add([&Arg::literal(".")], Usage::Tracked);
    }
    conduct.guard(&options, &if command == "grep" { format!("{RISKY} -O") } else { RISKY.into() });
    Some(conduct)
}

/// Commands that list things in some forms and change them in others.
fn only_lists(command: &str, args: &[Arg]) -> bool {
    const FILTERS: &str = "-l --list --contains --no-contains --merged --no-merged --points-at";
    let options = Options::parse(args, "--format --sort");
    let operands = words(&options.operands);
    let is_listing = operands.is_empty() || options.has(FILTERS);
    match (command, operands.as_slice()) {
        ("branch", _) => {
            is_listing
                && options.only(&format!(
                    "{FILTERS} --format --sort -a -r -v --all --remotes --verbose --show-current --color --no-color"
                ))
        }
        ("tag", _) => is_listing && options.only(&format!("{FILTERS} --format --sort -n -1 -2 -3 -5 -9")),
        ("remote", [] | ["get-url", _]) => options.only("-v --verbose --all --push"),
        ("worktree", ["list"]) => options.only("--porcelain -v"),
        ("symbolic-ref", [name]) => options.only("--short -q --quiet") && name.contains("HEAD"),
        ("config", operands) => {
            const GETTERS: &str = "--get --get-all --get-regexp --list -l";
            // git stops reading options at the first operand.
            let gets = Options::leading(args, "").has(GETTERS)
                || matches!(operands, ["get" | "list", ..])
                || matches!(operands, [key] if key.contains('.') && args.last().is_some_and(|last| last.text == *key));
            gets && !args.iter().any(|arg| arg.splits || arg.glob.is_some())
                && options.only(&format!("{GETTERS} --local --global --system --show-origin --show-scope --name-only --bool"))
        }
        _ => false,
    }
}

fn changing(command: &str, args: &[Arg]) -> Conduct {
    let mut conduct = Conduct::runs("it is not a read-only form of git");
    conduct.mention(args);
    let options = Options::parse(args, "");
    let keeps_files = options.has("--cached --staged -S -n --dry-run") && !options.has("--worktree -W");
    let paths = match command {
        "rm" | "mv" | "restore" if !keeps_files => &options.operands[..],
        // What stands before `--` may be a branch.
        "checkout" => args.iter().position(|arg| arg.text == "--").map_or(&[][..], |at| &args[at + 1..]),
        _ => &[],
    };
    conduct.add(paths, Usage::Target);
    conduct.discards = listed("clean apply", command);
    conduct.needs_host = match command {
        "clean" if options.has("-x -X") || options.is_open => {
            Some("it deletes ignored files, which no checkpoint covers")
        }
        "apply" if !options.has("--index --cached --3way -3") => None,
        _ if listed("clean archive format-patch fsck help ls-remote", command) => None,
        _ => Some("it needs more of the repository or the network than the sandbox gives"),
    };
    conduct.irreversible = conduct.needs_host.is_some() && !listed("add rm mv restore fetch", command);
    conduct.is_local_git = listed(LOCAL, command);
    conduct
}
