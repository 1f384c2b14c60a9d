use std::fs::File;
use std::os::unix::fs::symlink;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::{Project, utf16};

/// Its files were changed in this order.
fn project() -> Project {
    let project = Project::new();
    let files = [
        ("src/b.rs", "one\r\nneedle\r\nthree\r\nfour\r\nfive\r\nNeedle needle\r\n"),
        ("src/deep/a.rs", "needle\n"),
        (".hidden.md", "needle\n"),
        ("build/out.rs", "needle\n"),
        ("secret/key.rs", "needle\n"),
        (".git/hook.rs", "needle\n"),
        ("image.png", "\0needle\n"),
        (".gitignore", "build\n"),
    ];
    for ((name, text), second) in files.into_iter().zip(1..) {
        project.put(name, text);
        let time = SystemTime::UNIX_EPOCH + Duration::from_secs(second);
        File::open(project.path(name)).unwrap().set_modified(time).unwrap();
    }
    symlink("secret/key.rs", project.path("link.rs")).unwrap();
    symlink("secret", project.path("door")).unwrap();
    project
}

#[test]
fn glob_leaves_out_ignored_folders_and_denied_files() {
    let project = project();
    let glob = |pattern: &str| project.text("Glob", json!({"pattern": pattern}));
    assert_eq!(glob("*.rs"), "src/b.rs\nsrc/deep/a.rs");
    assert_eq!(glob("src/*.rs"), "src/b.rs");
    assert_eq!(glob("./src/**/*.{rs,md}"), "src/b.rs\nsrc/deep/a.rs");
    assert_eq!(glob(project.path("*/*.rs").to_str().unwrap()), "src/b.rs");
    assert_eq!(glob("nowhere/*"), "No files found.");
    project.refuses("Glob", json!({"pattern": "door/*"}), "denied");
    project.refuses("Glob", json!({"pattern": "[a"}), "Invalid `pattern`");
    project.refuses("Glob", json!({"pattern": "*", "path": "nowhere"}), "does not exist");
}

#[test]
fn an_ignored_folder_is_searched_when_it_is_asked_for() {
    let project = project();
    project.put(".gitignore", "build\n.env\ndist/**\n");
    for file in [".env", "dist/app/x.js", "venv/lib/y.py", "src/build/deep/z.c"] {
        project.put(file, "needle");
    }
    project.put("venv/.gitignore", "*\n");
    let glob = |input| project.text("Glob", input);
    assert_eq!(glob(json!({"pattern": ".env*"})), ".env");
    assert!(glob(json!({"pattern": "*.c"})).contains("Ignored folders were left out"));
    assert_eq!(glob(json!({"pattern": "**/build/**/*.c"})), "src/build/deep/z.c");
    for (folder, file) in [("build", "build/out.rs"), ("dist", "dist/app/x.js"), ("venv", "venv/lib/y.py")] {
        assert_eq!(glob(json!({"pattern": format!("{folder}/**/*.{{rs,js,py}}")})), file);
        assert_eq!(glob(json!({"pattern": "*.{rs,js,py}", "path": folder})), file);
        assert_eq!(project.text("Grep", json!({"pattern": "needle", "path": folder})), file);
    }
}

#[test]
fn brackets_in_a_glob_are_a_class_or_a_name() {
    let project = Project::new();
    for file in ["app/[slug]/page.tsx", "app/[[...my-rest]]/page.tsx", "pages/[id].tsx"] {
        project.put(file, "needle");
        assert_eq!(project.text("Glob", json!({"pattern": file})), file);
        assert_eq!(project.text("Grep", json!({"pattern": "needle", "glob": file})), file);
    }
    assert_eq!(project.text("Glob", json!({"pattern": "[op]ages/*"})), "pages/[id].tsx");
}

#[test]
fn glob_declares_the_folder_that_its_pattern_names() {
    let project = Project::new();
    let intent =
        project.tool("Glob").intent(&json!({"pattern": "/etc/*.conf"}), &project.context.cwd).unwrap();
    assert_eq!(intent.effects, [nibiru_policy::Effect::Read("/etc".into())]);
}

