//! `models --check`: a few cheap requests that show what works with a model, as it is set up.

mod exchange;
mod probes;
mod report;

use std::time::Instant;

use nibiru_agent::{Setup, StartError};

use exchange::Exchange;
use probes::Probe;
pub use report::{Check, Report, Status};

/// Checks the model that a session would start with.
pub async fn run(mut setup: Setup) -> Result<Report, StartError> {
    // A session waits minutes for a provider to come back. Here the failure is the answer.
    setup.places.env.set("CLAUDE_CODE_MAX_RETRIES", "1");
    let model = nibiru_agent::first_model(&setup).await?;
    let started = Instant::now();
    model.measure_window().await;
    let check = async |probe| Exchange::new(&*model).run(probe).await;

    let mut checks = vec![check(Probe::Text).await];
    let together = [Probe::Call, Probe::Result, Probe::Parallel, Probe::Image, Probe::Reasoning];
    if checks[0].status == Status::Failed {
        let rest = together.into_iter().chain([Probe::Cache]);
        checks.extend(rest.map(|probe| Check::new(probe.name(), Status::Skipped, "text must work first")));
    } else {
        checks.extend(futures_util::future::join_all(together.map(&check)).await);
        // Alone, as other requests would push its prefix out of a small server's cache.
        checks.push(check(Probe::Cache).await);
    }
    Ok(Report::new(&*model, checks, started.elapsed()))
}
