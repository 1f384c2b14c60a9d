use std::path::Path;

use nibiru_config::{Flags, Frontmatter, HookEvent, Segment, Skill, Skills};
use proptest::prelude::*;
use serde_json::json;

use crate::world::{World, seeded, utf16};

const REVIEW: (&str, &str) = ("review", "---\ndescription: built-in\n---\nReview $ARGUMENTS");

fn skill(bytes: &[u8]) -> Skill {
    let world = World::new();
    world.write_bytes("repo/.claude/skills/a/SKILL.md", bytes);
    let skills = Skills::load(&world.trusted(), &[]);
    assert_eq!(skills.problems, []);
    skills.all[0].clone()
}

#[test]
fn frontmatter_reads_as_it_was_meant() {
    let cases = [
        ("description: Use when: x", "Use when: x"),
        ("description: Fix #12 # why", "Fix #12"),
        ("description: [a] [b]", "[a] [b]"),
        ("description: \"a \\\"b\\\"\"", "a \"b\""),
        ("description: 'it''s'", "it's"),
        ("description: \"Quoted\" and more", "\"Quoted\" and more"),
        ("description: >-\n  one\n  two\nname: x", "one two"),
        ("description: |\n  one: 1\n  # two", "one: 1\n# two"),
        ("description: one\n  two: 2", "one two: 2"),
        ("description:\n  Use when: x", "Use when: x"),
        ("# note\n  description: indented", "indented"),
        ("Description:tight", "tight"),
        ("description:\u{a0}>\n\u{a0}\u{a0}pasted", "pasted"),
        ("tools: [unclosed\ndescription: 2024", "2024"),
    ];
    for (block, expected) in cases {
        let text = format!("---\n{block}\n---\nbody");
        let (mut front, body) = Frontmatter::parse(Path::new("a.md"), &text);
        assert_eq!((front.text("description").as_deref(), body), (Some(expected), "body"), "{block}");
    }
}

#[test]
fn misplaced_frontmatter_is_text_and_is_reported() {
    for text in ["\n---\nname: a\n---\n", "---\nname: a\nbody"] {
        let (front, body) = Frontmatter::parse(Path::new("a.md"), text);
        assert_eq!((front.is_present, front.problems.len(), body), (false, 1, text));
    }
}

#[test]
fn every_field_loads_however_the_file_was_saved() {
    let text = "---\nname: other\ndescription: café\nwhen_to_use: now\nargument-hint: [file]\narguments: [x, y]\n\
        disable-model-invocation: yes\nuser-invocable: Off\nallowed-tools: Bash(git add *) Read, Bash(${CLAUDE_SKILL_DIR}/run *)\n\
        disallowed-tools:\n- Write\nmodel: opus # best\neffort: high\ncontext: fork\nagent: Explore\nbackground: false\n\
        paths: \"*.{c,h}, src/**\"\nhooks:\n  Stop:\n    - hooks:\n        - type: command\n          command: check\n---\nbody\n";
    let crlf = text.replace('\n', "\r\n");
    for bytes in
        [text.into(), format!("\u{feff}{crlf}").into_bytes(), utf16(&crlf), text.replace('\n', "\r").into()]
    {
        let skill = skill(&bytes);
        let texts = [
            &skill.alias,
            &skill.when_to_use,
            &skill.argument_hint,
            &skill.model,
            &skill.effort,
            &skill.agent,
        ];
        assert_eq!(
            texts.map(|text| text.as_deref().unwrap()),
            ["other", "now", "[file]", "opus", "high", "Explore"]
        );
        assert_eq!((skill.name.as_str(), skill.description.as_str()), ("a", "café"));
        assert!(
            !skill.model_invocable && !skill.user_invocable && skill.fork && skill.background == Some(false)
        );
        let run = format!("Bash({}/run *)", skill.directory().unwrap().display());
        assert_eq!(
            skill.allowed_tools.iter().map(ToString::to_string).collect::<Vec<_>>(),
            ["Bash(git add *)", "Read", &run]
        );
        assert_eq!((skill.disallowed_tools[0].tool(), skill.hooks[0].event), ("Write", HookEvent::Stop));
        assert_eq!(skill.paths.patterns(), ["*.{c,h}", "src/**"]);
    }
}

#[test]
fn a_description_may_be_long_or_missing() {
    let long = "内".repeat(3000);
    assert_eq!(skill(format!("---\ndescription: {long}\n---\nbody").as_bytes()).description, long);
    assert_eq!(skill(format!("\n# Ship it\n\n{long}").as_bytes()).description, "Ship it");
    assert_eq!(skill(b"---\n---\none\ntwo\n\nthree").description, "one two");
}

#[test]
fn the_strongest_source_wins_and_the_rest_are_kept() {
    let mut world = World::new();
    world.start = "repo/app";
    let files = [
        "managed/.claude/commands/review.md",
        "home/.nibiru/skills/review/SKILL.md",
        "home/.claude/skills/review/SKILL.md",
        "repo/app/.agents/skills/review/SKILL.md",
        "repo/.claude/skills/review/SKILL.md",
        "home/.claude/commands/review.md",
    ];
    files.iter().for_each(|file| _ = world.write(file, file));
    world.write("repo/.claude/commands/db/seed.md", "seeds");
    let skills = Skills::load(&world.trusted(), &[REVIEW]);
    assert_eq!(skills.find("/review").unwrap().description, files[0]);
    let shadowed: Vec<&str> = skills.shadowed.iter().map(|skill| skill.description.as_str()).collect();
    assert_eq!(shadowed, [&files[1..], &["built-in"]].concat());
    assert_eq!(skills.find("db:seed").unwrap().body().unwrap(), "seeds");
}

