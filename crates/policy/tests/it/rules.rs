//! The rule grammar, for tools other than files and the shell.

use nibiru_policy::Decision::{Allow, Ask, Deny, Review};
use nibiru_policy::{Action, Effect, Mode, Rule, split_rules};
use serde_json::{Value, json};

use crate::world::World;

#[test]
fn rules_read_and_print() {
    for (text, printed) in [
        (" Bash(git log *) ", "Bash(git log *)"),
        ("Bash(*)", "Bash"),
        ("Task(Explore)", "Agent(Explore)"),
        (r"Bash(python -c 'print\(1\)')", r"Bash(python -c 'print\(1\)')"),
        ("Bash(echo (a))", r"Bash(echo \(a\))"),
        (r"Read(a\\b)", r"Read(a\\b)"),
    ] {
        let rule = Rule::parse(text).unwrap();
        assert_eq!(rule.to_string(), printed);
        assert_eq!(Rule::parse(printed).unwrap(), rule);
    }
}

#[test]
fn a_bad_rule_says_its_mend() {
    for (text, mend) in [
        ("Bash(ls", "end it with `)`"),
        ("Bash()", "write `Bash`"),
        ("Edit:*", "`Edit(pattern)`"),
        ("", "tool's name"),
        ("git status", "tool's name"),
        ("WebFetch(https://a.dev)", "domain:"),
        ("WebSearch(rust)", "no pattern"),
        (&"x".repeat(20_000), "shorten"),
    ] {
        let error = Rule::parse(text).unwrap_err().to_string();
        assert!(error.contains(mend), "{error}");
    }
}

#[test]
fn lists_split_outside_parentheses() {
    assert_eq!(split_rules("Bash(git log *) Edit,Read"), ["Bash(git log *)", "Edit", "Read"]);
    assert_eq!(split_rules(r" Bash(a \) b, c),, Agent(a, b) "), [r"Bash(a \) b, c)", "Agent(a, b)"]);
}

#[test]
fn tool_names() {
    let external = |world: World| world.effect("mcp__db__get_row", Effect::External);
    for rule in ["mcp__db", "mcp__db__*", "mcp__db__get_*", "mcp__db__get_row"] {
        assert_eq!(external(World::new().allow(&[rule])), Allow, "{rule}");
    }
    for rule in ["mcp__d", "mcp__db__get", "mcp__*", "*", "mcp__d*"] {
        assert_eq!(external(World::new().allow(&[rule])), Ask, "{rule}");
    }
    for rule in ["mcp__db", "mcp__*", "*"] {
        let world = World::new().allow(&["mcp__db"]).deny(&[rule]);
        assert!(world.policy().removes_tool("mcp__db__get_row"));
        assert_eq!(external(world), Deny, "{rule}");
    }
    assert!(!World::new().deny(&["Bash(rm *)"]).ask(&["Bash"]).policy().removes_tool("Bash"));
    let world = World::new().deny(&["Bash"]);
    assert_eq!(world.effect("Monitor", world.command("ls", false)), Deny);
}

#[test]
fn fields_subagents_and_skills() {
    let world = World::new()
        .deny(&["Agent(model:op*)", "Task(Plan)", "Skill(ship)"])
        .ask(&["Bash(run_in_background:true)"]);
    let agent = |input: Value, agent: &str| {
        world.call("Agent", &input, &[Effect::Delegate { agent: agent.into() }]).decision
    };
    assert_eq!(agent(json!({"model": "opus"}), "Explore"), Deny);
    assert_eq!(agent(json!({}), "Explore"), Allow);
    assert_eq!(agent(json!({}), "Plan"), Deny);
    let skill =
        |name: &str| world.effect("Skill", Effect::Skill { name: name.into(), arguments: "now".into() });
    assert_eq!((skill("ship"), skill("shipping")), (Deny, Allow));
    assert_eq!(
        world.call("Bash", &json!({"run_in_background": true}), &[world.command("ls", false)]).decision,
        Ask
    );
}

