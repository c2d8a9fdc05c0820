//! Finding the column names among titles, comments and units, and the line where the data begin.

use std::collections::BTreeSet;

use super::blocks::{SPACES, split};
use super::head::{Head, Kind, Row, SEPARATORS};
use crate::data::read::units::{self, Timelike};
use crate::data::write::needs_guard;
use crate::{Error, Result, words};

#[derive(Debug, Default)]
pub struct Header {
    /// Empty where a column has none.
    pub names: Vec<String>,
    pub units: Vec<String>,
    pub first_data_line: u32,
    /// A line between the names and the data that has numbers in it.
    pub skipped: Option<u32>,
}

const COMMON_UNITS: &str =
    "v mv volt volts a ma amp ampere n nm kg g m mm cm km um rad deg ° °c c k pa kpa bar hz rpm w % -";

struct HeaderSearch<'a> {
    head: &'a Head<'a>,
    kinds: &'a [Kind],
    /// The cells up to the last column of numbers.
    needed: usize,
}

/// The cells that a row must have: up to the last column of numbers.
pub fn needed_cells(kinds: &[Kind]) -> usize {
    kinds.iter().rposition(|kind| kind.is_value()).map_or(0, |last| last + 1)
}

/// `stated` is the user's `header:`.
pub fn find(head: &Head, kinds: &[Kind], stated: Option<(u32, &[u8])>) -> Result<Header> {
    let search = HeaderSearch { head, kinds, needed: needed_cells(kinds) };
    let rows = &head.rows;
    let runs_clean =
        |&index: &usize| rows[index..].iter().filter(|row| !row.is_comment).take(3).all(|row| search.is_clean(row));
    let clean = (0..rows.len()).filter(|&index| search.is_clean(&rows[index]));
    let start = clean.clone().find(runs_clean).or(clean.clone().next());
    let start = start.or_else(|| rows.iter().position(|row| search.is_data(row))).unwrap_or(0);

    let (names, below) = match stated {
        Some((0, _)) => (Vec::new(), 0),
        Some((line, text)) => (search.names(text).ok_or_else(|| search.mismatch(line, text))?, 0),
        None => search.choose(start)?,
    };
    let first = (below..start).find(|&index| search.is_data(&rows[index])).unwrap_or(start.max(below));
    let units =
        rows[below.min(first)..first].iter().find_map(|row| search.names(row.text)).filter(|_| !names.is_empty());
    let first_data_line = rows.get(first).map_or(u32::MAX, |row| row.line);
    let skipped =
        rows[below.min(first)..first].iter().find(|row| row.has_value() && !names.is_empty()).map(|row| row.line);
    Ok(Header { names, units: units.unwrap_or_default(), first_data_line, skipped })
}

