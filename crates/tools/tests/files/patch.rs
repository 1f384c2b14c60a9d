use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use nibiru_policy::Effect;
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::{Project, seeded, utf16};

const TOOL: &str = "apply_patch";

fn patch(body: &str) -> Value {
    json!({"input": format!("*** Begin Patch\n{body}\n*** End Patch\n")})
}

/// The bytes of `f` after these hunks.
fn updated(before: impl AsRef<[u8]>, hunks: &str) -> Result<Vec<u8>, String> {
    let project = Project::new();
    project.put("f", before);
    project.call(TOOL, patch(&format!("*** Update File: f\n{hunks}")))?;
    Ok(fs::read(project.path("f")).unwrap())
}

#[test]
fn one_patch_adds_updates_moves_and_deletes() {
    let project = Project::new();
    project.put("old.sh", "a\nb\n");
    project.put("junk", "x");
    fs::set_permissions(project.path("old.sh"), PermissionsExt::from_mode(0o751)).unwrap();
    let input = patch(
        "*** Add File: docs/n.txt\n+one\n\n+two\n\n*** Update File: old.sh\n*** Move to: bin/new.sh\n@@\n a\n-b\n+c\n\
         *** Delete File: junk",
    );
    let effects = project.tool(TOOL).intent(&input, &project.context.cwd).unwrap().effects;
    assert_eq!(
        effects,
        ["docs/n.txt", "old.sh", "bin/new.sh", "junk"].map(|it| Effect::Write(project.path(it)))
    );
    assert!(project.tool(TOOL).preview(&input, &project.context.cwd).is_none());
    assert_eq!(project.call(TOOL, input).unwrap().changes.len(), 4);
    assert_eq!([project.get("docs/n.txt"), project.get("bin/new.sh")], ["one\n\ntwo\n", "a\nc\n"]);
    assert_eq!(fs::metadata(project.path("bin/new.sh")).unwrap().permissions().mode() & 0o777, 0o751);
    assert!(!project.path("old.sh").exists() && !project.path("junk").exists());
}

#[test]
fn hunks_find_their_place() {
    let two = "fn a() {\n  x\n}\nfn b() {\n  x\n  y\n}\n";
    for (before, hunks, after) in [
        (two, "@@ fn b()\n-  x\n+  z\n@@ fn b()\n-  y", "fn a() {\n  x\n}\nfn b() {\n  z\n}\n"),
        (two, "@@\n-  x\n+  1\n@@\n-  x\n+  2", "fn a() {\n  1\n}\nfn b() {\n  2\n  y\n}\n"),
        ("a\nb\na\n", "-a\n+c\n*** End of File", "a\nb\nc\n"),
        ("a\nb\n", "@@ a\n+c", "a\nc\nb\n"),
        ("a\nb\n", "@@ -1,2 +1,2 @@\n a\n-b\n+c", "a\nc\n"),
        ("a\n\nb\n", " a\n\n-b\n+c", "a\n\nc\n"),
        ("\ta  \nb\n", " a\n-b\n+c", "\ta  \nc\n"),
        ("a\r\nb\nc\r\n", "-a\n+x\n b\n c\n+d", "x\r\nb\nc\r\nd\r\n"),
        ("a\nb", "-b\n+c", "a\nc"),
        ("a\nb", "+c", "a\nb\nc"),
        ("", "+c", "c\n"),
    ] {
        assert_eq!(String::from_utf8(updated(before, hunks).unwrap()).unwrap(), after, "{hunks}");
    }
    assert_eq!(updated(utf16("\u{feff}é\r\nb\r\n"), "-é\n+ü").unwrap(), utf16("\u{feff}ü\r\nb\r\n"));
    assert_eq!(updated(b"caf\xe9 cr\xe8me\nb\n", "-b\n+c").unwrap(), b"caf\xe9 cr\xe8me\nc\n");
}

