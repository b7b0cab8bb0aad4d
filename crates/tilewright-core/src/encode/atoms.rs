//! A dictionary of atoms on the host, checked and analysed once for every backend.

use super::{
    AtomsShape, Family, Precision,
    precision::UP,
    program::Number,
    table::{Atom, Layout},
    terms::Terms,
};
use crate::{
    Error, Result,
    host::zeroed_vec,
    route::{Items, Rank},
};
use rayon::prelude::*;
use std::sync::Arc;

/// One atom or many, all of one family. Clones share the values.
#[derive(Clone, Debug)]
pub struct Atoms {
    shape: AtomsShape,
    layout: Layout,
    decoders: Arc<Vec<f32>>,
    tables: Arc<[Vec<f64>; 2]>,
    spans: Items<'static>,
}

/// How far an atom may be from what its route score suggests.
#[derive(Clone, Copy, Default)]
struct Looseness {
    /// The score's error, over ‖x‖.
    score: f64,
    /// The most that a point lies outside the span, over |z|.
    leak: f64,
}

impl Looseness {
    fn of(atom: &Atom, family: Family) -> Self {
        let (span, rows) = (&atom.span, family.basis_len() as f64);
        // Route's dot products and norm, and the rounding of the span to f32.
        let rounding =
            Precision::Single.error_of(atom.rows[0].len() + family.basis_len() + 16) * (rows.sqrt() + 1.0);
        match (span.is_whole(), family.is_compact()) {
            (true, _) => Self { score: rounding + 3.0 * span.defect, leak: 0.0 },
            (false, true) => Self {
                score: rounding + 2.0 * span.skew,
                leak: span.leak * rows.sqrt() * f64::from(atom.exponent).power(),
            },
            // However little it leaks, far enough out it could be anywhere.
            (false, false) => Self { score: 1.0, leak: 0.0 },
        }
    }

    fn worse(self, other: Self) -> Self {
        Self { score: self.score.max(other.score), leak: self.leak.max(other.leak) }
    }
}

impl Atoms {
    /// Takes row-major decoders, each with a row of `width` finite values for each basis function.
    pub fn new(family: Family, decoders: &[f32], width: usize) -> Result<Self> {
        let size = family.basis_len().saturating_mul(width).max(1);
        let shape = AtomsShape::new(family, decoders.len() / size, width);
        if width > 0 && !decoders.len().is_multiple_of(size) {
            let (len, rows) = (decoders.len(), family.basis_len());
            return Err(Error::Input(format!(
                "{len} values do not make whole decoders; a {family} has {rows} rows of {width}"
            )));
        }
        shape.validate()?;
        if let Some(at) = decoders.iter().position(|value| !value.is_finite()) {
            let (atom, row, column, value) = (at / size, at % size / width, at % width, decoders[at]);
            return Err(Error::Input(format!(
                "the decoder of atom {atom} holds {value} in row {row}, column {column}; it must be finite in f32"
            )));
        }

        let terms = Terms::of(family);
        let layout = Layout::of(&terms);
        let (mut scaled, mut spans) = (zeroed_vec(decoders.len())?, zeroed_vec(decoders.len())?);
        let (mut singles, mut doubles) =
            (zeroed_vec(shape.atoms * layout.len)?, zeroed_vec(shape.atoms * layout.len)?);
        let values = (decoders.par_chunks(size), scaled.par_chunks_mut(size), spans.par_chunks_mut(size));
        let each = (values, singles.par_chunks_mut(layout.len), doubles.par_chunks_mut(layout.len));
        let analysed = each.into_par_iter().map(|((decoder, scaled, span), single, double)| {
            let atom = Atom::new(decoder, width);
            for (to, from) in [(scaled, &atom.rows), (span, &atom.span.basis)] {
                to.iter_mut()
                    .zip(from.iter().flatten())
                    .for_each(|(to, from): (&mut f32, _)| *to = from.narrow());
            }
            [single, double]
                .into_iter()
                .zip(atom.tables(&terms, &layout))
                .for_each(|(to, from)| to.copy_from_slice(&from));
            Looseness::of(&atom, family)
        });
        let Looseness { score, leak } = analysed.reduce(Looseness::default, Looseness::worse);
        for table in singles.chunks_mut(layout.len).chain(doubles.chunks_mut(layout.len)) {
            let leak = UP * leak * (-table[layout.exponent]).power();
            (table[layout.rival_error], table[layout.rival_leak]) =
                if leak < 1e18 { (UP * score, leak) } else { (1.0, 0.0) };
        }
        let spans = Items::new(spans, width, Rank::Block(family.basis_len()))?;
        Ok(Self { shape, layout, decoders: Arc::new(scaled), tables: Arc::new([singles, doubles]), spans })
    }

    /// Encodes a row against at most this many atoms, those whose spans hold the most of it. By
    /// default the list grows until the best atom is proved.
    pub fn with_candidates(self, candidates: usize) -> Result<Self> {
        let shape = AtomsShape { candidates, ..self.shape };
        shape.validate().map(|()| Self { shape, ..self })
    }

    /// Its shape.
    pub fn shape(&self) -> &AtomsShape {
        &self.shape
    }

    /// Names an atom on which nothing can be proved global, if there is one.
    pub(super) fn note(&self) -> Option<String> {
        let unreadable = |&atom: &usize| self.table(atom, Precision::Double)[self.layout.readable] == 0.0;
        let atom = (0..self.shape.atoms).filter(|_| !self.shape.family.is_compact()).find(unreadable)?;
        Some(format!(
            "atom {atom} has dependent rows or no linear term, so nothing bounds how far out its nearest point is"
        ))
    }

    /// One atom's decoder, scaled by the power of two in its table. For backends.
    pub fn decoder(&self, atom: usize) -> &[f32] {
        let size = self.shape.family.basis_len() * self.shape.width;
        &self.decoders[atom * size..][..size]
    }

    /// One atom's table, still to be rounded to that precision. For backends.
    pub fn table(&self, atom: usize, precision: Precision) -> &[f64] {
        &self.tables[precision as usize][atom * self.layout.len..][..self.layout.len]
    }

    /// An orthonormal basis of each atom's span, for route to rank. For backends.
    pub fn spans(&self) -> &Items<'static> {
        &self.spans
    }

    /// The same atoms with their tables altered, which voids every proof. Tests use it to show
    /// that they would notice.
    #[doc(hidden)]
    #[must_use]
    pub fn tampered(mut self, alter: impl Fn(&Layout, &mut [f64])) -> Self {
        let tables =
            Arc::make_mut(&mut self.tables).iter_mut().flat_map(|tables| tables.chunks_mut(self.layout.len));
        tables.for_each(|table| alter(&self.layout, table));
        self
    }
}