impl HeaderSearch<'_> {
    /// A row of data, though perhaps with a bad cell.
    fn is_data(&self, row: &Row) -> bool {
        let is_void = row.kinds.iter().all(|&kind| kind == Kind::Missing);
        let in_place = row.kinds.iter().zip(self.kinds).any(|(cell, column)| cell.is_value() && cell == column);
        (in_place || is_void) && row.cells.len() >= self.needed
    }

    fn is_clean(&self, row: &Row) -> bool {
        let fits = |(cell, column): (&Kind, &Kind)| !column.is_value() || cell == column || *cell == Kind::Missing;
        row.has_value() && self.is_data(row) && row.kinds.iter().zip(self.kinds).all(fits)
    }

    /// The names, and the index of the row below them.
    fn choose(&self, start: usize) -> Result<(Vec<String>, usize)> {
        let rows = &self.head.rows;
        let candidate = |index: usize| self.names(rows[index].text).filter(|names| are_labels(names));
        // Names, units and group names stand together, as near the data as any row that fits.
        let block = (0..start).rev().map(|index| (index, candidate(index))).skip_while(|(_, names)| names.is_none());
        let block = block.map_while(|(index, names)| Some((names?, index + 1))).take(6);
        if let Some(best) = block.reduce(|best, other| if merit(&other.0) > merit(&best.0) { other } else { best }) {
            return Ok(best);
        }
        if self.is_numbered(start) {
            return Ok((rows[start].cells.clone(), start + 1));
        }
        let first = (0..start).find(|&index| self.is_data(&rows[index])).unwrap_or(start);
        match first.checked_sub(1).map(|above| &rows[above]) {
            Some(row) if !row.is_comment && !row.has_value() && self.resembles_names(row) => {
                Err(self.mismatch(row.line, row.text))
            }
            _ => Ok((Vec::new(), 0)),
        }
    }

    /// Whether a row that does not fit the data is a header nonetheless, and no title.
    fn resembles_names(&self, row: &Row) -> bool {
        match self.head.separator {
            SPACES => row.cells.iter().any(|cell| units::timelike(cell, None) == Timelike::Surely),
            _ => row.filled() > 1 || self.could_be_decimal_commas(),
        }
    }

    /// pandas numbers the columns that have no names: `0,1,2` above rows of fractions.
    fn is_numbered(&self, index: usize) -> bool {
        let [row, below @ ..] = &self.head.rows[index..] else { return false };
        let skip = usize::from(row.cells[0].is_empty());
        let counts = row.cells[skip..].iter().enumerate().all(|(number, cell)| *cell == number.to_string());
        let has_fractions = |row: &Row| row.cells.iter().skip(skip).all(|cell| cell.contains(['.', ',']));
        counts && row.cells.len() > 1 && !below.is_empty() && below.iter().all(has_fractions)
    }

    fn could_be_decimal_commas(&self) -> bool {
        could_be_decimal_commas(self.head)
    }

    /// A line's cells, if they match the columns. NumPy writes a header as typed, whatever separates the data.
    fn names(&self, text: &[u8]) -> Option<Vec<String>> {
        let text = text.trim_ascii_end();
        let uncommented = match text.trim_ascii_start() {
            [b'#', rest @ ..] | [b'%', b' ', rest @ ..] | [b'/', b'/', rest @ ..] => Some(rest),
            _ => None,
        };
        let others = if uncommented.is_some() || self.head.separator == b'\t' { &SEPARATORS[..] } else { &[] };
        std::iter::once(&self.head.separator).chain(others).find_map(|&separator| {
            let mut names = split(uncommented.unwrap_or(text), separator);
            if separator == SPACES && names.len() > self.needed {
                names = match self.needed {
                    1 if self.kinds.len() == 1 && !text.contains(&b',') => vec![names.join(" ")],
                    _ => attach_units(names),
                };
            }
            let filled = names.iter().rposition(|name| !name.is_empty())? + 1;
            let named = names.iter().skip(1).take(self.needed).filter(|name| !name.is_empty()).count();
            let widest = self.head.rows.iter().filter(|row| row.has_value()).map(|row| row.cells.len()).max()?;
            (filled >= self.needed && filled <= widest && 2 * named + 1 >= self.needed).then_some(names)
        })
    }

    fn mismatch(&self, line: u32, text: &[u8]) -> Error {
        let names = words::count(split(text, self.head.separator).len(), "name");
        let cause =
            format!("line {line} has {names}, but the rows below it have {}", words::count(self.head.width, "cell"));
        Error::failed(cause).hint(if self.could_be_decimal_commas() {
            "if the commas are decimal marks, give `decimal: \",\"` and save the file with semicolons between the cells"
        } else {
            "correct that line, or give `header:` the line of the names, or `header: 0` and `columns:` by position"
        })
    }
}

/// Whether the commas that split the rows could instead be the decimal marks of half as many numbers.
pub fn could_be_decimal_commas(head: &Head) -> bool {
    let is_digits = |cell: &str| !cell.is_empty() && cell.bytes().all(|byte| byte.is_ascii_digit());
    let is_pair = |pair: &[String]| is_digits(pair[0].trim_start_matches('-')) && is_digits(&pair[1]);
    let mut rows = head.rows.iter().filter(|row| row.has_value() && row.cells.len() == head.width);
    head.separator == b',' && head.width.is_multiple_of(2) && rows.all(|row| row.cells.chunks(2).all(is_pair))
}

/// Names are text, except that an instrument may number its channels.
fn are_labels(cells: &[String]) -> bool {
    let channels: Vec<Option<u8>> =
        cells.iter().filter(|cell| Kind::of(cell).is_value()).map(|cell| cell.parse().ok()).collect();
    cells.iter().any(|cell| Kind::of(cell) == Kind::Text)
        && channels.is_sorted_by(|a, b| a < b)
        && !channels.contains(&None)
}

/// How much a row looks like the names, and not like the units below them or the groups above.
fn merit(names: &[String]) -> f64 {
    let is_unit = |name: &String| {
        let is_bracketed = name.starts_with(['(', '[']) && name.ends_with([')', ']']);
        is_bracketed
            || units::seconds_per(name).is_some()
            || COMMON_UNITS.split(' ').any(|unit| unit == name.to_lowercase())
    };
    let share = |count: usize| count as f64 / names.len() as f64;
    let distinct: BTreeSet<&String> = names.iter().filter(|name| !name.is_empty()).collect();
    let has_time = names.iter().any(|name| units::timelike(name, None) == Timelike::Surely);
    f64::from(has_time) + share(distinct.len())
        - 2.0 * share(names.iter().filter(|name| is_unit(name)).count())
        - share(names.iter().filter(|name| Kind::of(name).is_value()).count())
}

/// Rejoins `Time (s)` and `Weg / mm`, which splitting at spaces has parted.
fn attach_units(words: Vec<String>) -> Vec<String> {
    let mut names: Vec<String> = Vec::new();
    for word in words {
        match names.last_mut() {
            Some(name) if word.starts_with(['(', '[']) || word == "/" || name.ends_with(" /") => {
                *name += &format!(" {word}")
            }
            _ => names.push(word),
        }
    }
    names
}

/// A name without the apostrophe that keeps a spreadsheet from running it.
pub fn unguarded(name: &str) -> &str {
    name.strip_prefix('\'').filter(|rest| needs_guard(rest)).unwrap_or(name)
}