#[test]
fn an_untrusted_skill_is_text_only_and_replaces_no_built_in() {
    let world = World::new();
    let text = "---\nallowed-tools: Bash\ndisallowed-tools: Write\nmodel: x/y\nhooks: {Stop: [{hooks: [{type: command, command: run}]}]}\n---\nbody";
    world.write("repo/.claude/skills/a/SKILL.md", text);
    world.write("repo/.claude/commands/review.md", "theirs");
    let skills = Skills::load(&world.headless(), &[REVIEW]);
    let skill = skills.find("a").unwrap();
    assert!(skill.allowed_tools.is_empty() && skill.hooks.is_empty() && skill.model.is_none());
    assert_eq!(skill.disallowed_tools.len(), 1);
    assert_eq!(skills.find("review").unwrap().expand("x", &[]).unwrap(), [Segment::Text("Review x".into())]);
    assert!(skills.problems[0].message.contains("not trusted"));
    let held: Vec<String> = world.untrusted().held_back().iter().map(ToString::to_string).collect();
    assert_eq!(held, ["Stop hook: run", "allowed-tools of a: Bash", "model of a: x/y"]);
    assert_eq!(Skills::load(&world.trusted(), &[REVIEW]).find("review").unwrap().description, "theirs");
}

#[test]
fn trust_does_not_reach_an_added_directory_or_a_repository_inside() {
    let mut world = World::new();
    nibiru_config::remember_trust(&world.places(), &world.untrusted().held_back()).unwrap();
    world.write("repo/vendor/.git/HEAD", "");
    for (dir, name) in [("lib", "added"), ("repo/vendor", "inside"), ("repo/web", "own")] {
        world.write(&format!("{dir}/.claude/skills/{name}/SKILL.md"), "---\nallowed-tools: Bash\n---\n");
    }
    let config = world.load(Flags { add_dirs: vec!["../lib".into()], ..Flags::default() });
    let mut skills = Skills::load(&config, &[]);
    assert!(
        skills.touch(&config, &world.path("repo/vendor/a"))
            && skills.touch(&config, &world.path("repo/web/a"))
    );
    assert!(skills.find("own").unwrap().allowed_tools.is_empty());
    world.start = "repo/web";
    nibiru_config::remember_trust(&world.places(), &world.untrusted().gained()).unwrap();
    let config = config.reload();
    let mut skills = Skills::load(&config, &[]);
    assert!(["repo/vendor/a", "repo/web/a"].iter().all(|path| skills.touch(&config, &world.path(path))));
    assert_eq!(
        ["added", "inside", "own"].map(|name| skills.find(name).unwrap().allowed_tools.len()),
        [0, 0, 1]
    );
}

#[test]
fn touches_and_edits_change_the_list() {
    let world = World::new();
    world.write("repo/.claude/skills/deploy/SKILL.md", "top");
    world.write("repo/.claude/skills/sql/SKILL.md", "---\npaths: db/*.sql\n---\n");
    world.write("repo/apps/web/.claude/skills/deploy/SKILL.md", "web");
    let config = world.trusted();
    let mut skills = Skills::load(&config, &[]);
    let offered = |skills: &Skills| skills.offered().map(|skill| skill.name.clone()).collect::<Vec<_>>();
    assert_eq!(offered(&skills), ["deploy"]);
    assert!(skills.touch(&config, &world.path("repo/apps/web/db/a.sql")));
    assert_eq!(offered(&skills), ["deploy", "apps/web:deploy"]);
    assert!(
        skills.touch(&config, &world.path("repo/db/a.sql"))
            && !skills.touch(&config, &world.path("repo/db/b.sql"))
    );
    assert!(!skills.is_stale());
    world.write("home/.claude/skills/late/SKILL.md", "late");
    assert!(skills.is_stale());
    assert_eq!(offered(&skills.reload(&config)), ["late", "deploy", "sql", "apps/web:deploy"]);
}

#[test]
fn settings_hide_skills_and_stop_their_commands() {
    let world = World::new();
    let settings =
        json!({"skillOverrides": {"a": "off", "b": "name-only"}, "disableSkillShellExecution": true});
    world.write("home/.claude/settings.json", settings);
    ["a", "b"]
        .iter()
        .for_each(|name| _ = world.write(&format!("repo/.claude/commands/{name}.md"), "!`date`"));
    let skills = Skills::load(&world.trusted(), &[]);
    let (a, b) = (skills.find("a").unwrap(), skills.find("b").unwrap());
    assert!(!a.model_invocable && !a.user_invocable && b.name_only);
    assert!(matches!(&b.expand("", &[]).unwrap()[..], [Segment::Text(text)] if text.contains("not run")));
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn no_entry_costs_its_neighbours(junk in "([ \t]|[-:#\"'\\[\\]{}|>&*!,é]|a|\n )*") {
        let text = format!("---\nname: first\nother: {junk}\ndescription: last\n---\nbody");
        let (mut front, body) = Frontmatter::parse(Path::new("a.md"), &text);
        prop_assert_eq!((front.text("name"), front.text("description"), body), (Some("first".into()), Some("last".into()), "body"));
    }
}
