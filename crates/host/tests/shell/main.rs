//! Processes and the sandbox, tested on real programs.
#![allow(clippy::unwrap_used)]

#[cfg(target_os = "linux")]
mod confined_files;
#[cfg(target_os = "linux")]
mod confined_git;
#[cfg(target_os = "linux")]
mod confined_network;
#[cfg(target_os = "linux")]
mod confined_reuse;
mod git;
mod processes;
#[cfg(target_os = "linux")]
mod site;

use std::path::Path;
use std::time::Duration;

use nibiru_host::Env;

fn env(home: &Path) -> Env {
    let mut env: Env = [("PATH", std::env::var_os("PATH").unwrap())].into_iter().collect();
    env.set("HOME", home);
    env.set("GIT_CONFIG_NOSYSTEM", "1");
    env
}

/// Waits as long as it takes, up to a limit that only a fault reaches.
async fn until(test: impl Fn() -> bool) {
    for _ in 0..3000 {
        if test() {
            return;
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    panic!("it never happened");
}
