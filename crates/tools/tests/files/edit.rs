use std::fs;

use encoding_rs::{SHIFT_JIS, WINDOWS_1252};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::{Project, utf16};

fn edit(old: &str, new: &str) -> Value {
    json!({"file_path": "f", "old_string": old, "new_string": new})
}

#[track_caller]
fn check(before: impl AsRef<[u8]>, old: &str, new: &str, after: impl AsRef<[u8]>) {
    let project = Project::new();
    project.put("f", before);
    project.call("Edit", edit(old, new)).unwrap();
    let found = fs::read(project.path("f")).unwrap();
    assert_eq!(found.escape_ascii().to_string(), after.as_ref().escape_ascii().to_string());
}

#[track_caller]
fn check_refused(before: &str, old: &str, new: &str, reason: &str) {
    let project = Project::new();
    project.put("f", before);
    project.refuses("Edit", edit(old, new), reason);
    assert_eq!(project.get("f"), before);
}

#[test]
fn line_ends_survive() {
    check("a\r\nb\r\nc\r\n", "a\nb", "a\nnew\nb", "a\r\nnew\r\nb\r\nc\r\n");
    check("a\r\nb\nc\r\nd\n", "a\nb\nc\nd", "a\nb\nC\nd", "a\r\nb\nC\r\nd\n");
    check("a\r\nlast", "last", "last\nmore", "a\r\nlast\r\nmore");
    check("a\r\nb\r\n", "\nb\n", "\n", "a\r\n");
    check("a\nb\n", "a\r\nb", "A\r\nb", "A\r\nb\n");
}

#[test]
fn line_ends_can_be_changed_on_purpose() {
    check("a\r\nb\r\n", "a\r\n", "a\n", "a\nb\r\n");
    check("a\nb\n", "a\n", "a\r\n", "a\r\nb\n");
}

#[test]
fn encodings_survive() {
    check("\u{feff}a", "a", "b", "\u{feff}b");
    check(utf16("\u{feff}# 設定 🎉\r\nx = 1\r\n"), "1", "é\ny", utf16("\u{feff}# 設定 🎉\r\nx = é\r\ny\r\n"));
    check(b"\xc3\xa9\xc3\xa9 \xff = 1\n", " = 1", " = 2", b"\xc3\xa9\xc3\xa9 \xff = 2\n");
    let latin1 = |text| WINDOWS_1252.encode(text).0;
    check(latin1("the café sells a crème brûlée"), "café", "thé", latin1("the thé sells a crème brûlée"));
    // The second byte of 表 is a backslash, and ∵ has two spellings.
    let japanese = |text| [&SHIFT_JIS.encode(text).0[..], b"\x87\x9a"].concat();
    check(
        japanese("このファイルは毎日更新されます。設定の表を読む \\"),
        "\\",
        "書く",
        japanese("このファイルは毎日更新されます。設定の表を読む 書く"),
    );
}

#[test]
fn a_character_that_the_encoding_lacks_is_refused() {
    let project = Project::new();
    project.put("f", b"the caf\xe9 is open");
    project.refuses("Edit", edit("open", "開"), "has no 開 (U+958B)");
}

#[test]
fn the_replacement_is_literal() {
    check("a", "a", r"'[a-z]$' $$ $& $1 \1", r"'[a-z]$' $$ $& $1 \1");
}

#[test]
fn a_match_that_differs_in_white_space_takes_the_files_indentation() {
    check("\tx\n", "    x", "    y", "\ty\n");
    check(
        "\tif a {\n\t\tb()\n\t}\n",
        "    if a {\n        b()\n    }\n",
        "    if a {\n        if c {\n            b()\n        }\n    }\n",
        "\tif a {\n\t\tif c {\n\t\t\tb()\n\t\t}\n\t}\n",
    );
    check("    if a:\n        b\n", "if a:\n    b", "if a:\n    c\nd", "    if a:\n        c\n    d\n");
    check(
        "def f():\n  a\n",
        "def f():\n    a",
        "def f():\n    if b:\n        a",
        "def f():\n  if b:\n    a\n",
    );
    check("a = 1  \r\nb=2\r\n  c\r\n", "a = 1\nb = 2\n", "a = 1\nb = 3\n", "a = 1  \r\nb = 3\r\n  c\r\n");
    check(
        "\tif a:\n\t\tb\n",
        "if a:\n    b",
        "if a:\n    b\nelse:\n    c",
        "\tif a:\n\t\tb\n\telse:\n\t\tc\n",
    );
    check("\tif a:\n\t\tb\n", "if a:\n        b", "if a:\n        b\n    c", "\tif a:\n\t\tb\n\tc\n");
    check("f('a b',  x) # it's\n", "f('a b', x)", "f('a b', y)", "f('a b', y) # it's\n");
    check("f(\n  a,\n  b\n)\n", "f(a, b)", "g(a)", "g(a)\n");
    check("a\n\tx = 1\n\tb\n", "    x = 1\n", "", "a\n\tb\n");
}

