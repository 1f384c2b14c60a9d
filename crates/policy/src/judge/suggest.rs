//! Allow rules to offer with a question: general enough to spare the next one, and never a blank cheque.

use std::path::Path;

use crate::Rule;
use crate::programs::{Kind, SHELLS};
use crate::shell::Step;
use crate::wildcard::{listed, listed_loosely};

/// A longer command is not worth an exact rule.
const MAX_EXACT_BYTES: usize = 200;

/// Programs that run whatever code or command they are given.
const INTERPRETERS: &str = "python* node nodejs deno ruby perl php lua tsx ts-node Rscript osascript pwsh awk gawk eval exec \
    source . env xargs sudo doas su ssh timeout nice nohup time command builtin stdbuf watch setsid";
/// Commands whose next word is the script or program that they run.
const RUNNERS: [&str; 17] = [
    "npx",
    "bunx",
    "uvx",
    "npm run",
    "npm exec",
    "pnpm run",
    "pnpm exec",
    "pnpm dlx",
    "yarn run",
    "yarn dlx",
    "bun run",
    "bun x",
    "uv run",
    "poetry run",
    "bundle exec",
    "python -m",
    "python3 -m",
];
/// Programs that are safe to allow with any arguments.
const GENERAL: &str = "mkdir touch pytest tsc eslint prettier jest vitest mocha ruff black mypy pyright flake8 rustfmt \
    gofmt shellcheck rspec rubocop phpunit ctest";
/// Programs whose first word picks a command.
const WITH_COMMANDS: &str = "git cargo go npm pnpm yarn bun make just uv poetry pip pip3 bundle mvn gradle dotnet swift \
    mix rake zig cmake gh";
/// Commands that destroy, publish, or can be made to run anything.
const GRAVE: &str = "push reset clean checkout restore rebase config branch tag stash filter-* submodule bisect rm gc \
    reflog remote update-ref worktree clone publish unpublish yank delete deploy api auth secret alias exec x dlx merge";

pub(super) fn for_step(step: &Step) -> Option<String> {
    let words: Vec<&str> = step.args.iter().map(|arg| arg.text.as_str()).collect();
    let is_plain = step.names.iter().any(|(_, fixed)| *fixed == 0)
        && matches!(step.conduct.kind, Kind::Runs(_) | Kind::Edit);
    let general =
        prefix(&words).filter(|_| is_plain && step.conduct.repository.is_none() && !has_risky_option(step));
    let pattern = match general {
        Some(words) => format!("{} *", words.join(" ")),
        None => {
            let is_fixed = step
                .args
                .iter()
                .all(|arg| arg.is_known() && arg.glob.is_none() && !arg.source.contains(['$', '`']));
            let is_short = step.source.len() <= MAX_EXACT_BYTES
                && !step.source.contains('\n')
                && !step.source.contains(r"\*");
            (is_fixed && is_short && !step.args.is_empty()).then(|| step.source.replace('*', r"\*"))?
        }
    };
    Some(Rule::with_specifier("Bash", pattern).to_string())
}

fn has_risky_option(step: &Step) -> bool {
    step.conduct.has_risky_options && step.conduct.kind != Kind::Edit
}

/// The words that may be followed by any arguments.
fn prefix<'a>(words: &'a [&'a str]) -> Option<&'a [&'a str]> {
    let is_word = |word: &str| {
        !word.starts_with('-')
            && !word.is_empty()
            && word.chars().all(|c| c.is_alphanumeric() || "-_:./@".contains(c))
    };
    let runner =
        (1..=2).find(|length| words.get(..*length).is_some_and(|start| RUNNERS.contains(&&*start.join(" "))));
    let length = match (runner, words) {
        (Some(length), _) if words[length - 1] == "run" && listed("npm pnpm yarn", words[0]) => length + 1,
        (Some(length), _) => length + prefix(&words[length..])?.len(),
        (None, [program, script, ..])
            if is_interpreter(program) && script.contains('.') && !listed("sudo ssh", program) =>
        {
            2
        }
        (None, ["gh", ..]) => 3,
        (None, [program, "-m", ..]) if name_of(program).starts_with("python") => {
            2 + prefix(&words[2..])?.len()
        }
        (None, [program, ..]) if listed(WITH_COMMANDS, name_of(program)) => 2,
        (None, [program, ..])
            if listed(GENERAL, name_of(program)) || program.starts_with("./") && !is_interpreter(program) =>
        {
            1
        }
        _ => return None,
    };
    let start = words.get(..length)?;
    start
        .iter()
        .all(|word| {
            (is_word(word) || *word == "-m") && !listed_loosely(GRAVE, word)
                || runner.is_some() && listed("exec x dlx", word)
        })
        .then_some(start)
}

fn name_of(program: &str) -> &str {
    program.rsplit('/').next().unwrap_or_default()
}

fn is_interpreter(program: &str) -> bool {
    let name = name_of(program);
    listed_loosely(INTERPRETERS, name) || listed(SHELLS, name)
}

/// Whether an allow rule lets any code run. Auto mode sets such rules aside.
pub(super) fn is_broad(rule: &Rule) -> bool {
    if !listed("Bash Monitor PowerShell", rule.tool()) {
        return false;
    }
    let Some(pattern) = rule.specifier() else { return true };
    let Some((start, _)) = pattern.split_once('*') else { return false };
    let start = start.trim_end_matches([':', ' ']);
    let mut words = start.split_whitespace();
    let runs_anything = words.next().is_none_or(is_interpreter) && words.all(|word| word.starts_with('-'));
    runs_anything || RUNNERS.contains(&start)
}

/// A rule for reading the folder around a file, or for writing the one file.
pub(super) fn for_path(path: &Path, writes: bool, home: &Path) -> Option<String> {
    let is_narrow = |folder: &&Path| {
        let is_hidden = folder.strip_prefix(home).is_ok_and(|rest| rest.to_string_lossy().starts_with('.'));
        folder.components().count() > 2 && !home.starts_with(folder) && !is_hidden
    };
    let folder = if path.is_dir() { Some(path) } else { path.parent() };
    let (path, suffix) = match folder.filter(is_narrow).filter(|_| !writes) {
        Some(folder) => (folder, "/**"),
        None if path.is_dir() => return None,
        None => (path, ""),
    };
    let mut pattern = String::from("/");
    for c in path.to_str()?.chars() {
        pattern.extend("*?[\\".contains(c).then_some('\\').into_iter().chain([c]));
    }
    Some(Rule::with_specifier(if writes { "Edit" } else { "Read" }, pattern + suffix).to_string())
}