#[test]
fn a_patch_that_fails_anywhere_changes_nothing() {
    let project = Project::new();
    project.put("f", "one\n");
    project.put("g", "x\nlimit = 10\nx\n");
    project.put("secret", "s\n");
    symlink("g", project.path("link")).unwrap();
    for (last, reason) in [
        ("*** Update File: g\n-limit = 11\n+y", "2\tlimit = 10"),
        ("*** Update File: g\n-x\n+y", "at line 1 and at line 3"),
        ("*** Update File: g\n@@ def nothing\n-x", "`def nothing`"),
        ("*** Update File: g\nx", "Line 8 of the patch"),
        ("*** Update File: g\n x", "no `+` or `-` line"),
        ("*** Update File: g\n*** Move to: f", "f already exists"),
        ("*** Add File: link\n+y", "link already exists"),
        ("*** Delete File: h", "h does not exist"),
        ("*** Delete File: link", "symlink"),
        ("*** Delete File: secret", "denied"),
        // Only writing shows that `new/file` cannot also be a folder.
        ("*** Add File: new/file/inner\n+y", "No file was changed"),
    ] {
        let body = format!("*** Update File: f\n-one\n+two\n*** Add File: new/file\n+n\n{last}");
        project.refuses(TOOL, patch(&body), reason);
        assert_eq!(project.get("f"), "one\n");
        assert!(!project.path("new").exists(), "{last}");
    }
    project.refuses(TOOL, json!({"input": "*** Begin Patch\n*** Delete File: f"}), "cut off");
}

#[test]
fn two_names_for_one_file_both_count() {
    let project = Project::new();
    project.put("f", "a\nb\n");
    symlink("f", project.path("link")).unwrap();
    project.text(TOOL, patch("*** Update File: f\n-a\n+1\n*** Update File: link\n-b\n+2"));
    assert_eq!(project.get("f"), "1\n2\n");
}

#[test]
fn a_file_with_unseen_changes_is_not_deleted() {
    let project = Project::new();
    project.put("f", "a\n");
    project.text("Read", json!({"file_path": "f"}));
    project.put("f", "a\nthe user's work\n");
    project.refuses(TOOL, patch("*** Delete File: f"), "has changed since you read it");
}

#[test]
fn an_unread_file_is_not_replaced() {
    let project = Project::new();
    project.put("f", "the only copy\n");
    project.put("g", "a\nb\n");
    let replace = "*** Delete File: f\n*** Add File: f\n+new";
    for body in [replace, "*** Delete File: f\n*** Update File: g\n*** Move to: f\n-a\n+1"] {
        project.refuses(TOOL, patch(body), "you have not read all of it");
    }
    project.text(TOOL, patch("*** Update File: g\n*** Move to: h\n-a\n+1"));
    project.refuses("Write", json!({"file_path": "h", "content": ""}), "you have not read all of it");
    project.text("Read", json!({"file_path": "f"}));
    project.text(TOOL, patch(replace));
    assert_eq!(project.get("f"), "new\n");
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn a_written_patch_makes_the_change_that_it_was_written_from(
        lines in prop::collection::vec(("[ +-]", "[ \t*@+é-]{0,4}", any::<bool>()), 1..14),
        end in "\r?\n",
    ) {
        let (mut before, mut after, mut hunks) = (format!("top{end}"), format!("top{end}"), " top".to_owned());
        for (number, (mark, text, splits)) in lines.iter().enumerate() {
            let line = format!("{text}{number}");
            // A hunk of additions alone would go to the end.
            let is_placed = mark != "+";
            hunks += &format!("{}\n{mark}{line}", if *splits && is_placed { "\n@@" } else { "" });
            before.extend((mark != "+").then(|| line.clone() + &end));
            after.extend((mark != "-").then(|| line.clone() + &end));
        }
        prop_assume!(before != after);
        prop_assert_eq!(updated(&before, &hunks), Ok(after.into_bytes()));
    }

    #[test]
    fn any_text_is_applied_or_leaves_the_file_alone(
        lines in prop::collection::vec(
            r"\*\*\* (Update File: f|Add File: g|Delete File: f|Move to: g|End of File|End Patch)|@@( a| é)?|[ +-][aé]?|é|",
            0..6,
        ),
    ) {
        let project = Project::new();
        project.put("f", "a\n\né");
        match project.call(TOOL, patch(&format!("*** Update File: f\n{}", lines.join("\n")))) {
            Ok(output) => prop_assert!(!output.content.is_empty()),
            Err(message) => {
                prop_assert!(!message.contains("panicked"), "{}", message);
                prop_assert_eq!(project.get("f"), "a\n\né");
                prop_assert!(!project.path("g").exists());
            }
        }
    }
}
