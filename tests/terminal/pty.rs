//! A program on a pseudo-terminal, with an emulator at the other end. Every wait is for something to show.

use std::fs::File;
use std::io::{Read, Write};
use std::num::NonZeroU16;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::time::Instant;

use nibiru_testkit::{PATIENCE, Workspace};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Mode, OFlags};
use rustix::process::{Pid, Signal};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use rustix::termios::{self, LocalModes, Winsize};

pub(crate) const NIBIRU: &str = env!("CARGO_BIN_EXE_nibiru");
pub(crate) const ENTER: &str = "\r";
pub(crate) const TAB: &str = "\t";
/// As the kitty protocol sends it, which no following key can be mistaken for a part of.
pub(crate) const ESC: &str = "\x1b[27u";
pub(crate) const UP: &str = "\x1b[A";
pub(crate) const DOWN: &str = "\x1b[B";
pub(crate) const LEFT: &str = "\x1b[D";
pub(crate) const RIGHT: &str = "\x1b[C";

pub(crate) fn ctrl(letter: char) -> String {
    char::from(letter as u8 & 0x1f).to_string()
}

pub(crate) struct Pty {
    master: File,
    slave: File,
    child: Child,
    emulator: vt100::Parser,
    written: Vec<u8>,
}

impl Pty {
    pub(crate) fn start(workspace: &Workspace, arguments: &[&str]) -> Self {
        let mut command = workspace.command(NIBIRU);
        command.args(arguments);
        Self::spawn(command)
    }

    /// On a terminal of 24 rows and 80 columns, which shows a line of earlier output.
    pub(crate) fn spawn(mut command: Command) -> Self {
        let master = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
        rustix::io::fcntl_setfd(&master, rustix::io::FdFlags::CLOEXEC).unwrap();
        grantpt(&master).and_then(|()| unlockpt(&master)).unwrap();
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let slave =
            File::from(rustix::fs::open(ptsname(&master, []).unwrap(), flags, Mode::empty()).unwrap());
        termios::tcsetwinsize(&slave, window(24, 80)).unwrap();
        let end = || slave.try_clone().unwrap();
        command.stdin(end()).stdout(end()).stderr(end());
        let take_terminal = || {
            Ok(rustix::process::setsid()
                .and_then(|_| rustix::process::ioctl_tiocsctty(rustix::stdio::stdin()))?)
        };
        // SAFETY: the closure makes two system calls, and neither allocates nor locks.
        #[allow(unsafe_code)]
        let child = unsafe { command.pre_exec(take_terminal) }.spawn().unwrap();
        let mut emulator = vt100::Parser::new(cells(24), cells(80), 100_000);
        emulator.process(b"earlier output\r\n");
        Self { master: master.into(), slave, child, emulator, written: Vec::new() }
    }

    pub(crate) fn send(&mut self, keys: impl AsRef<str>) -> &mut Self {
        for piece in keys.as_ref().as_bytes().chunks(512) {
            self.master.write_all(piece).unwrap();
            self.read(0);
        }
        self
    }

    pub(crate) fn paste(&mut self, text: &str) -> &mut Self {
        self.send(format!("\x1b[200~{text}\x1b[201~"))
    }

    /// Types a line, and presses Enter in a form that is never taken for part of a paste.
    pub(crate) fn enter(&mut self, line: &str) -> &mut Self {
        self.send(format!("{line}\x1b[13u"))
    }

    /// Waits until the question that shows `text` takes keys.
    pub(crate) fn asked(&mut self, text: &str) -> &mut Self {
        self.until(text, |pty| pty.screen().contains(text) && pty.screen().contains("❯ 1."))
    }

    /// Waits until `text` is on the screen or in the scrollback.
    pub(crate) fn wait(&mut self, text: &str) -> &mut Self {
        self.until(text, |pty| pty.everything().contains(text))
    }

    /// Waits until `text` has shown, and no turn is running.
    pub(crate) fn done(&mut self, text: &str) -> &mut Self {
        self.wait(text).gone("esc to interrupt").until("the prompt", |pty| pty.screen().contains("% context"))
    }

    pub(crate) fn gone(&mut self, text: &str) -> &mut Self {
        self.until(&format!("the end of {text}"), |pty| !pty.screen().contains(text))
    }

