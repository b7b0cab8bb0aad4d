//! One spelling for values that differ only in how they were typed or saved.

/// What spreadsheets, R, pandas and databases write for a missing value. `Na` and `Null` are names.
const MISSING: [&str; 12] =
    ["NA", "N/A", "n/a", "#N/A", "<NA>", "NULL", "null", "NaN", "nan", "None", "\\N", "-"];

/// Lowers the case, evens out white space, and blanks what stands for a missing value.
pub fn tidy(value: &mut String) {
    let spaced = value.starts_with(' ') || value.ends_with(' ') || value.contains("  ");
    if spaced || !value.bytes().all(|byte| (b' '..=b'~').contains(&byte)) {
        *value = value.split_whitespace().collect::<Vec<_>>().join(" ");
    }
    if MISSING.contains(&value.as_str()) {
        value.clear();
    } else if value.is_ascii() {
        value.make_ascii_lowercase();
    } else {
        *value = value.to_lowercase();
    }
}

/// The digits before and after the `point` of a plain decimal.
fn decimal(value: &str, point: char) -> Option<(&str, &str)> {
    let (whole, places) = value.split_once(point).unwrap_or((value, ""));
    let digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    let unsigned = whole.strip_prefix('-').unwrap_or(whole);
    (!unsigned.is_empty() && digits(unsigned) && digits(places)).then_some((whole, places))
}

/// If every value is a plain decimal, writes each with a point and no zeros after its last
/// place, and returns true. A comma is the point, unless it could be marking thousands.
pub fn respell_numbers(values: &mut [String]) -> bool {
    let all = |point| values.iter().all(|value| value.is_empty() || decimal(value, point).is_some());
    let not_thousands = |value: &String| {
        value.split_once(',').is_some_and(|(whole, places)| whole.len() > 3 || places.len() != 3)
    };
    let point = match () {
        () if all('.') => '.',
        () if all(',') && values.iter().any(not_thousands) => ',',
        () => return false,
    };
    for value in values.iter_mut().filter(|value| value.contains(point)) {
        *value = value.replace(point, ".").trim_end_matches('0').trim_end_matches('.').to_owned();
    }
    true
}
