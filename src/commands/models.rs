//! `nibiru models`

use anyhow::Result;
use nibiru_agent::Front;
use nibiru_config::Places;
use nibiru_host::file;
use nibiru_model::{ChoiceError, ModelInfo, Models, Refreshed};
use serde_json::{Value, json};

use super::{load_config, say};
use crate::args::ConfigArgs;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Send MODEL, or the default model, a few cheap requests, and show what works and what it cost
    #[arg(long, value_name = "MODEL", num_args = 0..=1)]
    check: Option<Option<String>>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// First ask each provider that is set up for its current models, and keep the answers
    #[arg(long)]
    refresh: bool,
    #[command(flatten)]
    config: ConfigArgs,
}

impl Options {
    pub(super) async fn run(self, places: &Places) -> Result<i32> {
        let config = load_config(places, &self.config)?;
        if let Some(model) = &self.check {
            return self.check(places, model.clone()).await;
        }
        let models = nibiru_agent::models(&config);
        let code = if self.refresh { refresh(&models).await } else { 0 };
        let mut usable = models.available().await;
        let is_set_up = !usable.is_empty();
        usable.extend(crate::setup::embedded_model(places, None)?.map(|model| model.info().clone()));
        if self.json {
            super::write_json(&usable.iter().map(as_json).collect())?;
            return Ok(code);
        }
        if !usable.is_empty() {
            table(&usable)?;
        }
        if !is_set_up {
            crate::report(&models.open(None).err().unwrap_or(ChoiceError::NothingConfigured).to_string());
        }
        Ok(code)
    }

    async fn check(&self, places: &Places, model: Option<String>) -> Result<i32> {
        let mut setup = self.config.setup(places.clone(), Front::Terminal)?;
        setup.model = model;
        setup.local = crate::setup::embedded_model(places, None)?;
        let report = nibiru_ops::check::run(setup).await?;
        if self.json {
            super::write_json(&report.json())?;
        } else {
            say(report.text())?;
        }
        Ok(report.has_failure().into())
    }
}

/// Gives the exit code. A provider that fails keeps its last list.
async fn refresh(models: &Models) -> i32 {
    let lists = models.refresh().await;
    if lists.is_empty() {
        crate::report("No provider that is set up has a list of models to refresh.");
    }
    let mut code = 0;
    for (provider, list) in lists {
        let outcome = list.and_then(|list| match store(&list) {
            Ok(()) => {
                Ok(format!("{} listed, {} not in the built-in catalogue.", list.models, list.new_models))
            }
            Err(error) => Err(format!("Cannot write {}: {error}.", list.path.display())),
        });
        code |= i32::from(outcome.is_err());
        crate::report(&format!("{provider}: {}", outcome.unwrap_or_else(|why| why)));
    }
    code
}

fn store(list: &Refreshed) -> std::io::Result<()> {
    if let Some(folder) = list.path.parent() {
        file::create_private_dir(folder)?;
    }
    file::write_private(&list.path, &list.json)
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
