//! What a route is asked to do.

use crate::{Error, Result};
use std::{fmt, str::FromStr};

/// The most items in a dictionary. The kernels keep an index and a sign in one word.
pub const MAX_ITEMS: usize = (1 << 31) - 1;
/// The longest row or item.
pub const MAX_DIM: usize = 1 << 24;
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
    /// The largest magnitude among its values, in standard deviations, rounded up. The smaller it
    /// is, the better the values round to bytes. It affects speed alone.
    pub crest: u8,
}

impl DictionaryShape {
    /// A dictionary with no bias, whose values are spread like normal ones.
    pub fn new(items: usize, dim: usize, rank: Rank) -> Self {
        Self { items, dim, rank, bias: false, crest: 6 }
    }

    /// The valid shape of this many `values`.
    pub(super) fn of_values(values: usize, dim: usize, rank: Rank) -> Result<Self> {
        if dim > 0 && !values.is_multiple_of(dim) {
            return Err(Error::Input(format!("{values} values do not make whole items of {dim}")));
        }
        let shape = Self::new(values.checked_div(dim).unwrap_or(0), dim, rank);
        shape.validate().map(|()| shape)
    }

    /// The same with a bias of `len` values, if that is valid.
    pub fn with_bias(self, len: usize) -> Result<Self> {
        let shape = Self { bias: true, ..self };
        shape.validate()?;
        match len == shape.items {
            true => Ok(shape),
            false => Err(Error::Input(format!("the bias has {len} values for {} items", shape.items))),
        }
    }

    /// The things ranked: items, or blocks of them.
    pub fn candidates(&self) -> usize {
        self.items / self.rank.block()
    }

    /// Rejects shapes that describe no job.
    pub fn validate(&self) -> Result<()> {
        let Self { items, dim, rank, bias, .. } = *self;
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
        Self { rows, top, dictionary: DictionaryShape::new(items, dim, rank) }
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
        let Self { rows, top, dictionary: DictionaryShape { items, dim, rank, bias, .. } } = *self;
        let bias = if bias { " with bias" } else { "" };
        write!(f, "route {rows} rows × {items} items × {dim}, top {top} by {rank}{bias}")
    }
}
