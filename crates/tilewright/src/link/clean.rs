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

/// A comma if more values are decimals with one, and it cannot be marking thousands; else a point.
fn decimal_point(values: &[String]) -> char {
    let with = |point| values.iter().filter(move |value| value.contains(point) && is_decimal(value, point));
    let not_thousands = |value: &String| {
        value.split_once(',').is_some_and(|(whole, places)| whole.len() > 3 || places.len() != 3)
    };
    if with(',').any(not_thousands) && with(',').count() > with('.').count() { ',' } else { '.' }
}

/// Whether every value is blank or a plain decimal, all with the same point.
pub fn are_decimals(values: &[String]) -> bool {
    let all = |point| values.iter().all(|value| value.is_empty() || is_decimal(value, point));
    all('.') || (all(',') && decimal_point(values) == ',')
}

/// Writes plain decimals with a point, and with no zeros after their last place.
pub fn respell_numbers(values: &mut [String]) {
    let point = decimal_point(values);
    for value in values.iter_mut().filter(|value| value.contains(point) && is_decimal(value, point)) {
        *value = value.replace(point, ".").trim_end_matches('0').trim_end_matches('.').to_owned();
    }
}
