//! `nibiru login` and `nibiru logout`

use nibiru_host::open_browser;
use std::io::{self, Write};

use anyhow::{Context, Result, bail, ensure};
use nibiru_config::{Config, Places};
use nibiru_login::browser::PASTE_ADVICE;
use nibiru_login::{Method, Paste, SignIn};
use tokio::io::{AsyncBufReadExt, BufReader};

use super::console::table;
use super::{load_config, say};
use crate::args::ConfigArgs;

#[derive(clap::Args)]
pub(crate) struct Login {
    /// chatgpt or openrouter, to sign in with a browser. Any other provider's key is read from stdin
    provider: Option<String>,
    /// Store a key even if the provider has a sign-in
    #[arg(long, requires = "provider")]
    key: bool,
    /// Sign in to another ChatGPT account or workspace than before
    #[arg(long, conflicts_with = "key")]
    new_account: bool,
    /// List the sign-ins and keys that are stored
    #[arg(long, conflicts_with_all = ["provider", "new_account"])]
    status: bool,
    #[command(flatten)]
    config: ConfigArgs,
}

#[derive(clap::Args)]
pub(crate) struct Logout {
    /// Needed only if more than one is stored
    provider: Option<String>,
    #[command(flatten)]
    config: ConfigArgs,
}

impl Login {
    pub(super) async fn run(self, places: &Places) -> Result<i32> {
        let config = load_config(places, &self.config)?;
        if self.status {
            let stored = nibiru_login::stored(&config)?;
            let rows = stored.iter().map(|it| vec![it.name.clone(), it.detail.clone()]);
            say(if stored.is_empty() { "Nothing is stored.".into() } else { table(rows) })?;
            return Ok(stored.is_empty().into());
        }
        let method = self.provider.as_deref().map(Method::of);
        match (self.provider, method.flatten()) {
            (None, _) | (_, Some(Method::ChatGpt)) if self.new_account => {
                sign_in(Method::OtherChatGpt, &config).await
            }
            _ if self.new_account => bail!("--new-account is for chatgpt alone"),
            (_, Some(method)) if !self.key => sign_in(method, &config).await,
            (Some(provider), _) => store_key(&provider, &config),
            (None, _) => choose(&config).await,
        }
    }
}

impl Logout {
    pub(super) async fn run(self, places: &Places) -> Result<i32> {
        let config = load_config(places, &self.config)?;
        let mut stored = nibiru_login::stored(&config)?;
        if let Some(provider) = &self.provider {
            stored.retain(|credential| credential.name.eq_ignore_ascii_case(provider));
        }
        let names: Vec<_> = stored.iter().map(|credential| credential.name.as_str()).collect();
        ensure!(
            names.len() < 2 || self.provider.is_some(),
            "name the one to sign out of: {}",
            names.join(", ")
        );
        if stored.is_empty() {
            let which = self.provider.map(|provider| format!(" for {provider}")).unwrap_or_default();
            say(format!("Nothing is stored{which}. If a key is in your environment, unset it there."))?;
        }
        for credential in stored {
            say(credential.sign_out(&config).await?)?;
        }
        Ok(0)
    }
}

pub(super) async fn choose(config: &Config) -> Result<i32> {
    let methods = Method::offered(config);
    let row = |(method, number): (&Method, usize)| {
        vec![format!("{number}."), method.label().into(), method.detail().into()]
    };
    say(table(methods.iter().zip(1..).map(row)))?;
    write!(io::stdout(), "\nType a number, or a provider's name to store its key: ")?;
    io::stdout().flush()?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    let answer = answer.trim();
    ensure!(!answer.is_empty(), "nothing was chosen. Name a provider, as in `nibiru login chatgpt`");
    let method = match answer.parse::<usize>() {
        Ok(number) => Some(*methods.get(number.wrapping_sub(1)).context("the list has no such number")?),
        Err(_) => Method::of(answer),
    };
    match method {
        Some(method) => sign_in(method, config).await,
        None => store_key(answer, config),
    }
}

async fn sign_in(method: Method, config: &Config) -> Result<i32> {
    let (sign_in, paste) = SignIn::begin(method, config).await?;
    say(format!("Open this address, and approve:\n\n{}\n\n{PASTE_ADVICE}", sign_in.url))?;
    open_browser(&sign_in.url, &config.places.env);
    let signed_in = tokio::select! {
        signed_in = sign_in.finish() => signed_in?,
        never = read_addresses(&paste) => match never {},
    };
    done(signed_in.provider, &signed_in.lines, config)
}

/// When stdin ends, the browser may still come back by itself.
async fn read_addresses(paste: &Paste) -> std::convert::Infallible {
    let mut lines = BufReader::new(tokio::io::stdin()).lines();
    while let Ok(Some(line)) = lines.next_line().await {
        match paste.submit(&line) {
            Ok(()) => break,
            Err(_) if line.trim().is_empty() => {}
            Err(error) => crate::report(&error.to_string()),
        }
    }
    std::future::pending().await
}

fn store_key(provider: &str, config: &Config) -> Result<i32> {
    let slot = nibiru_login::KeySlot::of(provider, config)?;
    let prompt = || crate::report(&format!("Paste the API key for {provider}. It is not shown."));
    let key = nibiru_host::read_secret(prompt)?.ok_or(nibiru_login::Error::Cancelled)?;
    ensure!(!key.is_empty(), "no key was given. Paste it, or pipe it in");
    let mut lines = slot.store(&key)?;
    lines.insert(0, format!("Stored the key for {provider}."));
    done(provider, &lines, config)
}

fn done(provider: &str, lines: &[String], config: &Config) -> Result<i32> {
    say(lines.join("\n"))?;
    let config = config.reload();
    let model = config.env.get("ANTHROPIC_MODEL").or(config.settings.model.as_deref());
    let default = nibiru_agent::models(&config).open(model);
    if !default.is_ok_and(|model| model.info().provider.eq_ignore_ascii_case(provider)) {
        say(format!(
            "It is not your default. Use --model {provider}, or `nibiru config set model {provider}`."
        ))?;
    }
    Ok(0)
}
