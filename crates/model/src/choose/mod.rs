//! From what the user typed to a provider.

mod access;
mod address;
mod alias;
mod allowed;
mod cloud;
mod default;
mod definition;
mod endpoint;
mod error;
mod overrides;
mod refresh;
mod set_up;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

pub use allowed::AllowedProviders;
pub use default::Picked;
pub use definition::Definition;
pub use error::ChoiceError;

use crate::catalogue::{Entry, Listings};
use crate::hosts::Kind;
use crate::http::Http;
use crate::remote::{Keyring, Lessons, Remote, Served};
use crate::variables::Variables;
use crate::{Account, Host, ModelInfo, Provider, Runner, catalogue, hosts, key_variables, lock};
use access::Access;
use alias::{Alias, WIDE};
use overrides::Overrides;

type Opened = Result<Arc<dyn Provider>, ChoiceError>;

/// Opens models by name. Opening makes no request, and reads only a stored list of models. Clones are cheap.
#[derive(Clone)]
pub struct Models {
    variables: Arc<BTreeMap<String, String>>,
    http: Http,
    sources: BTreeMap<String, Arc<dyn Source>>,
    /// The user's own providers, and the presets that they changed.
    defined: Arc<[Host]>,
    allowed: Option<Arc<AllowedProviders>>,
    commands: Commands,
    /// By provider.
    accounts: BTreeMap<String, Arc<dyn Account>>,
    keyring: Arc<Keyring>,
    /// What servers have said of their models, by `provider/id`.
    served: Arc<Mutex<BTreeMap<String, Served>>>,
    /// How requests have been adapted to each model, by `provider/id`.
    lessons: Arc<Mutex<BTreeMap<String, Arc<Mutex<Lessons>>>>>,
    listings: Arc<Listings>,
    overrides: Arc<Overrides>,
}

/// The user's credential commands, and what runs them.
#[derive(Clone, Default)]
pub struct Commands {
    pub runner: Option<Arc<dyn Runner>>,
    /// Prints a key for Anthropic.
    pub key_helper: Option<String>,
    /// Prints AWS credentials as JSON.
    pub aws_export: Option<String>,
    /// Signs in to AWS again.
    pub aws_refresh: Option<String>,
}

/// A provider that lives outside this crate.
pub trait Source: Send + Sync {
    /// `id` is what follows `name/`, and `None` for the name alone. An error is shown as it is.
    fn open(&self, id: Option<&str>) -> Result<Arc<dyn Provider>, String>;
}

impl<F: Fn(Option<&str>) -> Result<Arc<dyn Provider>, String> + Send + Sync> Source for F {
    fn open(&self, id: Option<&str>) -> Result<Arc<dyn Provider>, String> {
        self(id)
    }
}

impl Models {
    /// `variables` is the environment, with stored keys added under their usual names.
    pub fn new(variables: BTreeMap<String, String>) -> Self {
        Self {
            http: Http::new(&variables),
            variables: Arc::new(variables),
            sources: BTreeMap::new(),
            defined: Arc::default(),
            allowed: None,
            commands: Commands::default(),
            accounts: BTreeMap::new(),
            keyring: Arc::default(),
            served: Arc::default(),
            lessons: Arc::default(),
            listings: Arc::default(),
            overrides: Arc::default(),
        }
    }

    pub fn with_providers(self, providers: BTreeMap<String, Definition>) -> Self {
        let defined = providers.into_iter().map(|(name, definition)| definition.into_host(&name));
        Self { defined: defined.collect(), ..self }
    }

    /// No other provider is opened or asked for its models. Registered sources are not limited.
    pub fn with_allowed(self, allowed: Option<AllowedProviders>) -> Self {
        Self { allowed: allowed.map(Arc::new), ..self }
    }

    pub fn with_commands(self, commands: Commands) -> Self {
        Self { commands, ..self }
    }

