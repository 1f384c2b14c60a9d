use std::fs;
use std::os::unix::fs::symlink;
use std::sync::Arc;

use serde_json::{Value, json};

use crate::{Project, utf16};

const UNREAD: &str = "you have not read all of it";
const STALE: &str = "has changed since you read it";

fn write(content: &str) -> Value {
    json!({"file_path": "f", "content": content})
}

fn after_a_read_and_a_change_by_the_user() -> Project {
    let project = Project::new();
    project.put("f", "one\ntwo\n");
    project.text("Read", json!({"file_path": "f"}));
    project.put("f", "one\ntwo\nthe user's\n");
    project
}

#[test]
fn a_new_file_gets_its_folders() {
    let project = Project::new();
    let output = project.call("Write", json!({"file_path": "a/b/f", "content": "x\n"})).unwrap();
    assert_eq!(project.get("a/b/f"), "x\n");
    let expected = json!({
        "type": "create", "filePath": project.path("a/b/f"), "content": "x\n",
        "structuredPatch": [], "originalFile": null, "userModified": false,
    });
    assert_eq!(output.structured, expected);
    project.refuses("Write", json!({"file_path": "~/f", "content": ""}), "`~` is not expanded");
    project.refuses("Write", json!({"file_path": "a", "content": ""}), "is a directory");
}

#[test]
fn an_existing_file_keeps_its_form_and_its_links() {
    let project = Project::new();
    project.put("real", utf16("\u{feff}a\r\nb\r\n"));
    symlink("real", project.path("f")).unwrap();
    fs::hard_link(project.path("real"), project.path("twin")).unwrap();
    project.text("Read", json!({"file_path": "f"}));
    project.text("Write", write("a\nc\nd\n"));
    assert_eq!(fs::read(project.path("twin")).unwrap(), utf16("\u{feff}a\r\nc\r\nd\r\n"));
}

#[test]
fn a_changed_file_is_reported_once_and_refused_until_it_is_read() {
    let project = after_a_read_and_a_change_by_the_user();
    assert_eq!(project.seen.changed_outside(), [project.path("f")]);
    assert!(project.seen.changed_outside().is_empty());
    project.refuses("Write", write("new"), STALE);
    project.seen.note_read(&project.path("f"));
    project.text("Write", write("new"));
    project.text("Write", write("newer"));
    assert!(project.seen.changed_outside().is_empty());
}

#[test]
fn saving_the_same_text_again_is_no_change() {
    let project = after_a_read_and_a_change_by_the_user();
    project.put("f", "one\ntwo\n");
    assert!(project.seen.changed_outside().is_empty());
    project.text("Write", write("new"));
}

#[test]
fn an_edit_applies_to_a_changed_file_but_does_not_make_it_known() {
    let project = after_a_read_and_a_change_by_the_user();
    project.refuses(
        "Edit",
        json!({"file_path": "f", "old_string": "o", "new_string": "0", "replace_all": true}),
        STALE,
    );
    project.text("Edit", json!({"file_path": "f", "old_string": "one", "new_string": "1"}));
    assert_eq!(project.get("f"), "1\ntwo\nthe user's\n");
    project.refuses("Write", write("new"), STALE);
}

#[test]
fn a_changed_file_is_known_once_all_its_pages_are_read() {
    let project = after_a_read_and_a_change_by_the_user();
    project.text("Read", json!({"file_path": "f", "limit": 2}));
    project.refuses("Write", write("new"), STALE);
    project.text("Read", json!({"file_path": "f", "offset": 3}));
    project.text("Write", write("new"));
}

#[test]
fn the_refusal_survives_a_resume() {
    let mut project = after_a_read_and_a_change_by_the_user();
    let fingerprint = project.seen.fingerprint(&project.path("f")).unwrap();
    assert_eq!(fingerprint, format!("1:{}:whole", blake3::hash(b"one\ntwo\n")));
    project.seen = Arc::default();
    project.seen.restore(&project.path("f"), &fingerprint);
    assert_eq!(project.seen.changed_outside(), [project.path("f")]);
    project.refuses("Write", write("new"), STALE);
}

#[test]
fn a_file_is_replaced_only_once_every_line_has_been_read() {
    let project = Project::new();
    project.put("f", "one\ntwo\nthree\n");
    for page in
        [json!({"offset": 9}), json!({"offset": 3}), json!({"limit": 1}), json!({"offset": 2, "limit": 1})]
    {
        project.refuses("Write", write("new"), UNREAD);
        project.text("Read", json!({"file_path": "f", "offset": page["offset"], "limit": page["limit"]}));
    }
    project.text("Write", write("new"));
}

#[test]
fn an_edit_a_cut_line_or_a_page_of_a_large_file_is_not_the_whole_file() {
    let project = Project::new();
    project.put("f", "one\ntwo\n");
    project.text("Edit", json!({"file_path": "f", "old_string": "one", "new_string": "1"}));
    project.refuses("Write", write("new"), UNREAD);
    for text in ["x".repeat(40_000) + "\nend\n", "line\n".repeat(2 << 20)] {
        let project = Project::new();
        project.put("f", text);
        project.text("Read", json!({"file_path": "f"}));
        project.text("Read", json!({"file_path": "f", "offset": 2}));
        project.refuses("Write", write("new"), UNREAD);
    }
    let project = Project::new();
    project.put("f", b"\x7fELF\0\0\0\x01\x02\0\x03");
    project.refuses("Write", write("new"), "It is binary");
}

#[test]
fn a_write_that_loses_nothing_needs_no_read() {
    for old in ["", "new"] {
        let project = Project::new();
        project.put("f", old);
        project.text("Write", write("new"));
        project.text("Edit", json!({"file_path": "f", "old_string": "new", "new_string": "newer"}));
        project.text("Write", write("newest"));
    }
}

#[test]
fn a_resume_remembers_how_much_was_read() {
    for (limit, is_whole) in [(1, false), (2, true)] {
        let mut project = Project::new();
        project.put("f", "one\ntwo\n");
        project.text("Read", json!({"file_path": "f", "limit": limit}));
        let fingerprint = project.seen.fingerprint(&project.path("f")).unwrap();
        project.seen = Arc::default();
        project.seen.restore(&project.path("f"), &fingerprint);
        assert_eq!(project.call("Write", write("new")).is_ok(), is_whole);
    }
}
