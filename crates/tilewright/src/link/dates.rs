//! Dates in any usual spelling, rewritten as `1987-11-30`.
//!
//! Dates in real records hold slips, such as a month of 81. They are rewritten by their shape, not
//! rejected, so that an edit distance still finds them close.

use super::table::Origin;
use jiff::{Span, civil};
use std::str::FromStr;
use tilewright_core::{Error, Result};

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

/// A smaller number may be a year, unless it stands among counts of days.
const SURE_SERIAL: i32 = 10_000;

/// The order of day, month and year in dates that do not show it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DateOrder {
    /// 30/11/1987
    Dmy,
    /// 11/30/1987
    Mdy,
    /// 87/11/30
    Ymd,
}

impl DateOrder {
    const ALL: [Self; 3] = [Self::Dmy, Self::Mdy, Self::Ymd];
}

impl FromStr for DateOrder {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let known = Self::ALL.into_iter().find(|order| format!("{order:?}").eq_ignore_ascii_case(text));
        known.ok_or_else(|| Error::Input(format!("`{text}` is not an order of dates; use dmy, mdy or ymd")))
    }
}

/// The three numbers of a date as it was written.
#[derive(Clone, Copy)]
struct Written {
    numbers: [u16; 3],
    /// The order, if a long year in front or a month's name shows it.
    shown: Option<DateOrder>,
    long_year: bool,
}

/// What stands before a time of day, and that time, if there is one.
fn split_time(value: &str) -> (&str, &str) {
    let gap = value.find(':').and_then(|colon| value[..colon].rfind([' ', 't']));
    gap.map_or((value, ""), |gap| (&value[..gap], &value[gap + 1..]))
}

impl Written {
    /// Reads a tidied value, and leaves out any time of day.
    fn read(value: &str) -> Option<Self> {
        let date = split_time(value).0;
        let date = date.strip_suffix(".0").filter(|_| date.len() == 10).unwrap_or(date);
        let mut parts = date.split(['-', '/', '.', ',', ' ']).filter(|part| !part.is_empty());
        let parts = match [(); 4].map(|()| parts.next()) {
            [Some(all), None, ..] if all.is_ascii() => match (all.len(), all.get(4..6)) {
                // No month looks like the start of a year.
                (8, Some("17" | "18" | "19" | "20")) => [&all[..2], &all[2..4], &all[4..]],
                (8, _) => [&all[..4], &all[4..6], &all[6..]],
                (7 | 9, _) => [&all[..2], &all[2..5], &all[5..]],
                _ => return None,
            },
            [Some(a), Some(b), Some(c), None] => [a, b, c],
            _ => return None,
        };
        let month = |part: &str| MONTHS.iter().position(|month| part.len() >= 3 && month.starts_with(part));
        let number = |part: &str| {
            let digits =
                ["st", "nd", "rd", "th"].iter().find_map(|end| part.strip_suffix(end)).unwrap_or(part);
            let plain = matches!(digits.len(), 1 | 2 | 4) && digits.bytes().all(|byte| byte.is_ascii_digit());
            if plain {
                Some((digits.parse().ok()?, digits.len()))
            } else {
                Some((month(part)? as u16 + 1, 0))
            }
        };
        let [a, b, c] = [number(parts[0])?, number(parts[1])?, number(parts[2])?];
        let shown = match [a.1, b.1, c.1] {
            [4, 0..=2, 1 | 2] => Some(DateOrder::Ymd),
            [0, 1 | 2, 2 | 4] => Some(DateOrder::Mdy),
            [1 | 2, 0, 2 | 4] => Some(DateOrder::Dmy),
            [1 | 2, 1 | 2, 2 | 4] => None,
            _ => return None,
        };
        Some(Self { numbers: [a.0, b.0, c.0], shown, long_year: a.1 == 4 || c.1 == 4 })
    }

    /// Reads a spreadsheet's count of days, if it is at least `least`.
    fn read_serial(value: &str, least: i32) -> Option<Self> {
        let days = value
            .strip_suffix(".0")
            .unwrap_or(value)
            .parse()
            .ok()
            .filter(|days| (least..100_000).contains(days))?;
        let date = civil::date(1899, 12, 30).checked_add(Span::new().days::<i32>(days)).ok()?;
        let numbers = [date.year() as u16, date.month() as u16, date.day() as u16];
        Some(Self { numbers, shown: Some(DateOrder::Ymd), long_year: true })
    }

    /// Its year, month and day, if its numbers stand in `order`.
    fn date(self, order: DateOrder) -> [u16; 3] {
        let [a, b, c] = self.numbers;
        match self.shown.unwrap_or(order) {
            DateOrder::Ymd if self.shown.is_some() || !self.long_year => [a, b, c],
            DateOrder::Mdy => [c, a, b],
            _ => [c, b, a],
        }
    }

