//! A weight matrix that is used where it lies in the model's file.
//!
//! Mapped pages need no loading, and sessions share them. candle's `QMatMul` reads a prompt about twice as fast, but
//! first copies and rearranges each matrix, which takes seconds. So that copy is made only for a long prompt.

use std::marker::PhantomData;
use std::sync::OnceLock;

use candle_core::quantized::k_quants::{self, GgmlType};
use candle_core::quantized::{GgmlDType, QMatMul, ggml_file};
use candle_core::{DType, Module, Tensor};

use super::CPU;
use crate::fault::{Fault, Result};
use crate::gguf::{Gguf, Mapped};

pub(super) trait Matrix: Send + Sync {
    /// `states` times its transpose.
    fn multiply(&self, states: &Tensor) -> candle_core::Result<Tensor>;

    fn rows(&self, indices: &[u32]) -> Result<Tensor>;

    /// Makes the copy that multiplies many states faster.
    fn rearrange(&self) -> Result<()>;
}

pub(super) fn load(file: &Gguf, name: &str, size: [usize; 2]) -> Result<Box<dyn Matrix>> {
    let (encoding, bytes) = file.mapped(name, &size)?;
    let matrix = match encoding {
        GgmlDType::F32 => Blocks::<f32>::boxed(bytes, size),
        GgmlDType::F16 => Blocks::<half::f16>::boxed(bytes, size),
        GgmlDType::BF16 => Blocks::<half::bf16>::boxed(bytes, size),
        GgmlDType::Q4_0 => Blocks::<k_quants::BlockQ4_0>::boxed(bytes, size),
        GgmlDType::Q4_1 => Blocks::<k_quants::BlockQ4_1>::boxed(bytes, size),
        GgmlDType::Q5_0 => Blocks::<k_quants::BlockQ5_0>::boxed(bytes, size),
        GgmlDType::Q5_1 => Blocks::<k_quants::BlockQ5_1>::boxed(bytes, size),
        GgmlDType::Q8_0 => Blocks::<k_quants::BlockQ8_0>::boxed(bytes, size),
        GgmlDType::Q2K => Blocks::<k_quants::BlockQ2K>::boxed(bytes, size),
        GgmlDType::Q3K => Blocks::<k_quants::BlockQ3K>::boxed(bytes, size),
        GgmlDType::Q4K => Blocks::<k_quants::BlockQ4K>::boxed(bytes, size),
        GgmlDType::Q5K => Blocks::<k_quants::BlockQ5K>::boxed(bytes, size),
        GgmlDType::Q6K => Blocks::<k_quants::BlockQ6K>::boxed(bytes, size),
        GgmlDType::Q8_1 | GgmlDType::Q8K => None,
    };
    matrix.ok_or_else(|| Fault::model(format!("`{name}` is not a matrix that can be used as {encoding:?}")))
}

struct Blocks<T> {
    bytes: Mapped,
    rows: usize,
    columns: usize,
    encoding: PhantomData<T>,
    rearranged: OnceLock<QMatMul>,
}

impl<T: GgmlType + 'static> Blocks<T> {
    /// `None` unless the bytes are aligned, and each row is a whole number of blocks.
    fn boxed(bytes: Mapped, [rows, columns]: [usize; 2]) -> Option<Box<dyn Matrix>> {
        let matrix = Self { bytes, rows, columns, encoding: PhantomData, rearranged: OnceLock::new() };
        let is_whole =
            columns.is_multiple_of(T::BLCK_SIZE) && matrix.blocks().len() * T::BLCK_SIZE == rows * columns;
        is_whole.then(|| Box::new(matrix) as _)
    }

    #[allow(unsafe_code)]
    fn blocks(&self) -> &[T] {
        // SAFETY: `load` names only types that consist of numbers, for which any bytes are valid.
        unsafe { self.bytes.align_to().1 }
    }
}

impl<T: GgmlType + 'static> Matrix for Blocks<T> {
    fn multiply(&self, states: &Tensor) -> candle_core::Result<Tensor> {
        let count = states.dim(0)?;
        if let Some(rearranged) = self.rearranged.get().filter(|_| count > 1) {
            return rearranged.forward(states);
        }
        let states = states.reshape(count * self.columns)?.to_vec1()?;
        let mut product = vec![0.0; count * self.rows];
        k_quants::matmul((count, self.columns, self.rows), &states, self.blocks(), &mut product)?;
        Tensor::from_vec(product, (count, self.rows), CPU)
    }

    fn rows(&self, indices: &[u32]) -> Result<Tensor> {
        let mut values = vec![0.0; indices.len() * self.columns];
        for (&index, values) in indices.iter().zip(values.chunks_mut(self.columns)) {
            let row = self.blocks().chunks(self.columns / T::BLCK_SIZE).nth(index as usize);
            T::to_float(row.ok_or_else(|| Fault::model(format!("it has no token {index}")))?, values);
        }
        Ok(Tensor::from_vec(values, (indices.len(), self.columns), CPU)?)
    }

    fn rearrange(&self) -> Result<()> {
        if self.rearranged.get().is_none() {
            let copy =
                ggml_file::qtensor_from_ggml(T::DTYPE, &self.bytes, vec![self.rows, self.columns], CPU)?;
            let copy = self.rearranged.get_or_init(|| QMatMul::QTensor(copy.into()));
            // candle does the work at first use. Here it is spread over the cores, and shows as progress.
            copy.forward(&Tensor::ones((4, self.columns), DType::F32, CPU)?)?;
        }
        Ok(())
    }
}
