//! The settings and the trained model of a linkage, as plain data.

use serde::{Deserialize, Serialize};
use tilewright_core::{
    Error, Result,
    compare::{Field, Measure, Weights},
};

/// How to compare two records, and what each level says. Whatever of the model is left out is trained.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Spec {
    /// The version of this format: 1.
    #[serde(default = "first_version")]
    pub version: u32,
    /// Matching pairs for each record; with two tables, for each record of the smaller. The prior
    /// of a pair follows from it, so that a model suits tables of other sizes.
    pub matches_per_record: Option<f64>,
    /// The columns that are compared.
    #[serde(rename = "field")]
    pub fields: Vec<FieldSpec>,
}

fn first_version() -> u32 {
    1
}

/// What a column holds, and so how its values are respelled before they are compared.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// Case and white space are evened out.
    #[default]
    Text,
    /// Dates become `1987-11-30`.
    Date,
    /// Numbers get a decimal point, and lose the zeros after their last place.
    Number,
}

/// How one column is compared.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FieldSpec {
    /// Its name.
    pub column: String,
    /// What it holds. The date and numeric measures imply theirs.
    #[serde(default)]
    pub kind: Kind,
    /// What is measured.
    pub measure: Measure,
    /// As [`Field::new`] takes them. With none, the measure gets its usual ones.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub thresholds: Vec<f64>,
    /// As [`Field::with_bands`] takes them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub bands: Vec<f64>,
    /// The probability of each level from 1 up, among matches.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub m: Vec<f64>,
    /// The same among other pairs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub u: Vec<f64>,
}

pub(super) fn usual_thresholds(measure: Measure) -> &'static [f64] {
    match measure {
        Measure::Equality => &[],
        Measure::Jaro | Measure::JaroWinkler => &[1.0, 0.92, 0.88, 0.7],
        Measure::Levenshtein | Measure::Osa => &[0.0, 1.0, 2.0, 3.0],
        Measure::Numeric => &[0.0],
        Measure::Date => &[0.0, 1.0, 31.0, 366.0],
    }
}

impl FieldSpec {
    /// The field that it describes.
    pub fn field(&self) -> Result<Field> {
        let thresholds =
            if self.thresholds.is_empty() { usual_thresholds(self.measure) } else { &self.thresholds };
        Field::new(&self.column, self.measure, thresholds)?.with_bands(&self.bands)
    }

    pub(super) fn implied_kind(&self) -> Kind {
        match self.measure {
            Measure::Date => Kind::Date,
            Measure::Numeric => Kind::Number,
            _ => self.kind,
        }
    }
}

impl Spec {
    /// These fields, with no more of a model than they bring.
    pub fn new(fields: Vec<FieldSpec>) -> Self {
        Self { version: first_version(), matches_per_record: None, fields }
    }

    /// Fails unless it describes a comparison, and what it has of a model fits that.
    pub fn validate(&self) -> Result<()> {
        let require =
            |holds: bool, otherwise: String| if holds { Ok(()) } else { Err(Error::Input(otherwise)) };
        let version = self.version;
        require(version == first_version(), format!("this release reads specs of version 1, not {version}"))?;
        require(
            self.matches_per_record.is_none_or(|matches| matches > 0.0 && matches.is_finite()),
            "matches_per_record must be above 0".into(),
        )?;
        for (at, spec) in self.fields.iter().enumerate() {
            let first =
                self.fields[..at].iter().all(|earlier| !super::same_name(&earlier.column, &spec.column));
            require(first, format!("the column `{}` has two fields", spec.column))?;
            let (column, levels) = (&spec.column, spec.field()?.levels() - 1);
            let fits = |shares: &Vec<f64>| {
                shares.is_empty()
                    || (shares.len() == levels && shares.iter().all(|share| *share > 0.0 && *share <= 1.0))
            };
            require(
                fits(&spec.m) && fits(&spec.u),
                format!(
                    "field `{column}`: m and u need {levels} probabilities above 0; leave them out to train them"
                ),
            )?;
        }
        Ok(())
    }

    /// Whether it has the whole model.
    pub fn is_trained(&self) -> bool {
        self.matches_per_record.is_some()
            && self.fields.iter().all(|field| !field.m.is_empty() && !field.u.is_empty())
    }

    pub(super) fn weights(&self, prior: f64) -> Result<Weights> {
        let (m, u): (Vec<_>, Vec<_>) = self.fields.iter().map(|field| (&field.m, &field.u)).unzip();
        Weights::new(prior, &m, &u)
    }
}

/// `value` to so many significant `digits`, which keeps a spec readable.
pub(super) fn rounded(value: f64, digits: usize) -> f64 {
    format!("{value:.*e}", digits - 1).parse().unwrap_or(value)
}
