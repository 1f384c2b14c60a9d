use std::os::unix::fs::symlink;
use std::process::Command;

use serde_json::json;

use crate::{Project, utf16};

#[test]
fn lines_are_numbered_and_clean_however_the_file_was_saved() {
    let project = Project::new();
    project.put("f", utf16("\u{feff}é\r\nb\r\n"));
    assert_eq!(project.text("Read", json!({"file_path": "f"})), "1\té\n2\tb");
    let file = json!({"filePath": project.path("f"), "content": "é\nb\n", "numLines": 3, "startLine": 1, "totalLines": 3});
    assert_eq!(
        project.call("Read", json!({"file_path": "f"})).unwrap().structured,
        json!({"type": "text", "file": file})
    );
}

#[test]
fn a_range_says_what_is_left() {
    let project = Project::new();
    project.put("f", "a\nb\nc\n");
    project.put("empty", "");
    let read = |input| project.text("Read", input);
    assert_eq!(
        read(json!({"file_path": "f", "offset": 2, "limit": 1})),
        "2\tb\n[Lines 2-2 of 3. Go on with offset 3.]"
    );
    assert_eq!(read(json!({"file_path": "f", "offset": u64::MAX})), "[The file has only 3 lines.]");
    assert_eq!(read(json!({"file_path": "empty"})), "[The file is empty.]");
}

#[test]
fn a_result_never_passes_the_output_limit() {
    let mut project = Project::new();
    project.context.output_limit = 1000;
    project.put("long", "a line\n".repeat(1000));
    project.put("wide", "内".repeat(1000));
    for (name, ending) in
        [("long", "a line\n[Lines 1-80 of 1000."), ("wide", "内\n[Line 1 of 1 is cut here.")]
    {
        let text = project.text("Read", json!({"file_path": name}));
        assert!(text.len() <= 1000 && text.contains(ending), "{text}");
    }
}

#[test]
fn a_huge_file_is_read_no_further_than_the_page() {
    let project = Project::new();
    let text = "é line\n".repeat(2000);
    for bytes in [text.clone().into_bytes(), utf16(&format!("\u{feff}{text}"))] {
        project.put("f", bytes);
        std::fs::File::options().write(true).open(project.path("f")).unwrap().set_len(1 << 30).unwrap();
        let page = project.text("Read", json!({"file_path": "f", "limit": 2}));
        assert_eq!(page, "1\té line\n2\té line\n[Lines 1-2. Go on with offset 3.]");
    }
}

#[test]
fn what_is_not_a_text_file_is_refused_by_name() {
    let project = Project::new();
    assert!(Command::new("mkfifo").arg(project.path("pipe")).status().unwrap().success());
    project.put("sub/app.tsx", b"\x7fELF\0\0\0");
    project.refuses("Read", json!({"file_path": "pipe"}), "a pipe");
    project.refuses("Read", json!({"file_path": "sub"}), "is a directory");
    project.refuses("Read", json!({"file_path": "sub/app.tsx"}), "binary");
    project.refuses("Read", json!({"file_path": "sub/App.ts"}), "sub/app.tsx?");
}

#[test]
fn a_name_that_looks_the_same_is_found_after_the_exact_one() {
    let project = Project::new();
    project.put("cafe\u{301} 9.41\u{202f}AM", "lookalike");
    assert_eq!(project.text("Read", json!({"file_path": "café 9.41 AM"})), "1\tlookalike");
    project.put("café 9.41 AM", "exact");
    assert_eq!(project.text("Read", json!({"file_path": "café 9.41 AM"})), "1\texact");
}

#[test]
fn a_denied_file_stays_denied_through_a_symlink() {
    let project = Project::new();
    project.put("secret", "key");
    symlink("secret", project.path("link")).unwrap();
    project.refuses("Read", json!({"file_path": "link"}), "denied");
    project.refuses("Edit", json!({"file_path": "link", "old_string": "keys", "new_string": ""}), "denied");
}
