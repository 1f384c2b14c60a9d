//! What the subcommands print and ask. Unlike `println!`, none of it panics when the reader has gone.

use std::io::{self, Write};

use nibiru_host::stdout::Unbuffered;

/// Prints a line as plain text.
pub(super) fn say(line: impl AsRef<str>) -> io::Result<()> {
    Unbuffered.write_all((crate::plain(line.as_ref()) + "\n").as_bytes())
}

/// JSON lets the controls from DEL upwards stand as they are, and a terminal obeys some of them.
pub(super) fn say_json(json: impl AsRef<str>) -> io::Result<()> {
    let mut text = String::new();
    for c in json.as_ref().chars() {
        match c {
            '\u{7f}'..='\u{9f}' => text += &format!("\\u{:04x}", u32::from(c)),
            _ => text.push(c),
        }
    }
    Unbuffered.write_all((text + "\n").as_bytes())
}

pub(super) fn write_json(value: &serde_json::Value) -> io::Result<()> {
    say_json(format!("{value:#}"))
}

pub(super) fn agrees(out: &mut impl Write, question: &str) -> io::Result<bool> {
    write!(out, "{} [y/N] ", crate::plain(question))?;
    out.flush()?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(matches!(&*answer.trim().to_lowercase(), "y" | "yes"))
}

/// The rows with their cells in columns.
pub(super) fn table(rows: impl Iterator<Item = Vec<String>>) -> String {
    let rows: Vec<_> = rows.collect();
    let width =
        |column: usize| rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.chars().count()).max();
    let widths: Vec<_> = (0..).map_while(width).collect();
    let line = |row: &Vec<String>| {
        let cells: Vec<_> = row.iter().zip(&widths).map(|(cell, &width)| format!("{cell:<width$}")).collect();
        cells.join("  ").trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}
