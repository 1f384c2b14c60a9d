//! Finds and reads `.env` files.

use std::collections::{BTreeSet, VecDeque};
use std::path::{Path, PathBuf};

use nibiru_host::file;

pub(crate) const MAX_FILE_BYTES: u64 = 1 << 20;
/// A file whose name has one of these words shows others what to fill in.
const TEMPLATES: [&str; 5] = ["example", "sample", "template", "dist", "defaults"];
const SKIPPED_FOLDERS: [&str; 5] = ["node_modules", "target", "vendor", "venv", "__pycache__"];
const MAX_FOLDERS: usize = 2000;
const MAX_ENTRIES: usize = 50_000;
const MAX_NAMED: usize = 200;

pub fn is_env_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_named_so = matches!(&*name, ".envrc" | ".flaskenv" | ".dev.vars")
        || name.ends_with(".env")
        || name.strip_prefix(".env").is_some_and(|rest| rest.starts_with(['.', '-', '_']));
    is_named_so && !name.split(['.', '-', '_']).any(|word| TEMPLATES.contains(&word))
}

/// The words of a command or its output that could be the path of a `.env` file.
pub fn env_files_named_in(text: &str) -> BTreeSet<&str> {
    let mut named = BTreeSet::new();
    let lines = text.lines().filter(|line| line.contains(".env"));
    for word in lines.flat_map(|line| line.split(|c: char| c.is_whitespace() || "\"'`:;=<>|&(),".contains(c)))
    {
        if named.len() < MAX_NAMED && is_env_file(Path::new(word)) {
            named.insert(word);
        }
    }
    named
}

/// The nearest first, down to `depth` folders below `root`.
pub(crate) fn find(root: &Path, depth: usize) -> Vec<PathBuf> {
    let (mut found, mut waiting) = (Vec::new(), VecDeque::from([(root.to_owned(), 0)]));
    let (mut folders, mut entries) = (1, 0);
    while let Some((folder, level)) = waiting.pop_front() {
        for entry in std::fs::read_dir(&folder).into_iter().flatten().flatten() {
            entries += 1;
            if entries > MAX_ENTRIES {
                return found;
            }
            let name = entry.file_name();
            if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                found.extend(is_env_file(Path::new(&name)).then(|| entry.path()));
            } else if level < depth && folders < MAX_FOLDERS && !is_skipped(&name.to_string_lossy()) {
                folders += 1;
                waiting.push_back((entry.path(), level + 1));
            }
        }
    }
    found
}

fn is_skipped(folder: &str) -> bool {
    folder.starts_with('.') && folder != ".devcontainer" || SKIPPED_FOLDERS.contains(&folder)
}

/// The variables of a file, less those that it has kept from a template beside it, which are public.
pub(crate) fn read(path: &Path) -> Vec<(String, String)> {
    let read = |path: &Path| parse(&file::read_text(path, MAX_FILE_BYTES).unwrap_or_default());
    let templates = TEMPLATES.map(|word| path.with_file_name(format!(".env.{word}")));
    let public: BTreeSet<_> = templates.iter().flat_map(|template| read(template)).collect();
    read(path).into_iter().filter(|variable| !public.contains(variable)).collect()
}

/// Dialects differ, so this is lenient: a line that is no assignment is skipped, and one that is commented out
/// counts, as it often holds the production key. A value with escapes is given both as written and as meant.
fn parse(text: &str) -> Vec<(String, String)> {
    let text = file::with_plain_line_ends(text.to_owned()).replace('\0', "");
    let (mut variables, mut rest) = (Vec::new(), text.as_str());
    while !rest.is_empty() {
        let (line, after_line) = rest.split_once('\n').unwrap_or((rest, ""));
        let Some((name, value)) = assignment(line) else {
            rest = after_line;
            continue;
        };
        let from_value = &rest[line.len() - value.len()..];
        match quoted(from_value) {
            Some((inside, after)) => {
                variables.push((name.to_owned(), inside.to_owned()));
                if inside.contains('\\') {
                    let meant = inside.replace(r"\n", "\n").replace("\\\"", "\"").replace(r"\$", "$");
                    variables.push((name.to_owned(), meant.replace(r"\\", "\\")));
                }
                rest = after;
            }
            None => {
                let bare = value.split(" #").next().unwrap_or_default().trim_matches([' ', '\t', '"', '\'']);
                if !value.starts_with("# ") {
                    variables.push((name.to_owned(), bare.to_owned()));
                }
                rest = after_line;
            }
        }
    }
    variables
}

/// The name, and the rest of the line from where the value starts.
fn assignment(line: &str) -> Option<(&str, &str)> {
    let line = line.trim_start_matches([' ', '\t', '#']);
    let line = line.strip_prefix("export ").unwrap_or(line).trim_start();
    let after_name = line.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "_.-".contains(c));
    let name = &line[..line.len() - after_name.len()];
    let value = after_name.trim_start().strip_prefix('=').or_else(|| after_name.strip_prefix(": "))?;
    (!name.is_empty()).then_some((name, value.trim_start()))
}

/// What is inside the quotes that `text` starts with, and what follows them.
fn quoted(text: &str) -> Option<(&str, &str)> {
    let quote = text.chars().next().filter(|c| "\"'`".contains(*c))?;
    let body = &text[1..];
    let mut ends = body.match_indices(quote).map(|(end, _)| end);
    let end = ends.find(|&end| quote != '"' || !body[..end].ends_with('\\'))?;
    // A quote that was left open must not swallow the variables up to the next one.
    let is_runaway = body[..end].contains('\n') && body[..end].ends_with('=') && !ends_line(&body[end + 1..]);
    (!is_runaway).then_some((&body[..end], &body[end + 1..]))
}

fn ends_line(rest: &str) -> bool {
    rest.is_empty() || rest.starts_with(['\n', ' '])
}
