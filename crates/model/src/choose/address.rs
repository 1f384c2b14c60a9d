//! Where a host's requests go, and on which wire.

use url::Url;

use super::access::Access;
use crate::hosts::{Cloud, Kind};
use crate::remote::escape;
use crate::{ChoiceError, WireName};

impl<'a> Access<'a> {
    /// The base URL that the user gave.
    pub(super) fn own_address(&self) -> Option<&'a str> {
        self.given_address().or_else(|| self.shared_address())
    }

    /// The same, if it was given to nibiru and not to another program.
    pub(super) fn given_address(&self) -> Option<&'a str> {
        let defined = self.host.defined.as_ref().and_then(|defined| defined.base_url.as_deref());
        defined.map(str::trim).or_else(|| self.variables.get(&self.host.base_url_variable))
    }

    /// Whether the user has pointed it at another address than the preset's.
    pub(super) fn is_elsewhere(&self) -> bool {
        let preset = self.host.base_url.as_deref().map(bare_address);
        self.own_address().is_some_and(|url| Some(bare_address(url)) != preset)
    }

    pub(super) fn is_on_loopback(&self) -> bool {
        self.base().is_ok_and(|url| match url.host() {
            Some(url::Host::Domain(name)) => name == "localhost",
            Some(url::Host::Ipv4(address)) => address.is_loopback(),
            Some(url::Host::Ipv6(address)) => address.is_loopback(),
            None => false,
        })
    }

    /// The one that is set, else the one whose path the base URL ends in, else the preset's.
    pub(super) fn wire(&self) -> WireName {
        let path = self.own_address().and_then(|url| url.split('?').next()).unwrap_or_default();
        let ends_path = |wire: &WireName| path.trim_end_matches('/').ends_with(wire.get().route());
        let named = [WireName::Chat, WireName::Responses].into_iter().find(ends_path);
        let usual = match self.host.wire {
            // Most of the servers that copy OpenAI copy only Chat, as do Azure's older addresses.
            WireName::Responses if self.host.kind == Kind::Standard && self.is_elsewhere() => WireName::Chat,
            WireName::Responses if path.contains("/deployments/") => WireName::Chat,
            wire => wire,
        };
        self.host.defined.as_ref().and_then(|defined| defined.wire).or(named).unwrap_or(usual)
    }

    /// The URL for requests to the model `id`, and the server's root.
    pub(super) fn urls(&self, id: &str) -> Result<(Url, Url), ChoiceError> {
        let (mut url, wire) = (self.base()?, self.wire());
        let route = match self.host.cloud {
            Some(Cloud::Bedrock) => "/model/{model}/invoke-with-response-stream".into(),
            _ if self.host.vertex_publisher.is_some() => self.vertex_route()?,
            _ => wire.get().route().to_owned(),
        };
        let route = route.replace("{model}", &escape(id.trim_start_matches("models/")).replace("%40", "@"));
        let (route, query) = route.split_once('?').unwrap_or((&route, ""));

        // People write the base with none, some or all of the wire's own path.
        let base = url.path().trim_end_matches('/');
        let base = base.strip_suffix(route).unwrap_or(base);
        let root = base.strip_suffix("/v1").unwrap_or(base).to_owned();
        let base = match (wire, base) {
            _ if route.starts_with("/v1/") || wire == WireName::Ollama => root.as_str(),
            (WireName::Gemini, "") => "/v1beta",
            (WireName::Chat | WireName::Responses, "") => self.host.api_path.as_deref().unwrap_or_default(),
            _ => base,
        };
        let path = format!("{base}{route}");
        url.set_path(&path);
        if !query.is_empty() {
            let query = url.query().map_or(query.to_owned(), |own| format!("{own}&{query}"));
            url.set_query(Some(&query));
        }
        let mut root_url = url.clone();
        root_url.set_path(&format!("{root}/"));
        Ok((url, root_url))
    }

    pub(super) fn base(&self) -> Result<Url, ChoiceError> {
        let invalid = |problem| ChoiceError::variable(&self.host.base_url_variable, problem);
        let base = match (self.own_address().or(self.host.base_url.as_deref()), self.host.cloud) {
            (Some(base), _) => base.to_owned(),
            (None, Some(cloud)) => self.cloud_address(cloud)?,
            (None, None) if self.host.vertex_publisher.is_some() => self.cloud_address(Cloud::Vertex)?,
            (None, None) => return Err(invalid("must be set to the service's address")),
        };
        let url = Url::parse(&base).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| invalid("must be a URL that starts with http:// or https://"))?;
        if is_metadata_service(&url) {
            return Err(invalid("is the address of a cloud's metadata service, which nibiru never calls"));
        }
        Ok(url)
    }

    fn cloud_address(&self, cloud: Cloud) -> Result<String, ChoiceError> {
        Ok(match cloud {
            Cloud::Bedrock => format!("https://bedrock-runtime.{}.amazonaws.com", self.aws_region()?),
            Cloud::Vertex => match self.vertex_region()? {
                "global" => "https://aiplatform.googleapis.com".into(),
                region @ ("us" | "eu") => format!("https://aiplatform.{region}.rep.googleapis.com"),
                region => format!("https://{region}-aiplatform.googleapis.com"),
            },
            Cloud::Foundry => {
                let resource = self.label(&["ANTHROPIC_FOUNDRY_RESOURCE"], None)?;
                format!("https://{resource}.services.ai.azure.com/anthropic")
            }
        })
    }

    fn vertex_route(&self) -> Result<String, ChoiceError> {
        let names = ["ANTHROPIC_VERTEX_PROJECT_ID", "GOOGLE_CLOUD_PROJECT", "GCLOUD_PROJECT"];
        let (names, method) = match self.host.wire {
            WireName::Gemini => (&names[1..], "streamGenerateContent?alt=sse"),
            _ => (&names[..], "streamRawPredict"),
        };
        let publisher = self.host.vertex_publisher.as_deref().unwrap_or_default();
        let missing = || ChoiceError::variable(names[0], "must be set to the Google Cloud project");
        let (project, region) =
            (escape(self.variables.first(names).ok_or_else(missing)?.1), self.vertex_region()?);
        Ok(format!(
            "/v1/projects/{project}/locations/{region}/publishers/{publisher}/models/{{model}}:{method}"
        ))
    }

    fn vertex_region(&self) -> Result<&'a str, ChoiceError> {
        let name =
            if self.host.wire == WireName::Gemini { "GOOGLE_CLOUD_LOCATION" } else { "CLOUD_ML_REGION" };
        self.label(&[name], Some("global"))
    }

    pub(super) fn aws_region(&self) -> Result<&'a str, ChoiceError> {
        self.label(&["AWS_REGION", "AWS_DEFAULT_REGION"], None)
    }

    /// A variable that becomes part of a host name, and so must not be able to change the rest of it.
    pub(super) fn label(&self, names: &[&'a str], default: Option<&'a str>) -> Result<&'a str, ChoiceError> {
        match self.variables.first(names) {
            Some((_, label)) if label.chars().all(|c| c.is_ascii_alphanumeric() || c == '-') => Ok(label),
            Some((name, _)) => Err(ChoiceError::variable(name, "may hold only letters, digits and hyphens")),
            None => default.ok_or_else(|| {
                ChoiceError::variable(names[0], format!("must be set for {}", self.host.title))
            }),
        }
    }
}

fn bare_address(url: &str) -> &str {
    url.trim_end_matches('/').trim_end_matches("/v1")
}

fn is_metadata_service(url: &Url) -> bool {
    match url.host() {
        Some(url::Host::Domain(name)) => name.trim_end_matches('.') == "metadata.google.internal",
        Some(url::Host::Ipv4(address)) => address.is_link_local(),
        Some(url::Host::Ipv6(address)) => {
            address.segments()[..2] == [0xfd00, 0xec2]
                || address.to_ipv4().is_some_and(|it| it.is_link_local())
        }
        None => false,
    }
}
