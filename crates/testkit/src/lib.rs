//! A scripted model server and throw-away workspaces for nibiru's tests.
//!
//! ```text
//! let server = Server::play([Step::call("Bash", json!({"command": "echo hi"})), Step::text("All done.")]);
//! let workspace = Workspace::new().with_server(&server);
//! let output = workspace.command(binary).args(["-p", "greet"]).output()?;
//! assert_eq!(server.request(1).results(), ["hi"]);
//! ```
//!
//! Everything here panics on failure, as a test should. Nothing is async: the server runs on its own threads.

mod connection;
mod events;
mod gate;
mod generated;
mod refusal;
mod request;
mod server;
pub mod site;
mod step;
pub mod vendors;
mod workspace;

use std::time::Duration;

pub use gate::Gate;
pub use generated::assert_is_current;
pub use request::{Request, Wire};
pub use server::Server;
pub use step::{Step, Tokens};
pub use workspace::{API_KEY, Workspace};

/// How long a wait lasts before the test fails. It only ends hangs, so it allows for a busy machine.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// Polls until `condition` holds; panics with `what` when [`PATIENCE`] runs out.
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let start = std::time::Instant::now();
    while !condition() {
        assert!(start.elapsed() < PATIENCE, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(2));
    }
}
