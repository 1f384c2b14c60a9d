//! `--host`: the same command on another machine, through the user's own ssh. No port is opened.

use std::io::{self, IsTerminal};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use nibiru_host::Env;
use nibiru_host::process::find_program;

/// What ssh exits with when the connection fails.
const NO_CONNECTION: i32 = 255;

/// Runs this process's own command line there, and gives its exit code.
pub(crate) fn run(host: &str, env: &Env, needs_terminal: bool) -> Result<i32> {
    let wants_terminal = needs_terminal && io::stdin().is_terminal() && io::stdout().is_terminal();
    let code = ssh(host, &own_arguments(), env, wants_terminal)?.status()?.code().unwrap_or(NO_CONNECTION);
    if code == NO_CONNECTION {
        if wants_terminal {
            // The program there could not put the terminal back.
            print!("{}", nibiru_tui::reset_sequence());
        }
        crate::report(&format!("The connection to {host} failed or was lost. Its sessions go on."));
    }
    Ok(code)
}

/// What `nibiru ARGUMENTS` prints there.
pub(crate) fn output(host: &str, arguments: &[String], env: &Env) -> Result<Vec<u8>> {
    let finished =
        ssh(host, arguments, env, false)?.stdin(Stdio::null()).stderr(Stdio::inherit()).output()?;
    ensure!(finished.status.success(), "{host} gave no answer");
    Ok(finished.stdout)
}

fn ssh(host: &str, arguments: &[String], env: &Env, wants_terminal: bool) -> Result<Command> {
    let (name, folder) = match host.rsplit_once(':') {
        Some((name, folder)) if !name.contains(':') => (name, folder.strip_prefix("~/").unwrap_or(folder)),
        _ => (host, ""),
    };
    let words = ["nibiru"].into_iter().chain(arguments.iter().map(String::as_str));
    let enter =
        if folder.is_empty() { String::new() } else { format!("cd -- {} && ", shlex::try_quote(folder)?) };
    // A login shell has the PATH and the keys that the user has set up there.
    let line = format!("{enter}exec {}", shlex::try_join(words)?);
    let mut ssh = Command::new(find_program("ssh", env).context("--host needs ssh, which is not on PATH")?);
    ssh.arg(if wants_terminal { "-t" } else { "-T" }).args([
        "--",
        name,
        &format!("exec \"$SHELL\" -lc {}", shlex::try_quote(&line)?),
    ]);
    Ok(ssh)
}

fn own_arguments() -> Vec<String> {
    let (mut words, mut kept) =
        (std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()), Vec::new());
    while let Some(word) = words.next() {
        match word.as_str() {
            "--host" => _ = words.next(),
            "--" => kept.extend([word].into_iter().chain(words.by_ref())),
            _ if word.starts_with("--host=") => {}
            _ => kept.push(word),
        }
    }
    kept
}
