//! What differs in a cloud: its switch, and Bedrock's ids.

use super::access::Access;
use crate::hosts::Cloud;
use crate::{ChoiceError, Models, catalogue};

const SWITCH: &str = "CLAUDE_CODE_USE_";
/// How the switches end that turn a feature on. Any other is taken to name a cloud.
const FEATURES: [&str; 4] = ["_TOOL", "_SEARCH", "_PLUGINS", "_CCR_V2"];
/// Bedrock's surcharge on a profile that keeps requests within one part of the world.
const REGIONAL_PRICE: f64 = 1.1;
const GOV_CLOUD_PRICE: f64 = 1.2;

impl Models {
    /// Whoever set a switch that nibiru cannot follow does not want their code sent somewhere else.
    pub(super) fn check_switches(&self) -> Result<(), ChoiceError> {
        let is_followed =
            |name: &str| self.hosts().filter_map(|host| host.cloud).any(|it| it.switch() == name);
        for name in self.variables.keys().filter(|name| name.starts_with(SWITCH)) {
            let is_feature = FEATURES.iter().any(|end| name.ends_with(end));
            if self.variables().is_on(name) && !is_feature && !is_followed(name) {
                let problem = "is set, but nibiru does not support that cloud, and will not send your code \
                    elsewhere instead. Unset it, or name another provider with --model PROVIDER/ID";
                return Err(ChoiceError::variable(name, problem));
            }
        }
        Ok(())
    }
}

impl Access<'_> {
    /// The id that the host has for a model. Only Bedrock's differ from the maker's.
    pub(super) fn own_id(&self, id: &str) -> Result<String, ChoiceError> {
        if self.host.cloud != Some(Cloud::Bedrock) || !id.starts_with("claude-") {
            return Ok(id.into());
        }
        let there = catalogue::find(id).and_then(|entry| entry.bedrock.as_deref()).unwrap_or(id);
        Ok(format!("{}.anthropic.{there}", self.bedrock_profile()?))
    }

    /// The factor on the maker's prices for the model with this id of the host's.
    pub(super) fn price_factor(&self, id: &str) -> f64 {
        let profile =
            id.rsplit('/').next().and_then(|id| id.split_once(".anthropic.")).map(|(start, _)| start);
        match profile.filter(|_| self.host.cloud == Some(Cloud::Bedrock)) {
            None | Some("global") => 1.0,
            Some("us-gov") => GOV_CLOUD_PRICE,
            Some(_) => REGIONAL_PRICE,
        }
    }

    /// A `global` profile may send a request to any region, so it is the last choice.
    fn bedrock_profile(&self) -> Result<&str, ChoiceError> {
        let region = self.aws_region().unwrap_or_default();
        let nearest = ["us-gov", "us", "eu"].into_iter().find(|area| region.starts_with(&format!("{area}-")));
        self.label(&["ANTHROPIC_BEDROCK_REGION_PREFIX"], Some(nearest.unwrap_or("global")))
    }
}
