//! `?`, `/help` and `/keybindings`.

use crate::commands;
use crate::keys::{self, Keymap};
use crate::screen::Pager;
use crate::text::{Line, Style};
use crate::ui::Ui;
use crate::view::Area;

/// What cannot be rebound.
const FIXED: [(&str, &str); 4] = [
    ("/", "commands"),
    ("@", "attach a file"),
    ("!", "run a shell command"),
    ("alt+e", "open a folded paste"),
];
const KEY_COLUMN: usize = 11;
const COLUMN: usize = 39;

/// In as many columns as fit.
pub(crate) fn keys(keymap: &Keymap, area: &Area) -> Vec<Line> {
    key_columns(&keymap.help(), area)
}

pub(crate) fn help(ui: &mut Ui, _: &str) {
    let keys = ui.keymap.help();
    let usage = |command: crate::complete::Command| {
        (format!("/{} {}", command.name, command.hint), command.description)
    };
    let commands: Vec<_> = commands::listed(ui).into_iter().map(usage).collect();
    ui.open(Pager::new("Help", move |area: &Area| {
        let title = |text| [Line::default(), Line::spaces(2).with(text, area.theme.heading)];
        let keys = title("Keys").into_iter().chain(key_columns(&keys, area));
        keys.chain(title("Commands")).chain(area.table(&commands, area.theme.accent)).collect()
    }));
}

pub(crate) fn keybindings(ui: &mut Ui, _: &str) {
    let file = ui.folders().show(ui.folders().nibiru_home.join("keybindings.json"));
    let about = format!(
        "To change them, write {file} like this. It takes effect at once; null unbinds a key.\n{}",
        keys::EXAMPLE
    );
    ui.open(Pager::new("Key bindings", move |area: &Area| {
        let actions: Vec<_> = keys::actions().collect();
        [
            area.paragraph(2, &about, Style::PLAIN),
            vec![Line::default()],
            area.table(&actions, area.theme.accent),
        ]
        .concat()
    }));
}

fn key_columns(keys: &[(String, &str)], area: &Area) -> Vec<Line> {
    let all = FIXED.into_iter().chain(keys.iter().map(|(key, help)| (key.as_str(), *help)));
    let cell = |(key, help): (&str, &str)| {
        Line::new(format!("{key} "), area.theme.accent)
            .pad(KEY_COLUMN, Style::PLAIN)
            .with(help, area.theme.dim)
    };
    let cells: Vec<Line> = all.map(cell).collect();
    let rows = cells.len().div_ceil((area.inside(2) / COLUMN).max(1));
    let row = |first: usize| {
        let cells = cells[first..].iter().step_by(rows).map(|cell| cell.clone().pad(COLUMN, Style::PLAIN));
        cells.fold(Line::spaces(2), |row, cell| row.then(&cell)).trim_end()
    };
    (0..rows).map(row).collect()
}
