//! Who may use the app: one-time codes, and the devices that they have become.
//!
//! A device never sends its key again. It signs a challenge, so whatever listens on the port later learns nothing.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use jiff::{SignedDuration, Timestamp};
use nibiru_config::Places;
use nibiru_host::file::{self, Lock};
use nibiru_protocol::words::{start_of, visible};
use ring::{digest, hmac};
use serde::{Deserialize, Serialize};

const VERSION: u32 = 1;
const CODE_LIFETIME: SignedDuration = SignedDuration::from_mins(5);
const MAX_BYTES: u64 = 16 << 20;

#[derive(Clone)]
pub struct Access {
    /// The sandbox hides it with the rest of nibiru's home.
    pub(crate) folder: PathBuf,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Device {
    pub id: String,
    pub name: String,
    /// The only address at which it counts.
    pub origin: String,
    pub paired: Timestamp,
    pub(crate) key: String,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Stored {
    version: u32,
    /// An installed app is tied to its port, so it stays the same.
    port: Option<u16>,
    codes: Vec<Code>,
    devices: Vec<Device>,
}

#[derive(Serialize, Deserialize)]
struct Code {
    digest: String,
    expires: Timestamp,
    /// Of a proxy that it is meant for.
    origin: Option<String>,
}

impl Access {
    pub fn new(places: &Places) -> Self {
        Self { folder: places.nibiru_home.join("app") }
    }

    /// Beside the list of devices.
    pub fn file(&self, name: &str) -> Result<PathBuf> {
        file::create_private_dir(&self.folder)?;
        Ok(self.folder.join(name))
    }

    pub fn port(&self) -> Result<Option<u16>> {
        Ok(self.read()?.port)
    }

    pub fn remember_port(&self, port: u16) -> Result<()> {
        self.change(|stored| stored.port = Some(port))
    }

    /// An address that lets one browser in. `proxy` is where that browser reaches the app, if not on this machine.
    pub fn invite(&self, proxy: Option<&str>, page: &str) -> Result<String> {
        let port = self.port()?.context("start `nibiru app` first")?;
        let origin = proxy.map(origin_of).transpose()?;
        let (code, base) = (secret(), origin.clone().unwrap_or(format!("http://127.0.0.1:{port}")));
        let expires = Timestamp::now() + CODE_LIFETIME;
        self.change(|stored| stored.codes.push(Code { digest: digest_of(&code), expires, origin }))?;
        Ok(format!("{base}/#{page}?code={code}"))
    }

    pub fn devices(&self) -> Result<Vec<Device>> {
        Ok(self.read()?.devices)
    }

    pub fn revoke(&self, id: &str) -> Result<()> {
        let revoked =
            self.change(|stored| stored.devices.extract_if(.., |device| device.id == id).count())?;
        ensure!(revoked > 0, "no device has the id `{}`; `nibiru app devices` lists them", visible(id));
        Ok(())
    }

    /// Uses the code up.
    pub(crate) fn pair(&self, code: &str, name: &str, origin: &str) -> Result<Option<Device>> {
        let is_it = |known: &Code| known.digest == digest_of(code);
        // A wrong code writes nothing.
        if !self.read()?.codes.iter().any(is_it) {
            return Ok(None);
        }
        self.change(|stored| {
            stored.codes.remove(stored.codes.iter().position(is_it)?);
            let (id, name) =
                (uuid::Uuid::new_v4().simple().to_string()[..8].into(), visible(&start_of(name, 60)));
            Some(
                stored
                    .devices
                    .push_mut(Device {
                        id,
                        name,
                        origin: origin.into(),
                        paired: Timestamp::now(),
                        key: secret(),
                    })
                    .clone(),
            )
        })
    }

    /// The origin that a request with this `Host` must come from. `None` for a name that only leads here by DNS.
    pub(crate) fn origin_for(&self, host: &str) -> Option<String> {
        let (plain, secure) = (format!("http://{host}"), format!("https://{host}"));
        // Any port, since SSH may forward from another one.
        if origin_of(&plain).is_ok_and(|origin| origin == plain) {
            return Some(plain);
        }
        let stored = self.read().ok()?;
        let mut known = stored
            .devices
            .iter()
            .map(|device| &device.origin)
            .chain(stored.codes.iter().flat_map(|code| &code.origin));
        known.any(|origin| *origin == secure).then_some(secure)
    }

    pub(crate) fn device(&self, id: &str) -> Option<Device> {
        self.devices().ok()?.into_iter().find(|device| device.id == id)
    }

    fn read(&self) -> Result<Stored> {
        let path = self.folder.join("devices.json");
        let read = || {
            let Some(bytes) = file::unless_missing(file::read(&path, MAX_BYTES))? else {
                return Ok(Stored::default());
            };
            let mut stored: Stored = serde_json::from_slice(&bytes)?;
            ensure!(stored.version <= VERSION, "a newer release of nibiru wrote it; upgrade this one");
            stored.codes.retain(|code| code.expires > Timestamp::now());
            Ok(stored)
        };
        read().with_context(|| {
            format!("cannot read {}; without that file, each device has to be paired again", path.display())
        })
    }

    fn change<T>(&self, change: impl FnOnce(&mut Stored) -> T) -> Result<T> {
        let path = self.file("devices.json")?;
        let _turn = Lock::for_editing([&*path]);
        let mut stored = Stored { version: VERSION, ..self.read()? };
        let outcome = change(&mut stored);
        file::write_private(&path, &serde_json::to_vec(&stored)?)?;
        Ok(outcome)
    }
}

impl Device {
    pub(crate) fn has_signed(&self, text: &str, signature: &str) -> bool {
        BASE64
            .decode(signature)
            .is_ok_and(|tag| hmac::verify(&self.signing_key(), text.as_bytes(), &tag).is_ok())
    }

    pub(crate) fn sign(&self, text: &str) -> String {
        BASE64.encode(hmac::sign(&self.signing_key(), text.as_bytes()))
    }

    fn signing_key(&self) -> hmac::Key {
        hmac::Key::new(hmac::HMAC_SHA256, self.key.as_bytes())
    }
}

/// 244 random bits.
pub(crate) fn secret() -> String {
    BASE64.encode([uuid::Uuid::new_v4(), uuid::Uuid::new_v4()].map(uuid::Uuid::into_bytes).as_flattened())
}

fn digest_of(code: &str) -> String {
    BASE64.encode(digest::digest(&digest::SHA256, code.as_bytes()))
}

fn origin_of(address: &str) -> Result<String> {
    let url = url::Url::parse(address).with_context(|| format!("`{address}` is no address"))?;
    match (url.scheme(), url.host_str()) {
        ("https", Some(_)) | ("http", Some("localhost" | "127.0.0.1" | "[::1]")) => {
            Ok(url.origin().ascii_serialization())
        }
        _ => {
            bail!("the address must start with https://, unless it is that of a forwarded port on localhost")
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn devices_of_version_1_stay_paired_and_a_newer_file_is_left_alone() {
        let folder = tempfile::tempdir().unwrap();
        let (access, path) = (Access { folder: folder.path().into() }, folder.path().join("devices.json"));
        let stored = r#"{"version":1,"port":4747,"codes":[],"devices":[
            {"id":"0a1b2c3d","name":"Safari on iPhone","origin":"https://laptop.test","paired":"2026-12-30T10:00:00Z","key":"k"}]}"#;
        std::fs::write(&path, stored).unwrap();
        assert_eq!((access.port().unwrap(), access.origin_for("laptop.test").is_some()), (Some(4747), true));
        assert_eq!(access.device("0a1b2c3d").unwrap().key, "k");

        std::fs::write(&path, r#"{"version":2}"#).unwrap();
        assert!(format!("{:#}", access.remember_port(1).unwrap_err()).contains("upgrade"));
        assert_eq!(std::fs::read_to_string(&path).unwrap(), r#"{"version":2}"#);
    }
}
