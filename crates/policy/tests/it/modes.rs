//! The six modes, hooks and the sandbox.

use nibiru_policy::Decision::{Allow, Ask, Deny, Review};
use nibiru_policy::{
    Action, Confine, Decision, Effect, HookDecision, Mode, SandboxSupport, Situation, Verdict,
};
use serde_json::Value;

use crate::world::World;

fn is(decision: Decision, confine: Confine) -> impl Fn(&Verdict) -> bool {
    move |verdict| (verdict.decision, verdict.confine) == (decision, confine)
}

#[test]
fn the_table_of_modes() {
    // Read outside, edit, write outside, protected write, command, critical removal, MCP tool, question, ask rule.
    let rows = [
        [Ask, Ask, Ask, Ask, Ask, Ask, Ask, Ask, Ask],
        [Ask, Allow, Ask, Ask, Ask, Ask, Ask, Ask, Ask],
        [Ask, Deny, Deny, Deny, Ask, Ask, Ask, Ask, Ask],
        [Allow, Allow, Review, Review, Review, Review, Review, Ask, Ask],
        [Deny, Deny, Deny, Deny, Deny, Deny, Deny, Deny, Deny],
        [Allow, Allow, Allow, Allow, Allow, Ask, Allow, Ask, Ask],
    ];
    for (mode, expected) in Mode::ALL.into_iter().zip(rows) {
        let world = World::new().mode(mode).ask(&["Bash(ls src)"]);
        let found = [
            world.reading("../notes/todo"),
            world.writing("a.txt"),
            world.writing("../a.txt"),
            world.writing(".git/config"),
            world.bash("make").decision,
            world.bash("rm -rf /usr").decision,
            world.effect("mcp__db__run", Effect::External),
            world.effect("AskUserQuestion", Effect::Interaction),
            world.bash("ls src").decision,
        ];
        assert_eq!(found, expected, "{mode:?}");
        assert_eq!((world.reading("README.md"), world.bash("ls").decision), (Allow, Allow));
        assert_eq!(world.call("TodoWrite", &Value::Null, &[]).decision, Allow);
    }
}

#[test]
fn a_hook_stands_in_for_allow_rules_only() {
    let mut world = World::new().ask(&["Bash(touch *)"]).deny(&["Bash(curl *)"]);
    world.hook = Some(HookDecision::Allow("fine".into()));
    world.expect(Allow, "mkdir b \n make > ../log");
    world.expect(Ask, "touch a \n rm -rf ~ \n echo > .envrc");
    world.expect(Deny, "curl x");
    world.hook = Some(HookDecision::Ask("look first".into()));
    let verdict = world.mode(Mode::BypassPermissions).bash("ls");
    assert!(verdict.decision == Ask && verdict.reason().contains("look first"));
}

#[test]
fn unknown_denies_run_nothing_unasked() {
    for mode in [Mode::Manual, Mode::Auto, Mode::BypassPermissions] {
        let mut world = World::new().mode(mode).sandboxed().allow(&["Bash"]);
        world.setup.denies_unknown = true;
        world.expect(Ask, "ls \n make");
        assert_eq!(world.reading("README.md"), Ask);
    }
}

#[test]
fn the_sandbox_does_not_approve_a_read_of_the_homes_hidden_folders() {
    let reads = "cat ~/.config/a.toml \n cd ~/.config && head a.toml \n grep -r key ~ \n wc < ~/.config/a.toml \n \
        python3 show.py --from=$HOME/.config/a.toml";
    for (mode, decision) in [(Mode::Auto, Review), (Mode::Plan, Ask)] {
        let world = World::new().mode(mode).sandboxed();
        world.write("../.config/a.toml", "");
        world.check(reads, |verdict: &Verdict| verdict.decision == decision);
        world.check(
            "ls ~/.config \n cat ~/.cargo/registry/a.rs \n cat ~/notes.md",
            is(Allow, Confine::ReadOnly),
        );
    }
}

