//! Conversation types, provider wires, retries and the model catalogue.
//!
//! This crate knows nothing of tools or settings: a [`Request`] goes in and a [`Reply`] comes out.
//! [`Models`] turns a name into the [`Provider`] that does so.

mod catalogue;
mod choose;
mod conversation;
#[doc(hidden)]
pub mod foreign_json;
mod hosts;
pub mod http;
mod provider;
mod recovery;
mod remote;
mod variables;
mod wire;

pub use catalogue::Refreshed;
pub use choose::{AllowedProviders, ChoiceError, Commands, Definition, Models, Picked, Source};
pub use conversation::{Message, Request, ToolSpec};
pub use hosts::{Host, hosts, key_variables};
pub use nibiru_protocol::{
    Arguments, Author, Block, Call, Content, Delta, EMBEDDED, Effort, Error, ErrorKind, Media, ModelInfo,
    Prices, Reply, Stop, Usage,
};
pub use provider::{Body, Connection, Provider, Sink, budget_prices};
pub use recovery::Recovery;
pub use remote::{Account, Runner, TokenError, sse};
pub use wire::{MAX_IMAGES, WireName, body, encode_as, forget_signature};

fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