    /// `overrides` gives the id to send in place of each model's own.
    pub fn with_overrides(self, overrides: BTreeMap<String, String>) -> Self {
        Self { overrides: Arc::new(Overrides(overrides)), ..self }
    }

    /// `folder` holds the lists that [`refresh`](Self::refresh) has fetched.
    pub fn with_lists_in(self, folder: PathBuf) -> Self {
        Self { listings: Arc::new(Listings::new(folder)), ..self }
    }

    /// `provider` takes its tokens from `account` while that is signed in.
    pub fn with_account(mut self, provider: &str, account: Arc<dyn Account>) -> Self {
        self.accounts.insert(provider.into(), account);
        self
    }

    /// Shares the keys, windows and adaptations that `earlier`, and the models opened through it, have learned or will.
    pub fn succeeding(self, earlier: &Self) -> Self {
        Self {
            keyring: earlier.keyring.clone(),
            served: earlier.served.clone(),
            lessons: earlier.lessons.clone(),
            ..self
        }
    }

    /// Every provider, in the order in which the default is looked for.
    pub fn hosts(&self) -> impl Iterator<Item = &Host> {
        let changed = |preset: &Host| self.defined.iter().find(|host| host.name == preset.name);
        let own = self.defined.iter().filter(|host| host.kind == Kind::Defined);
        hosts().iter().map(move |preset| changed(preset).unwrap_or(preset)).chain(own)
    }

    /// [`key_variables`], and those that the user's own providers name.
    pub fn key_variables(&self) -> impl Iterator<Item = &str> {
        let defined = self.defined.iter().flat_map(|host| &host.defined);
        let own = defined.flat_map(|it| it.api_key_env.as_deref().into_iter().chain(it.header_variables()));
        key_variables().map(|name| -> &str { name }).chain(own)
    }

    /// Every key that is known so far: those in variables and accounts, and those that commands have printed.
    pub fn keys(&self) -> Vec<String> {
        // Other programs need these, so they are not among the variables to hide.
        let signs = self.all().any(|access| access.can_sign());
        let aws = ["AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"].into_iter().filter(|_| signs);
        let set = self.key_variables().chain(aws).filter_map(|name| self.variables().get(name));
        let tokens = self.accounts.values().flat_map(|account| account.secrets());
        set.map(Into::into).chain(tokens).chain(lock(&self.keyring.secrets).iter().cloned()).collect()
    }

    /// Makes `name` and `name/ID` open through `source`.
    pub fn register(&mut self, name: &str, source: Arc<dyn Source>) {
        self.sources.insert(name.into(), source);
    }

    /// The connections that the providers use, for other requests to share.
    pub fn http(&self) -> &Http {
        &self.http
    }

    /// Opens an alias, a bare id, `provider/id` or a provider's name, each with an optional `[1m]`.
    ///
    /// `None` means `ANTHROPIC_MODEL`, else `ANTHROPIC_DEFAULT_MODEL`, else the default model of the
    /// first provider that has a key.
    pub fn open(&self, name: Option<&str>) -> Opened {
        let name = name.map(str::trim).filter(|name| !name.is_empty());
        let name = name.or_else(|| self.named_by_variable()).unwrap_or("default");
        let name = self.overrides.0.get(name).map_or(name, String::as_str);
        let (provider, id) = match name.split_once('/') {
            Some((provider, id)) => (provider, Some(id).filter(|id| !id.is_empty())),
            None => (name.strip_suffix(WIDE).unwrap_or(name), None),
        };
        if let Some(source) = self.sources.get(provider) {
            return source.open(id).map_err(ChoiceError::Source);
        }
        match self.host(provider).map(|host| self.access(host)) {
            // A gateway's own ids look like `provider/id`.
            Some(access)
                if access.is_usable()
                    || access.host.defined.is_some()
                    || id.is_none()
                    || self.gateway().is_none() =>
            {
                self.open_at(access, id.unwrap_or("default"))
            }
            _ => {
                self.check_switches()?;
                self.open_at(self.route(name)?, name)
            }
        }
    }

