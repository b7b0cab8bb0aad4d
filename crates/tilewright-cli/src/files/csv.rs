//! Tables in CSV files, as people save them.

use anyhow::{Context, Result, bail, ensure};
use csv::{ReaderBuilder, StringRecord};
use std::{borrow::Cow, path::Path};
use tilewright::link::{Table, same_name};

const SEPARATORS: [u8; 4] = *b",;\t|";
/// The header is among this many first lines that hold anything.
const PREAMBLE: usize = 100;

/// The rows of `text`, however many cells each has.
fn rows(text: &str, separator: u8) -> csv::Reader<&[u8]> {
    ReaderBuilder::new().has_headers(false).flexible(true).delimiter(separator).from_reader(text.as_bytes())
}

/// Whether a line ends at byte `at`: at a line feed, or at a carriage return alone.
fn ends_line(text: &[u8], at: usize) -> bool {
    text[at] == b'\n' || (text[at] == b'\r' && text.get(at + 1) != Some(&b'\n'))
}

/// The line that byte `at` is on, counted from 1.
fn line_at(text: &str, at: usize) -> u64 {
    1 + (0..at).filter(|&at| ends_line(text.as_bytes(), at)).count() as u64
}

/// Where the header starts, and the separator: the first line with a cell that is `id`, beside
/// other cells. What stands above it is a title.
fn find_header(text: &str, id: &str) -> Result<(usize, u8)> {
    let lines = text
        .split_inclusive(['\n', '\r'])
        .scan(0, |end, line| Some((std::mem::replace(end, *end + line.len()), line)));
    let mut widest: Option<(usize, Vec<String>)> = None;
    for (start, line) in lines.filter(|(_, line)| !line.trim().is_empty()).take(PREAMBLE) {
        for separator in SEPARATORS {
            let cells = rows(line, separator).records().next().transpose()?.unwrap_or_default();
            let names: Vec<_> = cells
                .iter()
                .map(|cell| cell.trim().trim_matches('"').to_owned())
                .filter(|name| !name.is_empty())
                .collect();
            if names.len() > 1 && names.iter().any(|name| same_name(name, id)) {
                return Ok((start, separator));
            }
            if widest.as_ref().is_none_or(|(_, known)| names.len() > known.len()) {
                widest = Some((start, names));
            }
        }
    }
    match widest {
        Some((start, names)) if names.len() > 1 => {
            bail!("line {}: there is no column `{id}` among {}", line_at(text, start), names.join(", "))
        }
        Some((start, _)) => bail!(
            "line {}: there are no columns separated by commas, semicolons, tabs or bars",
            line_at(text, start)
        ),
        None => bail!("it is empty"),
    }
}

/// Drops the spaces before an opening quote, which would make it an ordinary character. Fails
/// with the place of a quote that is not closed where a cell ends: it would swallow whole rows.
fn unpadded(text: &str, separator: u8) -> Result<Cow<'_, str>, usize> {
    let (bytes, mut kept, mut copied, mut at) = (text.as_bytes(), String::new(), 0, 0);
    let is_edge = |byte: Option<&u8>| byte.is_none_or(|byte| [separator, b'\n', b'\r'].contains(byte));
    while let Some(open) = text[at..].find('"').map(|offset| at + offset) {
        let start = text[..open].trim_end_matches(' ').len();
        at = open + 1;
        if !is_edge(bytes[..start].last()) {
            continue;
        }
        loop {
            at += text[at..].find('"').ok_or(open)? + 1;
            if bytes.get(at) != Some(&b'"') {
                break;
            }
            at += 1;
        }
        if !is_edge(text[at..].trim_start_matches(' ').as_bytes().first())
            && text[open..at].contains(['\n', '\r'])
        {
            return Err(open);
        }
        if start < open {
            kept.push_str(&text[copied..start]);
            copied = open;
        }
    }
    Ok(if copied == 0 { text.into() } else { (kept + &text[copied..]).into() })
}

/// Reads a table whose records are named by its column `id`. Returns it with those ids. Row numbers are
/// left out, with one of the `notes`, unless their column is among those `asked` for.
pub fn read_table(
    path: &Path,
    id: &str,
    asked: &[&str],
    notes: &mut Vec<String>,
) -> Result<(Table, Vec<String>)> {
    let name = path.display().to_string();
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {name}"))?;
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    let mut keep = |column: &str| {
        let kept = asked.iter().chain([&id]).any(|asked| same_name(asked, column));
        notes.extend((!kept).then(|| format!("{name}: `{column}` was left out as row numbers")));
        kept
    };
    let (table, header, lines) =
        match text.find(['\u{FFFD}', '\0']).filter(|_| malformed || text.contains('\0')) {
            Some(at) => Err(anyhow::anyhow!(
                "line {}: this is not UTF-8 text, or holds a NUL; save the file as CSV UTF-8",
                line_at(&text, at)
            )),
            None => parse(&text, id, &mut keep),
        }
        .map_err(|error| match error.to_string() {
            problem if problem.starts_with("line") => anyhow::anyhow!("{name}, {problem}"),
            problem => anyhow::anyhow!("{name}: {problem}"),
        })?;
    let table = table.read_from(&name, header, lines);
    let ids = table.ids(id)?.to_vec();
    Ok((table, ids))
}

