//! An account that the user has signed in to. Its tokens rotate, so it has a file apart from the keys.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::{Places, Problem, state};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct StoredAccount {
    /// Who issued the tokens. They are refreshed and revoked there, whatever a variable says later.
    pub issuer: String,
    pub token_endpoint: String,
    /// What the issuer calls this copy of nibiru. It outlasts a sign-out, as do the next two.
    pub client_id: Option<String>,
    pub subject: Option<String>,
    pub email: Option<String>,
    /// Whether the user let nibiru spend their plan.
    pub uses_plan: bool,
    pub tokens: Option<Tokens>,
    pub models: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Tokens {
    pub access: String,
    pub refresh: String,
    /// Of the access token, in seconds since 1970.
    pub expires_at: i64,
}

#[derive(Clone)]
pub struct AccountFile(PathBuf);

impl AccountFile {
    pub fn of(places: &Places, provider: &str) -> Self {
        Self(Self::folder(places).join(format!("{provider}.json")))
    }

    pub fn folder(places: &Places) -> PathBuf {
        places.nibiru_home.join("accounts")
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// An empty account where there is no file.
    pub fn read(&self) -> Result<StoredAccount, Problem> {
        state::read(&self.0)
    }

    pub fn update<R>(&self, change: impl FnOnce(&mut StoredAccount) -> R) -> Result<R, Problem> {
        state::update(&self.0, |account| Ok(change(account)))
    }

    /// For a lock that is held across a request, which [`Self::update`]'s own is not.
    pub fn lock_path(&self) -> PathBuf {
        self.0.with_extension("lock")
    }
}

/// What this machine is called at a sign-in. It is made with `new` once, and stays when an account's file is
/// copied in from another machine.
pub fn host_id(places: &Places, new: impl FnOnce() -> String) -> Result<String, Problem> {
    #[derive(Default, Serialize, Deserialize)]
    #[serde(default)]
    struct Host {
        id: Option<String>,
    }
    let file = AccountFile::of(places, "host");
    state::update(&file.0, |host: &mut Host| Ok(host.id.get_or_insert_with(new).clone()))
}
