//! `nibiru models`

use anyhow::Result;
use nibiru_config::Places;
use nibiru_model::{ChoiceError, ModelInfo};
use serde_json::{Value, json};

use super::{load_config, say};
use crate::args::ConfigArgs;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    config: ConfigArgs,
}

impl Options {
    pub(super) async fn run(self, places: &Places) -> Result<i32> {
        let models = nibiru_agent::models(&load_config(places, &self.config)?);
        let mut usable = models.available().await;
        let is_set_up = !usable.is_empty();
        usable.extend(crate::setup::embedded_model(places, None)?.map(|model| model.info().clone()));
        if self.json {
            super::write_json(&usable.iter().map(as_json).collect())?;
            return Ok(0);
        }
        if !usable.is_empty() {
            table(&usable)?;
        }
        if !is_set_up {
            crate::report(&models.open(None).err().unwrap_or(ChoiceError::NothingConfigured).to_string());
        }
        Ok(0)
    }
}

fn table(models: &[ModelInfo]) -> Result<()> {
    let width = models.iter().map(|model| model.qualified_id().chars().count()).max().unwrap_or_default();
    let row = |name: &str, window: &str, [input, cached, output]: [String; 3]| {
        say(format!("{name:<width$}  {window:>8}  {input:>7}  {cached:>7}  {output:>7}"))
    };
    row("Model", "Window", ["Input", "Cached", "Output"].map(String::from))?;
    for model in models {
        let prices = model.prices.map(|prices| [prices.input, prices.cache_read, prices.output]);
        let prices = prices
            .map_or_else(|| ["-"; 3].map(String::from), |prices| prices.map(|price| format!("${price}")));
        row(&model.qualified_id(), &model.window.to_string(), prices)?;
    }
    Ok(say("\nWindows are in tokens, and prices for a million of them. --model takes any other id too.")?)
}

fn as_json(model: &ModelInfo) -> Value {
    let prices = model.prices.map(|prices| {
        json!({"input": prices.input, "cacheRead": prices.cache_read, "cacheWrite": prices.cache_write, "output": prices.output})
    });
    json!({"model": model.qualified_id(), "contextWindow": model.window, "usdPerMillionTokens": prices})
}
