use std::os::unix::fs::PermissionsExt;

use proptest::prelude::*;

use super::*;
use crate::text::tests::{dark, seeded, texts};

/// Keys in vim's notation: `ab<C-w><CR>`.
pub(crate) fn keys(mut script: &str) -> Vec<KeyEvent> {
    let mut keys = Vec::new();
    while let Some(first) = script.chars().next() {
        let named = script.strip_prefix('<').and_then(|rest| rest.split_once('>'));
        let (name, rest) = named.unwrap_or(script.split_at(first.len_utf8()));
        let (modifiers, name) = match name.split_at_checked(2) {
            Some(("C-", name)) => (CONTROL, name),
            Some(("A-", name)) => (ALT, name),
            Some(("S-", name)) => (KeyModifiers::SHIFT, name),
            _ => (NONE, name),
        };
        let code = match name {
            "CR" => KeyCode::Enter,
            "Esc" => KeyCode::Esc,
            "BS" => KeyCode::Backspace,
            "Tab" => KeyCode::Tab,
            "Up" => KeyCode::Up,
            "Down" => KeyCode::Down,
            "Left" => KeyCode::Left,
            "lt" => KeyCode::Char('<'),
            _ => KeyCode::Char(name.parse().unwrap()),
        };
        keys.push(KeyEvent::new(code, modifiers));
        script = rest;
    }
    keys
}

pub(super) fn press(editor: &mut Editor, script: &str) -> Outcome {
    keys(script).into_iter().fold(Outcome::Ignored, |_, key| editor.key(key))
}

/// `|` marks the caret.
pub(super) fn editor_with(text: &str) -> Editor {
    let mut editor = Editor { buffer: Buffer::new(text.replace('|', "")), ..Editor::default() };
    editor.buffer.move_to(text.find('|').unwrap());
    editor
}

pub(crate) fn shown(editor: &Editor) -> String {
    format!("{}|{}", editor.before_caret(), editor.after_caret())
}

fn rows(editor: &mut Editor, width: usize, max_rows: usize) -> (Vec<String>, (usize, usize)) {
    let view = editor.view(width, max_rows, &dark());
    (texts(&view.lines), view.caret)
}

fn send(editor: &mut Editor, text: &str) {
    editor.paste(text);
    editor.take();
}

fn log() -> String {
    "a line\n".repeat(3000)
}

#[test]
fn readline_keys() {
    for (before, script, after) in [
        ("a👩‍👩‍👧e\u{301}|", "<BS><Left>x", "ax|👩‍👩‍👧"),
        ("ab|", "<C-b><C-b><C-f>", "a|b"),
        ("a\nb|c", "<C-a>x<C-e>y", "a\nxbcy|"),
        ("a b/c.d|", "<C-w>", "a |"),
        ("a b/c.d|", "<A-BS><A-b>", "a b/|c."),
        ("|a b c", "<A-d><A-d><C-e><C-y>", " ca b|"),
        ("a|\nb", "<C-k>", "a|b"),
        ("one two|", "<C-w><Left><C-u><C-y><A-y>", "two| "),
        ("|", "one two<C-_>", "one|"),
        ("|", "one two<C-_><C-_><A-_>", "one|"),
        ("|", "a<S-CR>b<A-CR>c<C-j>d\\<CR>", "a\nb\nc\nd\n|"),
    ] {
        let mut editor = editor_with(before);
        assert_eq!(press(&mut editor, script), Outcome::Handled);
        assert_eq!(shown(&editor), after, "{script}");
    }
}

#[test]
fn other_keys_are_left_to_the_caller() {
    for script in ["<Esc>", "<C-c>", "<C-d>", "<Tab>", "<C-g>", "<C-o>", "<C-z>"] {
        assert_eq!(press(&mut Editor::default(), script), Outcome::Ignored, "{script}");
    }
    assert_eq!(press(&mut Editor::default(), "a<CR>"), Outcome::Submit);
}

#[test]
fn the_caret_follows_wide_characters_and_wrapping() {
    let mut editor = editor_with("one two 한글|x");
    assert_eq!(rows(&mut editor, 20, 5), (vec!["one two 한글x".into()], (0, 12)));
    assert_eq!(rows(&mut editor, 9, 5), (vec!["one two ".into(), "한글x".into()], (1, 4)));
    press(&mut editor, "<Up>");
    assert_eq!(shown(&editor), "one |two 한글x");
}

#[test]
fn up_and_down_keep_their_column() {
    let mut editor = editor_with("abcd\na\nabc|d");
    press(&mut editor, "<Up><Up>");
    assert_eq!(shown(&editor), "abc|d\na\nabcd");
}

