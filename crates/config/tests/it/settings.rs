use std::time::Duration;

use nibiru_config::{Flags, Layer, Level, Scope, Settings};
use nibiru_policy::Mode;
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::world::{World, rules, seeded, utf16};

#[test]
fn with_no_files_all_is_default() {
    let config = World::new().headless();
    assert_eq!(config.settings, Settings::default());
    assert!(config.problems.is_empty() && !config.denies_unknown && !config.is_stale());
    assert_eq!(config.held_back_notice(), None);
    assert_eq!(config.get("autoCompactEnabled").unwrap().value, true);
}

#[test]
fn each_layer_beats_those_below_and_lists_add_up() {
    let world = World::new();
    let files = [
        "home/.claude/settings.json",
        "home/.nibiru/settings.json",
        "repo/.claude/settings.json",
        "repo/.nibiru/settings.json",
        "repo/.claude/settings.local.json",
        "repo/.nibiru/settings.local.json",
        "repo/flag.json",
        "managed/managed-settings.json",
        "managed/managed-settings.d/10-a.json",
        "managed/managed-settings.d/20-b.json",
    ];
    world.write("repo/flag.json", "");
    let flags = Flags { trust: true, settings: Some("flag.json".into()), ..Flags::default() };
    for (count, file) in (1..).zip(files) {
        let path = world
            .write(file, json!({"model": file, "fallbackModel": [file], "claudeMdExcludes": ["all", file]}));
        let config = world.load(flags.clone());
        assert_eq!(config.settings.model.as_deref(), Some(file));
        assert_eq!(config.settings.fallback_model, [file]);
        assert_eq!(config.settings.claude_md_excludes, [&["all"], &files[..count]].concat());
        assert_eq!(config.get("model").unwrap().sources[0].path, path);
        assert_eq!(config.get("claudeMdExcludes").unwrap().sources.len(), count);
    }
}

#[test]
fn a_file_as_people_save_it_reads_like_a_clean_one() {
    let text =
        "{\r\n  // why\r\n  \"model\": 5,\r\n  \"permissions\": {\"deny\": [\"Bash(touch *)\",]},\r\n}\r\n";
    for bytes in [text.into(), format!("\u{feff}{text}").into_bytes(), utf16(text)] {
        let world = World::new();
        world.write_bytes("home/.claude/settings.json", &bytes);
        let config = world.trusted();
        assert_eq!(rules(&config), ["deny Bash(touch *)"]);
        assert!(config.rules[0].origin.to_string().ends_with("settings.json:4"));
        let expected = "home/.claude/settings.json:3: model: found integer `5`, expected a string";
        assert_eq!(world.shown(&config.problems), [expected]);
        assert!(!config.denies_unknown);
    }
}

#[test]
fn a_bad_entry_costs_only_itself() {
    let world = World::new();
    world.write(
        "home/.claude/settings.json",
        r#"{"env": {"A": 1, "B": [], "C=D": "x", "E": true},
            "permissions": {"allow": ["Read", 7, "Bash(ls", "*"], "deny": "WebFetch", "defaultMode": "plan", "Ask": []},
            "checks": ["a", {"command": "b", "paths": ["*.rs"], "timeout": 9}, {"paths": []}],
            "allowedMcpServers": [{"nome": "x"}], "effortLevel": "most", "sandbox": {"enabled": true, "network": []},
            "mcpServers": {}, "spinnerVerbs": []}"#,
    );
    let config = world.trusted();
    assert_eq!(rules(&config), ["allow Read", "deny WebFetch"]);
    assert_eq!(
        (config.env.get("A"), config.env.get("B"), config.env.get("E")),
        (Some("1"), None, Some("true"))
    );
    let settings = &config.settings;
    assert_eq!(settings.permissions.default_mode, Some(Mode::Plan));
    assert_eq!(
        settings.checks.iter().map(|check| check.timeout).collect::<Vec<_>>(),
        [None, Some(Duration::from_secs(9))]
    );
    assert_eq!(settings.allowed_mcp_servers, Some(vec![]), "a typo must not lift the limit");
    assert!(settings.sandbox.enabled && settings.effort_level.is_none());
    let lines = |level| {
        config.problems.iter().filter(|it| it.level == level).map(|it| it.line.unwrap()).collect::<Vec<_>>()
    };
    assert_eq!(lines(Level::Warning), [1, 1, 2, 2, 2, 3, 4, 4, 4]);
    assert_eq!(lines(Level::Note), [2, 5, 5]);
}

#[test]
fn a_file_that_cannot_be_read_leaves_its_denies_unknown() {
    for text in [
        r#"{"permissions": {"deny": ["Bash"#,
        "[]",
        r#"{"permissions": ["Bash"]}"#,
        &"[".repeat(100_000),
        &" ".repeat(5 << 20),
    ] {
        let world = World::new();
        world.write("repo/.claude/settings.json", text);
        world.write("home/.claude/settings.json", json!({"model": "kept"}));
        let config = world.untrusted();
        assert!(config.denies_unknown);
        assert!(config.problems.iter().any(|problem| problem.message.contains("deny rules are unknown")));
        assert_eq!(config.settings.model.as_deref(), Some("kept"));
    }
    assert!(
        World::new().load(Flags { settings: Some("gone.json".into()), ..Flags::default() }).denies_unknown
    );
}

