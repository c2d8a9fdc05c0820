//! Named arrays, as NumPy and MATLAB keep them, side by side as a table.

use std::io::{self, Read};

use super::plan::{Heading, Plan, unnamed};
use super::table::{Column, Stamps, Table};
use super::{COLUMNS, ReadOptions};
use crate::data::log::{Unusable, check_dt};
use crate::{Error, Result, words};

/// One column, or why it is none.
#[derive(Debug)]
pub struct Array {
    pub name: String,
    pub values: Result<Vec<f64>, String>,
    /// The unit, if its type is a date or a duration.
    pub unit: Option<String>,
}

impl Array {
    pub fn unusable(name: &str, cause: impl Into<String>) -> Self {
        Self { name: name.into(), values: Err(cause.into()), unit: None }
    }

    pub fn len(&self) -> usize {
        self.values.as_ref().map_or(0, Vec::len)
    }
}

/// Where an element of an array holds one number, and in what form.
#[derive(Debug, Clone, Copy)]
pub struct Scalar {
    pub offset: usize,
    /// 1, 2, 4 or 8 bytes.
    pub size: usize,
    pub digits: Digits,
    pub is_big_endian: bool,
}

#[derive(Debug, Clone, Copy)]
pub enum Digits {
    Float,
    Signed,
    Unsigned,
    /// NumPy's dates and durations: signed, with the lowest value for "not a time".
    Ticks,
}

impl Scalar {
    fn decode(&self, element: &[u8]) -> f64 {
        let bytes = &element[self.offset..][..self.size];
        let append = |bits: u64, &byte: &u8| bits << 8 | u64::from(byte);
        let bits = match bytes.try_into() {
            _ if self.is_big_endian => bytes.iter().fold(0, append),
            Ok(eight) => u64::from_le_bytes(eight),
            Err(_) => bytes.iter().rev().fold(0, append),
        };
        let spare = 64 - 8 * self.size;
        match self.digits {
            Digits::Float if spare == 0 => f64::from_bits(bits),
            Digits::Float => f32::from_bits(bits as u32).into(),
            Digits::Unsigned => bits as f64,
            Digits::Ticks if bits as i64 == i64::MIN => f64::NAN,
            Digits::Signed | Digits::Ticks => ((bits << spare) as i64 >> spare) as f64,
        }
    }
}

/// How the elements of an array, in the order stored, fall into columns. Time runs along the longer axis.
#[derive(Debug, Clone, Copy)]
pub struct Shape {
    pub rows: usize,
    pub columns: usize,
    /// Whether the elements of one row lie together.
    by_rows: bool,
}

impl Shape {
    pub fn new(sizes: &[u64], last_is_fastest: bool) -> Result<Self, String> {
        let size = |size: &u64| usize::try_from(*size).unwrap_or(usize::MAX);
        let axes: Vec<usize> = sizes.iter().map(size).filter(|&size| size != 1).collect();
        let shape = match axes[..] {
            _ if axes.contains(&0) => return Err("is empty".into()),
            [] => Self { rows: 1, columns: 1, by_rows: true },
            [rows] => Self { rows, columns: 1, by_rows: true },
            [rows, columns] if rows >= columns => Self { rows, columns, by_rows: last_is_fastest },
            [columns, rows] => Self { rows, columns, by_rows: !last_is_fastest },
            _ => return Err(format!("has {} dimensions, where a log has two", axes.len())),
        };
        COLUMNS.check(shape.columns as f64).map_err(|error| format!("has {}", error.message))?;
        Ok(shape)
    }

    /// Reads the elements, of `size` bytes each, into the columns of the first of their scalars, then of the next.
    pub fn read(self, source: &mut dyn Read, size: usize, scalars: &[Scalar]) -> io::Result<Vec<Vec<f64>>> {
        let mut columns = vec![Vec::new(); scalars.len() * self.columns];
        let (count, batch) = (self.rows * self.columns, (1 << 16) / size + 1);
        let mut buffer = vec![0; batch.min(count) * size];
        for first in (0..count).step_by(batch) {
            let bytes = &mut buffer[..batch.min(count - first) * size];
            source.read_exact(bytes)?;
            for (scalar, columns) in scalars.iter().zip(columns.chunks_mut(self.columns)) {
                for (index, element) in (first..).zip(bytes.chunks_exact(size)) {
                    let column = if self.by_rows { index % self.columns } else { index / self.rows };
                    columns[column].push(scalar.decode(element));
                }
            }
        }
        Ok(columns)
    }