    fn is_valid(self, order: DateOrder) -> bool {
        let [_, month, day] = self.date(order);
        let possible = order != DateOrder::Ymd || self.shown.is_some() || !self.long_year;
        possible && (1..=12).contains(&month) && (1..=31).contains(&day)
    }
}

/// Whether most of these tidied values, none of them blank, are dates. Only the name of their
/// `column` can tell a spreadsheet's counts of days from other numbers.
pub fn are_dates(values: &[&str], column: &str) -> bool {
    let name = column.to_lowercase();
    let named = ["date", "dob", "born", "birth"].iter().any(|word| name.contains(word));
    let read = |value: &str| {
        Written::read(value).or_else(|| Written::read_serial(value, SURE_SERIAL).filter(|_| named))
    };
    let is_date = |date: Written| DateOrder::ALL.into_iter().any(|order| date.is_valid(order));
    5 * values.iter().filter(|value| read(value).is_some_and(is_date)).count() > 3 * values.len()
}

/// The order that one table's dates bear out. Fails if they leave it open, or contradict each other.
fn order_of(
    dates: &[Option<Written>],
    values: &[String],
    origin: &Origin,
    column: &str,
) -> Result<DateOrder> {
    let open = || {
        dates
            .iter()
            .enumerate()
            .filter_map(|(at, date)| Some((at, date.filter(|date| date.shown.is_none())?)))
    };
    let mut orders = DateOrder::ALL;
    orders.sort_by_cached_key(|&order| open().filter(|(_, date)| !date.is_valid(order)).count());
    let [best, second, _] = orders;
    let only = |order, not| open().filter(move |(_, date)| date.is_valid(order) && !date.is_valid(not));
    let (backing, against) = (only(best, second).count(), only(second, best).count());
    // A few dates that only fit another order are slips. So are a few open ones among dates that show theirs.
    let doubtful = match backing {
        _ if 20 * open().count() < dates.iter().flatten().count() => None,
        0 => open().find(|(_, date)| date.is_valid(second) && date.date(best) != date.date(second)),
        _ => only(second, best).next().filter(|_| 5 * against > backing),
    };
    let Some((at, _)) = doubtful else { return Ok(best) };
    let problem = if backing == 0 {
        "can be read in more than one order"
    } else {
        "is in another order than other dates"
    };
    let (place, value) = (origin.record(at), &values[at]);
    Err(Error::Input(format!(
        "{place}: `{value}` in `{column}` {problem}; give the order of dates (dmy, mdy or ymd), or ignore the column"
    )))
}

/// Rewrites the dates of one column in each table. If a table's years lack their century, all lose
/// it. Times of day stay if `times` are wanted and they vary in every table.
pub fn respell(
    tables: &mut [Vec<String>],
    origins: &[Origin],
    column: &str,
    given: Option<DateOrder>,
    times: bool,
) -> Result<()> {
    let read = |values: &Vec<String>| {
        let serials =
            values.iter().filter(|value| Written::read_serial(value, SURE_SERIAL).is_some()).count();
        let least = if 4 * serials > values.len() { 61 } else { SURE_SERIAL };
        values
            .iter()
            .map(|value| Written::read(value).or_else(|| Written::read_serial(value, least)))
            .collect()
    };
    let dates: Vec<Vec<_>> = tables.iter().map(read).collect();
    let short_years = |dates: &Vec<Option<Written>>| {
        20 * dates.iter().flatten().filter(|date| !date.long_year).count() > dates.iter().flatten().count()
    };
    let centuries = !dates.iter().any(short_years);
    let vary = |values: &Vec<String>| {
        // Summer time changes the offset of a midnight.
        let mut times = values
            .iter()
            .filter_map(|value| split_time(value).1.split(['+', '-']).next())
            .filter(|time| !time.is_empty());
        times.next().is_some_and(|first| times.any(|time| time != first))
    };
    let times = times && tables.iter().all(vary);
    for ((values, dates), origin) in tables.iter_mut().zip(&dates).zip(origins) {
        if let Some(at) =
            values.iter().position(|value| !value.is_empty()).filter(|_| dates.iter().all(Option::is_none))
        {
            return Err(Error::Input(format!(
                "{}: `{}` in `{column}` is not a date",
                origin.record(at),
                values[at]
            )));
        }
        let order = order_of(dates, values, origin, column).or_else(|error| given.ok_or(error))?;
        for (value, date) in values.iter_mut().zip(dates) {
            let Some(date) = date.filter(|date| date.long_year || !centuries) else { continue };
            let [year, month, day] = date.date(order);
            // 2000 to 2099 has a leap year wherever any century does.
            let date = format!("{:04}-{month:02}-{day:02}", if centuries { year } else { 2000 + year % 100 });
            *value = match split_time(value).1 {
                time if times && !time.is_empty() => format!("{date} {time}"),
                _ => date,
            };
        }
    }
    Ok(())
}
