//! What `docs/reference/from-claude-code.md` says of the command line.

use nibiru_testkit::{Server, Step};

use crate::support::{Scene, assert_has};

const PAGE: &str = include_str!("../../docs/reference/from-claude-code.md");

/// The names in a section's list of what is refused.
fn refused_in(section: &str) -> Vec<&'static str> {
    let mut lines = PAGE.split("\n## ").find(|part| part.starts_with(section)).unwrap().lines();
    lines.find(|line| line.starts_with("These are refused")).unwrap().split('`').skip(1).step_by(2).collect()
}

#[test]
fn all_that_is_listed_as_refused_says_so_and_reaches_no_model() {
    let (scene, names) = (Scene::new([]), [refused_in("Flags"), refused_in("Subcommands")].concat());
    assert!(names.len() > 40);
    for name in names {
        let run = scene.run(&name.split(' ').collect::<Vec<_>>());
        assert_has(&run.stderr, "nibiru has no ");
        assert_has(&run.stderr, name);
        assert_eq!(run.code, Some(1));
    }
    assert_has(&scene.run(&["auth", "status"]).stderr, "`nibiru models` shows");
    assert_eq!(scene.server.count(), 0);
    assert_eq!(scene.run(&["--", "update"]).stdout, "done\n");
}

#[test]
fn flags_and_variables_that_scripts_pass_are_taken() {
    let scene = Scene::on(Server::always(Step::bash("true"))).with("CLAUDE_CODE_MAX_TURNS", "2");
    let run = scene.run(&["-p", "go", "--no-chrome", "--exclude-dynamic-system-prompt-sections", "-d"]);
    assert_has(&run.stderr, "--debug is ignored");
    assert_has(&run.stdout, "Reached max turns (2)");
}

#[test]
fn a_call_for_help_or_a_misplaced_command_reaches_no_model() {
    let scene = Scene::new([]);
    assert_has(&scene.run(&["help"]).stdout, "Commands for your set-up:\n  doctor ");
    assert_has(&scene.run(&["help", "mcp"]).stdout, "Examples:\n  nibiru mcp add db");
    assert_has(&scene.run(&["mcp", "--help"]).stdout, "add-json");
    assert_has(&scene.run(&["--trust", "doctor"]).stderr, "put `doctor` first");
    assert_has(&scene.run(&["sesions", "list"]).stderr, "`sesions` is not a command");
    assert_has(&scene.run(&["fix", "it"]).stderr, "Put a prompt in quotes");
    assert_eq!(scene.server.count(), 0);
    assert_eq!(scene.run(&["-p", "doctor"]).stdout, "done\n");
}