    /// Waits until the cursor's row reads `text`, up to the cursor.
    pub(crate) fn caret_after(&mut self, text: &str) -> &mut Self {
        self.until(&format!("the caret after {text}"), |pty| {
            let (row, column) = pty.emulator().cursor_position();
            !pty.emulator().hide_cursor()
                && pty.emulator().contents_between(row, 0, row, column).trim_end() == text
        })
    }

    pub(crate) fn until(&mut self, what: &str, mut holds: impl FnMut(&mut Self) -> bool) -> &mut Self {
        let deadline = Instant::now() + PATIENCE;
        while self.is_mid_frame() || !holds(self) {
            assert!(Instant::now() < deadline, "waited in vain for {what}:\n{}", self.everything());
            self.read(10);
        }
        self
    }

    pub(crate) fn resize(&mut self, rows: u16, columns: u16) -> &mut Self {
        self.read(0);
        self.emulator.screen_mut().set_size(cells(rows), cells(columns));
        termios::tcsetwinsize(&self.slave, window(rows, columns)).unwrap();
        self
    }

    pub(crate) fn signal(&mut self, signal: Signal) -> &mut Self {
        rustix::process::kill_process(Pid::from_child(&self.child), signal).unwrap();
        self
    }

    pub(crate) fn exit_code(&mut self) -> i32 {
        self.until("the exit", |pty| pty.child.try_wait().unwrap().is_some()).read(0);
        self.child.wait().unwrap().code().expect("it exits, and is not killed")
    }

    pub(crate) fn emulator(&self) -> &vt100::Screen {
        self.emulator.screen()
    }

    pub(crate) fn screen(&self) -> String {
        self.emulator().rows(0, u16::MAX).map(|row| format!("{}\n", row.trim_end())).collect()
    }

    /// The scrollback, then the screen.
    pub(crate) fn everything(&mut self) -> String {
        let (screen, mut text) = (self.emulator.screen_mut(), String::new());
        for back in (1..=screen.scrollback_len()).rev() {
            screen.set_scrollback(back);
            text.extend(screen.rows(0, u16::MAX).take(1).map(|row| format!("{}\n", row.trim_end())));
        }
        screen.set_scrollback(0);
        text + &self.screen()
    }

    /// All that the program has written, escape sequences included.
    pub(crate) fn written(&self) -> String {
        String::from_utf8_lossy(&self.written).into_owned()
    }

    /// Whether the line settings and the switches are a shell's again.
    pub(crate) fn is_restored(&self) -> bool {
        let modes = termios::tcgetattr(&self.slave).unwrap().local_modes;
        let screen = self.emulator();
        modes.contains(LocalModes::ICANON | LocalModes::ECHO | LocalModes::ISIG)
            && !(screen.hide_cursor() || screen.bracketed_paste() || screen.alternate_screen())
    }

    fn is_mid_frame(&self) -> bool {
        let switch = self.written.windows(8).rfind(|bytes| bytes.starts_with(b"\x1b[?2026"));
        switch.is_some_and(|bytes| bytes.ends_with(b"h"))
    }

    /// Takes what comes within `milliseconds`, and all that follows at once.
    fn read(&mut self, milliseconds: i64) {
        let (mut wait, mut buffer) =
            (Timespec { tv_sec: 0, tv_nsec: milliseconds * 1_000_000 }, [0; 1 << 14]);
        while poll(&mut [PollFd::new(&self.master, PollFlags::IN)], Some(&wait)) == Ok(1) {
            let Ok(length @ 1..) = self.master.read(&mut buffer) else { return };
            self.emulator.process(&buffer[..length]);
            self.written.extend_from_slice(&buffer[..length]);
            wait = Timespec::default();
        }
    }
}

impl Drop for Pty {
    /// A hang-up lets nibiru end what it has started.
    fn drop(&mut self) {
        let deadline = Instant::now() + PATIENCE;
        if self.child.try_wait().is_ok_and(|status| status.is_none()) {
            self.signal(Signal::HUP);
        }
        while self.child.try_wait().is_ok_and(|status| status.is_none()) && Instant::now() < deadline {
            self.read(10);
        }
        let _ = self.child.kill();
    }
}

fn cells(count: u16) -> NonZeroU16 {
    count.try_into().unwrap()
}

fn window(rows: u16, columns: u16) -> Winsize {
    Winsize { ws_row: rows, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 }
}
