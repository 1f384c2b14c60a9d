//! Console events, and a request from another nibiru, as the signals that they stand for.
#![allow(unsafe_code)]

use std::io;
use std::sync::{Mutex, Once};
use std::time::Duration;

use tokio::sync::mpsc;
use windows_sys::Win32::System::Console::{CTRL_BREAK_EVENT, CTRL_C_EVENT, SetConsoleCtrlHandler};

use super::Signal;
use crate::lock;
use crate::win32::{Event, wait_for_any};

/// The purpose of the event that asks a process to end.
pub(crate) const END: &str = "end";
/// What Windows allows once a console is closed.
const CLOSING_TIME: Duration = Duration::from_secs(5);

pub(super) type Listener = mpsc::Receiver<()>;

static LISTENERS: Mutex<Vec<(Signal, mpsc::Sender<()>)>> = Mutex::new(Vec::new());

pub(super) fn listen(wanted: Signal) -> io::Result<Listener> {
    static INSTALLED: Once = Once::new();
    let end = Event::of(std::process::id(), END)?;
    INSTALLED.call_once(|| {
        // SAFETY: the handler is a plain function.
        unsafe { SetConsoleCtrlHandler(Some(on_console_event), 1) };
        std::thread::spawn(move || {
            while wait_for_any(&[&end.0]) == 0 {
                raise(Signal::Terminate);
            }
        });
    });
    let (sender, listener) = mpsc::channel(1);
    lock(&LISTENERS).push((wanted, sender));
    Ok(listener)
}

/// Gives whether anybody listens for it.
pub(crate) fn raise(signal: Signal) -> bool {
    let listeners = &mut *lock(&LISTENERS);
    listeners.retain(|(_, sender)| !sender.is_closed());
    listeners.iter().filter(|(wanted, _)| *wanted == signal).map(|(_, sender)| sender.try_send(())).count()
        > 0
}

extern "system" fn on_console_event(event: u32) -> i32 {
    let is_key = matches!(event, CTRL_C_EVENT | CTRL_BREAK_EVENT);
    let is_heard = raise(if is_key { Signal::Interrupt } else { Signal::HangUp });
    // The process is ended as soon as this returns.
    if is_heard && !is_key {
        std::thread::sleep(CLOSING_TIME);
    }
    is_heard.into()
}
