//! The crate through its public door, against a scripted server.

#![allow(clippy::unwrap_used)]

mod adapting;
mod catalogue;
mod chat;
mod choosing;
mod clouds;
mod error_lists;
mod failures;
mod gemini;
mod histories;
mod messages;
mod network;
mod ollama;
mod outside;
mod recovery;
mod responses;
mod servers;
mod support;
