//! Keeps the keys and values of the system turn on disk, so that a new session need not read it again.
//!
//! This is only ever a short cut: a cache that is missing, stale, damaged or unwritable is passed over.

use nibiru_host::platform;
use std::fs::File;
use std::path::{Path, PathBuf};

use candle_core::{Device, Tensor, safetensors};
use sha2::{Digest, Sha256};

use crate::fault::{Fault, Result};
use crate::install::create_private_folder;
use crate::network::Network;

const FILE_NAME: &str = "prompt-cache.safetensors";
/// Raise this when the file's layout or the forward pass changes.
const VERSION: u32 = 1;
/// The default model needs 147 KB a token.
const MAX_TOKENS: usize = 2048;

pub(crate) struct PromptCache {
    folder: PathBuf,
    /// Changes whenever the weights do.
    weights: String,
}

impl PromptCache {
    pub(crate) fn new(folder: &Path, weights: &Path) -> Self {
        let stamp = weights.metadata().ok().map(|file| {
            (platform::stat(weights).map_or(0, |it| it.id.inode), file.len(), file.modified().ok())
        });
        Self { folder: folder.to_owned(), weights: format!("{VERSION} {stamp:?}") }
    }

    /// Whether the network now holds exactly `tokens`.
    pub(crate) fn restore(&self, tokens: &[u32], network: &mut Network) -> bool {
        let Ok(saved) = safetensors::load(self.folder.join(FILE_NAME), &Device::Cpu) else { return false };
        let key = saved.get("key").and_then(|key| key.to_vec1::<u8>().ok());
        key == Some(self.key(tokens)) && network.import(tokens, &saved).is_ok()
    }

    /// The network must hold `tokens`, and may hold more after them.
    pub(crate) fn store(&self, tokens: &[u32], network: &Network) {
        if tokens.len() <= MAX_TOKENS {
            self.try_store(tokens, network).ok();
        }
    }

    fn try_store(&self, tokens: &[u32], network: &Network) -> Result<()> {
        let mut tensors = network.export(tokens.len())?;
        tensors.insert("key".to_owned(), Tensor::new(self.key(tokens), &Device::Cpu)?);
        create_private_folder(&self.folder)?;
        let io = Fault::io(&self.folder);
        let draft = tempfile::NamedTempFile::new_in(&self.folder).map_err(&io)?.into_temp_path();
        safetensors::save(&tensors, &draft)?;
        File::options().write(true).open(&draft).and_then(|file| file.sync_all()).map_err(&io)?;
        draft.persist(self.folder.join(FILE_NAME)).map_err(|failure| io(failure.error))
    }

    fn key(&self, tokens: &[u32]) -> Vec<u8> {
        Sha256::digest(format!("{} {tokens:?}", self.weights)).to_vec()
    }
}
