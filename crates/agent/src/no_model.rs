//! Stands in for a model in a session that asks none, so that it needs no key.

use std::sync::Arc;

use async_trait::async_trait;
use nibiru_model::{Body, Error, ErrorKind, ModelInfo, Provider, Reply, Request, Sink};

use crate::api::Setup;

pub(crate) struct NoModel {
    info: ModelInfo,
    why: &'static str,
}

impl NoModel {
    /// Any request fails, with `why` as its message.
    pub(crate) fn stand_in(setup: &mut Setup, why: &'static str) {
        let info = ModelInfo {
            provider: nibiru_model::EMBEDDED.into(),
            id: "sample".into(),
            window: 200_000,
            max_output_tokens: 8192,
            prices: None,
            // An MCP client's own model may.
            sees_images: true,
            reads_pdfs: false,
            small: false,
        };
        setup.model = Some(nibiru_model::EMBEDDED.into());
        setup.local = Some(Arc::new(Self { info, why }));
    }
}

#[async_trait]
impl Provider for NoModel {
    fn info(&self) -> &ModelInfo {
        &self.info
    }

    fn encode(&self, _: &Request<'_>) -> Body {
        Body { encoder: "none", json: Default::default() }
    }

    async fn send(&self, _: &Request<'_>, _: &Body, _: Sink<'_>) -> Result<Reply, Error> {
        Err(Error { kind: ErrorKind::ModelNotFound, status: None, message: self.why.into() })
    }
}
