//! The Fellegi-Sunter model: what each level says about a match.

use super::Field;
use crate::{Error, Result};

/// No level weighs more bits than this either way, so that the sum of all fields fits an `i32`.
const MAX_BITS: f64 = 500.0;

/// For each level of each field, log2(m/u): how much likelier it is among matches than among
/// other pairs. The weight of a pair is the sum over its fields. The null level weighs 0.
#[derive(Clone, Debug, PartialEq)]
pub struct Weights {
    prior: f64,
    bits: Vec<Vec<f64>>,
}

impl Weights {
    /// `prior` is the probability that a random pair matches. `m` and `u` give, for each field,
    /// the probability of each level from 1 up among matches and among other pairs.
    ///
    /// A level that only one of them reaches weighs ±500 bits, and one that neither reaches 0.
    pub fn new(prior: f64, m: &[impl AsRef<[f64]>], u: &[impl AsRef<[f64]>]) -> Result<Self> {
        if !(prior > 0.0 && prior < 1.0) {
            return Err(Error::Input(format!("the prior must be above 0 and below 1, not {prior}")));
        }
        if m.len() != u.len() {
            return Err(Error::Input(format!("m has {} fields and u has {}", m.len(), u.len())));
        }
        let field = |(index, (m, u)): (usize, (&[f64], &[f64]))| {
            if m.len() != u.len() || !m.iter().chain(u).all(|p| (0.0..=1.0).contains(p)) {
                return Err(Error::Input(format!(
                    "m and u of field {index} must be equally many probabilities, from 0 to 1"
                )));
            }
            let bits =
                |(m, u): (&f64, &f64)| if m == u { 0.0 } else { (m / u).log2().clamp(-MAX_BITS, MAX_BITS) };
            Ok(std::iter::once(0.0).chain(m.iter().zip(u).map(bits)).collect())
        };
        let fields = m.iter().map(AsRef::as_ref).zip(u.iter().map(AsRef::as_ref));
        Ok(Self { prior, bits: fields.enumerate().map(field).collect::<Result<_>>()? })
    }

    /// Weights under which no level of `fields` says anything, for when only the levels matter.
    pub fn even(fields: &[Field]) -> Self {
        Self { prior: 0.5, bits: fields.iter().map(|field| vec![0.0; field.levels()]).collect() }
    }

    /// The probability that a random pair matches.
    pub fn prior(&self) -> f64 {
        self.prior
    }

    /// The weight of each level of each field, in bits.
    pub fn bits(&self) -> &[Vec<f64>] {
        &self.bits
    }

    /// The weight at which a pair matches with this `probability`.
    pub fn weight_at(&self, probability: f64) -> f64 {
        log_odds(probability) - log_odds(self.prior)
    }

    /// The form in which backends add them up. Fails unless they have the levels of `fields`.
    pub fn fixed(&self, fields: &[Field]) -> Result<FixedWeights> {
        if self.bits.len() != fields.len() {
            let (weighted, fields) = (self.bits.len(), fields.len());
            return Err(Error::Input(format!("there are {fields} fields and weights for {weighted}")));
        }
        let mut levels = vec![[0; 16]; fields.len()];
        for ((field, bits), fixed) in fields.iter().zip(&self.bits).zip(&mut levels) {
            let (needed, given) = (field.levels() - 1, bits.len() - 1);
            field.require(needed == given, format_args!("m and u need {needed} levels, not {given}"))?;
            bits.iter()
                .zip(fixed)
                .for_each(|(bits, fixed)| *fixed = (bits * FixedWeights::BIT as f64).round() as i32);
        }
        Ok(FixedWeights { levels, prior_bits: log_odds(self.prior) as f32 })
    }
}

fn log_odds(probability: f64) -> f64 {
    (probability / (1.0 - probability)).log2()
}

/// [`Weights`] in whole numbers, whose sums are the same on every backend.
#[derive(Clone, Debug)]
pub struct FixedWeights {
    /// The weight of each level of each field.
    pub levels: Vec<[i32; 16]>,
    /// The log2 odds of the prior.
    pub prior_bits: f32,
}

impl FixedWeights {
    /// A weight of one bit.
    pub const BIT: i32 = 1 << 16;

    /// The weight of a pair with these levels.
    #[inline]
    pub fn sum(&self, levels: impl IntoIterator<Item = u32>) -> i32 {
        self.levels.iter().zip(levels).map(|(weights, level)| weights[level as usize & 15]).sum()
    }

    /// A pair's weight in bits, and its probability.
    #[inline]
    pub fn score(&self, sum: i32) -> (f32, f32) {
        let weight = sum as f32 / Self::BIT as f32;
        (weight, 1.0 / (1.0 + (-(weight + self.prior_bits)).exp2()))
    }
}
