//! One server's tokens, in a file that only its owner can read.

use std::io;
use std::path::PathBuf;

use async_trait::async_trait;
use nibiru_config::Remote;
use nibiru_host::platform::Advisory;
use nibiru_host::{file, platform};
use rmcp::transport::{AuthError, CredentialRefreshGuard, CredentialStore, StoredCredentials};
use serde::{Deserialize, Serialize};

use crate::mcp::Launch;

const VERSION: u32 = 1;
const MAX_FILE_BYTES: u64 = 1 << 20;

/// The file's name comes from the server's name and URL, so a definition that takes the name of another
/// gets none of its tokens.
#[derive(Clone)]
pub struct Tokens(PathBuf);

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Stored {
    version: u32,
    pub(super) credentials: Option<StoredCredentials>,
    /// The secret of the client that the user registered.
    pub(super) client_secret: Option<String>,
    /// The secret that came with a dynamic registration.
    pub(super) issued_secret: Option<String>,
    /// The `WWW-Authenticate` header of the last refusal.
    pub(super) challenge: Option<String>,
}

impl Tokens {
    /// `None` for a server that is not remote.
    pub fn of(launch: &Launch) -> Option<Self> {
        launch.remote().map(|remote| Self::new(launch, remote))
    }

    pub(super) fn new(launch: &Launch, remote: &Remote) -> Self {
        let key = blake3::hash(format!("{}\n{}", launch.definition.name, remote.url).as_bytes());
        Self(launch.nibiru_home.join("mcp-tokens").join(format!("{}.json", &key.to_hex()[..32])))
    }

    pub fn is_logged_in(&self) -> bool {
        self.read().is_ok_and(|stored| stored.credentials.is_some())
    }

    pub fn keep_client_secret(&self, secret: &str) -> Result<(), String> {
        self.update(|stored| stored.client_secret = Some(secret.into())).map_err(|error| error.to_string())
    }

    /// Keeps only the secret that the user gave.
    pub fn log_out(&self) -> Result<(), String> {
        match self.read().ok().and_then(|stored| stored.client_secret) {
            Some(secret) => self.forget().and_then(|()| self.keep_client_secret(&secret)),
            None => self.forget(),
        }
    }

    pub fn forget(&self) -> Result<(), String> {
        let _ = std::fs::remove_file(self.lock_file());
        match std::fs::remove_file(&self.0) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                Err(format!("{}: {error}", self.0.display()))
            }
            _ => Ok(()),
        }
    }

    pub(in crate::mcp) fn keep_challenge(&self, challenge: &str) -> Result<(), String> {
        self.update(|stored| stored.challenge = Some(challenge.into())).map_err(|error| error.to_string())
    }

    pub(super) fn read(&self) -> Result<Stored, AuthError> {
        match file::read(&self.0, MAX_FILE_BYTES) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Stored::default()),
            bytes => bytes.and_then(|bytes| parse(&bytes)).map_err(|error| self.problem(error)),
        }
    }

    pub(super) fn update(&self, change: impl FnOnce(&mut Stored)) -> Result<(), AuthError> {
        let rewrite = |old: Option<&[u8]>| -> io::Result<_> {
            let mut stored = old.map(parse).transpose()?.unwrap_or_default();
            change(&mut stored);
            Ok(serde_json::to_vec(&Stored { version: VERSION, ..stored })?)
        };
        file::update_private(&self.0, rewrite).map_err(|error| self.problem(error))
    }

    fn lock_file(&self) -> PathBuf {
        self.0.with_extension("lock")
    }

    fn problem(&self, error: impl std::fmt::Display) -> AuthError {
        AuthError::CredentialStoreError(format!("{}: {error}", self.0.display()))
    }
}

/// The parser's own message could quote a token.
fn parse(bytes: &[u8]) -> io::Result<Stored> {
    let stored = serde_json::from_slice::<Stored>(bytes).ok().filter(|stored| stored.version == VERSION);
    stored.ok_or_else(|| {
        io::Error::other("it is damaged, or from a newer nibiru; `nibiru mcp logout` removes it")
    })
}

#[async_trait]
impl CredentialStore for Tokens {
    async fn load(&self) -> Result<Option<StoredCredentials>, AuthError> {
        Ok(self.read()?.credentials)
    }

    async fn save(&self, credentials: StoredCredentials) -> Result<(), AuthError> {
        self.update(|stored| stored.credentials = Some(credentials))
    }

    async fn clear(&self) -> Result<(), AuthError> {
        self.update(|stored| (stored.credentials, stored.issued_secret) = (None, None))
    }

    /// A refresh token may work only once, so sessions take turns.
    async fn acquire_refresh_guard(&self) -> Result<Option<CredentialRefreshGuard>, AuthError> {
        let path = self.lock_file();
        let locked = tokio::task::spawn_blocking(move || {
            let file = platform::private_options().create(true).append(true).open(path)?;
            file.hold().map(|()| file)
        });
        let file = locked.await.map_err(io::Error::other).flatten().map_err(|error| self.problem(error))?;
        Ok(Some(CredentialRefreshGuard::new(file)))
    }
}
