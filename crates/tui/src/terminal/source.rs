//! Waits for the keyboard and for signals, with no thread and no timer while nothing happens.

use std::io;
use std::time::Instant;

use nibiru_host::signals::{Signal, Signals};
use nibiru_host::terminal::Keys;

use super::Input;
use super::keyboard::Keyboard;

pub(super) struct Source {
    keys: Keys,
    keyboard: Keyboard,
    signals: Signals,
}

impl Source {
    pub(super) fn open() -> io::Result<Self> {
        use Signal::{Continue, HangUp, Interrupt, Quit, Resize, Terminate};
        let signals = Signals::listen(&[HangUp, Interrupt, Quit, Terminate, Resize, Continue])?;
        Ok(Self { keys: Keys::open()?, keyboard: Keyboard::default(), signals })
    }

    pub(super) async fn next(&mut self) -> io::Result<Input> {
        loop {
            if let Some(input) = self.keyboard.next() {
                return Ok(input);
            }
            let mut buffer = [0; 1 << 14];
            if let Some(read) = self.keys.try_read(&mut buffer) {
                match read {
                    Ok(length @ 1..) => self.keyboard.feed(&buffer[..length], Instant::now()),
                    Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                    _ => return Ok(Input::End(Signal::HangUp)),
                }
                continue;
            }
            let deadline = self.keyboard.deadline();
            if deadline.is_some_and(|deadline| deadline <= Instant::now()) {
                self.keyboard.expire();
                continue;
            }
            tokio::select! {
                signal = self.signals.next() => return Ok(match signal {
                    Signal::Resize | Signal::Continue => Input::Repaint,
                    signal => Input::End(signal),
                }),
                ready = self.keys.wait() => ready?,
                () = crate::sleep_until(deadline) => {}
            }
        }
    }

    pub(super) fn has_input(&self) -> bool {
        self.keyboard.has_input()
    }

    /// A Ctrl+C that was meant for an editor reached this process too.
    pub(super) fn forget_interrupts(&mut self) -> io::Result<()> {
        self.signals.forget(Signal::Interrupt)
    }
}
