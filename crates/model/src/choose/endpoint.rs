//! A host's address, headers and credential, ready for requests.

use std::time::Duration;

use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};

use super::access::{Access, WHOLE};
use crate::ChoiceError;
use crate::hosts::{Cloud, Kind};
use crate::remote::{AwsKeys, AwsSource, Bearer, Command, Credential, Endpoint, key_header};
use crate::wire::Target;

const KEY_LIFETIME_MS: u64 = 300_000;

impl<'a> Access<'a> {
    pub(super) fn endpoint(&self, target: &Target) -> Result<Endpoint, ChoiceError> {
        let host = self.host;
        // Code meant for a company's own cloud account must not go to Anthropic's API instead.
        if host.name == "anthropic"
            && let Some(cloud) = self.models.cloud().and_then(|access| access.host.cloud)
        {
            let problem = "is set, so Claude is used through that cloud; leave out `anthropic/`, or unset it";
            return Err(ChoiceError::variable(&cloud.switch(), problem));
        }
        if !self.is_usable() {
            return Err(self.lacks_credential());
        }
        let (url, root) = self.urls(&target.info.id)?;
        let mut endpoint = Endpoint {
            host: host.clone(),
            secrets: url.password().into_iter().map(Into::into).collect(),
            url,
            root,
            headers: HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static("application/json"))]),
            key_origin: self.key_origin(),
            credential: self.credential()?,
        };
        for (name, value) in target.wire.get().headers(target) {
            endpoint.set(name, &value, "ANTHROPIC_BETAS")?;
        }
        if let Some((variable, key)) = self.fixed_key() {
            let (name, value) = key_header(
                host.key_header.as_deref().filter(|_| Some(variable) != host.token_variable.as_deref()),
                key,
            );
            endpoint.set(name, &value, variable)?;
            endpoint.secrets.push(key.into());
        }
        for (name, value, origin) in self.custom_headers()? {
            endpoint.set(name, &value, &origin)?;
            endpoint.secrets.extend(value.rsplit(' ').next().map(Into::into));
        }
        endpoint.secrets.extend(self.aws_keys().into_iter().flat_map(|keys| keys.session_token));
        Ok(endpoint)
    }

    /// The variable, the sign-in or the setting that gives it a key of its own.
    pub(super) fn key_origin(&self) -> Option<String> {
        let command = || self.key_command().map(|(setting, _)| setting);
        let account = || self.account().map(|_| format!("the {} sign-in", self.host.title));
        self.fixed_key().map(|(variable, _)| variable.into()).or_else(account).or_else(command)
    }

    /// AWS's keys serve much else, so they make Bedrock usable but never choose it.
    pub(super) fn can_sign(&self) -> bool {
        self.host.cloud == Some(Cloud::Bedrock)
            && (self.models.commands.aws_export.is_some()
                || self.aws_keys().is_some()
                || self.vendor_command().is_some())
    }

    /// A gateway that adds the cloud's credential itself.
    pub(super) fn skips_credential(&self) -> bool {
        self.host.cloud.is_some_and(|cloud| self.variables.is_on(&cloud.skip_switch()))
    }

    /// The variable that holds it, and its value.
    pub(super) fn fixed_key(&self) -> Option<(&'a str, &'a str)> {
        let mut names = self.host.token_variable.iter().chain([&self.host.key_variable]);
        let shared = || self.shared_key().filter(|_| self.key_command().is_none());
        names.find_map(|name| self.variables.first(&[name])).or_else(shared)
    }

    /// The setting that holds it, and its text.
    fn key_command(&self) -> Option<(String, &'a str)> {
        let own = self.host.defined.as_ref().and_then(|defined| defined.api_key_command.as_deref());
        let helper = self.models.commands.key_helper.as_deref().filter(|_| self.host.name == "anthropic");
        let own = own.map(|text| (format!("providers.{}.apiKeyCommand", self.host.name), text));
        own.or(helper.map(|text| ("apiKeyHelper".into(), text)))
    }

    fn aws_keys(&self) -> Option<AwsKeys> {
        let get = |name| self.variables.get(name).map(str::to_owned);
        Some(AwsKeys {
            access_key_id: get("AWS_ACCESS_KEY_ID")?,
            secret_access_key: get("AWS_SECRET_ACCESS_KEY")?,
            session_token: get("AWS_SESSION_TOKEN"),
        })
    }

    fn credential(&self) -> Result<Option<Credential>, ChoiceError> {
        if self.fixed_key().is_some() {
            return Ok(None);
        }
        if let Some(account) = self.account() {
            return Ok(Some(Credential::Account(Bearer::new(account.clone()))));
        }
        if let Some((setting, text)) = self.key_command() {
            let own = self.host.key_header.clone();
            let headers = match self.host.kind {
                // Azure's commands print Entra tokens.
                Kind::Cloud | Kind::Reseller => vec![None],
                // Gateways differ in which of the two they read.
                _ if own.as_deref() == Some("x-api-key") && self.is_elsewhere() => vec![own, None],
                _ => vec![own],
            };
            return Ok(Some(Credential::Printed { command: self.command(setting, text)?, headers }));
        }
        let vendors = match self.vendor_command() {
            Some(text) => {
                Some(Command { name: format!("`{text}`"), ..self.command(format!("`{text}`"), text)? })
            }
            None => None,
        };
        if self.host.vertex_publisher.is_some() {
            return Ok(vendors.map(|command| Credential::Printed { command, headers: vec![None] }));
        }
        if !self.can_sign() || self.skips_credential() {
            return Ok(None);
        }
        let commands = &self.models.commands;
        let command = |setting: &str, text: &Option<String>| {
            text.as_ref().map(|text| self.command(setting.into(), text)).transpose()
        };
        let keys = command("awsCredentialExport", &commands.aws_export)?.map(AwsSource::Printed);
        let (region, refresh) =
            (self.aws_region()?.into(), command("awsAuthRefresh", &commands.aws_refresh)?);
        let keys = keys.or(self.aws_keys().map(AwsSource::Fixed)).or(vendors.map(AwsSource::Printed));
        Ok(keys.map(|keys| Credential::Aws { keys, region, refresh }))
    }

    fn command(&self, setting: String, text: &str) -> Result<Command, ChoiceError> {
        let lifetime = self.variables.number("CLAUDE_CODE_API_KEY_HELPER_TTL_MS", WHOLE)?;
        let runner = self.models.commands.runner.clone();
        Ok(Command {
            runner: runner.ok_or_else(|| ChoiceError::variable(&setting, "cannot be run here"))?,
            name: format!("The command in {setting}"),
            text: text.into(),
            lifetime: Duration::from_millis(lifetime.unwrap_or(KEY_LIFETIME_MS)),
            keyring: self.models.keyring.clone(),
        })
    }

    fn lacks_credential(&self) -> ChoiceError {
        let (title, variable) = (self.host.title.clone(), self.host.key_variable.clone());
        let other_ways = match self.host.cloud {
            _ if self.host.vertex_publisher.is_some() => "run `gcloud auth application-default login`",
            None if self.models.accounts.contains_key(&self.host.name) => {
                return ChoiceError::SignedOut { title, name: self.host.name.clone() };
            }
            Some(Cloud::Bedrock) => {
                "AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or the setting awsCredentialExport"
            }
            Some(Cloud::Foundry) => {
                "ANTHROPIC_FOUNDRY_AUTH_TOKEN, or the setting providers.foundry.apiKeyCommand"
            }
            _ => return ChoiceError::MissingKey { title, variable },
        };
        ChoiceError::variable(&title, format!("needs a credential. Set {variable}, or {other_ways}"))
    }

    /// Each name and value, and where the user set it.
    fn custom_headers(&self) -> Result<Vec<(&'a str, String, String)>, ChoiceError> {
        let mut headers = Vec::new();
        for (name, variable) in &self.host.header_variables {
            if let Some(value) = self.variables.get(variable) {
                headers.push((name.as_str(), value.to_owned(), variable.clone()));
            }
        }
        if let Some(variable) = &self.host.headers_variable {
            let lines = self.variables.get(variable).unwrap_or_default().lines().zip(1..);
            for (line, number) in lines.filter(|(line, _)| !line.trim().is_empty()) {
                let malformed = format!("has no header on line {number}; write each as `Name: value`");
                let (name, value) = line.split_once(':').ok_or(ChoiceError::variable(variable, malformed))?;
                headers.push((name.trim(), value.trim().to_owned(), variable.clone()));
            }
        }
        let Some(defined) = &self.host.defined else { return Ok(headers) };
        let setting = format!("providers.{}.headers", self.host.name);
        for (name, value) in &defined.headers {
            let mut value = value.clone();
            for variable in defined.header_variables() {
                let unset = || ChoiceError::variable(variable, format!("is not set, and {setting} needs it"));
                value = value
                    .replace(&format!("${{{variable}}}"), self.variables.get(variable).ok_or_else(unset)?);
            }
            headers.push((name, value, setting.clone()));
        }
        Ok(headers)
    }
}

impl Endpoint {
    /// `origin` is the variable or the setting to blame.
    fn set(&mut self, name: &str, value: &str, origin: &str) -> Result<(), ChoiceError> {
        let problem =
            "holds a line break or another character that cannot go in an HTTP header; set it again";
        let header = name.parse::<HeaderName>().ok().zip(HeaderValue::from_str(value).ok());
        let (name, mut value) = header.ok_or_else(|| ChoiceError::variable(origin, problem))?;
        value.set_sensitive(true);
        self.headers.insert(name, value);
        Ok(())
    }
}
