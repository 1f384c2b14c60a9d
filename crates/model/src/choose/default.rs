//! The model for a user who names none, and the local servers that can supply one.

use std::sync::Arc;

use futures_util::future::join_all;

use super::access::Access;
use crate::{ChoiceError, ModelInfo, Models, Provider, lock};

/// A model that nibiru picked by itself.
pub struct Picked {
    pub model: Arc<dyn Provider>,
    /// Tells the user which and why. `None` where there was nothing to pick from but Claude.
    pub notice: Option<String>,
}

impl Models {
    /// The default model of the first provider that has a key, and else a model of a server on loopback.
    pub async fn pick(&self) -> Result<Picked, ChoiceError> {
        if self.named_by_variable().is_none() {
            self.check_switches()?;
        }
        let first = self.configured().next();
        let picked = |model: Arc<dyn Provider>, why: Option<String>| {
            let name = model.info().qualified_id();
            Picked {
                notice: why.map(|why| format!("Using {name}, as {why}. --model chooses another.")),
                model,
            }
        };
        if self.named_by_variable().is_some() {
            return Ok(picked(self.open(None)?, None));
        }
        let is_local = |access: Access<'_>| !access.has_key() && access.host.dialect.is_some();
        if first
            .is_none_or(|access| is_local(access) || access.has_only_shared_key() && !access.is_elsewhere())
        {
            let running = self.survey(Access::is_on_loopback).await;
            if let Some(model) = running.first() {
                let title = self.host(&model.provider).map_or("its server", |host| &host.title);
                let why = format!("no API key is set and {title} is running");
                return Ok(picked(self.open(Some(&model.qualified_id()))?, Some(why)));
            }
        }
        let is_plain =
            self.cloud().is_some() || self.configured().all(|access| access.host.name == "anthropic");
        Ok(picked(self.open(None)?, first.filter(|_| !is_plain).map(|access| access.why_chosen())))
    }

    /// The models of each server of the user's own that answers, at its usual port or at the address set for it.
    pub async fn running(&self) -> Vec<ModelInfo> {
        self.survey(|_| true).await
    }

    /// What is [`usable`](Self::usable), and what is [`running`](Self::running).
    pub async fn available(&self) -> Vec<ModelInfo> {
        let (mut models, running) = (self.usable(), self.running().await);
        models.retain(|model| !running.iter().any(|served| served.provider == model.provider));
        [models, running].concat()
    }

    async fn survey<'a>(&'a self, wanted: impl Fn(&Access<'a>) -> bool) -> Vec<ModelInfo> {
        let usual_ports = !self.variables().is_on("NIBIRU_DISABLE_DISCOVERY");
        let mut servers: Vec<_> =
            self.all().filter(|access| (usual_ports || access.is_elsewhere()) && wanted(access)).collect();
        servers.sort_by_key(|access| !access.is_elsewhere());
        join_all(servers.into_iter().map(|access| self.models_at(access)))
            .await
            .into_iter()
            .flatten()
            .flatten()
            .collect()
    }

    async fn models_at(&self, access: Access<'_>) -> Option<Vec<ModelInfo>> {
        access.host.dialect?;
        let remote = self.remote(access, "").ok()?;
        let mut models = Vec::new();
        for served in remote.survey(*remote.guess.dialects.first()?).await {
            let info = access.target(&served.id).ok()?.as_served(&served).info;
            lock(&self.served).insert(info.qualified_id(), served);
            models.push(info);
        }
        Some(models)
    }
}
