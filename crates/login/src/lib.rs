//! Signing in to model providers, and the credentials that other programs have set up.
//!
//! Nothing here draws, prints or reads a keyboard. A front end shows [`SignIn::url`], hands in what the user
//! pastes, and shows the lines that come back.

pub mod browser;
mod chatgpt;
mod client;
mod error;
mod openrouter;
mod other_programs;
mod sign_in;
mod stored;

pub use chatgpt::ChatGpt;
pub use error::Error;
pub use other_programs::provider_variables;
pub use sign_in::{Method, Paste, SignIn, SignedIn};
pub use stored::{Credential, KeySlot, stored};
