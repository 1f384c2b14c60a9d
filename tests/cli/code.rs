//! Errors that come with an edit, outlines, and the LSP tool.

use nibiru_testkit::Step;
use serde_json::{Value, json};

use crate::support::{BYPASS, Scene, assert_has, read, write};

const SERVER: &str = include_str!("../../crates/code/tests/server.sh");

fn edit(path: &str, old: &str, new: &str) -> Step {
    Step::call("Edit", json!({"file_path": path, "old_string": old, "new_string": new}))
}

/// What came with the results in this request.
fn news(scene: &Scene, request: usize) -> String {
    scene.server.request(request).history().last().unwrap().to_string()
}

fn scripted_server() -> Value {
    json!({"x": {"command": "bash", "args": ["-c", SERVER], "extensionToLanguage": {".x": "x"}}})
}

#[test]
fn a_syntax_error_is_told_once_after_an_edit_or_a_command() {
    let fixed_at_once = edit("c.json", "1}", "1")
        .and_call("Edit", json!({"file_path": "c.json", "old_string": "1", "new_string": "2}"}));
    let scene = Scene::new([
        edit("a.py", "2)", "2"),
        edit("a.py", "y = 3", "y = 4"),
        Step::bash("sed -i s/2]/2/ b.yaml"),
        fixed_at_once,
        Step::text("Done."),
    ]);
    scene.write("a.py", "x = max(1, 2)\ny = 3\n");
    scene.write("b.yaml", "a: [1, 2]\n");
    scene.write("c.json", "{\"a\": 1}\n");
    scene.ask("go", &[BYPASS]);
    assert_has(&news(&scene, 1), "syntax errors:\\na.py:1");
    assert_has(&news(&scene, 3), "syntax errors:\\nb.yaml:1");
    assert!(!news(&scene, 2).contains("syntax") && !news(&scene, 4).contains("syntax"));
}

#[test]
fn a_server_from_the_settings_or_a_plugin_runs_only_in_a_trusted_folder() {
    for (is_of_plugin, is_trusted) in [(false, true), (true, true), (false, false)] {
        let scene = Scene::new([edit("a.x", "fine", "BADnew"), Step::text("Done.")]);
        scene.write("a.x", "BADold fine");
        let mut flags = vec![BYPASS];
        flags.extend(is_trusted.then_some("--trust"));
        if is_of_plugin {
            scene.write("plug/.lsp.json", scripted_server().to_string());
            flags.extend(["--plugin-dir", "plug"]);
        } else {
            scene.user_settings(json!({"lspServers": scripted_server()}));
        }
        scene.ask("go", &flags);
        let told = scene.last().user_texts().join("\n");
        assert_eq!((told.contains("a.x:1: BADnew"), told.contains("BADold")), (is_trusted, false), "{told}");
    }
}

#[test]
fn a_crash_is_reported_to_the_model_and_the_user_once() {
    let scene = Scene::new([write("a.x", "CRASH"), write("b.x", "CRASH"), Step::text("Done.")]);
    scene.user_settings(json!({"lspServers": scripted_server()}));
    let run = scene.ask("go", &[BYPASS, "--trust"]);
    assert_has(&news(&scene, 1), "has not checked these changes");
    assert_eq!(run.stderr.matches("The language server x stopped").count(), 1, "{}", run.stderr);
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_server_cannot_change_the_project() {
    let scene = Scene::new([write("a.x", "BADnew"), Step::text("Done.")]);
    let mut servers = scripted_server();
    servers["x"]["env"] = json!({"PID_FILE": "planted"});
    scene.user_settings(json!({"lspServers": servers}));
    scene.ask("go", &[BYPASS, "--trust"]);
    assert!(news(&scene, 1).contains("a.x:1: BADnew") && !scene.exists("planted"));
}

#[test]
fn a_long_files_first_page_has_an_outline_of_the_rest() {
    let scene = Scene::new([read("long.py"), Step::text("Done.")]);
    let body = "    x = 'some text that takes up room in the file'\n".repeat(99);
    scene.write("long.py", (0..60).map(|n| format!("def f{n}():\n{body}")).collect::<String>());
    scene.ask("go", &[BYPASS]);
    let result = scene.last().last_result();
    let (_, rest) = result.split_once("[An outline of the rest:]").unwrap();
    assert!(rest.ends_with("5901\tdef f59():") && !rest.contains("f0()"), "{rest}");
}

/// Against the real servers that `.ci/lsp` puts on `PATH`.
mod outside {
    use super::*;

    /// `files` are a library with `total` in it, its user, and what else the project needs.
    fn exercise(server: Option<Value>, files: &[(&str, &str)], breaking: [&str; 2]) {
        let [(library, before), (user, _), ..] = *files else { panic!("two files are needed") };
        let lsp = |operation| {
            Step::call(
                "LSP",
                json!({"operation": operation, "filePath": library, "symbol": "total", "newName": "sum_up"}),
            )
        };
        let scene = Scene::new([
            lsp("findReferences"),
            lsp("hover"),
            edit(library, breaking[0], breaking[1]),
            edit(library, breaking[1], breaking[0]),
            lsp("rename"),
            Step::text("Done."),
        ]);
        scene.server.push([Step::text("Untested.")]);
        let scene = scene.with("PATH", &std::env::var("PATH").unwrap());
        for (name, text) in files {
            scene.write(name, text);
        }
        if let Some(server) = server {
            scene.user_settings(json!({"lspServers": {"chosen": server}}));
        }
        scene.ask("go", &["--permission-mode", "acceptEdits", "--trust"]);
        let results = scene.last().results();
        assert_has(&results[0], &format!("{user}:"));
        assert_has(&results[1], "total");
        assert_has(&news(&scene, 3), &format!("\\n{user}:"));
        assert!(
            !news(&scene, 3).contains("never_defined")
                && !news(&scene, 4).contains("errors")
                && !news(&scene, 5).contains("errors")
        );
        assert_eq!(scene.read(library), before.replacen("total", "sum_up", 1));
        assert!(scene.read(user).contains("sum_up(3)") && scene.read(user).contains("\"total\""));
        scene.run(&["undo", "--yes"]);
        assert_eq!(scene.read(user), files[1].1);
    }

    const PYTHON: [(&str, &str); 2] = [
        ("cart.py", "def total(price: int) -> int:\r\n    return price\r\n\r\nold: int = never_defined\r\n"),
        ("shop.py", "from cart import total\n\nprint(\"é😀\", \"total\", total(3))\n"),
    ];

    #[test]
    #[ignore = "needs the language servers of .ci/lsp"]
    fn ty_is_found_by_itself() {
        exercise(None, &PYTHON, ["price: int)", "price: int, rate: int)"]);
    }

    #[test]
    #[ignore = "needs the language servers of .ci/lsp"]
    fn pyright_is_named_in_the_settings() {
        let server = json!({"command": "pyright-langserver", "args": ["--stdio"], "extensionToLanguage": {".py": "python"}});
        exercise(Some(server), &PYTHON, ["price: int)", "price: int, rate: int)"]);
    }

    #[test]
    #[ignore = "needs the language servers of .ci/lsp"]
    fn typescript_is_found_by_itself() {
        let files = [
            ("cart.ts", "export function total(price: number) {\n  return price + never_defined;\n}\n"),
            ("shop.ts", "import { total } from './cart';\nexport const all = [\"total\", total(3)];\n"),
            ("tsconfig.json", "{}"),
        ];
        exercise(None, &files, ["price: number)", "price: number, rate: number)"]);
    }
}