#[test]
fn a_tall_draft_scrolls_only_when_it_must() {
    let mut editor = editor_with("1\n2\n3\n4|");
    assert_eq!(rows(&mut editor, 9, 2), (vec!["3".into(), "4".into()], (1, 1)));
    press(&mut editor, "<Up>");
    assert_eq!(rows(&mut editor, 9, 2), (vec!["3".into(), "4".into()], (0, 1)));
    press(&mut editor, "<Up>");
    assert_eq!(rows(&mut editor, 9, 2), (vec!["2".into(), "3".into()], (0, 1)));
}

#[test]
fn pasted_controls_are_shown_and_kept() {
    let mut editor = Editor::default();
    editor.paste("\ta\x1b[2J\r\nb\u{202e}");
    assert_eq!(rows(&mut editor, 40, 5), (vec!["    a<ESC>[2J".into(), "b<U+202E>".into()], (1, 9)));
    assert_eq!(editor.take().text, "\ta\x1b[2J\nb\u{202e}");
}

#[test]
fn a_large_paste_is_one_chip_and_is_sent_whole() {
    let mut editor = editor_with("see |");
    editor.paste(&log());
    assert_eq!(rows(&mut editor, 40, 5).0, ["see [Paste #1, 3000 lines]"]);
    press(&mut editor, "<BS>");
    assert_eq!(editor.text(), "see ");
    press(&mut editor, "<C-_>");
    let draft = editor.take();
    assert_eq!(
        (draft.text, draft.display.as_str()),
        (format!("see {}", log()), "see [Paste #1, 3000 lines]")
    );
    press(&mut editor, "<Up>");
    assert_eq!(rows(&mut editor, 40, 5).0, ["see [Paste #2, 3000 lines]"]);
}

#[test]
fn a_chip_opens_for_editing() {
    let openers: [fn(&mut Editor); 2] = [|editor| editor.paste(&log()), |editor| _ = press(editor, "<A-e>")];
    for open in openers {
        let mut editor = Editor::default();
        editor.paste(&log());
        open(&mut editor);
        press(&mut editor, "<BS>!");
        assert_eq!(editor.take().display, format!("{}!", log().trim_end()));
    }
}

#[test]
fn chips_survive_an_outside_editor_the_stash_and_the_kill_ring() {
    let image = Image { media_type: "image/png".into(), bytes: [1, 2].into() };
    let mut editor = Editor::default();
    editor.attach_image(image.clone());
    editor.paste(&log());
    editor.set_text(&format!("look: {}", editor.text()));
    editor.stash();
    send(&mut editor, "first");
    editor.stash();
    press(&mut editor, "<C-u>second");
    assert_eq!(editor.take().images, []);
    press(&mut editor, "<C-y>");
    let draft = editor.take();
    assert_eq!(
        (draft.display.as_str(), draft.images),
        ("look: [Image #1] [Paste #1, 3000 lines]", vec![image])
    );
}

#[test]
fn mentions_are_found_and_flagged() {
    let mut editor = editor_with("(@a.rs#L3-9), me@x.test @\"b @c.txt\" @gone. |");
    editor.resolve_mentions(|path| path != "gone");
    assert_eq!(editor.unresolved(), ["gone"]);
    let view = editor.view(80, 1, &dark());
    let styled = view.lines[0].spans().iter().filter(|span| span.style != Style::PLAIN);
    let styled: Vec<_> = styled.map(|span| (span.text(), span.style == dark().chip)).collect();
    assert_eq!(styled, [("@a.rs#L3-9", true), ("@\"b @c.txt\"", true), ("@gone", false)]);
    assert_eq!(editor.take().mentions, ["a.rs", "b @c.txt", "gone"]);
    assert_eq!(editor_with("!npm i @a/b|").take().mentions, [""; 0]);
}

#[test]
fn history_gives_the_draft_back() {
    let mut editor = Editor::default();
    ["one", "two", "one", " "].iter().for_each(|text| send(&mut editor, text));
    press(&mut editor, "new<Up><Up><Up>");
    assert_eq!(shown(&editor), "two|");
    press(&mut editor, "<Down><Down><Down>");
    assert_eq!(shown(&editor), "new|");
    editor.clear();
    press(&mut editor, "<Up>");
    assert_eq!(shown(&editor), "new|");
}

