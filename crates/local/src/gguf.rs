//! Reads a GGUF file's metadata and tensors, and says what is wrong with a bad one.

use std::fs::File;
use std::io::{Cursor, Read};
use std::ops::{Deref, Range};
use std::path::Path;
use std::sync::Arc;

use candle_core::quantized::GgmlDType;
use candle_core::quantized::gguf_file::{Content, TensorInfo, Value};
use candle_core::{Device, Tensor};
use memmap2::Mmap;

use crate::fault::{Fault, Result};

pub(crate) const ARCHITECTURE: &str = "general.architecture";

pub(crate) struct Gguf {
    bytes: Arc<Mmap>,
    content: Content,
}

/// A part of the file.
pub(crate) struct Mapped(Arc<Mmap>, Range<usize>);

impl Deref for Mapped {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0[self.1.clone()]
    }
}

impl Gguf {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        // SAFETY: nibiru replaces a model's file only by a rename, which leaves a mapping as it is.
        #[allow(unsafe_code)]
        let bytes = unsafe { Mmap::map(&open_regular(path)?) }.map_err(Fault::io(path))?;
        let content = Content::read(&mut Cursor::new(&bytes[..])).map_err(|error| {
            Fault::model(format!("it is not a GGUF file that can be read ({})", Fault::from(error)))
        })?;
        Ok(Self { bytes: Arc::new(bytes), content })
    }

    pub(crate) fn get(&self, key: &str) -> Option<&Value> {
        self.content.metadata.get(key)
    }

    pub(crate) fn text(&self, key: &str) -> Result<&str> {
        self.typed(key, |value| value.to_string().ok().map(String::as_str))
    }

    pub(crate) fn texts(&self, key: &str) -> Result<Vec<&str>> {
        self.typed(key, |value| {
            value.to_vec().ok()?.iter().map(|item| item.to_string().ok().map(String::as_str)).collect()
        })
    }

    pub(crate) fn count(&self, key: &str) -> Result<usize> {
        self.typed(key, |value| usize::try_from(value.to_u64().ok()?).ok())
    }

    pub(crate) fn float(&self, key: &str) -> Result<f32> {
        self.typed(key, |value| value.to_f32().ok())
    }

    fn typed<'a, T>(&'a self, key: &str, read: impl Fn(&'a Value) -> Option<T>) -> Result<T> {
        self.get(key).and_then(read).ok_or_else(|| Fault::model(format!("its metadata has no valid `{key}`")))
    }

    pub(crate) fn has_tensor(&self, name: &str) -> bool {
        self.content.tensor_infos.contains_key(name)
    }

    /// A small tensor, as floats.
    pub(crate) fn tensor(&self, name: &str, shape: &[usize]) -> Result<Tensor> {
        let (mut file, start) = (Cursor::new(&self.bytes[..]), self.content.tensor_data_offset);
        let tensor =
            self.info(name, shape)?.read(&mut file, start, &Device::Cpu).map_err(|_| cut_short(name))?;
        Ok(tensor.dequantize(&Device::Cpu)?)
    }

    fn info(&self, name: &str, shape: &[usize]) -> Result<&TensorInfo> {
        let Some(info) = self.content.tensor_infos.get(name) else {
            return Err(Fault::model(format!("it has no tensor `{name}`")));
        };
        if info.shape.dims() != shape {
            return Err(Fault::model(format!(
                "`{name}` has the shape {:?}, not {shape:?}",
                info.shape.dims()
            )));
        }
        Ok(info)
    }

    pub(crate) fn mapped(&self, name: &str, shape: &[usize]) -> Result<(GgmlDType, Mapped)> {
        let info = self.info(name, shape)?;
        let encoding = info.ggml_dtype;
        let place = || {
            let start = usize::try_from(self.content.tensor_data_offset.checked_add(info.offset)?).ok()?;
            let values = shape.iter().try_fold(1_usize, |count, size| count.checked_mul(*size))?;
            let end =
                start.checked_add((values / encoding.block_size()).checked_mul(encoding.type_size())?)?;
            (values > 0 && end <= self.bytes.len()).then_some(start..end)
        };
        let place = place().ok_or_else(|| cut_short(name))?;
        Ok((encoding, Mapped(self.bytes.clone(), place)))
    }
}

fn cut_short(name: &str) -> Fault {
    Fault::model(format!("`{name}` is cut short or damaged"))
}

/// The architecture, from the file's first few hundred bytes, where writers put it.
pub(crate) fn peek_architecture(path: &Path) -> Option<String> {
    let mut head = Vec::new();
    open_regular(path).ok()?.take(512).read_to_end(&mut head).ok()?;
    let key = head.windows(ARCHITECTURE.len()).position(|window| window == ARCHITECTURE.as_bytes())?;
    let (_value_type, rest) = head[key + ARCHITECTURE.len()..].split_first_chunk::<4>()?;
    let (length, rest) = rest.split_first_chunk::<8>()?;
    let name = rest.get(..usize::try_from(u64::from_le_bytes(*length)).ok()?)?;
    String::from_utf8(name.to_vec()).ok()
}

/// Opening a FIFO would block for ever.
fn open_regular(path: &Path) -> Result<File> {
    if !path.metadata().map_err(Fault::io(path))?.is_file() {
        return Err(Fault::model("it is not a regular file"));
    }
    File::open(path).map_err(Fault::io(path))
}