#[test]
fn domains() {
    let fetch = |world: &World, host: &str, private| {
        world.effect("WebFetch", Effect::Fetch { host: host.into(), private })
    };
    let rules = ["WebFetch(domain:A.dev)", "WebFetch(domain:*.b.dev)", "WebFetch(domain:c.*)"];
    let world = World::new().allow(&rules).deny(&["WebFetch(domain:bad.b.dev)", "WebFetch(domain:go.dev)"]);
    for (decision, hosts) in [
        (Allow, &["a.dev.", "x.y.b.dev", "c.org", "docs.rs"][..]),
        (Ask, &["x.a.dev", "b.dev", "xb.dev", "c.evil.org", "docs.rs.evil.org"]),
        (Deny, &["BAD.b.dev.", "go.dev"]),
    ] {
        hosts.iter().for_each(|host| assert_eq!(fetch(&world, host, false), decision, "{host}"));
    }

    let wide = World::new()
        .allow(&["WebFetch", "WebFetch(domain:*)", "WebFetch(domain:localhost)"])
        .mode(Mode::Auto);
    assert_eq!((fetch(&wide, "10.0.0.1", true), fetch(&wide, "localhost", true)), (Ask, Allow));
    assert_eq!(fetch(&World::new().mode(Mode::Auto), "a.dev", false), Review);
    assert_eq!(fetch(&World::new().mode(Mode::BypassPermissions), "10.0.0.1", true), Allow);
}

#[test]
fn powershell() {
    let world = World::new().allow(&["PowerShell(Get-Item *)"]).deny(&["PowerShell(Remove-Item *)"]);
    let run = |text: &str| {
        world.effect("PowerShell", Effect::PowerShell { text: text.into(), cwd: world.project.clone() })
    };
    assert_eq!(run("get-item a; GET-ITEM b"), Allow);
    assert_eq!(run("Get-Item a | Out-File b"), Ask);
    assert_eq!(run("Get-Item a > b"), Ask);
    assert_eq!(run("Get-Item (remove-item a)"), Deny);
}

#[test]
fn powershell_that_plainly_reads_does_not_ask() {
    let (open, guarded) = (World::new(), World::new().deny(&["Read(.env)"]));
    std::fs::write(guarded.project.join(".env"), "KEY=1").unwrap();
    let run = |world: &World, text: &str| {
        world.effect("PowerShell", Effect::PowerShell { text: text.into(), cwd: world.project.clone() })
    };
    for text in [
        r"Get-Content .\README.md -TotalCount 20",
        "gci -Recurse -Filter *.rs | Select-String 'fn main' | select -First 3",
        "Select-String -Pattern \"a b\" -Path src/*.rs; pwd\ngit status --short | sls M",
    ] {
        assert_eq!(run(&open, text), Allow, "{text}");
    }
    for text in [
        "Get-Content /etc/passwd",
        "Get-Content a,/etc/passwd",
        "Get-Content Env:KEY",
        "Get-Content $HOME/x",
        "Get-Content \"$(rm x)\"",
        "Get-Content a -OutV b",
        "Get-Content a > b",
        "Get-Content 'a’; rm x; ‘b'",
        "echo /etc/passwd | Get-Item | Get-Content",
        "gc list | ConvertFrom-Json | sls x",
        "gci | ForEach-Object { rm $_ }",
        "gci */../../*",
        "& 'gci'",
        "git push",
        "gci |",
    ] {
        assert_eq!(run(&open, text), Ask, "{text}");
    }
    assert_eq!(["cat .env", "cat .e*", "gci | sls KEY"].map(|text| run(&guarded, text)), [Deny, Ask, Ask]);
}

#[test]
fn a_hooks_condition() {
    let world = World::new();
    let matches = |rule: &str, tool, effect| {
        world
            .policy()
            .matches(&Rule::parse(rule).unwrap(), &Action { tool, input: &Value::Null, effects: &[effect] })
    };
    for (text, expected) in
        [("ls; echo $(git push -f)", true), ("git $x", true), ("'open", true), ("git pull", false)]
    {
        assert_eq!(matches("Bash(git push *)", "Bash", world.command(text, false)), expected, "{text}");
    }
    let write = |path| Effect::Write(world.project.join(path));
    assert!(matches("Edit(*.rs)", "Write", write("src/a.rs")));
    assert!(!matches("Edit(*.rs)", "Edit", write("README.md")));
    assert!(!matches("Write(*.rs)", "Edit", write("src/a.rs")));
}

#[test]
fn no_rule_is_offered_that_would_read_back_as_another() {
    let world = World::new();
    assert_eq!(world.bash("deploy now").suggestions, ["Bash(deploy now)"]);
    for command in ["\u{c}", "deploy now\u{a0}"] {
        assert_eq!(world.bash(command).suggestions, [""; 0], "{command:?}");
    }
}

#[test]
fn a_rule_that_was_copied_from_a_page_still_denies() {
    assert_eq!(World::new().deny(&["Bash(git\u{a0}push\u{a0}*)"]).bash("git push origin").decision, Deny);
}