#[test]
fn a_loose_match_never_guesses() {
    check_refused("max=10\n", "x = 1", "x = 2", "not found");
    check_refused("\tx=1\n\tx =1\n", "x = 1", "x = 2", "at lines 1, 2");
    check_refused("\tx\n", "    x", "  x", "not found");
    check_refused("s = ', '.join(x)\n", "','.join(x)", "','.join(y)", "not found");
    check_refused("say(\"a, b c\")\n", "a,b", "a,d", "not found");
    check_refused("# note\nx = 1\n", "# note x = 1", "# note x = 2", "not found");
    check_refused("// off: x = 1\n", "off:\nx = 1", "off:\nx = 2", "not found");
}

#[test]
fn a_miscounted_indentation_never_moves_a_new_block() {
    let file = "def f():\n    return 2\n";
    check_refused(file, "  return  2\n", "  return 2\n\ndef g():\n    pass\n", "2\t    return 2");
    check_refused(file, "      return  2\n", "      return 2\n  x = 1\n", "not found");
    check(
        file,
        "    return  2\n",
        "    return 2\n\ndef g():\n    pass\n",
        format!("{file}\ndef g():\n    pass\n"),
    );
    check("f {\n\ta\n", "    a\n", "    a\n}\n", "f {\n\ta\n}\n");
}

#[test]
fn straight_quotes_match_curly_ones_which_stay() {
    check(
        "She said, “It’s late.”\n",
        "said, \"It's late.\"",
        "said, \"It's early.\"",
        "She said, “It’s early.”\n",
    );
    check("a “b” c\n", "a \"b\" c", "x \"b\" y", "x “b” y\n");
    check("f(\"it’s\")\n", "f(\"it's\")", "f(\"it's\", 'x')", "f(\"it’s\", 'x')\n");
    check("say \"a\" (1)\n", "“a” (1)", "“b” (1)", "say \"b\" (1)\n");
    check_refused("“a” and “a”\n", "\"a\"", "\"b\"", "not found");
}

#[test]
fn a_miss_names_the_characters_that_only_look_alike() {
    check_refused(
        "see pages 3–5 of it\n",
        "see pages 3-5 of it",
        "x",
        "Only the file has: an en dash (U+2013)",
    );
    check_refused("say(\"costs 5\u{a0}kr now\")\n", "say(\"costs 5 kr now\")", "x", "a no-break space");
    check_refused("print the word - now\n", "print the word — now", "x", "Only your text has: an em dash");
}

#[test]
fn an_ambiguous_match_names_its_lines() {
    check_refused("x\ny\nx\n", "x", "z", "at lines 1, 3");
    check_refused("aaa", "aa", "b", "more than once");
    check_refused("text", "", "b", "`old_string` is empty");
}

#[test]
fn a_miss_shows_the_nearest_text() {
    let text = "one\ntwo\nthree\nlet total = sum(items);\nfive\nsix\n";
    check_refused(text, "let total = sum(item);", "x", "3\tthree\n4\tlet total = sum(items);\n5\tfive");
}

#[test]
fn replace_all_is_previewed_and_reported() {
    let project = Project::new();
    project.put("f", "x\r\ny\r\nx\r\n");
    let input = json!({"file_path": "f", "old_string": "x", "new_string": "z", "replace_all": true});
    let preview = project.tool("Edit").preview(&input, &project.context.cwd).unwrap();
    let output = project.call("Edit", input).unwrap();
    assert_eq!(project.get("f"), "z\r\ny\r\nz\r\n");
    assert_eq!(output.changes, [preview]);
    assert_eq!(output.summary, "+2 -2");
    assert_eq!(output.structured["originalFile"], "x\r\ny\r\nx\r\n");
    assert_eq!(output.structured["structuredPatch"][0]["lines"], json!(["-x", "+z", " y", "-x", "+z"]));
}

#[test]
fn only_an_empty_old_string_creates_a_file() {
    let project = Project::new();
    project.refuses("Edit", edit("a", "b"), "does not exist");
    project.call("Edit", edit("", "b")).unwrap();
    assert_eq!(project.get("f"), "b");
}

proptest! {
    #![proptest_config(crate::seeded(150))]

    #[test]
    fn an_edit_changes_only_the_words_that_it_names(
        head in "(a|é|=| |\t|\n|\r\n){0,8}",
        tail in "(a|é|=| |\t|\n|\r\n){0,8}",
        in_file in "[ \t\n]{0,3}",
        old in "[ \t\n]{0,3}<[ \t\n]{0,3}>[ \t\n]{0,3}",
        new in "[b内 \t\n]{0,12}",
    ) {
        let project = Project::new();
        project.put("f", format!("{head}<{in_file}>{tail}"));
        let outcome = project.call("Edit", edit(&old, &new));
        let after = project.get("f");
        // Only a new line's depth can be in doubt.
        if outcome.is_err() && [&old, &new].iter().any(|text| text.starts_with([' ', '\t']) || text.contains('\n')) {
            prop_assert_eq!(after, format!("{head}<{in_file}>{tail}"));
            return Ok(());
        }
        prop_assert!(after.starts_with(head.trim_end()) && after.ends_with(tail.trim_start()), "{after:?}");
        let visible = |text: &str| text.replace(char::is_whitespace, "");
        prop_assert_eq!(visible(&after), visible(&format!("{head}{new}{tail}")));
    }
}
