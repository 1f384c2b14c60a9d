//! Source files, checked and outlined by their syntax.

use std::path::Path;

use nibiru_code::{changed_names, new_syntax_errors, outline};

use crate::{Check, Target, seeds};

const EXTENSIONS: [&str; 14] =
    ["sh", "c", "cpp", "go", "java", "js", "php", "py", "rb", "rs", "ts", "json", "toml", "yaml"];

pub const TARGETS: &[Target] = &[Target {
    name: "syntax",
    sources: &["code/src/syntax.rs", "code/src/outline.rs"],
    seeds: || {
        let texts = [
            "class A:\n  def b(c):\n    pass\n\0class A:\n  def b(c:\n",
            "struct a { int b(); };\nfn c() {}\n\0function c() { é(\n",
            "{\"a\": [1]}\0[a]\nb = 'c'\nd: - e",
        ];
        seeds((0..EXTENSIONS.len() as u8).flat_map(|at| texts.map(|text| [&[at], text.as_bytes()].concat())))
    },
    prepare,
}];

/// The first byte picks the language, and a zero byte parts the old text from the new.
fn prepare(_: &Path) -> Check {
    Box::new(|input| {
        let Some((&language, text)) = input.split_first() else { return };
        let path = Path::new("a").with_extension(EXTENSIONS[usize::from(language) % EXTENSIONS.len()]);
        let text = String::from_utf8_lossy(text);
        let (before, after) = text.split_once('\0').unwrap_or(("", &text));
        new_syntax_errors(&path, Some(before), after);
        assert_eq!(new_syntax_errors(&path, Some(after), after), [], "an old error counts as new");
        changed_names(&path, before, after);
        for heading in outline(&path, after) {
            assert!((1..=after.lines().count()).contains(&heading.line), "a heading is outside the file");
        }
    })
}
