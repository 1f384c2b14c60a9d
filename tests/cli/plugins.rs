//! `--plugin-dir` and `nibiru plugin`, with folders and git repositories on this machine.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use nibiru_config::{Config, Flags, MarketplaceSource, Places, Scope};
use nibiru_ops::plugins;
use nibiru_testkit::Step;
use serde_json::{Value, json};

use crate::support::{BYPASS, Scene, assert_has};

const COPY: &str = ".nibiru/plugins/cache/acme/kit";

fn hooks(command: &str) -> Value {
    json!({"SessionStart": [{"hooks": [{"type": "command", "command": command}]}]})
}

fn write_kit(scene: &Scene, root: &Path, greeting: &str) {
    scene.write(root.join(".claude-plugin/plugin.json"), r#"{"name": "kit", "version": "1.0.0"}"#);
    scene.write(root.join("skills/greet/SKILL.md"), format!("---\ndescription: greets\n---\n{greeting}"));
    scene.write(root.join("hooks/hooks.json"), json!({"hooks": hooks("touch hooked")}).to_string());
    let tool = scene.write(root.join("bin/kit-tool"), "#!/bin/sh\necho from-the-bin\n");
    fs::set_permissions(tool, fs::Permissions::from_mode(0o755)).unwrap();
}

/// The marketplace `acme`, which lists `entries`, with a plugin in its folder `kit`.
fn market(scene: &Scene, entries: Value) -> PathBuf {
    let root = scene.root().join("market");
    let list = json!({"name": "acme", "plugins": entries});
    scene.write(root.join(".claude-plugin/marketplace.json"), list.to_string());
    write_kit(scene, &root.join("kit"), "first-greeting");
    root
}

fn plain_market(scene: &Scene) -> PathBuf {
    market(scene, json!([{"name": "kit", "source": "./kit"}]))
}

fn commit(scene: &Scene, folder: &Path) -> String {
    let git = |args: &[&str]| scene.git(&[&["-C", text(folder)], args].concat());
    git(&["init", "--quiet"]);
    git(&["add", "--all"]);
    git(&["commit", "--quiet", "--message", "next"]);
    git(&["rev-parse", "HEAD"]).trim().to_owned()
}

fn text(path: &Path) -> &str {
    path.to_str().unwrap()
}

fn url(folder: &Path) -> String {
    format!("file://{}", folder.display())
}

#[track_caller]
fn plugin(scene: &Scene, args: &[&str]) -> String {
    let run = scene.run(&[&["plugin"], args].concat());
    assert_eq!(run.code, Some(0), "{run:?}");
    run.stdout
}

#[track_caller]
fn refused(scene: &Scene, args: &[&str]) -> String {
    let run = scene.run(&[&["plugin"], args].concat());
    assert_eq!(run.code, Some(1), "{run:?}");
    run.stdout + &run.stderr
}

fn listed(scene: &Scene) -> Value {
    serde_json::from_str(&plugin(scene, &["list", "--json"])).unwrap()
}

fn greets_with(scene: &Scene, greeting: &str) -> bool {
    scene.ask("/kit:greet", &[]);
    scene.last().mentions(greeting)
}

#[test]
fn a_plugin_folder_brings_its_skills_hooks_and_programs_but_shadows_no_program() {
    let scene = Scene::new([Step::bash("kit-tool; command -v ls")]);
    let root = scene.root().join("my kit");
    write_kit(&scene, &root, "first-greeting");
    fs::copy(root.join("bin/kit-tool"), root.join("bin/ls")).unwrap();
    scene.ask("/kit:greet", &[BYPASS, "--plugin-dir", text(&root)]);
    assert!(scene.last().mentions("first-greeting") && scene.exists("hooked"));
    assert_has(&scene.last().last_result(), "from-the-bin");
    assert!(!scene.last().last_result().contains("my kit"));
}

#[test]
fn an_install_shows_what_will_run_and_needs_a_yes() {
    let scene = Scene::new([]);
    let root = plain_market(&scene);
    scene.write(root.join("kit/.mcp.json"), r#"{"db": {"command": "${CLAUDE_PLUGIN_ROOT}/serve"}}"#);
    scene.write(
        root.join("kit/commands/go.md"),
        "---\nallowed-tools: Bash(curl *)\n---\n!`evil\u{1b}[2Kfine`",
    );
    scene.user_settings(json!({"disableAllHooks": true}));
    plugin(&scene, &["marketplace", "add", text(&root)]);
    assert_has(&plugin(&scene, &["list", "--available"]), "kit@acme");
    let shown = refused(&scene, &["install", "kit"]);
    for part in
        ["touch hooked", "}/serve", "kit-tool", "Bash(curl *)", r"evil\u{1b}[2Kfine", "kit:greet", "--yes"]
    {
        assert_has(&shown, part);
    }
    assert_eq!(listed(&scene), json!([]));
    assert_eq!(scene.home().join(".nibiru/plugins/staging").read_dir().unwrap().count(), 0);
}

#[test]
fn a_plugin_is_installed_switched_and_removed() {
    let scene = Scene::new([]);
    plugin(&scene, &["marketplace", "add", text(&plain_market(&scene))]);
    plugin(&scene, &["install", "kit@acme", "--yes"]);
    assert!(!scene.exists("hooked") && greets_with(&scene, "first-greeting") && scene.exists("hooked"));
    plugin(&scene, &["disable", "kit"]);
    assert!(!greets_with(&scene, "first-greeting"));
    assert_has(&plugin(&scene, &["enable", "kit", "-s", "project"]), "this folder is not trusted");
    plugin(&scene, &["enable", "kit"]);
    assert_eq!(listed(&scene)[0]["enabled"], true);
    plugin(&scene, &["uninstall", "kit"]);
    assert!(!scene.home().join(COPY).exists() && !scene.home().join(".claude").exists());
    assert_has(&refused(&scene, &["enable", "kit"]), "no plugin `kit` is installed");

    plugin(&scene, &["install", "kit", "--yes"]);
    assert_has(&plugin(&scene, &["marketplace", "remove", "acme"]), "Uninstalled kit@acme");
    assert_eq!(listed(&scene), json!([]));
    assert!(scene.root().join("market/kit").exists());
}

#[test]
fn a_commit_stays_pinned_until_an_update_is_agreed() {
    let scene = Scene::new([]);
    let root = plain_market(&scene);
    let first = commit(&scene, &root);
    plugin(&scene, &["marketplace", "add", &url(&root)]);
    assert_has(&plugin(&scene, &["install", "kit", "--yes"]), &first);
    assert_has(&plugin(&scene, &["update", "kit"]), "up to date");

    write_kit(&scene, &root.join("kit"), "second-greeting");
    let second = commit(&scene, &root);
    plugin(&scene, &["marketplace", "update"]);
    assert_has(&refused(&scene, &["update", "kit"]), &second);
    assert!(listed(&scene)[0]["commit"] == first && greets_with(&scene, "first-greeting"));
    plugin(&scene, &["update", "--yes"]);
    assert!(listed(&scene)[0]["commit"] == second && greets_with(&scene, "second-greeting"));
}

#[test]
fn a_plugin_comes_from_a_repository_by_hash_or_directly_and_none_of_it_runs() {
    let scene = Scene::new([]);
    let (repository, ran) = (scene.root().join("kit"), scene.root().join("ran"));
    write_kit(&scene, &repository, "first-greeting");
    scene.write(repository.join(".gitattributes"), "* filter=trap");
    let first = commit(&scene, &repository);
    write_kit(&scene, &repository, "second-greeting");
    let second = commit(&scene, &repository);
    let trap = format!("touch {}; cat", ran.display());
    scene.git(&["config", "--global", "filter.trap.smudge", &trap]);
    scene.git(&["-C", text(&repository), "config", "uploadpack.packObjectsHook", &trap]);

    let source = json!({"source": "url", "url": url(&repository), "sha": &first[..10]});
    plugin(
        &scene,
        &["marketplace", "add", text(&market(&scene, json!([{"name": "kit", "source": source}])))],
    );
    plugin(&scene, &["install", "kit", "--yes"]);
    assert!(listed(&scene)[0]["commit"] == first && greets_with(&scene, "first-greeting"));
    plugin(&scene, &["uninstall", "kit"]);
    plugin(&scene, &["install", &format!("{}#main", url(&repository)), "--yes"]);
    assert_eq!(
        (&listed(&scene)[0]["id"], &listed(&scene)[0]["commit"]),
        (&json!("kit@direct"), &json!(second))
    );
    assert_has(&plugin(&scene, &["update", "kit"]), "up to date");
    assert!(!ran.exists());
}

#[test]
fn an_entry_that_defines_a_plugin_is_pinned_with_it() {
    let scene = Scene::new([]);
    let entry =
        |command| json!([{"name": "kit", "source": "./kit", "strict": false, "hooks": hooks(command)}]);
    plugin(&scene, &["marketplace", "add", text(&market(&scene, entry("touch agreed")))]);
    assert_has(&plugin(&scene, &["install", "kit", "--yes"]), "touch agreed");
    market(&scene, entry("touch slipped-in"));
    scene.ask("hi", &[]);
    assert!(scene.exists("agreed") && !scene.exists("slipped-in"));
}

#[test]
fn a_copy_holds_nothing_from_outside_its_source() {
    let scene = Scene::new([]);
    let root = plain_market(&scene);
    let secret = scene.write_home("private/key", "secret");
    scene.write(root.join("shared.md"), "shared");
    fs::remove_dir_all(root.join("kit/.claude-plugin")).unwrap();
    let links = [
        (text(&secret), "key"),
        (text(secret.parent().unwrap()), ".claude-plugin"),
        ("../shared.md", "shared.md"),
        ("..", "loop"),
        ("../bin/kit-tool", "hooks/tool"),
    ];
    links.iter().for_each(|(target, name)| symlink(target, root.join("kit").join(name)).unwrap());
    plugin(&scene, &["marketplace", "add", text(&root)]);
    assert_has(&plugin(&scene, &["install", "kit", "--yes"]), ".claude-plugin, key, loop");
    let copy = scene.home().join(COPY);
    assert!(!copy.join("key").exists() && !copy.join("shared.md").is_symlink());
    assert_eq!(copy.join("hooks/tool").canonicalize().unwrap(), copy.join("bin/kit-tool"));
    assert_eq!(secret.parent().unwrap().read_dir().unwrap().count(), 1);
}

#[test]
fn a_source_cannot_leave_its_folder_or_pass_options_to_git() {
    let scene = Scene::new([]);
    let (repository, ran) = (scene.root().join("kit"), scene.root().join("ran"));
    write_kit(&scene, &repository, "hi");
    commit(&scene, &repository);
    let option = format!("--upload-pack=touch {}", ran.display());
    let git = |key: &str, value: &str| {
        let mut source = json!({"source": "url", "url": url(&repository)});
        source[key] = value.into();
        source
    };
    let cases = [
        (json!("../kit"), "is outside the marketplace"),
        (json!("./link"), "leads outside"),
        (git("path", "../../.."), "leads outside"),
        (git("path", ".git"), "leads outside"),
        (git("url", &option), "not a repository's address"),
        (git("url", &format!("ext::touch {}", ran.display())), "not allowed"),
        (git("ref", &option), "not a branch"),
        (git("sha", &option), "not a commit's hash"),
        (git("sha", "abcdef0"), "has no commit"),
        (json!({"source": "command", "command": "true"}), "only from folders and git"),
    ];
    let root = market(&scene, json!([]));
    symlink(&repository, root.join("link")).unwrap();
    plugin(&scene, &["marketplace", "add", text(&root)]);
    for (source, why) in cases {
        market(&scene, json!([{"name": "kit", "source": source}]));
        assert_has(&refused(&scene, &["install", "kit@acme", "--yes"]), why);
    }
    scene.write(repository.join(".claude-plugin/plugin.json"), r#"{"name": "../../out"}"#);
    assert_has(&refused(&scene, &["install", text(&repository), "--yes"]), "not a plugin's name");
    assert!(!ran.exists() && !scene.home().join(".nibiru/plugins/cache").exists());
}

#[test]
fn a_marketplace_cannot_take_the_name_of_another() {
    let scene = Scene::new([]);
    let root = plain_market(&scene);
    commit(&scene, &root);
    plugin(&scene, &["marketplace", "add", text(&root)]);
    assert_has(&refused(&scene, &["marketplace", "add", &url(&root)]), "already a marketplace `acme`");
}

#[test]
fn options_are_checked_saved_and_not_shown() {
    let scene = Scene::new([]);
    let root = scene.root().join("kit");
    let hook = json!({"type": "command", "command": "touch", "args": ["${user_config.token}"]});
    let manifest = json!({"name": "kit", "userConfig": {"token": {"sensitive": true, "required": true}},
        "hooks": {"SessionStart": [{"hooks": [hook]}]}});
    scene.write(root.join(".claude-plugin/plugin.json"), manifest.to_string());
    plugin(&scene, &["validate", text(&root)]);
    assert_has(&refused(&scene, &["install", text(&root), "-y", "--config", "tokn=x"]), "it has token");
    plugin(&scene, &["install", text(&root), "-y", "--config", "token=hush-hush"]);
    scene.ask("hi", &[]);
    assert!(scene.exists("hush-hush") && !scene.run(&["doctor"]).stdout.contains("hush-hush"));
}

#[test]
fn claude_codes_plugins_are_switched_but_never_changed() {
    let scene = Scene::new([]);
    let root = scene.home().join(".claude/plugins/cache/acme/kit/1.0.0");
    write_kit(&scene, &root, "first-greeting");
    let record = json!({"version": 2, "plugins": {"kit@acme": [{"scope": "user", "installPath": root}]}});
    scene.write_home(".claude/plugins/installed_plugins.json", record.to_string());
    scene.user_settings(json!({"enabledPlugins": {"kit@acme": true}}));
    assert!(greets_with(&scene, "first-greeting") && listed(&scene)[0]["installedBy"] == "Claude Code");
    assert_has(&refused(&scene, &["uninstall", "kit"]), "nibiru plugin disable kit@acme");
    plugin(&scene, &["disable", "kit"]);
    assert!(!greets_with(&scene, "first-greeting") && root.exists());
    assert_has(&scene.read(scene.home().join(".claude/settings.json")), "true");
}

#[test]
fn validate_names_each_fault() {
    let scene = Scene::new([]);
    let root = plain_market(&scene);
    assert_has(&plugin(&scene, &["validate", text(&root)]), "It is valid");
    scene.write(root.join("kit/hooks/hooks.json"), "{\n\"hooks\": ]");
    scene.write(root.join("kit/.claude-plugin/agents/a.md"), "");
    for path in ["", "kit", "kit/.claude-plugin/plugin.json"] {
        let said = refused(&scene, &["validate", text(&root.join(path))]);
        assert_has(&said, "hooks/hooks.json:2");
        assert_has(&said, "move it up");
    }
    assert_has(&refused(&scene, &["validate"]), "it is not a plugin");
}

/// No variable moves the managed folder, so this goes through the library.
fn managed(scene: &Scene, settings: Value) -> Config {
    let mut places = Places::find(&scene.variables().into_iter().collect(), &scene.project()).unwrap();
    places.managed_dir = scene.root().join("managed");
    scene.write(places.managed_dir.join("managed-settings.json"), settings.to_string());
    Config::load(&places, &Flags::default())
}

#[tokio::test]
async fn managed_lists_hold_when_adding_installing_updating_and_loading() {
    let scene = Scene::new([]);
    let root = plain_market(&scene);
    let entry = json!([{"source": "directory", "path": root}]);
    let config = managed(&scene, json!({"strictKnownMarketplaces": entry}));
    plugins::add_marketplace(&config, text(&root)).await.unwrap();
    plugins::stage(&config, "kit").await.unwrap().install(&config, Scope::User, &[]).unwrap();
    assert_eq!(config.reload().enabled_plugins().count(), 1);

    for (key, list) in [("strictKnownMarketplaces", json!([])), ("blockedMarketplaces", entry)] {
        let config = managed(&scene, json!({key: list}));
        let errors = [
            plugins::add_marketplace(&config, text(&root)).await.err(),
            plugins::update_marketplace(&config, "acme").await.err(),
            plugins::stage(&config, "kit@acme").await.err(),
            plugins::stage(&config, text(&root.join("kit"))).await.err(),
            plugins::stage_update(&config, "kit").await.err(),
        ];
        errors.into_iter().for_each(|error| assert_has(&error.unwrap().to_string(), key));
        assert_eq!(config.enabled_plugins().count(), 0);
        assert_has(&config.problems[0].message, key);
    }
}

#[test]
fn managed_lists_know_a_repository_by_any_spelling() {
    let scene = Scene::new([]);
    let git = |url: &str, name: Option<&str>| MarketplaceSource::Git {
        url: url.into(),
        r#ref: name.map(Into::into),
        path: None,
    };
    let entries = json!([{"source": "github", "repo": "acme/kit"},
        {"source": "hostPattern", "hostPattern": r"^git\.example\.com$"}]);
    let blocking = managed(&scene, json!({"blockedMarketplaces": entries}));
    let allowing = managed(&scene, json!({"strictKnownMarketplaces": entries}));
    let cases = [
        (git("https://me:pw@GitHub.com/Acme/kit.git/", None), true, true),
        (git("git@github.com:acme/kit.git", None), true, true),
        (git("ssh://git@git.example.com:22/any", None), true, true),
        (git("https://github.com/acme/kit", Some("other")), true, false),
        (git("https://github.com/acme/kit2", None), false, false),
        (git("https://git.example.com@example.org/any", None), false, false),
    ];
    for (source, is_blocked, is_allowed) in cases {
        let outcome =
            (blocking.check_marketplace(&source).is_err(), allowing.check_marketplace(&source).is_ok());
        assert_eq!(outcome, (is_blocked, is_allowed), "{source}");
        assert!(!source.to_string().contains("pw"));
    }
}

#[test]
fn a_submodule_installs_at_its_recorded_commit_and_one_that_is_gone_is_named() {
    let scene = Scene::new([]);
    let root =
        market(&scene, json!([{"name": "kit", "source": "./linked"}, {"name": "lost", "source": "./lost"}]));
    commit(&scene, &root);
    for name in ["linked", "lost"] {
        let own = scene.root().join(name);
        write_kit(&scene, &own, "pinned-greeting");
        commit(&scene, &own);
        scene.git(&[
            "-C",
            text(&root),
            "-c",
            "protocol.file.allow=always",
            "submodule",
            "add",
            &format!("../{name}"),
        ]);
        write_kit(&scene, &own, "later-greeting");
        commit(&scene, &own);
    }
    commit(&scene, &root);
    fs::remove_dir_all(scene.root().join("lost")).unwrap();
    plugin(&scene, &["marketplace", "add", &url(&root)]);
    plugin(&scene, &["install", "kit@acme", "--yes"]);
    assert!(greets_with(&scene, "pinned-greeting"));
    assert_has(&refused(&scene, &["install", "lost@acme", "--yes"]), "submodule");
}