fn is_header(row: &StringRecord, header: &StringRecord) -> bool {
    // The first test spares nearly every row the second.
    fn letters(name: &str) -> impl Iterator<Item = u8> {
        name.bytes().filter(u8::is_ascii_alphanumeric).map(|byte| byte.to_ascii_lowercase())
    }
    row.len() == header.len()
        && letters(&row[0]).eq(letters(&header[0]))
        && row.iter().zip(header).all(|(cell, name)| same_name(cell.trim_start_matches('\u{FEFF}'), name))
}

/// The table, and the lines of its header and of each record. `keep` is asked of each column of row numbers.
fn parse(text: &str, id: &str, keep: &mut dyn FnMut(&str) -> bool) -> Result<(Table, u64, Vec<u64>)> {
    let (start, separator) = find_header(text, id)?;
    let header_line = line_at(text, start);
    let body = unpadded(&text[start..], separator).map_err(|at| {
        anyhow::anyhow!("line {}: a quote opens here and is not closed", line_at(text, start + at))
    })?;
    let (mut reader, mut header, mut row) =
        (rows(&body, separator), StringRecord::new(), StringRecord::new());
    reader.read_record(&mut header)?;
    header.trim();
    let named = header.len() - header.iter().rev().take_while(|name| name.is_empty()).count();
    let (mut columns, mut lines) = (vec![Vec::new(); header.len()], Vec::new());
    let (mut line, mut counted) = (header_line, 0);
    while reader.read_record(&mut row)? {
        let from = row.position().map_or(counted, |position| position.byte() as usize);
        let first = body.len() - body[from..].trim_start_matches(['\r', '\n']).len();
        line += (counted..first).filter(|&at| ends_line(body.as_bytes(), at)).count() as u64;
        counted = first;
        let cells = || row.iter().map(str::trim);
        // An empty row, or the header again where two files were joined.
        if cells().all(str::is_empty) || is_header(&row, &header) {
            continue;
        }
        let fits = row.len() >= named && cells().skip(header.len()).all(str::is_empty);
        ensure!(
            fits,
            "line {line}: this row has {} cells and the header on line {header_line} has {}",
            row.len(),
            header.len()
        );
        // Two stray quotes make one valid cell of all the rows between them.
        let is_row = |text: &str| {
            header.len() > 2 && text.bytes().filter(|&byte| byte == separator).count() == header.len() - 1
        };
        let swallows = |cell: &str| cell.contains('\n') && cell.lines().skip(1).all(is_row);
        ensure!(!cells().any(swallows), "line {line}: a quote opens here and takes in the rows below it");
        let padded = cells().chain(std::iter::repeat(""));
        columns.iter_mut().zip(padded).for_each(|(column, cell)| column.push(cell.to_owned()));
        lines.push(line);
    }
    ensure!(!lines.is_empty(), "line {header_line}: there are no records below the header");
    // pandas and R write a table's row numbers first, with no name. pandas reads that back as `Unnamed: 0`.
    let leading = header.iter().take_while(|name| name.is_empty() || name.starts_with("Unnamed: ")).count();
    let columns = header.iter().zip(columns).zip(1..).filter_map(|((name, values), number)| {
        let blank = name.is_empty() && values.iter().all(String::is_empty);
        let name = if name.is_empty() { format!("column {number}") } else { name.into() };
        let numbers = number <= leading && values.iter().all(|value| value.parse::<u64>().is_ok());
        (!blank && (!numbers || keep(&name))).then_some((name, values))
    });
    Ok((Table::new(columns)?, header_line, lines))
}

/// `text` as a cell that a spreadsheet will not take for a formula: with an apostrophe in front,
/// if it starts like one after any apostrophes of its own. A negative number stays as it is.
pub fn as_text(text: &str) -> Cow<'_, str> {
    let negative = text
        .strip_prefix('-')
        .is_some_and(|rest| !rest.is_empty() && rest.bytes().all(|byte| byte.is_ascii_digit()));
    let formula = text.trim_start_matches('\'').starts_with(['=', '+', '-', '@', '\t', '\r']) && !negative;
    if formula { format!("'{text}").into() } else { text.into() }
}
