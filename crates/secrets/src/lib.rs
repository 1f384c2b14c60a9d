//! Finds the user's secrets, and masks them in text.
//!
//! [`Secrets`] learns values from variables and `.env` files, and masks them wherever they turn up. Passwords in
//! URLs and lines such as `API_TOKEN=…` are recognised without that. Ordinary source code must stay as it is, so
//! nothing is masked for its shape alone.

mod classify;
mod env_file;
mod inline;
mod mask;
mod masker;
mod store;
mod variable;

pub use env_file::{env_files_named_in, is_env_file};
pub use mask::masks_in;
pub use store::Secrets;
