//! What a command line's exit code says about the tests, builds and linters in it.

use super::parser::parse;
use super::syntax::{Link, Node, Piece, Simple, Word};
use crate::wildcard::{listed, listed_loosely};

/// Programs that do nothing else.
const CHECKERS: &str = "pytest py.test unittest tox nox mypy pyright basedpyright flake8 pylint jest vitest mocha ava tsc eslint \
    rspec rubocop phpunit phpstan pest ctest shellcheck golangci-lint staticcheck bats ninja compileall py_compile actionlint";
/// Programs that run a task by its name.
const TASK_RUNNERS: &str = "cargo go npm pnpm yarn bun deno make gmake just task mvn mvnw gradle gradlew dotnet swift mix rake \
    rails zig bazel stack cabal sbt flutter dart composer ruff ty pyrefly biome playwright hatch manage.py node cmake";
const TASKS: &str = "test* t check* build* lint* clippy vet verify typecheck type-check compile nextest spec analyze \
    --test --build --check";
/// The names of scripts, without their extension.
const SCRIPTS: &str = "test tests test_* run_tests run-tests runtests check lint build";
/// Words that may come before the program.
const WRAPPERS: &str =
    "time timeout env nice npx bunx uvx uv poetry pipenv pdm bundle xvfb-run python* sh bash run exec";
/// Commands that prepare for another or pass its output on, and are seldom what fails.
const BYSTANDERS: &str = "cd pushd export source . set echo tail head tee cat";

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Evidence {
    /// The line runs no test, build or linter.
    None,
    /// It does, but its exit code may be another command's.
    Unknown,
    /// Those commands, as they are written, and whether they passed.
    Known { command: String, passed: bool },
}

impl Evidence {
    /// `succeeded` is `None` for a line that has not run to its end.
    pub fn of(text: &str, succeeded: Option<bool>) -> Self {
        let Some(tree) = (text.len() <= super::MAX_PARSED_BYTES).then(|| parse(text, 0).ok()).flatten()
        else {
            return Self::None;
        };
        let mut reading = Reading::default();
        reading.visit(&tree, true);
        let (checks, others): (Vec<_>, Vec<_>) =
            reading.deciding.into_iter().partition(|simple| is_check(simple));
        let is_theirs =
            others.iter().all(|simple| words(simple).first().is_none_or(|it| listed(BYSTANDERS, it)));
        match succeeded {
            _ if checks.is_empty() && !reading.hides_check => Self::None,
            Some(true) if reading.hides_check => Self::Unknown,
            Some(passed) if !checks.is_empty() && (passed || is_theirs) => {
                let sources: Vec<_> = checks.iter().map(|simple| simple.source.trim()).collect();
                Self::Known { command: sources.join(" && "), passed }
            }
            _ => Self::Unknown,
        }
    }
}

#[derive(Default)]
struct Reading<'a> {
    /// The line succeeds only if all of these do.
    deciding: Vec<&'a Simple>,
    /// A check can fail without the line failing.
    hides_check: bool,
    has_pipefail: bool,
}

impl<'a> Reading<'a> {
    fn visit(&mut self, node: &'a Node, decides: bool) {
        match node {
            Node::Simple(simple) => {
                let words = words(simple);
                if words.first().is_some_and(|it| it == "set") && words.iter().any(|it| it == "pipefail") {
                    self.has_pipefail = words.iter().all(|it| !it.starts_with('+'));
                }
                if decides { self.deciding.push(simple) } else { self.hides_check |= is_check(simple) }
            }
            Node::Sequence(nodes) => self.visit_all(nodes, decides, false),
            Node::Pipeline { stages, .. } => self.visit_all(stages, decides, self.has_pipefail),
            Node::Chain(first, rest) => {
                let decides = decides && rest.iter().all(|(link, _)| matches!(link, Link::And));
                [&**first]
                    .into_iter()
                    .chain(rest.iter().map(|(_, node)| node))
                    .for_each(|node| self.visit(node, decides));
            }
            Node::Redirected { body, .. } => self.visit(body, decides),
            Node::If { arms, otherwise } => {
                arms.iter()
                    .flat_map(|(test, body)| [test, body])
                    .chain([&**otherwise])
                    .for_each(|node| self.visit(node, false));
            }
            Node::Not(body)
            | Node::Subshell(body)
            | Node::Maybe(body)
            | Node::Loop { body, .. }
            | Node::For { body, .. } => self.visit(body, false),
            Node::Function { .. } | Node::Test(_) | Node::Arithmetic(_) => {}
        }
    }

