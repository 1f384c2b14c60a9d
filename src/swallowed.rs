//! A flag that takes several values also takes a prompt that follows it.

use anyhow::{Result, bail};

use crate::args::Args;

/// The last value of a flag that was given several.
struct Suspect<'a> {
    flag: &'static str,
    value: &'a str,
    /// It is several words, and nothing that the flag could use.
    is_prose: bool,
}

/// Refuses a run that would go on without its prompt, on piped input alone or in an empty terminal.
pub(crate) fn refuse_lost_prompt(args: &Args) -> Result<()> {
    match suspects(args).iter().find(|suspect| suspect.is_prose) {
        Some(suspect) => bail!(suspect.advice()),
        None => Ok(()),
    }
}

/// For a run that has no prompt at all.
pub(crate) fn advice(args: &Args) -> Option<String> {
    let advice: Vec<_> = suspects(args).iter().map(Suspect::advice).collect();
    (!advice.is_empty()).then(|| format!("there is no prompt: {}", advice.join("\n")))
}

impl Suspect<'_> {
    fn advice(&self) -> String {
        let Self { flag, value, .. } = self;
        format!(
            "{flag} takes several values, and took {:?} for one. Put the prompt before {flag}, or write -- before \
             the prompt",
            crate::commands::excerpt(value)
        )
    }
}

fn suspects(args: &Args) -> Vec<Suspect<'_>> {
    fn texts(values: &[String]) -> Vec<&str> {
        values.iter().map(String::as_str).collect()
    }
    if args.prompt.is_some() {
        return Vec::new();
    }
    let is_a_path = |value: &str| std::path::Path::new(value).exists();
    let is_a_definition = |value: &str| value.trim_start().starts_with('{') || is_a_path(value);
    let config = &args.config;
    type Test<'a> = &'a dyn Fn(&str) -> bool;
    let flags: [(_, Vec<&str>, Test); 6] = [
        ("--allowedTools", texts(&config.allowed_tools), &names_tools),
        ("--disallowedTools", texts(&config.disallowed_tools), &names_tools),
        ("--tools", texts(args.behaviour.tools.as_deref().unwrap_or_default()), &names_tools),
        ("--add-dir", config.add_dir.iter().filter_map(|path| path.to_str()).collect(), &is_a_path),
        ("--mcp-config", texts(&config.mcp_config), &is_a_definition),
        ("--betas", texts(&args.sdk.betas), &|_| false),
    ];
    let mut suspects = Vec::new();
    for (flag, values, is_usable) in flags {
        if let [_, .., value] = values[..] {
            let is_prose = value.trim().contains(char::is_whitespace) && !is_usable(value);
            suspects.push(Suspect { flag, value, is_prose });
        }
    }
    suspects
}

/// Whether each word before the first parenthesis could be a tool's name.
fn names_tools(value: &str) -> bool {
    let mut words = value.split('(').next().unwrap_or_default().split([' ', ',']);
    !words.any(|word| word.starts_with(char::is_lowercase) && !word.contains('_'))
}
