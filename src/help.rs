//! What `--help` adds to the arguments' own descriptions. It is put together only when someone asks for it.

use clap::{Command, CommandFactory};

use crate::args::Args;

const GROUPS: [(&str, &str); 5] = [
    ("Commands for background sessions", "agents app attach logs send wait answer merge stop rm respawn"),
    ("Commands for past work", "sessions undo redo inspect replay usage"),
    ("Commands for your set-up", "doctor config permissions hooks mcp plugin"),
    ("Commands for models", "models login logout prompts eval"),
    ("Commands for other programs", "acp completions"),
];

/// Each starts with its subcommand, if it has one.
#[rustfmt::skip]
const EXAMPLES: &[(&str, &str)] = &[
    ("", "Start in the terminal"),
    ("-c", "Continue the last session here"),
    ("-p 'Review this' < change.diff", "Answer once and exit"),
    ("--local -p 'What does a.py do?'", "Use the embedded model: no key needed"),
    ("help mcp", "Show a command's options and examples"),
    ("--bg 'Fix the flaky test'", "Work in the background, in a worktree"),
    ("agents", "Open the dashboard"),
    ("agents --json --all", "For a script"),
    ("app", "Open the app in your browser"),
    ("app pair --url https://box.example.ts.net", "Print a QR code for a phone"),
    ("attach flaky", "By a part of its name"),
    ("logs 7c5d", "By the start of its id"),
    ("send 7c5d 'Add a test too'", "Give it more to do"),
    ("wait 7c5d --timeout 600", "Print its answer"),
    ("answer 7c5d deny 'Use pnpm'", "Refuse, and say what to do"),
    ("merge 7c5d --dry-run", "See the diff first"),
    ("stop 7c5d --host devbox", "On another machine"),
    ("rm 7c5d", "Once it is merged"),
    ("respawn --all", "After an upgrade"),
    ("sessions list --all", "The sessions of every folder"),
    ("sessions search 'rate limit'", "Where did that come up?"),
    ("undo --dry-run", "See what would be taken back"),
    ("undo --git", "Take back the turn's commits too"),
    ("redo", "Bring back what the last undo took"),
    ("inspect --find 'no new crates'", "Does the model still see this?"),
    ("inspect --request 2", "The exact body of the second request"),
    ("inspect --html", "One page with every step"),
    ("replay --disallowedTools 'Bash(rm *)'", "What would this rule have stopped?"),
    ("usage --days 7 --here", "This project's last week"),
    ("doctor --trust", "All that the folder would load once trusted"),
    ("config list", "Every value, with its file"),
    ("config set sandbox.enabled true", "Change one of your own settings"),
    ("permissions explain 'Bash(git push)'", "Which rule decides this call?"),
    ("permissions suggest --save", "Add the rules that would save the most prompts"),
    ("hooks test PreToolUse Bash", "Run the hooks for a Bash call"),
    ("mcp add db -- npx -y some-db-server", "A server that nibiru starts"),
    ("mcp add tracker https://example.com/mcp", "A remote server"),
    ("plugin install ./my-plugin", "From a folder"),
    ("plugin marketplace add acme/plugins", "Add a list of plugins on GitHub"),
    ("models --json", "For a script"),
    ("models --check sonnet", "Does this model work as it is set up?"),
    ("login chatgpt", "Use your ChatGPT plan"),
    ("logout chatgpt", "Revoke its tokens"),
    ("prompts show --profile gpt", "All that this profile gives a model"),
    ("prompts eject system", "Copy the system prompt out, to change it"),
    ("eval --model haiku,sonnet --tag easy", "Compare two models"),
    ("acp --model sonnet", "The command to give your editor"),
    ("completions fish", "Pipe this into `source`"),
];

/// With examples, for the man pages too.
pub(crate) fn with_examples() -> Command {
    let root = Args::command();
    let owner = |line: &str| Some(root.find_subcommand(line.split(' ').next()?)?.get_name().to_owned());
    let examples = |name: Option<&str>| {
        let own = EXAMPLES.iter().filter(|(line, _)| owner(line).as_deref() == name);
        table("Examples", own.map(|(line, about)| (format!("nibiru {line}"), (*about).to_owned())).collect())
    };
    root.clone().after_help(examples(None)).mut_subcommands(|command| {
        let text = examples(Some(command.get_name()));
        command.after_help(text)
    })
}

