//! What a route is asked to do.

use crate::{Error, Result};
use std::{borrow::Cow, fmt, str::FromStr, sync::Arc};

/// The most items in a dictionary. The kernels keep an index and a sign in one word.
pub const MAX_ITEMS: usize = (1 << 31) - 1;
/// The longest row or item.
pub const MAX_DIM: usize = 1 << 28;
/// `top` may exceed the number of items, which leaves empty slots, up to this value.
pub const MAX_PADDED_TOP: usize = 1 << 20;

/// What makes an item good for a row.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Rank {
    /// The largest dot product.
    #[default]
    Dot,
    /// The largest absolute dot product. Scores keep their sign.
    Abs,
    /// The smallest squared distance, computed from differences.
    L2,
    /// The largest norm of the dot products with this many consecutive items.
    /// Indices count blocks.
    Block(usize),
}

impl Rank {
    /// Items that make up one candidate.
    pub fn block(self) -> usize {
        match self {
            Self::Block(items) => items,
            _ => 1,
        }
    }
}

impl FromStr for Rank {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let block = text.strip_prefix("block:").and_then(|items| items.parse().ok());
        match (text, block) {
            ("dot", _) => Ok(Self::Dot),
            ("abs", _) => Ok(Self::Abs),
            ("l2", _) => Ok(Self::L2),
            (_, Some(items @ 1..)) => Ok(Self::Block(items)),
            _ => Err(Error::Input("the ranking must be dot, abs, l2 or block:N with N from 1".into())),
        }
    }
}

impl fmt::Display for Rank {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Dot => f.write_str("dot"),
            Self::Abs => f.write_str("abs"),
            Self::L2 => f.write_str("l2"),
            Self::Block(items) => write!(f, "block:{items}"),
        }
    }
}

/// The shape of a dictionary.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DictionaryShape {
    /// Items in it.
    pub items: usize,
    /// Length of each.
    pub dim: usize,
    /// How they are ranked.
    pub rank: Rank,
    /// Whether each has a bias.
    pub bias: bool,
}

impl DictionaryShape {
    /// The things ranked: items, or blocks of them.
    pub fn candidates(&self) -> usize {
        self.items / self.rank.block()
    }

    /// Rejects shapes that describe no job.
    pub fn validate(&self) -> Result<()> {
        let Self { items, dim, rank, bias } = *self;
        let problem = if !(1..=MAX_DIM).contains(&dim) {
            format!("items have {dim} values each; they need from 1 to {MAX_DIM}")
        } else if items > MAX_ITEMS {
            format!("there are {items} items and the limit is {MAX_ITEMS}")
        } else if !(1..=MAX_ITEMS).contains(&rank.block()) || !items.is_multiple_of(rank.block()) {
            format!("{items} items do not divide into blocks of {}", rank.block())
        } else if bias && rank == Rank::L2 {
            "a bias is added to dot products, so it cannot be used with l2".into()
        } else {
            return Ok(());
        };
        Err(Error::Input(problem))
    }

    /// The shape of a route of `values` row-major values against this dictionary.
    pub fn route(&self, values: usize, top: usize) -> Result<RouteShape> {
        self.validate()?;
        if !values.is_multiple_of(self.dim) {
            let dim = self.dim;
            return Err(Error::Input(format!("{values} values do not make whole rows of {dim}")));
        }
        let shape = RouteShape { rows: values / self.dim, top, dictionary: *self };
        shape.validate().map(|()| shape)
    }
}

/// The shape of a route.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RouteShape {
    /// Rows to route.
    pub rows: usize,
    /// Slots in each row's answer.
    pub top: usize,
    /// What they are routed to.
    pub dictionary: DictionaryShape,
}

impl RouteShape {
    /// A route with no bias.
    pub fn new(rows: usize, items: usize, dim: usize, top: usize, rank: Rank) -> Self {
        Self { rows, top, dictionary: DictionaryShape { items, dim, rank, bias: false } }
    }

    /// The slots that get filled: `top`, or every candidate if there are fewer.
    pub fn kept(&self) -> usize {
        self.top.min(self.dictionary.candidates())
    }

