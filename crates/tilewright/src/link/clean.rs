//! One spelling for values that differ only in how they were typed or saved.

use unicode_normalization::UnicodeNormalization;

/// What spreadsheets, R, pandas and databases write for a missing value. `Na` and `Null` are names.
const MISSING: [&str; 15] = [
    "NA", "N/A", "n/a", "<NA>", "NULL", "null", "NaN", "nan", "None", "\\N", "-", "#N/A", "#VALUE!", "#REF!",
    "#DIV/0!",
];

/// Applies NFKC, evens out white space, lowers the case, and blanks what stands for a missing value.
pub fn tidy(value: &mut String) {
    let plain = value.bytes().all(|byte| (b' '..=b'~').contains(&byte));
    if !plain || value.starts_with(' ') || value.ends_with(' ') || value.contains("  ") {
        *value = value.nfkc().collect::<String>().split_whitespace().collect::<Vec<_>>().join(" ");
    }
    if MISSING.contains(&value.as_str()) {
        value.clear();
    } else if plain {
        value.make_ascii_lowercase();
    } else {
        *value = value.to_lowercase();
    }
}

/// Whether `value` is a plain decimal with this `point`.
fn is_decimal(value: &str, point: char) -> bool {
    let unsigned = value.strip_prefix('-').unwrap_or(value);
    let (whole, places) = unsigned.split_once(point).unwrap_or((unsigned, ""));
    !whole.is_empty() && whole.bytes().chain(places.bytes()).all(|byte| byte.is_ascii_digit())
}

/// The decimal point, if every value is a plain decimal. A comma is one unless it could be marking thousands.
pub fn decimal_point(values: &[String]) -> Option<char> {
    let all = |point| values.iter().all(|value| value.is_empty() || is_decimal(value, point));
    let not_thousands = |value: &String| {
        value.split_once(',').is_some_and(|(whole, places)| whole.len() > 3 || places.len() != 3)
    };
    ['.', ','].into_iter().find(|&point| all(point) && (point == '.' || values.iter().any(not_thousands)))
}

/// Writes plain decimals with a point, and with no zeros after their last place.
pub fn respell_numbers(values: &mut [String]) {
    let Some(point) = decimal_point(values) else { return };
    for value in values.iter_mut().filter(|value| value.contains(point)) {
        *value = value.replace(point, ".").trim_end_matches('0').trim_end_matches('.').to_owned();
    }
}