#[test]
fn auto_mode_relies_on_the_sandbox() {
    let broad = ["Bash", "Bash(python3 *)", "Bash(npx:*)", "Bash(cargo test *)"];
    let mut world = World::new().mode(Mode::Auto).sandboxed().allow(&broad).deny(&["Read(.env)"]);
    world.git(&["init"]);
    world.write(".gitignore", "data\ntarget\n");
    world.write("data/a.db", "");
    world.write("target/a", "");
    world.check("ls \n cargo test -p a", is(Allow, Confine::No));
    world.check("cat /etc/hosts \n cat $x", is(Allow, Confine::ReadOnly));
    world.check(
        r#"
        python3 -c "print(open('.e' + 'nv').read())"
        npx tsc && cargo test
        rm -rf src target
        make > /tmp/log
        git clean -fd
        eval "$x"
        "#,
        is(Allow, Confine::Workspace),
    );
    world.check(
        "git add . \n git add . && git push \n sudo ls \n npm publish \n npm i -g a \n git clean -fdx \n echo > /opt/x \n echo > .envrc",
        is(Review, Confine::No),
    );
    world.check("make && git push", |verdict: &Verdict| verdict.must_split && verdict.decision == Deny);
    world.setup.sandbox.lets_git_write = true;
    world.check(
        "make && git commit -m x \n git -c user.name=a stash \n git worktree add /tmp/absent-tree",
        is(Allow, Confine::Workspace),
    );
    world.check("git reset --hard \n git branch -D x \n git stash clear", is(Review, Confine::Workspace));
    world.check(
        "git commit -S \n git config a.b c \n git pull \n git worktree add ../x \n git -C .. add . \n git gc",
        is(Review, Confine::No),
    );
    world.check("rm -r data \n sh -c 'rm -r data'", is(Review, Confine::Workspace));
    assert!(is(Review, Confine::No)(&world.call("Bash", &Value::Null, &[world.command("make", true)])));
    assert_eq!((world.reading("../.ssh/id_rsa"), world.reading("/proc/self/environ")), (Review, Review));

    world.setup.coverage = Default::default();
    world.check(
        "rm README.md \n git clean -fd \n find src -name '*.rs' -delete",
        is(Review, Confine::Workspace),
    );
    world.setup.sandbox.auto_allow = false;
    world.check("make", is(Review, Confine::Workspace));
    world.setup.sandbox.auto_allow = true;
    world.support = SandboxSupport::ReadOnlyOnly;
    world.check("make", is(Review, Confine::No));
    world.check("mkdir a", is(Allow, Confine::No));
}

#[test]
fn destroying_what_no_checkpoint_covers_needs_a_yes_in_any_form() {
    let destructive = r#"
        rm data/a.db
        rm data/*.db
        cd data && rm -f a.db
        echo > data/a.db
        cp README.md data/a.db
        mv README.md data/a.db
        cp -r copy/data .
        mv copy/data/a.db data
        sed -i s/a/b/ data/a.db
        ls | tee data/a.db
        "#;
    let harmless =
        "echo >> data/a.db \n touch data/a.db \n cp README.md data \n mv data/a.db b.db \n rm README.md";
    for (mode, decision) in [(Mode::Auto, Review), (Mode::AcceptEdits, Ask), (Mode::BypassPermissions, Allow)]
    {
        let world = World::new().mode(mode).sandboxed();
        world.write("data/a.db", "rows");
        world.write("copy/data/a.db", "other rows");
        world.expect(decision, destructive);
        world.expect(Allow, harmless);
    }
}

#[test]
fn plan_mode_runs_commands_read_only() {
    let mut world =
        World::new().mode(Mode::Plan).sandboxed().allow(&["Bash(make *)", "Bash(touch *)", "Edit"]);
    world.check("make \n python3 -c 1", |verdict| is(Allow, Confine::ReadOnly)(verdict) && verdict.read_only);
    world.expect(Deny, "touch a \n ls > a \n git push");
    assert_eq!((world.writing("a"), world.effect("Bash", world.command("make", true))), (Deny, Ask));
    world.support = SandboxSupport::Missing;
    world.check("make", is(Ask, Confine::No));
    world.support = SandboxSupport::ReadOnlyOnly;
    world.check("make", is(Allow, Confine::ReadOnly));
}

#[test]
fn an_enabled_sandbox_confines_in_every_mode() {
    let mut world = World::new().sandboxed().allow(&["Bash(cargo *)"]).ask(&["Bash(make install)"]);
    world.setup.sandbox.enabled = true;
    world.setup.sandbox.excluded_commands = vec!["docker".into()];
    world.check("ls \n cargo test \n make \n docker build . && make", is(Allow, Confine::Workspace));
    world.check("make install", is(Ask, Confine::Workspace));
    world.check("docker build . | tail", is(Ask, Confine::No));
    let leaving = |world: &World| world.call("Bash", &Value::Null, &[world.command("make", true)]);
    assert!(is(Ask, Confine::No)(&leaving(&world)));
    world.setup.sandbox.allow_unsandboxed = false;
    assert!(is(Allow, Confine::Workspace)(&leaving(&world)));
    world.setup.sandbox.auto_allow = false;
    world.check("make", is(Ask, Confine::Workspace));
    world.setup.sandbox.auto_allow = true;
    world.support = SandboxSupport::Missing;
    world.check("make", is(Deny, Confine::No));
    world.setup.sandbox.allow_unsandboxed = true;
    world.check("make", is(Ask, Confine::No));
}

#[test]
fn the_sandbox_is_probed_only_when_it_matters() {
    let world = World::new().deny(&["Read(.env)"]);
    for (mode, text) in
        [(Mode::Auto, "ls"), (Mode::Manual, "make"), (Mode::BypassPermissions, "grep -r x src")]
    {
        let situation = Situation { mode, hook: None, sandbox: &|| panic!("probed for `{text}`") };
        let action = Action { tool: "Bash", input: &Value::Null, effects: &[world.command(text, false)] };
        assert_eq!(world.policy().judge(&action, &situation).confine, Confine::No);
    }
}
