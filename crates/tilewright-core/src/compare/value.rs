//! From a user's text to the value that a measure compares.

use super::{MILLION, Measure};
use jiff::civil::Date;
use rust_decimal::{Decimal, prelude::ToPrimitive};
use std::borrow::Cow;
use unicode_normalization::{UnicodeNormalization, is_nfc};

/// The longest text that a similarity or an edit distance takes.
pub const MAX_CODE_POINTS: usize = u16::MAX as usize;
/// Numbers stay below this, so that a difference in millionths fits 63 bits.
const MAX_NUMBER: i64 = 4_000_000_000_000;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Parsed<'a> {
    /// Empty, or only white space.
    Blank,
    /// In NFC.
    Text(Cow<'a, str>),
    /// Millionths, or days.
    Number(i64),
}

impl Parsed<'_> {
    /// Its text; none for a number.
    #[inline]
    pub fn text(&self) -> &str {
        if let Self::Text(text) = self { text } else { "" }
    }
}

/// The value, or what is wrong with it.
#[inline]
pub(super) fn parse(measure: Measure, text: &str) -> Result<Parsed<'_>, String> {
    let starts_plainly = text.as_bytes().first().is_some_and(u8::is_ascii_graphic);
    if starts_plainly && !measure.is_number() && text.len() <= MAX_CODE_POINTS && text.is_ascii() {
        return Ok(Parsed::Text(text.into()));
    }
    parse_any(measure, text)
}

fn parse_any(measure: Measure, text: &str) -> Result<Parsed<'_>, String> {
    let trimmed = text.trim();
    let not = |what: &str| format!("`{}` is not {what}", trimmed.chars().take(40).collect::<String>());
    Ok(match measure {
        _ if trimmed.is_empty() => Parsed::Blank,
        Measure::Numeric => {
            let number = trimmed.parse::<Decimal>().ok().filter(|number| number.abs() < MAX_NUMBER.into());
            let millionths = number.and_then(|number| (number * Decimal::from(MILLION)).round().to_i64());
            Parsed::Number(millionths.ok_or_else(|| not("a number between -4e12 and 4e12"))?)
        }
        Measure::Date => {
            let date: Date = trimmed.parse().map_err(|_| not("a date such as 1987-11-30"))?;
            Parsed::Number(date.duration_since(Date::ZERO).as_hours() / 24)
        }
        _ => {
            let text =
                if text.is_ascii() || is_nfc(text) { text.into() } else { Cow::Owned(text.nfc().collect()) };
            if measure.is_fuzzy() && text.len() > MAX_CODE_POINTS && text.chars().count() > MAX_CODE_POINTS {
                return Err(format!("{measure} takes at most {MAX_CODE_POINTS} code points"));
            }
            Parsed::Text(text)
        }
    })
}
