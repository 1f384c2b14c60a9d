//! What each model has cost in a session, over all its runs.

use std::collections::BTreeMap;

use nibiru_protocol::ModelCost;
use nibiru_session::{Charges, SessionPaths};

use crate::blocking::blocking;

pub(crate) async fn read(paths: SessionPaths) -> Result<Vec<ModelCost>, String> {
    let read = blocking(move || Charges::open(&paths)?.read());
    let (charges, _) = read.await.map_err(|error| error.to_string())?;
    let mut rows = BTreeMap::<_, ModelCost>::new();
    for charge in charges {
        let row = rows.entry(charge.model).or_default();
        row.requests += 1;
        row.usage += charge.usage;
        row.cost_usd += charge.cost_usd;
    }
    Ok(rows.into_iter().map(|(model, row)| ModelCost { model, ..row }).collect())
}
