//! A notification on the desktop.

use std::path::Path;

use crate::Env;
use crate::process::{Spec, find_program, run};

/// The texts are arguments, so neither can be read as code.
const APPLE_SCRIPT: &str =
    "on run texts\ndisplay notification (item 2 of texts) with title (item 1 of texts)\nend run";

/// Does nothing where there is no desktop.
pub async fn notify_desktop(title: &str, text: &str, env: &Env) {
    let markup_free = text.replace('&', "&amp;").replace('<', "&lt;");
    let (name, args) = match cfg!(target_os = "macos") {
        true => ("osascript", ["-e", APPLE_SCRIPT, title, text]),
        false => ("notify-send", ["--app-name=nibiru", "--", title, &markup_free]),
    };
    if let Some(program) = find_program(name, env) {
        let _ = run(Spec::program(program, args, Path::new("/"), env)).await;
    }
}