#[test]
fn a_value_that_can_mean_only_one_thing_is_taken() {
    let world = World::new();
    let settings = json!({"bashOutputMaxChars": 45.0, "verbose": "True", "model": " ", "agent": "a ",
        "permissions": {"defaultMode": "plan ", "deny": ["Bash(rm\u{a0}*)"]},
        "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "x", "timeout": "20"}]}]}});
    world.write("home/.claude/settings.json", settings);
    let config = world.trusted();
    assert_eq!((&config.problems[..], rules(&config)), (&[][..], vec!["deny Bash(rm *)".to_owned()]));
    assert_eq!(config.hooks.iter().next().unwrap().timeout, Duration::from_secs(20));
    let settings = config.settings;
    assert_eq!((settings.bash_output_max_chars, settings.verbose), (Some(45), true));
    assert_eq!((settings.model, settings.agent.as_deref()), (None, Some("a")));
    assert_eq!(settings.permissions.default_mode, Some(Mode::Plan));
}

#[test]
fn a_second_permissions_block_does_not_erase_the_first() {
    let world = World::new();
    world.write(
        "home/.claude/settings.json",
        "{\"permissions\": {\"deny\": [\"Read\"]},\n\"permissions\": {\"deny\": [\"Edit\"]}}",
    );
    let config = world.trusted();
    assert_eq!(rules(&config), ["deny Read", "deny Edit"]);
    assert!(config.rules[1].origin.to_string().ends_with(":2"));
}

#[test]
fn a_flood_of_problems_is_cut_short_and_cannot_steer_the_terminal() {
    let world = World::new();
    world.write("home/.claude/settings.json", json!({"permissions": {"deny": vec!["\u{1b}[2J("; 1000]}}));
    let shown = world.shown(&world.trusted().problems);
    assert_eq!(shown.len(), 51);
    assert!(shown[50].ends_with("has 950 more problems") && !shown[0].contains('\u{1b}'));
}

#[test]
fn paths_start_from_their_file() {
    let world = World::new();
    let settings = json!({"permissions": {"deny": ["Read(/x)"], "additionalDirectories": ["../lib"]},
        "sandbox": {"filesystem": {"denyRead": ["./a", "~/b", "/c"]}}});
    world.write("home/.claude/settings.json", &settings);
    world.write("repo/.claude/settings.json", &settings);
    let config = world.load(Flags { trust: true, add_dirs: vec!["more".into()], ..Flags::default() });
    let paths = |paths: &[&str]| paths.iter().map(|path| world.path(path)).collect::<Vec<_>>();
    assert_eq!(
        config.rules.iter().map(|rule| rule.anchor.clone()).collect::<Vec<_>>(),
        paths(&["home/.claude", "repo"])
    );
    assert_eq!(
        config.settings.sandbox.filesystem.deny_read,
        paths(&["home/.claude/a", "home/b", "/c", "repo/a"])
    );
    assert_eq!(config.settings.permissions.additional_directories, paths(&["lib", "repo/more"]));
}

#[test]
fn nothing_overrides_managed_settings() {
    let world = World::new();
    let managed = json!({"allowManagedPermissionRulesOnly": true, "availableModels": ["a"], "permissions": {"allow": ["Read"]}});
    world.write("managed/managed-settings.json", managed);
    let user = json!({"allowManagedPermissionRulesOnly": false, "claudeMd": "x", "availableModels": ["b"],
        "permissions": {"allow": ["Bash"], "deny": ["Edit"]}});
    world.write("home/.claude/settings.json", user);
    let flags = Flags {
        allowed_tools: vec!["Write".into()],
        disallowed_tools: vec!["Bash(rm *),Grep".into()],
        ..Flags::default()
    };
    let config = world.load(flags.clone());
    assert_eq!(rules(&config), ["deny Edit", "allow Read", "deny Bash(rm *)", "deny Grep"]);
    assert_eq!((config.settings.available_models, config.settings.claude_md), (Some(vec!["a".into()]), None));
    let none =
        world.load(Flags { setting_sources: Some(Scope::parse_list("").unwrap()), ..Flags::default() });
    assert_eq!(rules(&none), ["allow Read"]);
}

#[test]
fn the_home_folder_does_not_count_twice() {
    let mut world = World::new();
    world.start = "home";
    world.write("home/.claude/settings.json", json!({"permissions": {"allow": ["Bash"], "deny": ["Edit"]}}));
    let config = world.untrusted();
    assert_eq!(rules(&config), ["allow Bash", "deny Edit"]);
    assert_eq!(config.held_back(), []);
}

#[test]
fn variables_move_the_folders() {
    let mut world = World::new();
    world.env.set("CLAUDE_CONFIG_DIR", world.path("c"));
    world.env.set("NIBIRU_HOME", world.path("n"));
    world.write("c/settings.json", json!({"model": "m"}));
    world.write("n/settings.json", json!({"theme": "light"}));
    let config = world.trusted();
    assert_eq!(
        (config.settings.model.as_deref(), config.settings.theme.as_deref()),
        (Some("m"), Some("light"))
    );
    assert_eq!(config.places.claude_state, world.path("c/.claude.json"));
}

#[test]
fn an_edit_makes_the_config_stale() {
    let world = World::new();
    let before = world.trusted();
    world.write("repo/.claude/settings.json", json!({"model": "a"}));
    assert!(before.is_stale());
    let after = before.reload();
    assert!(!after.is_stale());
    world.write("repo/.claude/settings.json", json!({"model": "longer"}));
    assert!(after.is_stale());
    assert_eq!(after.reload().settings.model.as_deref(), Some("longer"));
}

#[test]
fn the_list_names_files_and_hides_secrets() {
    let world = World::new();
    let user = json!({"env": {"MY_API_KEY": "sesame", "MAX_THINKING_TOKENS": 9}, "modelOverrides": {"a.1": "b"}, "verbose": false});
    world.write("home/.claude/settings.json", user);
    let config = world.load(Flags { settings: Some(r#"{"verbose": true}"#.into()), ..Flags::default() });
    let list: Vec<_> = config
        .list()
        .into_iter()
        .map(|it| (format!("{}={}", it.key, it.value), it.sources[0].layer))
        .collect();
    let expected = [
        ("env.MAX_THINKING_TOKENS=9", Layer::User),
        (r#"env.MY_API_KEY="(hidden)""#, Layer::User),
        (r#"modelOverrides.a.1="b""#, Layer::User),
        ("verbose=true", Layer::Flag),
    ];
    assert_eq!(list, expected.map(|(text, layer)| (text.to_owned(), layer)));
    assert_eq!(config.get("modelOverrides.a.1").unwrap().value, "b");
    assert_eq!((config.get("modle"), config.get("model.x")), (None, None));
    assert!(!format!("{config:?} {:?}", config.settings).contains("sesame"));
}

#[test]
fn the_published_schema_is_current() {
    nibiru_testkit::assert_is_current(
        "docs/settings.schema.json",
        &format!("{:#}\n", nibiru_config::schema()),
    );
}

/// One row for each key under `object`. The parts of a group, such as `sandbox`, each get their own.
fn rows_of(object: &Value, prefix: &str, definitions: &Value) -> String {
    let row = |(name, key): (&String, &Value)| {
        let kind =
            key["allOf"][0]["$ref"].as_str().and_then(|path| definitions.get(path.rsplit('/').next()?));
        if let Some(group) = kind.filter(|kind| kind["properties"].is_object()) {
            return rows_of(group, &format!("{prefix}{name}."), definitions);
        }
        let about = key["description"].as_str().unwrap_or_else(|| panic!("{name} has no description"));
        let default = match &key["default"] {
            value @ (Value::Bool(true) | Value::Number(_) | Value::String(_)) => {
                format!(" Default: `{value}`.")
            }
            _ => String::new(),
        };
        format!("- `{prefix}{name}`: {about}{default}\n")
    };
    object["properties"].as_object().unwrap().iter().map(row).collect()
}

#[test]
fn the_manuals_list_of_keys_is_current() {
    let schema = nibiru_config::schema();
    let head = "# Every setting\n\nThis page is generated from the code. A key with no default is off or empty. \
        [Settings](settings.md) says where to put them.\n\n";
    let rows = rows_of(&schema, "", &schema["definitions"]);
    nibiru_testkit::assert_is_current("docs/reference/setting-keys.md", &format!("{head}{rows}"));
}

fn any_json() -> impl Strategy<Value = Value> {
    let keys = "hooks|Stop|matcher|type|command|env|sandbox|network|filesystem|denyRead|checks|statusLine|attribution|model|x";
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        "command|.{0,4}".prop_map(Value::from)
    ];
    leaf.prop_recursive(6, 40, 5, move |inner| {
        prop_oneof![
            1 => prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            3 => prop::collection::vec((keys, inner), 0..5).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn no_neighbour_costs_a_good_entry(user in any_json(), flag in any_json()) {
        let object = |value: Value| if value.is_object() { value } else { json!({"checks": value}) };
        let mut user = object(user);
        user["permissions"] = json!({"deny": ["Bash"]});
        user["verbose"] = true.into();
        let world = World::new();
        world.write("home/.claude/settings.json", user);
        let config = world.load(Flags { settings: Some(object(flag).to_string()), ..Flags::default() });
        prop_assert_eq!(rules(&config), ["deny Bash"]);
        prop_assert!(config.settings.verbose && !config.denies_unknown);
    }
}
