//! A prepared fft job, and what it gives back.

use super::{FftPlan, FftShape, Sample};
use crate::{Answer, Buffer, Error, Result};

/// The answer to an fft job: each signal's in turn, row-major.
pub type Transformed<Values> = Answer<Values, FftPlan>;

/// A job that a backend has prepared. Its own methods see a complex value as two f32 words; `run`,
/// `run_into` and `run_resident` are their typed forms.
pub trait Transformer: Send + Sync {
    /// The job's shape.
    fn shape(&self) -> &FftShape;

    /// Runs on the signals in a host slice. After an error `output` may hold anything.
    fn words_into(&self, input: &[f32], output: &mut [f32]) -> Result<Transformed<()>>;

    /// Runs on signals in the backend's memory, and leaves the answer there.
    fn words_resident(&self, input: &Buffer<f32>) -> Result<Transformed<Buffer<f32>>>;
}

impl dyn Transformer + '_ {
    fn check_types<I: Sample, O: Sample>(&self) -> Result<()> {
        let name = |real| if real { "f32" } else { "Complex32" };
        let (shape, wanted, given) = (self.shape(), self.shape().reals(), [I::REAL, O::REAL]);
        if wanted == given {
            return Ok(());
        }
        let ([takes, gives], [input, output]) = (wanted.map(name), given.map(name));
        Err(Error::Input(format!("the {shape} takes {takes} and gives {gives}, not {input} and {output}")))
    }

    /// Runs on any number of signals, which lie end to end.
    pub fn run<I: Sample, O: Sample>(&self, input: &[I]) -> Result<Transformed<Vec<O>>> {
        self.check_types::<I, O>()?;
        let mut values = self.shape().blank(self.shape().batch(size_of_val(input) / 4, None)?)?;
        Ok(self.run_into(input, &mut values)?.map(|()| values))
    }

    /// The same into `output`, which has just the room. After an error it may hold anything.
    pub fn run_into<I: Sample, O: Sample>(&self, input: &[I], output: &mut [O]) -> Result<Transformed<()>> {
        self.check_types::<I, O>()?;
        self.words_into(bytemuck::cast_slice(input), bytemuck::cast_slice_mut(output))
    }

    /// The same for signals in the backend's memory. The answer stays there.
    pub fn run_resident<I: Sample, O: Sample>(&self, input: &Buffer<I>) -> Result<Transformed<Buffer<O>>> {
        self.check_types::<I, O>()?;
        let Transformed { values, plan, report } = self.words_resident(&input.cast()?)?;
        Ok(Transformed { values: values.cast()?, plan, report })
    }
}
