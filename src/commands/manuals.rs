//! What a release ships beside the binary: completions, man pages and licences.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use clap::CommandFactory;
use clap_complete::Shell;
use nibiru_host::stdout::Unbuffered;

use crate::args::Args;

pub(super) fn completions(shell: Shell) -> Result<i32> {
    // The generator would panic on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Args::command(), "nibiru", &mut script);
    Unbuffered.write_all(&script)?;
    Ok(0)
}

pub(super) fn man_pages(folder: &Path) -> Result<i32> {
    std::fs::create_dir_all(folder)
        .and_then(|()| clap_mangen::generate_to(crate::help::with_examples(), folder))
        .with_context(|| format!("cannot write the man pages to {}", folder.display()))?;
    Ok(0)
}

pub(super) fn grammar_licences() -> Result<i32> {
    Unbuffered.write_all(nibiru_tui::markdown::grammar_licences().as_bytes())?;
    Ok(0)
}
