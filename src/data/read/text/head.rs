//! The first lines of a text file, split by the separator that makes the most of them numbers.

use std::collections::BTreeMap;

use super::blocks::{SPACES, split};
use super::dates::DateForm;
use super::numbers::either_way;

/// In order of preference, where two explain a file equally well.
pub const SEPARATORS: [u8; 5] = [b'\t', b';', b',', b'|', SPACES];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Empty, or a word such as `NaN`.
    Missing,
    Number,
    Date,
    Text,
}

/// One line that is not blank.
#[derive(Debug)]
pub struct Row<'a> {
    pub line: u32,
    pub text: &'a [u8],
    pub cells: Vec<String>,
    pub kinds: Vec<Kind>,
    pub is_comment: bool,
}

impl Kind {
    pub fn of(cell: &str) -> Self {
        match either_way(cell) {
            Some(value) if value.is_nan() => Self::Missing,
            Some(_) => Self::Number,
            None if DateForm::of(cell).is_some() => Self::Date,
            None => Self::Text,
        }
    }

    pub fn is_value(self) -> bool {
        matches!(self, Self::Number | Self::Date)
    }
}

/// Whether a row with this first cell is a comment. A spreadsheet's `#N/A` or `#DIV/0!` is a value gone wrong.
#[inline]
pub fn is_comment(first: &[u8]) -> bool {
    match first.trim_ascii() {
        [b'#', b'N', b'/', b'A'] | [b'#', b'A'..=b'Z', .., b'!' | b'?'] | [b'#', b'#', b'#', .., b'#'] => false,
        [b'#' | b'%', ..] | [b'/', b'/', ..] => true,
        _ => false,
    }
}

impl<'a> Row<'a> {
    fn new(line: u32, text: &'a [u8], separator: u8) -> Self {
        let cells = split(text, separator);
        let is_comment = cells.first().is_some_and(|first| is_comment(first.as_bytes()));
        let kinds = cells.iter().map(|cell| if is_comment { Kind::Text } else { Kind::of(cell) }).collect();
        Self { line, text, cells, kinds, is_comment }
    }

    pub fn has_value(&self) -> bool {
        self.kinds.iter().any(|kind| kind.is_value())
    }

    /// The cells up to the last that is not empty.
    pub fn filled(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
    }
}

/// The rows under one separator, and the number of cells that its rows of numbers mostly have.
#[derive(Debug)]
pub struct Head<'a> {
    pub separator: u8,
    pub rows: Vec<Row<'a>>,
    pub width: usize,
    /// The characters of the rows of that width that lie in numbers and dates.
    explained: usize,
}

impl<'a> Head<'a> {
    pub fn new(lines: &[(u32, &'a [u8])], separators: &[u8]) -> Self {
        // The last lines are data, if any are, and are enough to choose by.
        let last = &lines[lines.len().saturating_sub(30)..];
        let occurs = |separator: &&u8| **separator == SPACES || last.iter().any(|(_, text)| text.contains(separator));
        let heads = separators.iter().filter(occurs).map(|&separator| Self::split(last, separator));
        let best = heads.reduce(|best, head| if head.explained > best.explained { head } else { best });
        Self::split(lines, best.map_or(separators[0], |head| head.separator))
    }

    fn split(lines: &[(u32, &'a [u8])], separator: u8) -> Self {
        let rows = lines.iter().map(|&(line, text)| Row::new(line, text, separator));
        let rows: Vec<Row> = rows.filter(|row| row.filled() > 0).collect();
        let mut explained_by_width = BTreeMap::new();
        for row in &rows {
            let values = row.cells.iter().zip(&row.kinds).filter(|(_, kind)| kind.is_value());
            *explained_by_width.entry(row.cells.len()).or_insert(0) +=
                values.map(|(cell, _)| cell.len() + 1).sum::<usize>();
        }
        let (width, explained) =
            explained_by_width.into_iter().max_by_key(|&(_, explained)| explained).unwrap_or((0, 0));
        Self { separator, rows, width, explained }
    }

    /// What each column mostly holds, in the later rows of the usual width.
    pub fn column_kinds(&self) -> Vec<Kind> {
        let rows: Vec<&Row> = self.rows.iter().filter(|row| row.cells.len() == self.width && row.has_value()).collect();
        let kind = |column: usize| {
            let rows = if rows.len() > 40 { &rows[rows.len() / 2..] } else { &rows[..] };
            let count = |kind: &Kind| rows.iter().filter(|row| row.kinds[column] == *kind).count();
            [Kind::Text, Kind::Date, Kind::Number].into_iter().max_by_key(count).filter(|kind| count(kind) > 0)
        };
        (0..self.width).map(|column| kind(column).unwrap_or(Kind::Missing)).collect()
    }
}
