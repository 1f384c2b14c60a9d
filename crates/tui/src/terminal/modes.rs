//! Raw mode and the terminal's other switches. They belong to the whole process, and so does their
//! record here: a panic on any thread must be able to put them back.

use std::io::{self, Write};
use std::sync::{Mutex, MutexGuard, Once};

use nibiru_host::lock;
use nibiru_host::stdout::Unbuffered;
use nibiru_host::terminal::LineSettings;

/// A switch, as the sequences that turn it on and off.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Switch(&'static str, &'static str);

pub(super) const BRACKETED_PASTE: Switch = Switch("\x1b[?2004h", "\x1b[?2004l");
pub(super) const FOCUS_REPORTS: Switch = Switch("\x1b[?1004h", "\x1b[?1004l");
pub(super) const KITTY_KEYS: Switch = Switch("\x1b[>1u", "\x1b[<u");
pub(super) const XTERM_KEYS: Switch = Switch("\x1b[>4;1m", "\x1b[>4m");
/// The terminal puts its title aside, and brings it back.
pub(super) const OWN_TITLE: Switch = Switch("\x1b[22;2t", "\x1b[23;2t");
pub(super) const ALTERNATE_SCREEN: Switch = Switch("\x1b[?1049h\x1b[H", "\x1b[?1049l");

/// Turns off every switch, for a program on another machine that has lost its connection before it could.
pub fn reset_sequence() -> String {
    let switches = [ALTERNATE_SCREEN, OWN_TITLE, XTERM_KEYS, KITTY_KEYS, FOCUS_REPORTS, BRACKETED_PASTE];
    // Saving the cursor keeps it in place if the alternate screen was not in use.
    format!("\x1b7{}\x1b[m\x1b[?25h\r\n", switches.map(|switch| switch.1).concat())
}

struct State {
    /// The user's line settings, while ours are in force.
    saved: Option<LineSettings>,
    switches: Vec<Switch>,
}

static STATE: Mutex<State> = Mutex::new(State { saved: None, switches: Vec::new() });

fn state() -> MutexGuard<'static, State> {
    lock(&STATE)
}

/// Enters raw mode, with every switch as it was before the last [`leave`].
pub(super) fn enter() -> io::Result<()> {
    restore_on_panic();
    let mut state = state();
    let saved = match state.saved.clone() {
        Some(saved) => saved,
        None => {
            write(&state.switches.iter().map(|switch| switch.0).collect::<String>())?;
            LineSettings::current()?
        }
    };
    state.saved.insert(saved).enter_raw_mode()
}

/// Gives the terminal back as it was found. It may be gone by now, so errors are dropped.
pub(super) fn leave() {
    let mut state = state();
    let Some(saved) = state.saved.take() else { return };
    let off: String = state.switches.iter().rev().map(|switch| switch.1).collect();
    let _ = write(&format!("{off}\x1b[m\x1b[?25h"));
    let _ = saved.restore();
}

pub(super) fn is_entered() -> bool {
    state().saved.is_some()
}

pub(super) fn turn_on(switch: Switch) -> io::Result<()> {
    let mut state = state();
    if state.switches.contains(&switch) {
        return Ok(());
    }
    state.switches.push(switch);
    write(switch.0)
}

pub(super) fn turn_off(switch: Switch) -> io::Result<()> {
    state().switches.retain(|on| *on != switch);
    write(switch.1)
}

/// One write, unbuffered, so that a frame reaches the terminal whole.
pub(super) fn write(text: &str) -> io::Result<()> {
    Unbuffered.write_all(text.as_bytes())
}

fn restore_on_panic() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            if is_entered() {
                leave();
                let _ = write("\n\x1b[J");
            }
            report(panic);
        }));
    });
}

#[cfg(test)]
mod tests {
    use std::fs::File;
    use std::io::Read;
    use std::process::Command;

    use rustix::fs::{Mode, OFlags};
    use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
    use rustix::termios::{self, LocalModes};

    use super::*;

    /// The test runs itself again, with a pseudo-terminal as its output, to do the panicking.
    #[test]
    fn a_panic_restores_the_terminal_before_it_is_reported() {
        if std::env::var_os("PANIC_NOW").is_some() {
            enter().and_then(|()| turn_on(ALTERNATE_SCREEN)).unwrap();
            panic!("on purpose");
        }
        let master = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
        grantpt(&master).and_then(|()| unlockpt(&master)).unwrap();
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let slave =
            File::from(rustix::fs::open(ptsname(&master, []).unwrap(), flags, Mode::empty()).unwrap());
        let status = Command::new(std::env::current_exe().unwrap())
            .args(["--nocapture", "a_panic_restores_the_terminal"])
            .env_clear()
            .env("PANIC_NOW", "1")
            .stdout(slave.try_clone().unwrap())
            .stderr(slave.try_clone().unwrap())
            .status();
        assert!(!status.unwrap().success());
        assert!(
            termios::tcgetattr(&slave).unwrap().local_modes.contains(LocalModes::ICANON | LocalModes::ECHO)
        );

        drop(slave);
        let mut written = Vec::new();
        // The end of a pseudo-terminal reads as an error.
        let _ = File::from(master).read_to_end(&mut written);
        let written = String::from_utf8_lossy(&written);
        assert!(
            written.split_once(ALTERNATE_SCREEN.1).is_some_and(|(_, after)| after.contains("on purpose")),
            "{written:?}"
        );
    }
}