#[test]
fn a_glob_with_too_many_matches_gives_the_total() {
    let project = project();
    (0..121).for_each(|index| project.put(&format!("src/{index}.js"), ""));
    let found = project.call("Glob", json!({"pattern": "*.js"})).unwrap().structured;
    assert_eq!(
        [&found["numFiles"], &found["totalMatches"], &found["truncated"]],
        [&json!(100), &json!(121), &json!(true)]
    );
    assert!(
        project
            .text("Glob", json!({"pattern": "*.js"}))
            .ends_with("[100 of 121 files. Narrow the pattern or the path.]")
    );
}

#[test]
fn grep_skips_ignored_binary_and_denied_files() {
    let project = project();
    let grep = |input| project.text("Grep", input);
    assert_eq!(grep(json!({"pattern": "needle"})), ".hidden.md\nsrc/b.rs\nsrc/deep/a.rs");
    assert_eq!(grep(json!({"pattern": "needle", "type": "rs"})), "src/b.rs\nsrc/deep/a.rs");
    assert_eq!(grep(json!({"pattern": "needle", "glob": "*.{md,rs}, !b.rs"})), ".hidden.md\nsrc/deep/a.rs");
    assert_eq!(grep(json!({"pattern": "needle", "path": "src", "glob": "src/deep/*"})), "src/deep/a.rs");
    assert_eq!(grep(json!({"pattern": "needle", "path": "build"})), "build/out.rs");
    assert_eq!(grep(json!({"pattern": "needle", "glob": "**/*"})), grep(json!({"pattern": "needle"})));
    assert_eq!(grep(json!({"pattern": "nothing"})), "No matches.");
    project.refuses("Grep", json!({"pattern": "needle", "path": "link.rs"}), "denied");
    project.refuses("Grep", json!({"pattern": "f("}), "Escape");
    project.refuses("Grep", json!({"pattern": "a\\nb"}), "set `multiline`");
}

fn content(project: &Project, mut input: Value) -> String {
    input["output_mode"] = "content".into();
    project.text("Grep", input).replace("src/b.rs", "b")
}

#[test]
fn grep_shows_lines_as_ripgrep_does() {
    let project = project();
    let grep = |mut input: Value| {
        input["path"] = "src/b.rs".into();
        content(&project, input)
    };
    assert_eq!(
        grep(json!({"pattern": "needle$", "-B": 1})),
        "b-1-one\nb:2:needle\n--\nb-5-five\nb:6:Needle needle"
    );
    assert_eq!(
        grep(json!({"pattern": "ne+d", "-o": true, "-i": true, "-n": false})),
        "b:need\nb:Need\nb:need"
    );
    assert_eq!(grep(json!({"pattern": "three.*four", "multiline": true})), "b:3:three\nb:4:four");
    assert_eq!(grep(json!({"pattern": "^$"})), "No matches.");
}

#[test]
fn grep_counts_and_pages() {
    let project = project();
    let counts = project.text("Grep", json!({"pattern": "needle", "output_mode": "count", "path": "src"}));
    assert_eq!(counts, "src/b.rs:2\nsrc/deep/a.rs:1\n[3 matching lines in 2 files in all.]");
    let page = |offset| content(&project, json!({"pattern": "needle", "head_limit": 2, "offset": offset}));
    assert_eq!(
        page(0),
        ".hidden.md:1:needle\nb:2:needle\n[There is more. Narrow the search, or go on with offset 2.]"
    );
    assert_eq!(page(2), "b:6:Needle needle\nsrc/deep/a.rs:1:needle");
}

#[test]
fn grep_reads_other_encodings_and_bounds_its_output() {
    let project = Project::new();
    project.put("utf16", utf16("\u{feff}a needle é\r\n"));
    project.put("wide", format!("{0}needle{0}", "内".repeat(9000)));
    let text = content(&project, json!({"pattern": "needle"}));
    assert!(
        text.starts_with("utf16:1:a needle é\nwide:1:…内") && text.contains("内needle内") && text.len() < 600,
        "{text}"
    );
    project.put("many", "needle\n".repeat(9000));
    assert!(content(&project, json!({"pattern": "needle", "head_limit": 0})).len() <= 30_000);
}
