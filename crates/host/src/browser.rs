//! Opens a web address for the user.

use crate::Env;
use crate::process::{self, Spec};

/// Opens a web address with `$BROWSER`, or else with the desktop's own if there is one. Callers show the address too.
pub fn open_browser(url: &str, env: &Env) {
    if let Some(browser) = program(env).filter(|_| url.starts_with("https://") || url.starts_with("http://"))
    {
        let spec = Spec::program(
            "sh",
            ["-c", &format!("{browser} \"$1\" >/dev/null 2>&1 &"), "sh", url],
            "/".as_ref(),
            env,
        );
        tokio::spawn(process::run(Spec { leftovers_outlive: true, ..spec }));
    }
}

fn program(env: &Env) -> Option<&str> {
    let has_desktop = env.get("DISPLAY").or(env.get("WAYLAND_DISPLAY")).is_some();
    let usual = if cfg!(target_os = "macos") { Some("open") } else { has_desktop.then_some("xdg-open") };
    env.get("BROWSER").or(usual.filter(|_| env.get("SSH_CONNECTION").is_none()))
}
