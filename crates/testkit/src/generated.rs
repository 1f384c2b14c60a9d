//! Files in the repository that are generated from the code.

use std::path::Path;

/// Panics unless `file`, from the repository's root, holds `text`. With `UPDATE_DOCS=1` it is written first.
pub fn assert_is_current(file: &str, text: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(file);
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&path, text).expect("the file can be written");
    }
    let saved = std::fs::read_to_string(path).unwrap_or_default();
    assert!(saved == text, "{file} is out of date; run this test again with UPDATE_DOCS=1");
}
