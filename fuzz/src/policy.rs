//! Permission rules and shell commands. They are judged and never run.

use std::path::Path;

use nibiru_policy::{
    Action, Behavior, CommandFacts, Decision, Effect, Evidence, Mode, Origin, Permission, Places, Policy, Rule,
    SandboxSupport, Setup, Situation, split_rules,
};
use serde_json::Value;

use crate::{Check, Target, seeds, size_from};

const COMMANDS: &str = include_str!("../../benches/everyday-commands.txt");
const SYNTAX: [&str; 5] = [
    "for a in {1..3} b{c,d}; do echo \"${a:-$(pwd)}\" $((1+2)) `id`; done",
    "cat <<-E 2>&1 >f\n\t$a\n\tE\nf() { case $1 in a|b) ;; esac; }",
    "if [[ -f a ]]; then a=(b c) env -i sh -c $'l\\x73'; fi & diff <(a) ~/b",
    "sed -n -e '1,/a/{s/b/c/gw d;p}' e | xargs -I{} awk '{print}' {}",
    "while read -r a; do (cd \"$a\" && eval 'ls *.[ch]'); done <<< b",
];

pub const TARGETS: &[Target] = &[
    Target {
        name: "rules",
        sources: &["policy/src/rule.rs", "policy/src/matcher.rs", "policy/src/path_pattern.rs"],
        seeds: || {
            seeds([
                "Bash(git log:*), Bash(a * b) mcp__a__*\ngit log -p",
                "Read(//a/**/[b-c]?.rs) Edit(~/{a,b}/\\*) Read(!../a)\na/b.rs",
                "WebFetch(domain:*.a.test) Agent(a) Skill(a:*) Bash(timeout:1*)\nb.a.test",
            ])
        },
        prepare: rules,
    },
    Target {
        name: "shell",
        sources: &["policy/src/shell", "policy/src/programs"],
        seeds: || seeds(COMMANDS.lines().filter(|line| !line.starts_with('#')).chain(SYNTAX)),
        prepare: commands,
    },
    Target {
        name: "powershell",
        sources: &["policy/src/powershell.rs", "policy/src/judge/powershell.rs"],
        seeds: || {
            seeds([
                "Get-ChildItem -Recurse -Filter '*.rs' src | Select-Object -First 5; git status",
                "gc -LiteralPath \"a b\" -TotalCount:3 | sls x 2>$null\n& { rm `$a }",
            ])
        },
        prepare: powershell,
    },
];

fn policy(folder: &Path, rules: impl Iterator<Item = (Rule, Behavior)>) -> Policy {
    let permission = |(rule, behavior)| Permission {
        rule,
        behavior,
        origin: Origin::File { path: "settings.json".into(), line: None },
        anchor: folder.into(),
    };
    let places = Places { home: folder.join("home"), start: folder.into() };
    Policy::new(Setup { permissions: rules.map(permission).collect(), places, ..Setup::default() })
}

fn judge(policy: &Policy, mode: Mode, tool: &str, effect: Effect) -> Decision {
    let situation = Situation { mode, hook: None, sandbox: &|| SandboxSupport::Missing };
    let verdict = policy.judge(&Action { tool, input: &Value::Null, effects: &[effect] }, &situation);
    for suggestion in &verdict.suggestions {
        assert!(Rule::parse(suggestion).is_ok(), "{suggestion:?} is suggested, but is no rule");
    }
    verdict.decision
}

fn command(text: &str, folder: &Path) -> Effect {
    Effect::Command { text: text.into(), cwd: folder.into(), leave_sandbox: false }
}

/// The first line holds rules, and the rest is what they judge.
fn rules(folder: &Path) -> Check {
    let folder = folder.to_owned();
    Box::new(move |input| {
        let text = String::from_utf8_lossy(input);
        let (list, subject) = text.split_once('\n').unwrap_or((&text, "a"));
        let rules: Vec<_> = split_rules(list).into_iter().filter_map(|rule| Rule::parse(rule).ok()).collect();
        for rule in &rules {
            assert_eq!(Rule::parse(&rule.to_string()).ok().as_ref(), Some(rule));
            rule.check_as_allow().ok();
        }
        let behavior = Behavior::ALL[size_from(input, 3) - 1];
        let policy = policy(&folder, rules.into_iter().map(|rule| (rule, behavior)));
        policy.off_limits();
        // A host always comes out of a parsed URL.
        let host = subject.replace('/', "");
        for (tool, effect) in [
            ("Bash", command(subject, &folder)),
            ("Read", Effect::Read(folder.join(subject))),
            ("Edit", Effect::Write(folder.join(subject))),
            ("WebFetch", Effect::Fetch { host: host.clone(), private: false }),
            ("Skill", Effect::Skill { name: subject.into(), arguments: String::new() }),
        ] {
            judge(&policy, Mode::Manual, tool, effect);
        }
    })
}

fn commands(folder: &Path) -> Check {
    let denied = ["Bash(shred:*)", "Read(.env)"].map(|rule| (Rule::parse(rule).unwrap(), Behavior::Deny));
    let (policy, folder) = (policy(folder, denied.into_iter()), folder.to_owned());
    Box::new(move |input| {
        let (text, mode) = (String::from_utf8_lossy(input), Mode::ALL[size_from(input, Mode::ALL.len()) - 1]);
        judge(&policy, mode, "Bash", command(&text, &folder));
        CommandFacts::of(&text, &folder, &folder);
        Evidence::of(&text, Some(true));
        // A shell runs its first line before it reads the second, so nothing later can excuse it.
        let decision = judge(&policy, mode, "Bash", command(&format!("shred a\n{text}"), &folder));
        assert!(decision >= Decision::Ask, "a denied command gets {decision:?}");
    })
}

fn powershell(folder: &Path) -> Check {
    let (policy, folder) = (policy(folder, std::iter::empty()), folder.to_owned());
    Box::new(move |input| {
        let decide = |text| judge(&policy, Mode::Manual, "PowerShell", Effect::PowerShell { text, cwd: folder.clone() });
        let text = String::from_utf8_lossy(input);
        decide(text.to_string());
        for line in [format!("Remove-Item a\n{text}"), format!("{text}\n\nRemove-Item a")] {
            assert!(decide(line) >= Decision::Ask, "a removal runs unasked");
        }
    })
}