    /// Like [`open`](Self::open), for a name in an agent's or a skill's file: an alias means the like
    /// of it at `current`'s provider, and `inherit` means `current`.
    pub fn open_near(&self, name: &str, current: &ModelInfo) -> Opened {
        let same = || self.open(Some(&current.qualified_id()));
        let name = name.trim();
        if name.eq_ignore_ascii_case("inherit") {
            return same();
        }
        let name = self.overrides.0.get(name).map_or(name, String::as_str);
        let Some(alias) = Alias::parse(name) else { return self.open(Some(name)) };
        let Some(access) = self.host(&current.provider).map(|host| self.access(host)) else {
            return same();
        };
        // Nothing says that a server which runs an unknown model also has the preset's.
        let serves_presets = match access.host.kind {
            Kind::Standard => !access.is_elsewhere() || access.host.makes(&current.id),
            Kind::Maker => true,
            Kind::Reseller => catalogue::find(&current.id).is_some(),
            // A cloud account has only the models that were enabled in it.
            Kind::Server | Kind::Cloud | Kind::Defined => false,
        };
        let preset = || access.preset(alias).filter(|_| serves_presets);
        match alias.chosen(access.host, self.variables()).or_else(preset) {
            Some(id) => self.connect(access, &id),
            None => same(),
        }
    }

    /// The model for side jobs: the small one of `current`'s provider, or else `current` itself.
    pub fn small(&self, current: &ModelInfo) -> Opened {
        self.open_near("haiku", current)
    }

    /// The known models of each provider that has a key or a base URL, for a picker.
    /// Registered sources are not opened, and so not listed.
    pub fn usable(&self) -> Vec<ModelInfo> {
        let (mut usable, mut seen) = (Vec::new(), BTreeSet::new());
        for access in self.configured().filter(|access| self.check_allowed(*access).is_ok()) {
            if access.host.is_claudes_home() && self.check_switches().is_err() {
                continue;
            }
            let aliases = Alias::ALL.iter().filter_map(|alias| access.resolve(*alias));
            // The provider's own list is newer than the catalogue, and knows what this account may use.
            let mut ids = access.account_models();
            if ids.is_empty() {
                ids.extend(access.listed().iter().map(|listed| listed.id.clone()));
            }
            if ids.is_empty() {
                let known = catalogue::entries().iter().filter(|entry| serves(access.host, entry));
                ids.extend(known.flat_map(|entry| entry.ids.clone()));
            }
            for id in aliases.chain(ids) {
                let (access, id) = self.overridden(access, &id);
                if let Ok(target) = access.target(&id)
                    && seen.insert(target.info.qualified_id())
                {
                    usable.push(target.info);
                }
            }
        }
        usable
    }

