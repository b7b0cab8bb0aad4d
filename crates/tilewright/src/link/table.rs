//! A table of text, and where each record came from.

use foldhash::{HashMap, HashMapExt};
use tilewright_core::{Error, Result};

/// Named columns of text, as the user has them.
#[derive(Clone, Debug)]
pub struct Table {
    pub(super) names: Vec<String>,
    pub(super) columns: Vec<Vec<String>>,
    pub(super) origin: Origin,
}

/// What messages call a table and its records.
#[derive(Clone, Debug, Default)]
pub(super) struct Origin {
    /// The file's name, and the line of the header and of each record.
    file: Option<(String, u64, Vec<u64>)>,
}

impl Origin {
    pub fn header(&self) -> String {
        self.file.as_ref().map_or("the table".into(), |(name, line, _)| format!("{name}, line {line}"))
    }

    fn place(&self, record: usize) -> String {
        let line = self.file.as_ref().and_then(|(_, _, lines)| lines.get(record));
        line.map_or_else(|| format!("that of record {record}"), |line| format!("on line {line}"))
    }

    pub fn record(&self, record: usize) -> String {
        let line = self
            .file
            .as_ref()
            .and_then(|(name, _, lines)| Some(format!("{name}, line {}", lines.get(record)?)));
        line.unwrap_or_else(|| format!("record {record}"))
    }
}

/// Whether two names mean one column: case, spaces, `_` and `-` make no difference.
pub fn same_name(a: &str, b: &str) -> bool {
    let letters =
        |name: &str| name.to_lowercase().replace(|c: char| c.is_whitespace() || c == '_' || c == '-', "");
    letters(a) == letters(b)
}

impl Table {
    /// Takes each column with its name. They must be equally long.
    pub fn new(columns: impl IntoIterator<Item = (impl Into<String>, Vec<String>)>) -> Result<Self> {
        let (names, columns): (Vec<String>, Vec<_>) =
            columns.into_iter().map(|(name, values)| (name.into(), values)).unzip();
        if let Some(at) = columns.iter().position(|column| column.len() != columns[0].len()) {
            let (name, len, first) = (&names[at], columns[at].len(), columns[0].len());
            return Err(Error::Input(format!(
                "the column `{name}` has {len} values and the first has {first}"
            )));
        }
        Ok(Self { names, columns, origin: Origin::default() })
    }

    /// Makes messages name this file, and the line of its header or of a record.
    #[must_use]
    pub fn read_from(self, file: impl Into<String>, header: u64, lines: Vec<u64>) -> Self {
        Self { origin: Origin { file: Some((file.into(), header, lines)) }, ..self }
    }

    /// The number of records.
    pub fn len(&self) -> usize {
        self.columns.first().map_or(0, Vec::len)
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The values of the one column with this name.
    pub fn column(&self, name: &str) -> Result<&[String]> {
        Ok(&self.columns[self.find(name)?])
    }

    /// The same for a column that names each record, so that no value may be blank or repeat.
    pub fn ids(&self, name: &str) -> Result<&[String]> {
        let (ids, origin) = (self.column(name)?, &self.origin);
        let mut seen = HashMap::with_capacity(ids.len());
        for (record, id) in ids.iter().enumerate() {
            let problem = match seen.insert(id, record) {
                _ if id.is_empty() => format!("`{name}` is blank"),
                Some(first) => format!("the id `{id}` is already {}", origin.place(first)),
                None => continue,
            };
            return Err(Error::Input(format!("{}: {problem}", origin.record(record))));
        }
        Ok(ids)
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.names.iter().any(|known| same_name(known, name))
    }

    /// The place of the one column with this name.
    pub fn find(&self, name: &str) -> Result<usize> {
        let mut found = (0..self.names.len()).filter(|&at| same_name(&self.names[at], name));
        let problem = match (found.next(), found.next()) {
            (Some(at), None) => return Ok(at),
            (None, _) => format!("there is no column `{name}` among {}", self.names.join(", ")),
            _ => format!("there are two columns named `{name}`"),
        };
        Err(Error::Input(format!("{}: {problem}", self.origin.header())))
    }
}
