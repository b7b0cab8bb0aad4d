//! route.

use crate::{
    arrays::{Given, Host, Input, Output},
    call::{Ran, exception, run},
    engine::Engine,
};
use pyo3::prelude::*;
use tilewright::{
    Backend, ShardAnswer,
    route::{self, Items, Rank, ResidentItems, Routed},
};

#[pyclass(frozen)]
pub struct Router {
    /// It reads the arrays, so it is dropped before them.
    router: Box<dyn route::Router>,
    _arrays: (Input, Option<Input>),
    engine: Engine,
}

type Answer = (Output<i32>, Output<f32>, Output<i32>, Ran);

fn answer<W, F>(
    routed: Routed<W, F>,
    words: fn(W) -> Output<u32>,
    floats: fn(F) -> Output<f32>,
) -> anyhow::Result<Answer> {
    let Routed { indices, scores, counts, plan, report, .. } = routed;
    Ok((
        words(indices).cast()?,
        floats(scores),
        words(counts).cast()?,
        Ran::new(report, move || plan.summary()),
    ))
}

#[pymethods]
impl Router {
    #[new]
    fn new(
        py: Python<'_>,
        engine: Engine,
        items: Input,
        dim: usize,
        rank: &str,
        bias: Option<Input>,
        rows: usize,
    ) -> PyResult<Self> {
        // SAFETY: the router is kept with the arrays that own these values, and goes first.
        let kept = |values: &[f32]| unsafe { &*std::ptr::from_ref(values) };
        let router = engine.run(py, "route", |engine| match items.on(engine)? {
            Given::Host(values) => {
                let mut items: Items<'static> = Items::for_rows(kept(values), dim, rank.parse()?, rows)?;
                if let Some(bias) = &bias {
                    items = items.with_bias(kept(bias.host()?))?;
                }
                Ok(engine.prepare_route(&items)?)
            }
            Given::Device(values) => {
                let bias = bias.as_ref().map(|bias| bias.buffer(engine)).transpose()?;
                Ok(engine.prepare_route_resident(&ResidentItems::new(
                    engine,
                    values,
                    dim,
                    rank.parse()?,
                    bias,
                    rows,
                )?)?)
            }
        })?;
        Ok(Self { router, _arrays: (items, bias), engine })
    }

    fn route(&self, py: Python<'_>, rows: Input, top: usize) -> PyResult<Answer> {
        self.engine.run(py, "route", |engine| match rows.on(engine)? {
            Given::Host(rows) => answer(self.router.route(rows, top)?, Output::Host, Output::Host),
            Given::Device(rows) => {
                answer(self.router.route_resident(&rows, top)?, Output::Device, Output::Device)
            }
        })
    }
}

#[pyfunction]
pub fn block_of(rank: &str) -> PyResult<usize> {
    rank.parse().map(Rank::block).map_err(exception)
}

#[pyfunction]
pub fn merge_routes(
    py: Python<'_>,
    rank: &str,
    top: usize,
    shards: Vec<(usize, Input<i32>, Input)>,
) -> PyResult<(Host<i32>, Host<f32>, Host<i32>)> {
    run(py, "route", || {
        let mut answers = Vec::new();
        for (first, indices, scores) in &shards {
            answers.push(ShardAnswer {
                first: *first,
                indices: bytemuck::cast_slice(indices.host()?),
                scores: scores.host()?,
            });
        }
        let (indices, scores, counts) = tilewright::merge_routes(rank.parse()?, top, &answers)?;
        Ok((Host(bytemuck::cast_vec(indices)), Host(scores), Host(bytemuck::cast_vec(counts))))
    })
}
