//! The backend of a system that nibiru has no sandbox for.

use super::{Missing, SandboxOptions, Support, Terms};
use crate::process::{Child, Program};

/// There is no value of this type.
pub(super) enum Backend {}

impl Backend {
    pub(super) async fn probe(_: &SandboxOptions, _: &Terms) -> Result<Self, Missing> {
        Err(Missing {
            why: "nibiru has none for Windows, so auto mode has a model review commands".into(),
            install: Some("run nibiru under WSL 2".into()),
        })
    }

    pub(super) fn support(&self) -> Support {
        match *self {}
    }

    pub(super) fn spawn(&self, _: &Terms, _: Program) -> std::io::Result<Child> {
        match *self {}
    }
}
