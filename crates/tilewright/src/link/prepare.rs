//! From the user's tables to encoded records and blocks.

use super::{
    Linker, Settings, Table,
    clean::{respell_numbers, tidy},
    dates, infer,
    spec::{FieldSpec, Kind, Spec},
    table::same_name,
};
use rayon::prelude::*;
use tilewright_core::{
    Error, Result,
    compare::{Blocks, Field, Measure, Records},
};

/// One column in each table.
struct Column {
    name: String,
    tables: Vec<Vec<String>>,
    /// Its comparison, or why it has none; nothing if it only serves for blocks.
    field: Option<Result<FieldSpec, &'static str>>,
}

/// The names of the columns to compare.
fn compared(tables: &[Table], settings: &Settings) -> Result<Vec<String>> {
    for name in settings.ignore.iter().filter(|name| !tables.iter().any(|table| table.has(name))) {
        tables[0].find(name)?;
    }
    let named: Vec<_> = match &settings.spec {
        Some(spec) => spec.fields.iter().map(|field| &field.column).collect(),
        None => tables.iter().flat_map(|table| &table.names).collect(),
    };
    let mut names: Vec<String> = Vec::new();
    for name in named {
        if !settings.ignore.iter().chain(&names).any(|other| same_name(other, name)) {
            let hint =
                if settings.spec.is_none() && tables.len() > 1 { "; rename it, or ignore it" } else { "" };
            tables.iter().try_for_each(|table| {
                table.find(name).map(drop).map_err(|error| Error::Input(format!("{error}{hint}")))
            })?;
            names.push(name.clone());
        }
    }
    Ok(names)
}

impl Linker {
    /// Cleans and encodes one table, or a `left` and a `right` one, and chooses each column's comparison.
    pub fn new(left: Table, right: Option<Table>, settings: &Settings) -> Result<Self> {
        settings.spec.iter().try_for_each(Spec::validate)?;
        let mut tables: Vec<_> = [left].into_iter().chain(right).collect();
        let mut names = compared(&tables, settings)?;
        let compared = names.len();
        for name in settings.blocks.iter().flatten() {
            names.extend((!names.iter().any(|known| same_name(known, name))).then(|| name.clone()));
        }
        let mut columns = Vec::new();
        for name in names {
            let take = |table: &mut Table| table.find(&name).map(|at| std::mem::take(&mut table.columns[at]));
            columns.push(Column {
                tables: tables.iter_mut().map(take).collect::<Result<_>>()?,
                name,
                field: None,
            });
        }
        let origins: Vec<_> = tables.into_iter().map(|table| table.origin).collect();
        let given = |name: &str| {
            settings.spec.iter().flat_map(|spec| &spec.fields).find(|field| same_name(&field.column, name))
        };

        let clean = |(index, Column { name, tables, field }): (usize, &mut Column)| {
            tables.iter_mut().for_each(|values| values.par_iter_mut().with_min_len(1 << 12).for_each(tidy));
            let kind = given(name).map_or_else(|| infer::kind(name, tables), FieldSpec::implied_kind);
            match kind {
                Kind::Text => {}
                Kind::Date => {
                    let times = given(name).is_none_or(|field| field.measure != Measure::Date);
                    dates::respell(tables, &origins, name, settings.dates, times)?;
                }
                Kind::Number => tables.iter_mut().for_each(|values| respell_numbers(values)),
            }
            *field = (index < compared)
                .then(|| given(name).cloned().map_or_else(|| infer::field(name, tables, kind), Ok));
            Ok(())
        };
        let cleaned: Vec<Result<()>> = columns.par_iter_mut().enumerate().map(clean).collect();
        cleaned.into_iter().collect::<Result<()>>()?;

        let blocks = settings.blocks.iter().map(|rule| blocks(&columns, rule)).collect::<Result<_>>()?;
        let (mut specs, mut left_out, mut sides) = (Vec::new(), Vec::new(), vec![Vec::new(); origins.len()]);
        for Column { name, tables, field } in columns {
            match field {
                Some(Ok(spec)) => {
                    specs.push(spec);
                    sides.iter_mut().zip(tables).for_each(|(side, values)| side.push(values));
                }
                Some(Err(why)) => left_out.push((name, why)),
                None => {}
            }
        }
        if specs.is_empty() {
            return Err(Error::Input(format!(
                "{}: no column is left that can tell records apart",
                origins[0].header()
            )));
        }
        let fields: Vec<Field> = specs.iter().map(FieldSpec::field).collect::<Result<_>>()?;
        let records = match &sides[..] {
            [left, right] => Records::of_two(&fields, left, right),
            _ => Records::new(&fields, &sides[0]),
        };
        // Finds the value again, to name its line.
        let located = |error| {
            let values = origins
                .iter()
                .zip(&sides)
                .flat_map(|(origin, side)| fields.iter().zip(side).map(move |each| (origin, each)));
            let mut problems = values.flat_map(|(origin, (field, values))| {
                let problem = move |(at, value): (_, &String)| {
                    Some(format!("{}: {}", origin.record(at), field.check(value).err()?))
                };
                values.iter().enumerate().filter_map(problem)
            });
            problems.next().map_or(error, Error::Input)
        };
        let matches_per_record = settings.spec.as_ref().and_then(|spec| spec.matches_per_record);
        Ok(Self {
            records: records.map_err(located)?,
            blocks,
            spec: Spec { matches_per_record, ..Spec::new(specs) },
            left_out,
            groups: Vec::new(),
            guessed: false,
        })
    }
}

/// The blocks of the records that agree in every column of `rule`.
fn blocks(columns: &[Column], rule: &[String]) -> Result<Blocks> {
    let chosen: Vec<_> =
        columns.iter().filter(|column| rule.iter().any(|name| same_name(name, &column.name))).collect();
    let first = chosen.first().ok_or_else(|| Error::Input("a blocking rule needs a column".into()))?;
    let key = |table: usize, record: usize| -> Option<Vec<_>> {
        let values = chosen.iter().map(|column| &column.tables[table][record]);
        values.map(|value| (!value.is_empty()).then_some(value)).collect()
    };
    let tables = first.tables.iter().enumerate();
    Ok(Blocks::new(
        tables.flat_map(|(table, values)| (0..values.len()).map(move |record| key(table, record))),
    ))
}
