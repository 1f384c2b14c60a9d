//! Times the parts of the terminal that run on every delta and every key.
//!
//! `cargo run --release -p nibiru-tui --example costs`

use std::hint::black_box;

use std::time::{Duration, Instant};

use crossterm::event::KeyCode;
use nibiru_tui::complete::Completer;
use nibiru_tui::editor::Editor;
use nibiru_tui::markdown::Stream;
use nibiru_tui::text::{Depth, Palette, Theme};

const WIDTH: usize = 120;
const DELTA_BYTES: usize = 20;
const SECTION: &str = "## The cache

An entry in `src/cache.rs` is dropped **only when it is read**, so a key that nobody asks for again
stays *for good*. A sweep on each write bounds the size, and costs little next to the write itself.

- sweep a few entries on each write
- count what was dropped

```rust
fn sweep(entries: &mut Vec<Entry>, now: u64) {
    entries.retain(|entry| entry.expires > now);
}
```

| Keys | Before | After |
|---|---|---|
| one million | 410 MB | 12 MB |

";

fn main() {
    let theme = Theme::new(Palette::Dark, Depth::True);
    println!("{:34}{:>12}{:>12}", "streamed, with a frame per delta", "30 KB", "120 KB");
    for (name, start, unit) in [
        ("an answer", "", SECTION),
        ("one paragraph", "", "some **bold** words "),
        ("one code block", "```rust\n", "let a = b(1, \"c\");\n"),
        ("one table", "|a|b|\n|-|-|\n", "| one | two |\n"),
        ("one word", "", "x"),
        ("open brackets", "", "[*`_ "),
        ("nested quotes", "", "> - "),
    ] {
        let [small, large] = [30_000, 120_000]
            .map(|bytes| stream(&(start.to_owned() + &unit.repeat(bytes / unit.len())), theme));
        println!("{name:34}{small:>12.1?}{large:>12.1?}");
    }

    for lines in [0, 10_000] {
        let mut editor = Editor::default();
        editor.insert(&"a line of the draft\n".repeat(lines));
        let mut completer = Completer::default();
        println!(
            "slowest key after {lines} lines: {:.1?}",
            slowest_key("some more words", &mut editor, &mut completer, &theme)
        );
    }
}

fn stream(text: &str, theme: Theme) -> Duration {
    let started = Instant::now();
    let (mut stream, mut out) = (Stream::new(WIDTH, theme), String::new());
    for delta in text.as_bytes().chunks(DELTA_BYTES) {
        stream.push(&String::from_utf8_lossy(delta));
        out.clear();
        stream.take_settled().iter().chain(&stream.tail()).for_each(|line| line.encode(&mut out));
        black_box(&out);
    }
    started.elapsed()
}

fn slowest_key(text: &str, editor: &mut Editor, completer: &mut Completer, theme: &Theme) -> Duration {
    let time = |c| {
        let started = Instant::now();
        editor.key(KeyCode::Char(c).into());
        completer.update(editor);
        black_box((editor.view(WIDTH, 12, theme), completer.view(WIDTH, 8, theme)));
        started.elapsed()
    };
    text.chars().map(time).max().unwrap_or_default()
}
