//! Signals as the kernel sends them.

use rustix::process::Signal as Raw;
pub(super) use tokio::signal::unix::Signal as Listener;
use tokio::signal::unix::{SignalKind, signal};

use super::Signal;

pub(super) fn listen(wanted: Signal) -> std::io::Result<Listener> {
    signal(SignalKind::from_raw(match wanted {
        Signal::Resize => Raw::WINCH.as_raw(),
        Signal::Continue => Raw::CONT.as_raw(),
        _ => wanted as i32,
    }))
}
