//! Processes, the sandbox, byte-exact files, snapshots, worktrees and the terminal. All platform code is here.

mod address;
mod browser;
mod desktop;
pub mod diff;
mod env;
pub mod escapes;
mod expiring;
pub mod file;
mod listing;
pub mod platform;
pub mod ports;
pub mod process;
pub mod sandbox;
mod secret_input;
pub mod signals;
pub mod snapshot;
#[cfg_attr(unix, path = "socket/unix.rs")]
#[cfg_attr(windows, path = "socket/windows.rs")]
pub mod socket;
pub mod stdin;
#[doc(hidden)]
#[cfg_attr(unix, path = "stdout/unix.rs")]
#[cfg_attr(windows, path = "stdout/windows.rs")]
pub mod stdout;
#[cfg_attr(unix, path = "terminal/unix.rs")]
#[cfg_attr(windows, path = "terminal/windows.rs")]
pub mod terminal;
pub mod time;
#[cfg(windows)]
mod win32;
pub mod worktree;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use address::Reach;
pub use browser::open_browser;
pub use desktop::notify_desktop;
pub use env::Env;
pub use expiring::Expiring;
pub use secret_input::read_secret;

/// Locks even after a panic elsewhere: a tool's crash costs only its call, and processes must still be ended.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
