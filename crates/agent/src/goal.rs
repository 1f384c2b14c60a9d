//! A `/goal` as the user has written it.

/// How often the model may finish short of a goal, unless the goal says otherwise.
const DEFAULT_MAX_TURNS: u32 = 20;
const MAX_CHARACTERS: usize = 4000;
const OPTIONS: [&str; 3] = ["--until", "--max-turns", "--max-budget-usd"];
const USAGE: &str = "Write /goal CONDITION [--until 'COMMAND'] [--max-turns N] [--max-budget-usd X].";

#[derive(Debug, PartialEq)]
pub(crate) struct Goal {
    pub condition: String,
    pub until: Option<String>,
    pub max_turns: u32,
    pub max_budget_usd: Option<f64>,
}

impl Goal {
    /// The condition is free text, with any apostrophes. The options after it are quoted as in a shell.
    pub(crate) fn parse(arguments: &str) -> Result<Self, String> {
        if arguments.chars().count() > MAX_CHARACTERS {
            return Err(format!(
                "A goal may have {MAX_CHARACTERS} characters. Put the details in a file, and name that."
            ));
        }
        let is_option_at = |at: usize| {
            let word =
                arguments[at..].split(|it: char| it.is_whitespace() || it == '=').next().unwrap_or_default();
            OPTIONS.contains(&word) && !arguments[..at].ends_with(|it: char| !it.is_whitespace())
        };
        let start = arguments.match_indices("--").map(|(at, _)| at).find(|at| is_option_at(*at));
        let (condition, options) = arguments.split_at(start.unwrap_or(arguments.len()));
        let mut goal = Self {
            condition: condition.trim().into(),
            until: None,
            max_turns: DEFAULT_MAX_TURNS,
            max_budget_usd: None,
        };
        let mut words = shlex::split(options).ok_or(format!("A quote is not closed. {USAGE}"))?.into_iter();
        while let Some(word) = words.next() {
            let (name, value) = match word.split_once('=') {
                Some((name, value)) => (name, value.to_owned()),
                None => (word.as_str(), words.next().unwrap_or_default()),
            };
            let needs = |what: &str| format!("{name} needs {what}. {USAGE}");
            match name {
                "--until" => {
                    goal.until =
                        Some(Some(value).filter(|it| !it.trim().is_empty()).ok_or(needs("a command"))?)
                }
                "--max-turns" => {
                    goal.max_turns = value
                        .parse()
                        .ok()
                        .filter(|turns| *turns > 0)
                        .ok_or(needs("a whole number above 0"))?
                }
                "--max-budget-usd" => {
                    goal.max_budget_usd =
                        Some(value.parse().ok().filter(|usd| *usd > 0.0).ok_or(needs("an amount above 0"))?)
                }
                _ => {
                    return Err(format!(
                        "`{word}` is not an option. Put a command of several words in quotes. {USAGE}"
                    ));
                }
            }
        }
        if goal.condition.is_empty() {
            return Err(format!("The goal has no condition. {USAGE}"));
        }
        Ok(goal)
    }
}

#[cfg(test)]
mod tests {
    use super::Goal;

    #[test]
    fn options_follow_a_condition_of_free_text() {
        let goal = Goal::parse(
            "the app's --help works --until \"make a && test 'b c'\" --max-turns=3 --max-budget-usd 1.5",
        );
        let (condition, until) = ("the app's --help works".into(), Some("make a && test 'b c'".into()));
        assert_eq!(goal, Ok(Goal { condition, until, max_turns: 3, max_budget_usd: Some(1.5) }));
    }

    #[test]
    fn a_slip_is_refused_with_its_fix() {
        for (arguments, reason) in [
            ("x --until make test", "in quotes"),
            ("x --until 'make", "not closed"),
            ("x --until", "needs a command"),
            ("x --max-turns 0", "above 0"),
            ("x --max-budget-usd NaN", "above 0"),
            ("--until true", "no condition"),
            (&"x".repeat(4001), "4000 characters"),
        ] {
            assert!(Goal::parse(arguments).is_err_and(|problem| problem.contains(reason)), "{arguments}");
        }
    }

    #[test]
    fn no_text_makes_it_panic_or_yields_an_empty_goal() {
        const PIECES: [&str; 12] =
            ["--until", "--max-turns", "--", "=", " ", "\u{a0}", "\n", "'", "\"", "\\", "é", "2"];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let text: String = (0..random.usize(..9)).map(|_| PIECES[random.usize(..PIECES.len())]).collect();
            if let Ok(goal) = Goal::parse(&text) {
                assert!(!goal.condition.is_empty() && text.contains(&goal.condition), "{text:?}");
            }
        }
    }
}
