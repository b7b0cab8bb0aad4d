//! `tilewright encode`.

mod summary;
mod write;

pub use summary::describe;

use super::{Printed, joined, progress_bar};
use crate::{
    files::{Array, ArrayName, Output},
    settings::Settings,
};
use anyhow::{Context, Result, ensure};
use serde_json::json;
use std::path::PathBuf;
use tilewright::{
    Report,
    encode::{Atoms, AtomsShape, EncodeShape, Encoded, Fit},
    fit::Split,
};
use tilewright_options::encode::Model;

/// The most bytes of rows and their fits that are held at once.
const CHUNK_BYTES: usize = 256 << 20;
/// The most rows times atoms in a chunk, so that a large dictionary still shows progress.
const CHUNK_PAIRS: usize = 1 << 28;

/// An array is FILE.npy, FILE.npz:NAME or FILE.safetensors:NAME. The name may be left out when
/// the file holds one array.
#[derive(clap::Args)]
pub struct Arguments {
    /// The rows to encode: rows × width, or one row
    rows: ArrayName,
    /// One atom, basis × width, or a dictionary, atoms × basis × width
    #[arg(long, value_name = "ARRAY")]
    decoder: ArrayName,
    #[command(flatten)]
    model: Model,
    /// One value for each row, by which the atom is multiplied; without it, 1
    #[arg(long, value_name = "ARRAY")]
    amplitude: Option<ArrayName>,
    /// The .npz file for `t`, `residual`, `radius`, `gap`, `status` and, with a dictionary, `atom`
    #[arg(short, long, value_name = "OUT.npz")]
    output: PathBuf,
}

/// Whatever can be refused from the headers is refused here, before any values are read.
fn shape(model: &Model, rows: &Array, decoder: &Array, amplitudes: Option<&Array>) -> Result<EncodeShape> {
    let ((count, width), [atoms, basis, columns]) = (rows.as_rows()?, decoder.as_matrices()?);
    let hint = if basis == width { "; it needs a row for each basis function, so transpose it" } else { "" };
    ensure!(
        columns == width,
        "the rows of {rows} have {width} values and those of {decoder} have {columns}{hint}"
    );
    let family = model.family_of(basis).with_context(|| decoder.to_string())?;
    let atoms = AtomsShape::new(family, atoms, width);
    atoms.validate().with_context(|| decoder.to_string())?;
    if let Some(amplitudes) = amplitudes {
        atoms.encode(count * width, Some(amplitudes.as_vector()?)).with_context(|| amplitudes.to_string())?;
    }
    let shape = EncodeShape { rows: count, atoms: AtomsShape { candidates: model.candidates, ..atoms } };
    shape.validate()?;
    Ok(shape)
}

pub fn run(arguments: &Arguments, settings: &Settings) -> Result<Printed> {
    let inputs = [&arguments.rows, &arguments.decoder].into_iter().chain(&arguments.amplitude);
    let output = Output::new(&arguments.output, inputs.map(ArrayName::path))?;
    let (rows, decoder) = (Array::open(&arguments.rows)?, Array::open(&arguments.decoder)?);
    let amplitudes = arguments.amplitude.as_ref().map(Array::open).transpose()?;
    let shape = shape(&arguments.model, &rows, &decoder, amplitudes.as_ref())?;
    let AtomsShape { family, width, candidates, .. } = shape.atoms;
    let engine = settings.engine()?;
    let atoms = Atoms::new(family, &decoder.matrices()?, width).with_context(|| decoder.to_string())?;
    let encoder = engine.prepare_encode_for(&atoms.with_candidates(candidates)?, shape.rows)?;

    let most = (CHUNK_BYTES / (4 * width + size_of::<Fit>())).min(CHUNK_PAIRS / shape.atoms.atoms);
    let (chunks, progress) = (Split::even(shape.rows, most, 1), progress_bar(shape.rows as u64, "rows")?);
    let (mut fits, mut whole) = (vec![Fit::default(); chunks.piece()], None::<Encoded<()>>);
    write::fits(&output, &shape, decoder.as_matrix().is_err(), |write| {
        for range in chunks.ranges() {
            let amplitudes = amplitudes.as_ref().map(|all| all.elements(range.clone())).transpose()?;
            let (values, fits) = (rows.rows(range.clone())?, &mut fits[..range.len()]);
            let mut answer = encoder.encode_into(&values, amplitudes.as_deref(), fits)?;
            // A call that opened a GPU, or was mostly compiling, is the warm-up and is not timed.
            let Report { launches, compile_seconds, seconds, .. } = answer.report;
            if compile_seconds > if launches > 0 { 0.0 } else { 0.1 * seconds } {
                answer = encoder.encode_into(&values, amplitudes.as_deref(), fits)?;
            }
            match &mut whole {
                Some(whole) => whole.absorb(&answer),
                None => whole = Some(answer),
            }
            write(fits)?;
            rows.release();
            progress.inc(range.len() as u64);
        }
        Ok(())
    })?;

    let mut whole = whole.map_or_else(|| encoder.encode_into(&[], None, &mut []), Ok)?;
    let rounded =
        [&rows, &decoder].into_iter().chain(&amplitudes).filter(|array| array.number().is_wider_than_f32());
    whole.report.notes.extend(
        rounded.map(|array| format!("{array} was rounded to f32, and the proofs are of those values")),
    );
    let (Printed { text, json }, path) = (describe(&shape, &whole), arguments.output.display().to_string());
    Ok(Printed {
        text: format!("{shape}\n{text}\nwrote    {path}"),
        json: joined(json, json!({ "output": path })),
    })
}