    /// The provider for a name that does not say which.
    fn route(&self, name: &str) -> Result<Access<'_>, ChoiceError> {
        let maker = self.all().find(|access| access.takes_bare(name));
        let is_other_maker = |maker: &Access<'_>| self.cloud().is_none() || !maker.host.is_claudes_home();
        if let Some(access) = maker
            .filter(|maker| maker.is_usable() || maker.host.alternative)
            .filter(is_other_maker)
            .or(self.cloud())
        {
            return Ok(access);
        }
        let first = self.configured().next().ok_or(ChoiceError::NothingConfigured)?;
        if Alias::parse(name).is_some() || first.host.cloud.is_some() && first.host.makes(name) {
            return Ok(first);
        }
        let reseller = || self.configured().find(|access| access.host.kind == Kind::Reseller);
        match (self.gateway().or(maker), name.split_once('/')) {
            (Some(access), _) => Ok(access),
            (None, Some((provider, _))) => reseller().ok_or(ChoiceError::UnknownProvider(provider.into())),
            (None, None) => Ok(first),
        }
    }

    fn open_at(&self, access: Access<'_>, name: &str) -> Opened {
        let Some(alias) = Alias::parse(name) else { return self.connect(access, name) };
        let id = access.resolve(alias);
        self.connect(access, &id.ok_or_else(|| ChoiceError::NoDefault(access.host.name.clone()))?)
    }

    fn connect(&self, access: Access<'_>, id: &str) -> Opened {
        let (access, id) = self.overridden(access, id);
        if access.host.is_claudes_home() {
            self.check_switches()?;
        }
        Ok(Arc::new(self.remote(access, &id)?))
    }

    /// An override stays at the model's provider, unless it names another that is set up.
    fn overridden<'a>(&'a self, access: Access<'a>, id: &str) -> (Access<'a>, String) {
        let Some(other) = self.overrides.of(id) else { return (access, id.into()) };
        let named =
            other.split_once('/').and_then(|(provider, id)| Some((self.access(self.host(provider)?), id)));
        let (access, id) = named.filter(|(access, _)| access.is_usable()).unwrap_or((access, &other));
        (access, id.into())
    }

    fn check_allowed(&self, access: Access<'_>) -> Result<(), ChoiceError> {
        self.allowed.as_ref().map_or(Ok(()), |allowed| allowed.check(access))
    }

    fn remote(&self, access: Access<'_>, id: &str) -> Result<Remote, ChoiceError> {
        self.check_allowed(access)?;
        let guess = access.target(id)?;
        Ok(Remote {
            endpoint: access.endpoint(&guess)?,
            opened: access.measured(&guess),
            lessons: lock(&self.lessons).entry(guess.info.qualified_id()).or_default().clone(),
            guess,
            measured: Default::default(),
            served: self.served.clone(),
            patience: access.patience()?,
            http: self.http.clone(),
        })
    }

    fn named_by_variable(&self) -> Option<&str> {
        Some(self.variables().first(&["ANTHROPIC_MODEL", "ANTHROPIC_DEFAULT_MODEL"])?.1)
    }

    /// The providers that the user has set up: a cloud that is switched on, those with a key, then the rest.
    fn configured(&self) -> impl Iterator<Item = Access<'_>> {
        let keyed = self.all().filter(|access| access.is_chosen() && access.host.kind != Kind::Server);
        let others = keyed.chain(self.all().filter(|access| access.is_usable() && access.is_elsewhere()));
        let others = others.chain(self.all().filter(Access::has_only_shared_key));
        let cloud = self.cloud();
        cloud
            .into_iter()
            .chain(others.filter(move |access| cloud.is_none() || !access.host.is_claudes_home()))
    }

    /// The cloud that all requests for Claude go to.
    fn cloud(&self) -> Option<Access<'_>> {
        self.all()
            .find(|access| access.host.cloud.is_some_and(|cloud| access.variables.is_on(&cloud.switch())))
    }

    /// A server at an address of the user's, which may know any id.
    fn gateway(&self) -> Option<Access<'_>> {
        self.configured()
            .filter(|access| access.given_address().is_some())
            .find(|access| access.is_elsewhere() && !matches!(access.host.kind, Kind::Maker | Kind::Defined))
    }

    fn host(&self, name: &str) -> Option<&Host> {
        self.hosts().find(|host| host.name.eq_ignore_ascii_case(name))
    }

    fn all(&self) -> impl Iterator<Item = Access<'_>> {
        self.hosts().map(|host| self.access(host))
    }

    fn access<'a>(&'a self, host: &'a Host) -> Access<'a> {
        Access { host, variables: self.variables(), models: self }
    }

    fn variables(&self) -> Variables<'_> {
        Variables(&self.variables)
    }
}

/// Whether `host` is the entry's own provider, or a cloud for the same maker's models.
fn serves(host: &Host, entry: &Entry) -> bool {
    let makes = |host: &Host| entry.ids.iter().any(|id| host.makes(id));
    entry.provider == host.name || makes(host) && Host::named(&entry.provider).is_some_and(makes)
}
