//! Opens a file of the user's set-up in their editor.

use std::io;
use std::path::{Path, PathBuf};

use nibiru_host::file;
use nibiru_protocol::request::CheckFile;

use crate::ui::Ui;

/// A missing file starts as `seed`. With an empty one, only its folder is made. What is wrong with the
/// edited file is said.
pub(super) fn edit(ui: &mut Ui, path: PathBuf, seed: &str, then: impl FnOnce(&mut Ui) + 'static) {
    if let Err(error) = prepare(&path, seed, &ui.folders().nibiru_home) {
        return ui.complain(format!("Cannot create {}: {error}", path.display()));
    }
    ui.edit_file(path.clone(), |ui| {
        ui.request(CheckFile { path }, |ui, problems| {
            ui.tell(problems);
            then(ui);
        })
    });
}

fn prepare(path: &Path, seed: &str, nibiru_home: &Path) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    match (seed, path.starts_with(nibiru_home)) {
        _ if path.exists() => Ok(()),
        ("", true) => file::create_private_dir(folder),
        ("", false) => std::fs::create_dir_all(folder),
        (_, true) => file::write_private(path, seed.as_bytes()),
        (_, false) => file::write(path, seed.as_bytes()),
    }
}
