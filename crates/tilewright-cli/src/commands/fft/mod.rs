//! `tilewright fft`.

mod options;

use super::{Printed, joined, progress_bar};
use crate::{
    files::{Array, ArrayName, Output, npy},
    settings::Settings,
};
use anyhow::{Context, Result, ensure};
use options::Options;
use serde_json::json;
use std::{io::Write, path::PathBuf};
use tilewright::{
    fft::{Complex32, FftShape, Operation, Transformed},
    fit::Split,
};

/// The words of input and of answer that are in memory at once, unless one signal has more.
const BAND_WORDS: usize = 1 << 22;

/// An array is FILE.npy, FILE.npz:NAME or FILE.safetensors:NAME. The name may be left out when
/// the file holds one array.
#[derive(clap::Args)]
pub struct Arguments {
    /// The signals, real or complex, along the last axis of an array
    #[arg(value_name = "IN")]
    input: ArrayName,
    #[command(flatten)]
    options: Options,
    /// The .npy file for the answer, in complex64 or float32
    #[arg(short, long, value_name = "OUT.npy")]
    output: PathBuf,
}

/// The header of the answer, whose signals have these `leading` axes, and its shape.
fn header(shape: &FftShape, leading: &[usize], matrices: bool) -> Result<(Vec<u8>, Vec<usize>)> {
    let has_rows = matrices || matches!(shape.operation, Operation::Spectrogram { .. });
    let axes = [leading, &shape.output_size()[usize::from(!has_rows)..]].concat();
    Ok((if shape.reals()[1] { npy::header::<f32>(&axes)? } else { npy::header::<Complex32>(&axes)? }, axes))
}

pub fn run(
    Arguments { input: name, options, output: path }: &Arguments,
    settings: &Settings,
) -> Result<Printed> {
    let output = Output::new(path, [name].into_iter().chain(&options.inputs()?).map(ArrayName::path))?;
    let input = Array::open_complex(name)?;
    let job = options.job(&input)?;
    let (shape, axes) = (job.shape(), &input.layout().shape);
    let leading = &axes[..axes.len() - 1 - usize::from(options.matrices)];
    let (batch, (header, axes)) = (
        leading.iter().fold(1, |count, &len| len.saturating_mul(count)),
        header(shape, leading, options.matrices)?,
    );
    ensure!(!input.layout().range.is_empty() || batch == 0, "{input}: its signals have no values");
    shape.check_batch(batch).with_context(|| input.to_string())?;
    let ([rows, width], [each, each_out]) = (shape.input_size(), shape.words());

    let prepared = settings.engine()?.prepare_fft_for(&job, batch)?;
    let (bands, progress) =
        (Split::new(batch, BAND_WORDS / each.max(each_out)), progress_bar(batch as u64, "signals")?);
    let (mut draft, mut words) = (output.draft()?, shape.blank::<f32>(bands.piece())?);
    output.attempt(|| Ok(draft.write_all(&header)?))?;
    let mut whole = None;
    for band in bands.ranges().chain((batch == 0).then_some(0..0)) {
        let signals = input.signals(rows * band.start..rows * band.end, width, !shape.reals()[0])?;
        let words = &mut words[..band.len() * each_out];
        let answer = prepared.words_into(&signals, words)?;
        output.attempt(|| Ok(draft.as_file().write_all(bytemuck::cast_slice(words))?))?;
        answer.add_to(&mut whole);
        if !input.layout().column_major {
            input.release();
        }
        progress.inc(band.len() as u64);
    }
    Output::publish([(&output, draft)])?;

    let (Transformed { plan, report, .. }, path) =
        (whole.context("there is always one band")?, path.display().to_string());
    let more = json!({ "length": shape.length, "signals": batch, "bands": bands.count(), "shape": axes, "output": path, "plan": plan.summary() });
    Ok(Printed {
        text: format!("{shape}, in a batch of {batch}\n{report}\nwrote    {path}"),
        json: joined(json!(report), more),
    })
}
