//! `nibiru acp`

use anyhow::Result;
use clap::Parser;
use nibiru_agent::Front;
use nibiru_config::Places;

use crate::args::{Args, BehaviourArgs, ConfigArgs, ModelArgs};

// These hold for every session that the editor opens.
#[derive(clap::Args)]
pub(crate) struct Options {
    /// Sign in, and exit. An editor adds this when it opens a terminal for that
    #[arg(long)]
    login: bool,
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    behaviour: BehaviourArgs,
    #[command(flatten)]
    config: ConfigArgs,
}

impl Options {
    pub(super) async fn run(self, places: Places) -> Result<i32> {
        let Self { login, model, behaviour, config } = self;
        if login {
            return super::login::choose(&super::load_config(&places, &config)?).await;
        }
        let args = Args { model, behaviour, config, ..Args::try_parse_from(["nibiru"])? };
        crate::acp::serve(crate::setup::from_args(&args, places, Front::Host)?).await
    }
}
