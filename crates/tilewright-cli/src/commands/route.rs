//! `tilewright route`.

use super::{Printed, joined, progress_bar};
use crate::{
    files::{Array, ArrayName, NpzWriter, Output},
    settings::Settings,
};
use anyhow::{Context, Result, ensure};
use serde_json::json;
use std::path::PathBuf;
use tilewright::{
    Backend,
    route::{DictionaryShape, Items, RouteShape, Routed},
};
use tilewright_options::route::Ranking;

/// An array is FILE.npy, FILE.npz:NAME or FILE.safetensors:NAME. The name may be left out when
/// the file holds one array.
#[derive(clap::Args)]
pub struct Arguments {
    /// The rows to route: rows × dim, or one row
    rows: ArrayName,
    /// The dictionary: items × dim
    items: ArrayName,
    #[command(flatten)]
    ranking: Ranking,
    /// One value for each item, added to its dot products
    #[arg(long, value_name = "ARRAY")]
    bias: Option<ArrayName>,
    /// ITEMS is dim × items
    #[arg(long)]
    transpose: bool,
    /// The .npz file for `indices`, `scores` and `counts`
    #[arg(short, long, value_name = "OUT.npz")]
    output: PathBuf,
}

pub fn run(arguments: &Arguments, settings: &Settings) -> Result<Printed> {
    let Ranking { top, rank } = arguments.ranking;
    let inputs = [&arguments.rows, &arguments.items].into_iter().chain(&arguments.bias);
    let output = Output::new(&arguments.output, inputs.map(ArrayName::path))?;
    let (rows, items) = (Array::open(&arguments.rows)?, Array::open(&arguments.items)?);
    let bias = arguments.bias.as_ref().map(Array::open).transpose()?;

    let (row_count, width) = rows.as_rows()?;
    let (down, across) = items.as_matrix()?;
    let (item_count, dim) = if arguments.transpose { (across, down) } else { (down, across) };
    let hint = match (item_count == width, arguments.transpose) {
        (true, false) => "; if the items are its columns, add --transpose",
        (true, true) => "; if the items are its rows, leave out --transpose",
        (false, _) => "",
    };
    ensure!(width == dim, "the rows of {rows} have {width} values and the items of {items} have {dim}{hint}");

    // Whatever can be refused from the headers is refused before any values are read.
    bias.iter().try_for_each(|bias| bias.as_vector().map(drop))?;
    let dictionary = DictionaryShape { bias: bias.is_some(), ..DictionaryShape::new(item_count, dim, rank) };
    dictionary.validate().with_context(|| items.to_string())?;
    let shape = RouteShape { rows: row_count, top, dictionary };
    shape.validate()?;
    let engine = settings.engine()?;

    let mut dictionary = Items::for_rows(items.values(arguments.transpose)?, dim, rank, row_count)
        .with_context(|| items.to_string())?;
    if let Some(bias) = &bias {
        dictionary = dictionary.with_bias(bias.values(false)?).with_context(|| bias.to_string())?;
    }
    let values = rows.values(false)?;

    let progress = progress_bar(row_count as u64, "rows")?;
    let router = engine.prepare_route(&dictionary)?;
    let answer = router.route_with_progress(&values, top, &|rows| progress.inc(rows as u64));
    // For a few rows, this is where a bad item is found.
    if answer.is_err() {
        dictionary.check().with_context(|| items.to_string())?;
    }
    let answer = answer?;
    output.write(|file| {
        let mut npz = NpzWriter::new(file);
        npz.add("indices", &[row_count, top], &answer.indices)?;
        npz.add("scores", &[row_count, top], &answer.scores)?;
        npz.add("counts", &[row_count], &answer.counts)?;
        npz.finish()
    })?;

    let path = arguments.output.display().to_string();
    Ok(Printed {
        text: format!("{shape}\n{}\nwrote    {path}", answer.report),
        json: joined(describe(&shape, &answer), json!({ "output": path })),
    })
}

/// The report, the shape and the plan of a route as one JSON object.
pub fn describe(shape: &RouteShape, answer: &Routed) -> serde_json::Value {
    let more = json!({
        "rows": shape.rows,
        "items": shape.dictionary.items,
        "dim": shape.dictionary.dim,
        "top": shape.top,
        "rank": shape.dictionary.rank.to_string(),
        "invalid_rows": answer.invalid_rows,
        "rescanned_rows": answer.rescanned_rows,
        "plan": answer.plan.summary(),
    });
    joined(json!(answer.report), more)
}