    /// `x` for a vector; `x_0`, `x_1` and so on for a matrix.
    pub fn name(self, stem: &str, column: usize) -> String {
        match (stem, self.columns) {
            ("", _) => unnamed(column),
            (_, 1) => stem.into(),
            _ => format!("{stem}_{column}"),
        }
    }
}

pub fn table(mut arrays: Vec<Array>, options: &ReadOptions) -> Result<Table> {
    let mut table = Table { place_word: "index", dt: stated_dt(&arrays), ..Table::default() };
    // Settings come last, so that positions count the signals.
    arrays.sort_by_key(|array| array.len() <= 1);
    let heading = |array: &Array| {
        let sample = array.values.iter().flatten().take(200).copied().filter(|value| value.is_finite()).collect();
        // A lone number named `t` is no clock.
        let name = if array.len() == 1 { format!("{} (one number)", array.name) } else { array.name.clone() };
        Heading { name, unit: array.unit.clone(), sample, holds_dates: array.unit.is_some() }
    };
    let headings: Vec<Heading> = arrays.iter().map(heading).collect();
    let plan = Plan::new(&headings, options)?;
    let lengths = plan.columns.iter().map(|&(_, index)| arrays[index].len());
    let time = plan.time.filter(|&index| arrays[index].len() > 1 || options.time != super::TimeColumn::Find);
    let rows = time.map_or_else(|| lengths.max().unwrap_or(0), |index| arrays[index].len());
    if rows == 0 && plan.columns.is_empty() {
        return Err(Error::failed("there is no array of numbers").hint("save each signal as a vector of real numbers"));
    }

    let mut uses = vec![0; arrays.len()];
    plan.columns.iter().map(|&(_, index)| index).chain(time).chain(plan.episode).for_each(|index| uses[index] += 1);
    let mut take = |index: usize| {
        let Array { name, values, .. } = &mut arrays[index];
        uses[index] -= 1;
        let (cause, remedy) = match values {
            Ok(values) if values.len() == rows => {
                let mut values = if uses[index] == 0 { std::mem::take(values) } else { values.clone() };
                values.iter_mut().filter(|value| value.is_infinite()).for_each(|value| *value = f64::NAN);
                return Ok(values);
            }
            Ok(values) => (
                format!("has {}, but the log has {rows} rows", words::count(values.len(), "value")),
                "choose arrays of one length with `columns:` and `time:` in `read`",
            ),
            Err(cause) => (cause.clone(), "save it as a vector or a matrix of real numbers"),
        };
        Err(Unusable { cause: format!("`{name}` {cause}"), remedy: remedy.into() })
    };
    if let Some(index) = time {
        let heading = &headings[index];
        let values = take(index).map_err(|unusable| Error::from(&unusable))?;
        let (name, unit) = (heading.name.clone(), heading.seconds_per_unit());
        table.stamps = Some(Stamps { name, values, base: 0.0, unit, is_calendar: false });
    }
    table.labels = plan.episode.and_then(|index| take(index).ok());
    table.unusable = plan.unusable;
    for (name, index) in plan.columns {
        match take(index) {
            Ok(values) => table.columns.push(Column { name, source: headings[index].name.clone(), values }),
            Err(unusable) if options.columns.is_empty() => drop(table.unusable.insert(name, unusable)),
            Err(unusable) => return Err(Error::from(&unusable)),
        }
    }
    table.places = (0..rows as u32).collect();
    Ok(table)
}

/// A lone number named `dt` or `Ts`, or `fs` for the rate.
fn stated_dt(arrays: &[Array]) -> Option<f64> {
    let stated = |array: &Array| match (array.name.to_lowercase().as_str(), array.values.as_deref()) {
        ("dt" | "ts", Ok(&[dt])) => check_dt(dt).ok(),
        ("fs", Ok(&[rate])) => check_dt(1.0 / rate).ok(),
        _ => None,
    };
    arrays.iter().find_map(stated)
}
