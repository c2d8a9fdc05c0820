//! What a user can say about a file, where it does not speak for itself.

use crate::data::log::check_dt;
use crate::{Error, Result, words};

/// How to read a file. By default everything is found from the file.
#[derive(Debug, Clone, Default)]
pub struct ReadOptions {
    /// The column of time stamps.
    pub time: TimeColumn,
    /// The unit of numeric stamps: `s`, `ms`, `us`, `ns`, `min` or `h`.
    pub time_unit: Option<String>,
    /// The form of date stamps, as for `strptime`.
    pub time_format: Option<String>,
    /// The sample time in seconds.
    pub dt: Option<f64>,
    /// The columns to keep, each with its new name; all of them if empty.
    pub columns: Vec<(String, Selector)>,
    /// What to do where a value is missing or is not a number.
    pub missing: Missing,
    /// The decimal mark, `.` or `,`.
    pub decimal: Option<String>,
    /// The character between cells. A space stands for any run of spaces and tabs.
    pub separator: Option<String>,
    /// The line of the column names, counted from 1; 0 if there is none.
    pub header: Option<usize>,
    /// The encoding of a text file that is neither UTF-8 nor begins with a byte-order mark.
    pub encoding: Option<String>,
}

/// One column of a file.
#[derive(Debug, Clone, PartialEq)]
pub enum Selector {
    /// By its name.
    Name(String),
    /// By its position, counted from 0.
    Index(usize),
}

/// Where the time stamps are.
#[derive(Debug, Clone, Default, PartialEq)]
pub enum TimeColumn {
    /// In the column whose name, unit or dates say so, if there is one.
    #[default]
    Find,
    /// Nowhere: the rows are evenly spaced.
    Absent,
    /// In this column.
    Given(Selector),
}

/// What to do where a value is missing or is not a number, or the stamps are uneven.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Missing {
    /// Give an error with the line.
    #[default]
    Refuse,
    /// Leave the row out and begin a new episode after it.
    Split,
    /// Interpolate between the neighbours.
    Linear,
    /// Repeat the last value.
    Hold,
}

impl ReadOptions {
    pub(super) fn check(&self) -> Result<()> {
        self.dt.map(check_dt).transpose()?;
        self.seconds_per_unit()?;
        let (mark, separator) = (self.decimal_mark()?, self.separator_byte()?);
        if mark == Some(b'.') && separator == mark {
            return Err(Error::invalid("the separator cannot be the decimal mark").argument("separator"));
        }
        Ok(())
    }

    pub(super) fn seconds_per_unit(&self) -> Result<Option<f64>> {
        let unknown =
            |unit| words::unknown("time unit", unit, ["s", "ms", "us", "ns", "min", "h"]).argument("time_unit");
        self.time_unit.as_deref().map(|unit| super::units::seconds_per(unit).ok_or_else(|| unknown(unit))).transpose()
    }

    pub(super) fn decimal_mark(&self) -> Result<Option<u8>> {
        match self.decimal.as_deref() {
            None => Ok(None),
            Some(mark @ ("." | ",")) => Ok(mark.bytes().next()),
            Some(other) => Err(words::unknown("decimal mark", other, [".", ","]).argument("decimal")),
        }
    }

    pub(super) fn separator_byte(&self) -> Result<Option<u8>> {
        match self.separator.as_deref().map(str::as_bytes) {
            None => Ok(None),
            Some(b"tab" | b"\\t") => Ok(Some(b'\t')),
            Some(&[byte]) if !byte.is_ascii_alphanumeric() && !b"\"\r\n".contains(&byte) => Ok(Some(byte)),
            Some(_) => Err(Error::invalid("the separator must be one character, such as \",\", \";\" or \" \"")
                .hint("write \"tab\" for a tab")
                .argument("separator")),
        }
    }
}
