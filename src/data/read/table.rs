//! The numbers of a file as they stand in it, before they are put on an even grid.

use std::ops::Range;

use indexmap::IndexMap;

use crate::data::log::Unusable;

/// Columns of equal length, with NaN where a value is missing.
#[derive(Debug, Default)]
pub struct Table {
    pub stamps: Option<Stamps>,
    /// A label for each row that changes where a new episode begins.
    pub labels: Option<Vec<f64>>,
    pub columns: Vec<Column>,
    pub unusable: IndexMap<String, Unusable>,
    /// The line of each row in a text file, or its index in an array.
    pub places: Vec<u32>,
    /// What `places` count.
    pub place_word: &'static str,
    /// A sample time that the file states.
    pub dt: Option<f64>,
    pub notes: Vec<String>,
}

#[derive(Debug)]
pub struct Column {
    /// Its name in the log.
    pub name: String,
    /// Its name in the file.
    pub source: String,
    pub values: Vec<f64>,
}

#[derive(Debug)]
pub struct Stamps {
    pub name: String,
    /// Each stamp less `base`, which keeps the last digits of a long one.
    pub values: Vec<f64>,
    pub base: f64,
    /// Seconds in one unit, if the file says.
    pub unit: Option<f64>,
    /// Whether `base` is the time on a calendar or a wall clock.
    pub is_calendar: bool,
}

impl Table {
    pub fn rows(&self) -> usize {
        self.places.len()
    }

    /// Where a row is, as "line 42".
    pub fn place(&self, row: usize) -> String {
        format!("{} {}", self.place_word, self.places[row])
    }

    /// The rows of each labelled episode.
    pub fn segments(&self) -> Vec<Range<usize>> {
        let Some(labels) = &self.labels else { return std::iter::once(0..self.rows()).collect() };
        let lengths = labels.chunk_by(|a, b| a.total_cmp(b).is_eq()).map(<[f64]>::len);
        lengths.scan(0, |end, length| Some(std::mem::replace(end, *end + length)..*end)).collect()
    }

    /// Drops the rows that are not marked.
    pub fn retain(&mut self, keep: &[bool]) {
        fn retain<T>(values: &mut Vec<T>, keep: &[bool]) {
            let mut marks = keep.iter();
            values.retain(|_| marks.next() == Some(&true));
            values.shrink_to_fit();
        }
        let stamps = self.stamps.as_mut().map(|stamps| &mut stamps.values);
        let columns = self.columns.iter_mut().map(|column| &mut column.values);
        columns.chain(stamps).chain(&mut self.labels).for_each(|values| retain(values, keep));
        retain(&mut self.places, keep);
    }
}

impl Column {
    /// How many values are there.
    pub fn present(&self) -> usize {
        self.values.iter().filter(|value| !value.is_nan()).count()
    }
}
