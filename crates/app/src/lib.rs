//! `nibiru app`: one more client of the session protocol, for a browser. `docs/reference/app.md` describes it as users see it.
//!
//! Pages are rendered here, from the same view and reducer as the terminal's. Each browser tab has one WebSocket and
//! one [`tab::Tab`], which sends the parts of the page that have changed. The script only puts them in place, and sends
//! forms back.

mod access;
mod actions;
mod canvas;
mod form;
mod http;
mod link;
mod pages;
mod render;
mod route;
mod tab;

use nibiru_agent::Setup;
use nibiru_config::Places;

pub use access::{Access, Device};
pub use http::serve;

/// Reads command-line options as the `nibiru` command does.
pub type ReadOptions = fn(&[String], Places) -> anyhow::Result<Setup>;

pub(crate) struct App {
    places: Places,
    access: Access,
    fleet: nibiru_server::fleet::Fleet,
    read_options: ReadOptions,
}