/// Prints the help that `args` ask for.
pub(crate) fn print_and_exit(args: Vec<std::ffi::OsString>) -> anyhow::Error {
    let root = with_examples();
    let row = |name: &str| Some((format!("{name:11}"), root.find_subcommand(name)?.get_about()?.to_string()));
    let groups = GROUPS.map(|(title, names)| table(title, names.split(' ').filter_map(row).collect()));
    let template = ["{about}", "{usage-heading} {usage}", &groups.join("\n\n"), "{all-args}{after-help}"];
    // A template cannot group the subcommands that clap lists itself.
    let grouped = (root.mut_subcommands(|command| command.hide(true)).help_template(template.join("\n\n")))
        .override_usage("nibiru [OPTIONS] [PROMPT]\n       nibiru <COMMAND>");
    match grouped.try_get_matches_from(args) {
        Err(help) if !help.use_stderr() => help.exit(),
        _ => anyhow::anyhow!("there is no such command; `nibiru --help` lists them"),
    }
}

fn table(title: &str, rows: Vec<(String, String)>) -> String {
    let width = rows.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
    let rows: String = rows.iter().map(|(name, about)| format!("\n  {name:width$}  {about}")).collect();
    format!("{title}:{rows}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_command_has_a_group_and_an_example_and_each_example_parses() {
        let root = Args::command();
        for name in root.get_subcommands().filter(|it| !it.is_hide_set()).map(Command::get_name) {
            assert!(GROUPS.iter().any(|(_, names)| names.split(' ').any(|it| it == name)), "{name}");
            assert!(EXAMPLES.iter().any(|(line, _)| line.starts_with(name)), "{name}");
        }
        for (line, _) in EXAMPLES.iter().filter(|(line, _)| !line.starts_with("help")) {
            let parts = line.split(" < ").next().unwrap_or(line).split('\'').enumerate();
            let words = parts.flat_map(|(at, part)| part.split_terminator(move |c| c == ' ' && at % 2 == 0));
            let args = ["nibiru"].into_iter().chain(words.filter(|word| !word.is_empty()));
            assert!(root.clone().try_get_matches_from(args).is_ok(), "{line}");
        }
    }

    #[test]
    fn the_manuals_page_is_current() {
        let mut root = Args::command();
        root.build();
        let mut page = String::from(
            "# The command line\n\nThis page is generated from the code. \
             `nibiru help COMMAND` gives each command's own options, with examples.\n",
        );
        for (title, names) in GROUPS {
            page += &format!("\n## {title}\n\n| Command | What it does |\n|---|---|\n");
            for command in names.split(' ').filter_map(|name| root.find_subcommand(name)) {
                page += &format!("| `{}` | {} |\n", command.get_name(), command.get_about().unwrap());
            }
        }
        let mut sections = Vec::<(&str, String)>::new();
        for option in root.get_arguments().filter(|it| !it.is_hide_set() && !it.is_positional()) {
            let title = option.get_help_heading().unwrap_or("Options");
            let short = option.get_short().map(|letter| format!("`-{letter}`, ")).unwrap_or_default();
            let usage = option.to_string().replace('|', "\\|");
            let row = format!("| {short}`{usage}` | {} |\n", option.get_help().unwrap());
            match sections.iter_mut().find(|(known, _)| *known == title) {
                Some((_, rows)) => *rows += &row,
                None => sections.push((title, row)),
            }
        }
        for (title, rows) in sections {
            page += &format!("\n## {title}\n\n| Option | What it does |\n|---|---|\n{rows}");
        }
        nibiru_testkit::assert_is_current("docs/reference/command-line.md", &page);
    }

    #[test]
    fn a_command_keeps_its_description_once_its_arguments_are_built() {
        let about = |command: &Command| command.get_about().map(ToString::to_string);
        let mut built = Args::command();
        built.build();
        for listed in Args::command().get_subcommands() {
            assert_eq!(built.find_subcommand(listed.get_name()).and_then(about), about(listed));
        }
    }
}
