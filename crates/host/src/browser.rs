//! Opens a web address for the user.

use crate::Env;
use crate::process::{Child, Program, null};

const WINDOWS_OPENER: &str = "rundll32";

/// Opens a web address with `$BROWSER`, or else with the desktop's own if there is one. Callers show the address too.
pub fn open_browser(url: &str, env: &Env) {
    let Some(browser) = program(env).filter(|_| url.starts_with("https://") || url.starts_with("http://"))
    else {
        return;
    };
    // No shell reads the address. It is started at once, since nibiru may be about to exit.
    let (program, args) = match cfg!(windows) {
        true if browser == WINDOWS_OPENER => {
            (browser, vec!["url.dll,FileProtocolHandler".into(), url.into()])
        }
        true => (browser, vec![url.into()]),
        false => ("/bin/sh", vec!["-c".into(), format!("{browser} \"$1\" &"), "sh".into(), url.into()]),
    };
    let start = || -> std::io::Result<_> {
        let argv: Vec<_> = [program.into()].into_iter().chain(args.iter().map(Into::into)).collect();
        let child = Child::spawn(Program {
            argv: &argv,
            cwd: "/".as_ref(),
            env,
            stdio: [null()?, null()?, null()?],
        })?;
        child.outlive();
        Ok(())
    };
    let _ = start();
}

fn program(env: &Env) -> Option<&str> {
    let has_desktop = env.get("DISPLAY").or(env.get("WAYLAND_DISPLAY")).is_some();
    let usual = match std::env::consts::OS {
        "macos" => Some("open"),
        "windows" => Some(WINDOWS_OPENER),
        _ => has_desktop.then_some("xdg-open"),
    };
    env.get("BROWSER").or(usual.filter(|_| env.get("SSH_CONNECTION").is_none()))
}
