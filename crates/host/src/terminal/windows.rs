//! The console: its keyboard, its size and its modes. It is asked to speak as a terminal does, so one reader of keys serves all systems.
#![allow(unsafe_code)]

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, BufRead, Read};
use std::os::windows::io::AsRawHandle;
use std::path::Path;
use std::process::ExitStatus;
use std::sync::Mutex;

use tokio::task::JoinHandle;
use windows_sys::Win32::System::Console::*;

use crate::signals::{Signal, raise};
use crate::win32::{checked, wait_for_any};
use crate::{Env, lock};

pub struct Keys {
    console: File,
    /// Half of a surrogate pair may be waiting for the other.
    typed: Mutex<(Vec<u16>, VecDeque<u8>)>,
    /// It takes no key, so an editor can have the console meanwhile.
    waiting: tokio::sync::Mutex<Option<JoinHandle<usize>>>,
}

impl Keys {
    pub fn open() -> io::Result<Self> {
        Ok(Self { console: open_controlling()?, typed: Mutex::default(), waiting: Default::default() })
    }

    /// `None` if nothing has been typed.
    pub fn try_read(&self, buffer: &mut [u8]) -> Option<io::Result<usize>> {
        let (units, bytes) = &mut *lock(&self.typed);
        if let Err(error) = self.take_events(units) {
            return Some(Err(error));
        }
        let whole =
            units.len() - usize::from(units.last().is_some_and(|last| (0xD800..0xDC00).contains(last)));
        bytes.extend(String::from_utf16_lossy(units.drain(..whole).as_slice()).bytes());
        (!bytes.is_empty()).then(|| bytes.read(buffer))
    }

    /// Returns when [`Self::try_read`] is worth another try.
    pub async fn wait(&self) -> io::Result<()> {
        let (mut waiting, console) = (self.waiting.lock().await, self.console.try_clone()?);
        waiting.get_or_insert_with(|| tokio::task::spawn_blocking(move || wait_for_any(&[&console]))).await?;
        *waiting = None;
        Ok(())
    }

    fn take_events(&self, units: &mut Vec<u16>) -> io::Result<()> {
        let (console, mut count) = (self.console.as_raw_handle(), 0);
        // SAFETY: the list is as long as the count, and each event is read as the kind that it names.
        unsafe {
            checked(GetNumberOfConsoleInputEvents(console, &raw mut count))?;
            let mut events = vec![INPUT_RECORD::default(); count as usize];
            if count > 0 {
                checked(ReadConsoleInputW(console, events.as_mut_ptr(), count, &raw mut count))?;
            }
            for event in &events[..count as usize] {
                match u32::from(event.EventType) {
                    KEY_EVENT if event.Event.KeyEvent.bKeyDown != 0 => {
                        units.extend(Some(event.Event.KeyEvent.uChar.UnicodeChar).filter(|unit| *unit != 0));
                    }
                    WINDOW_BUFFER_SIZE_EVENT => _ = raise(Signal::Resize),
                    _ => {}
                }
            }
        }
        Ok(())
    }
}

/// The modes of the input and the output, as they were found.
#[derive(Clone)]
pub struct LineSettings([u32; 2]);

impl LineSettings {
    pub fn current() -> io::Result<Self> {
        let mut modes = [0; 2];
        for (side, mode) in sides()?.iter().zip(&mut modes) {
            // SAFETY: the handle is open.
            checked(unsafe { GetConsoleMode(side.as_raw_handle(), mode) })?;
        }
        Ok(Self(modes))
    }

    pub fn enter_raw_mode(&self) -> io::Result<()> {
        let input = self.0[0] & !(ENABLE_LINE_INPUT | ENABLE_ECHO_INPUT | ENABLE_PROCESSED_INPUT);
        let output = self.0[1]
            | ENABLE_PROCESSED_OUTPUT
            | ENABLE_VIRTUAL_TERMINAL_PROCESSING
            | DISABLE_NEWLINE_AUTO_RETURN;
        Self([input | ENABLE_VIRTUAL_TERMINAL_INPUT | ENABLE_WINDOW_INPUT, output]).restore()
    }

    pub fn restore(&self) -> io::Result<()> {
        // SAFETY: the handles are open.
        sides()?
            .iter()
            .zip(self.0)
            .try_for_each(|(side, mode)| checked(unsafe { SetConsoleMode(side.as_raw_handle(), mode) }))
    }
}

/// The columns and the rows, if the console knows them.
pub fn size() -> Option<(usize, usize)> {
    let mut screen = CONSOLE_SCREEN_BUFFER_INFO::default();
    // SAFETY: the handle is borrowed for the call.
    checked(unsafe { GetConsoleScreenBufferInfo(io::stdout().as_raw_handle(), &raw mut screen) }).ok()?;
    let window = screen.srWindow;
    usize::try_from(window.Right - window.Left + 1)
        .ok()
        .zip(usize::try_from(window.Bottom - window.Top + 1).ok())
}

/// Shells have no job control here, so it returns at once.
pub fn suspend() -> io::Result<()> {
    Ok(())
}

/// The console's keyboard, wherever the standard streams lead.
pub fn open_controlling() -> io::Result<File> {
    File::options().read(true).write(true).open("CONIN$")
}

/// Runs an editor on the console. `editor` may hold arguments, as `code --wait` does, so `cmd.exe` reads it.
pub async fn edit(editor: &str, path: &Path, env: &Env) -> io::Result<ExitStatus> {
    let mut command = tokio::process::Command::new(
        crate::process::find_program("cmd", env).ok_or(io::ErrorKind::NotFound)?,
    );
    command.raw_arg(format!(r#"/d /s /c "{editor} "%NIBIRU_EDITED%"""#)).env_clear().envs(env.iter());
    command
        .env("NIBIRU_EDITED", path)
        .env("NoDefaultCurrentDirectoryInExePath", "1")
        .stdin(open_controlling()?)
        .status()
        .await
}

/// One line that is typed without showing, with any Ctrl+C in it.
pub(crate) fn read_unseen(prompt: impl FnOnce()) -> io::Result<Vec<u8>> {
    let usual = LineSettings::current()?;
    LineSettings([usual.0[0] & !(ENABLE_ECHO_INPUT | ENABLE_PROCESSED_INPUT), usual.0[1]]).restore()?;
    prompt();
    let mut line = Vec::new();
    let read = io::stdin().lock().read_until(b'\r', &mut line);
    usual.restore().and(read).map(|_| line)
}

fn sides() -> io::Result<[File; 2]> {
    Ok([open_controlling()?, File::options().read(true).write(true).open("CONOUT$")?])
}