#[test]
fn history_search() {
    let mut editor = Editor::default();
    ["Fix the parser", "add tests", "fix docs"].iter().for_each(|text| send(&mut editor, text));
    press(&mut editor, "draft<C-r>fix<C-r>");
    assert_eq!(rows(&mut editor, 40, 5), (vec!["Fix the parser".into(), "history: fix".into()], (1, 12)));
    press(&mut editor, "z");
    assert_eq!(rows(&mut editor, 40, 5).0[1], "no match: fixz");
    press(&mut editor, "<Esc>");
    assert_eq!(shown(&editor), "draft|");
    assert_eq!(press(&mut editor, "<C-r>tes<CR>"), Outcome::Handled);
    assert_eq!(shown(&editor), "add tests|");
}

fn saved(file: &std::path::Path) -> Vec<String> {
    History::open(file, "/p").entries().iter().map(|entry| entry.text.clone()).collect()
}

#[test]
fn saved_history_outlives_damage() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("history.jsonl");
    let sample = r#"{"version":1,"project":"/p","text":"é","pastes":[{"start":1,"end":99}]}
{"version":1,"project":"/other","text":"elsewhere"}
{"version":2,"project":"/p","text":"from the future"}
{"version":1,"proj"#;
    std::fs::write(&file, sample).unwrap();
    let mut editor = Editor::new(History::open(&file, "/p"));
    send(&mut editor, "new");
    assert_eq!(saved(&file), ["é", "new"]);
    press(&mut editor, "<Up><Up>");
    assert_eq!(shown(&editor), "é|");
}

#[test]
fn saved_history_is_private_shared_and_bounded() {
    let folder = tempfile::tempdir().unwrap();
    let file = &folder.path().join("home/history.jsonl");
    std::thread::scope(|scope| {
        for writer in 0..4 {
            let mut editor = Editor::new(History::open(file, "/p"));
            scope.spawn(move || (0..20).for_each(|n| send(&mut editor, &format!("{writer} {n}"))));
        }
    });
    assert_eq!(saved(file).len(), 80);
    let mut editor = Editor::new(History::open(file, "/p"));
    (0..22).for_each(|n| send(&mut editor, &format!("{n:02}{}", "x".repeat(200_000))));
    let metadata = file.metadata().unwrap();
    assert!(metadata.len() < 3 << 20);
    assert_eq!(metadata.permissions().mode() & 0o777, 0o600);
    assert!(saved(file).last().unwrap().starts_with("21"));
}

#[test]
fn history_that_cannot_be_saved_says_so_once() {
    let folder = tempfile::tempdir().unwrap();
    let mut editor = Editor::new(History::open(folder.path(), "/p"));
    send(&mut editor, "one");
    assert!(editor.take_problem().unwrap().contains(folder.path().to_str().unwrap()));
    send(&mut editor, "two");
    press(&mut editor, "<Up><Up>");
    assert_eq!((shown(&editor).as_str(), editor.take_problem()), ("one|", None));
}

#[test]
fn fields_mask_and_scroll() {
    let mut secret = Field::masked();
    secret.paste(" sk-12\r\n");
    assert_eq!((secret.text(), secret.view(40, &dark()).lines[0].text().as_str()), ("sk-12", "•••••"));
    let view = Field::new("abcdef内").view(5, &dark());
    assert_eq!((view.lines[0].text().as_str(), view.caret), ("ef内", (0, 4)));
}

fn script() -> impl Strategy<Value = Vec<String>> {
    let key = "[ adcyiwbe0$fvVpxoOJr.u2G%{}()\"~>gt;jkhl@内\u{301}]|[dcv][ia][wp(\"]|<(Esc|Esc|BS|Up|Down|Left|C-[jkuwyr_]|A-[bdey])>|PASTE|TAKE";
    proptest::collection::vec(proptest::string::string_regex(key).unwrap(), 0..80)
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_keys_leave_a_view_that_fits_and_can_be_undone(script in script(), vim: bool, width in 2..30usize) {
        let start = "f(a, \"é b\")\n\n  内👩‍👧 {c}\n";
        let mut editor = editor_with(&format!("{start}|"));
        editor.set_vim(vim);
        for step in &script {
            match step.as_str() {
                "PASTE" => editor.paste(&"é\n".repeat(9)),
                "TAKE" => _ = editor.take(),
                keys => _ = press(&mut editor, keys),
            }
            let view = editor.view(width, 3, &dark());
            prop_assert!(view.lines.len() <= 3 && view.lines.iter().all(|line| line.width() <= width));
            prop_assert!(view.caret.0 < view.lines.len() && view.caret.1 < width);
        }
        (0..200).for_each(|_| editor.buffer.undo());
        prop_assert_eq!(editor.text(), if script.contains(&"TAKE".into()) { "" } else { start });
    }
}
