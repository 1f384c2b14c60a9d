//! The tools that run commands: Bash, PowerShell, Monitor, Terminal, TaskStop and Wait.
//!
//! Make one [`Tasks`] and one [`Shell`] per session, and take the tools from [`Shell::tools`].

mod call;
mod capture;
mod dialect;
mod line;
mod monitor;
mod process;
mod running;
mod screen;
mod setup;
mod standby;
mod state;
mod task_stop;
mod tasks;
mod terminal;
mod wait;

pub use screen::clean_terminal_output;
pub use state::{Shell, ShellSettings};
pub use tasks::{NewTask, Task, TaskHandle, TaskStatus, Tasks};