    /// The last one decides, or with `all_decide` each of them.
    fn visit_all(&mut self, nodes: &'a [Node], decides: bool, all_decide: bool) {
        for (at, node) in nodes.iter().enumerate() {
            self.visit(node, decides && (all_decide || at + 1 == nodes.len()));
        }
    }
}

fn words(simple: &Simple) -> Vec<String> {
    let text = |piece: &Piece| match piece {
        Piece::Bare(text) | Piece::Quoted(text) => text.clone(),
        Piece::Expansion { .. } => "$".into(),
    };
    simple.words.iter().map(|word: &Word| word.pieces.iter().map(text).collect()).collect()
}

fn is_check(simple: &Simple) -> bool {
    let words = words(simple);
    let names: Vec<_> = words.iter().map(|word| word.rsplit('/').next().unwrap_or_default()).collect();
    let is_lead_in = |name: &&str| {
        listed_loosely(WRAPPERS, name)
            || name.starts_with(|c: char| c == '-' || c.is_ascii_digit())
            || name.contains('=')
    };
    let start = names.iter().position(|name| !is_lead_in(name)).unwrap_or(names.len());
    let Some((program, arguments)) = names[start..].split_first() else { return false };
    if arguments.iter().any(|it| listed("--help -h --version --collect-only --co --list --dry-run", it)) {
        return false;
    }
    let is_task = |word: &&str| {
        listed_loosely(TASKS, word.rsplit(':').next().unwrap_or_default()) || word.starts_with("test:")
    };
    // In `cargo run` the word names the task, and in `npm run` it comes before that.
    let is_passed_over = |word: &&str| {
        is_lead_in(word) && (*word != "run" || listed("npm pnpm yarn bun hatch composer", program))
    };
    let task = arguments
        .iter()
        .find(|word| is_task(word) || !is_passed_over(word) && !word.starts_with('+') && **word != "clean");
    let is_test_script = program.split_once('.').is_some_and(|(stem, _)| listed_loosely(SCRIPTS, stem));
    listed(CHECKERS, program)
        || is_test_script
        || listed(TASK_RUNNERS, program)
            && task.map_or(*program == "make" && !arguments.contains(&"clean"), is_task)
}

#[cfg(test)]
mod tests {
    use super::Evidence;

    #[test]
    fn only_a_checks_own_exit_code_counts() {
        // What success and failure mean: passed or failed, unknown, or no check at all.
        let lines = [
            ("pytest -q 2>&1", "pf"),
            ("cd api && CI=1 .venv/bin/python -m pytest x", "pf"),
            ("cargo fmt --check && cargo +nightly clippy", "p?"),
            ("cargo build && cargo test", "pf"),
            ("npm run test:unit", "pf"),
            ("timeout 60 uv run pytest", "pf"),
            ("make -j4", "pf"),
            ("set -o pipefail; go test ./... | tail -3", "pf"),
            ("sed -i s/a/b/ f && npx tsc", "p?"),
            ("pytest; mypy .", "?f"),
            ("pytest | tail -3", "??"),
            ("pytest; echo done", "??"),
            ("pytest || true", "??"),
            ("pytest &", "??"),
            ("! pytest", "??"),
            ("gh pr create --title test", "--"),
            ("npm install test-utils", "--"),
            ("cargo run -- test", "--"),
            ("make clean", "--"),
            ("pytest --version", "--"),
            ("echo pytest", "--"),
        ];
        for (line, expected) in lines {
            let letter = |succeeded| match Evidence::of(line, Some(succeeded)) {
                Evidence::Known { passed, .. } => {
                    if passed {
                        'p'
                    } else {
                        'f'
                    }
                }
                Evidence::Unknown => '?',
                Evidence::None => '-',
            };
            assert_eq!(String::from_iter([true, false].map(letter)), expected, "{line}");
        }
        assert_eq!(Evidence::of("pytest", None), Evidence::Unknown);
    }
}
