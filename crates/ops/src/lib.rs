//! Jobs outside a session, for the command line and the terminal. Nothing here draws or prints.

pub mod check;
mod doctor;
pub mod eval;
mod explain;
pub mod inspect;
pub mod plugins;
mod redact;
pub mod replay;
pub mod sessions;
mod trajectory;
mod undo;
pub mod usage;
pub mod words;

pub use doctor::Diagnosis;
pub use explain::explain;
pub use nibiru_protocol::Section;
pub use redact::Masker;
pub use trajectory::Trajectory;
pub use undo::Undo;