    /// Whether there is nothing to score.
    pub fn is_empty(&self) -> bool {
        self.rows == 0 || self.dictionary.items == 0
    }

    /// Rejects shapes that describe no job.
    pub fn validate(&self) -> Result<()> {
        self.dictionary.validate()?;
        let Self { rows, top, dictionary } = *self;
        let most = dictionary.candidates().max(MAX_PADDED_TOP);
        let widest = top.max(dictionary.dim);
        let problem = if !(1..=most).contains(&top) {
            format!("top must be from 1 to {most}, not {top}")
        } else if rows.checked_mul(widest).is_none_or(|values| values > isize::MAX as usize / 8) {
            format!("{rows} rows of {widest} values are more than memory can address")
        } else {
            return Ok(());
        };
        Err(Error::Input(problem))
    }
}

impl fmt::Display for RouteShape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { rows, top, dictionary: DictionaryShape { items, dim, rank, bias } } = *self;
        let bias = if bias { " with bias" } else { "" };
        write!(f, "route {rows} rows × {items} items × {dim}, top {top} by {rank}{bias}")
    }
}

/// A checked dictionary on the host, borrowed or owned. Clones share the values.
#[derive(Clone, Debug)]
pub struct Items<'a> {
    values: Arc<Cow<'a, [f32]>>,
    bias: Option<Arc<Cow<'a, [f32]>>>,
    shape: DictionaryShape,
    largest: f32,
}

impl<'a> Items<'a> {
    /// Takes row-major items of `dim` values each. They must all be finite.
    pub fn new(values: impl Into<Cow<'a, [f32]>>, dim: usize, rank: Rank) -> Result<Self> {
        let values = values.into();
        let items = values.len().checked_div(dim).unwrap_or(0);
        if dim > 0 && items * dim != values.len() {
            let len = values.len();
            return Err(Error::Input(format!("{len} values do not make whole items of {dim}")));
        }
        let shape = DictionaryShape { items, dim, rank, bias: false };
        shape.validate()?;
        let largest = largest_magnitude(&values).map_err(|at| {
            let (item, column, value) = (at / dim, at % dim, values[at]);
            Error::Input(format!("item {item} holds {value} in column {column}; items must be finite in f32"))
        })?;
        Ok(Self { values: Arc::new(values), bias: None, shape, largest })
    }

    /// Adds `bias[i]` to every dot product with item `i`, before anything else is done with it.
    pub fn with_bias(self, bias: impl Into<Cow<'a, [f32]>>) -> Result<Self> {
        let bias = bias.into();
        let shape = DictionaryShape { bias: true, ..self.shape };
        shape.validate()?;
        if bias.len() != shape.items {
            let (len, items) = (bias.len(), shape.items);
            return Err(Error::Input(format!("the bias has {len} values for {items} items")));
        }
        largest_magnitude(&bias).map_err(|item| {
            Error::Input(format!("the bias of item {item} is {}; it must be finite in f32", bias[item]))
        })?;
        Ok(Self { bias: Some(Arc::new(bias)), shape, ..self })
    }

    /// Its shape.
    pub fn shape(&self) -> &DictionaryShape {
        &self.shape
    }

    /// The items, row-major.
    pub fn values(&self) -> &[f32] {
        &self.values
    }

    /// The bias of each item.
    pub fn bias(&self) -> Option<&[f32]> {
        self.bias.as_ref().map(|bias| &bias[..])
    }

    /// The largest absolute value among the items.
    pub fn largest(&self) -> f32 {
        self.largest
    }
}

/// The largest absolute value, or the position of the first value that is not finite.
fn largest_magnitude(values: &[f32]) -> Result<f32, usize> {
    // Magnitudes order like their bits, with infinity and NaN last, and this loop vectorises.
    let bits = values.iter().fold(0, |most, value| most.max(value.abs().to_bits() as i32));
    match f32::from_bits(bits as u32) {
        largest if largest.is_finite() => Ok(largest),
        _ => Err(values.iter().take_while(|value| value.is_finite()).count()),
    }
}
