//! Files as people save them, into logs. A format's reader gives a raw [`table::Table`]; `topics` and `timing` then
//! make it one even grid, the same way for every format. What is ambiguous is refused, never guessed.

mod arrays;
mod assemble;
mod matlab;
mod numpy;
mod options;
mod plan;
mod table;
mod text;
mod timing;
mod topics;
mod units;

use std::fs::File;
use std::path::Path;

pub use options::{Missing, ReadOptions, Selector, TimeColumn};

use super::{Log, NUMBERS};
use crate::caps::Cap;
use crate::{Error, Result, files};

/// The size of a log file.
pub const FILE_BYTES: Cap =
    Cap { what: "bytes in a log file", most: u32::MAX as usize, remedy: "use a part of the recording" };
inventory::submit!(FILE_BYTES);
/// The width of a log file.
pub const COLUMNS: Cap = Cap {
    what: "columns in a log file",
    most: 10_000,
    remedy: "each row must be one instant, and each column one signal",
};
inventory::submit!(COLUMNS);

/// A log, with what its reader should know about it: gaps, rows left out, assumptions.
#[derive(Debug, Clone)]
pub struct Reading {
    /// The log.
    pub log: Log,
    /// One sentence each, naming the file.
    pub notes: Vec<String>,
}

enum Format {
    Text,
    Npy,
    Npz,
    Matlab,
}

/// Reads files into one log, in which each begins a new episode.
pub fn read(paths: &[impl AsRef<Path>], options: &ReadOptions) -> Result<Reading> {
    options.check()?;
    if paths.is_empty() {
        return Err(Error::invalid("the list of files is empty").hint("name at least one"));
    }
    let (mut logs, mut notes, mut numbers) = (Vec::new(), Vec::new(), 0);
    for path in paths.iter().map(AsRef::as_ref) {
        let (file, format) = open(path)?;
        let table = match format {
            Format::Text => text::read(file, options),
            Format::Npy => numpy::read_npy(file).and_then(|arrays| arrays::table(arrays, options)),
            Format::Npz => numpy::read_npz(file).and_then(|arrays| arrays::table(arrays, options)),
            Format::Matlab => matlab::read(file).and_then(|arrays| arrays::table(arrays, options)),
        };
        let reading = table.and_then(|table| assemble::log(table, options)).map_err(|error| in_file(error, path))?;
        numbers = NUMBERS.check((numbers + reading.log.rows() * reading.log.columns().len()) as f64)?;
        notes.extend(reading.notes.iter().map(|note| format!("`{}`: {note}", path.display())));
        logs.push(reading.log);
    }
    Ok(Reading { log: Log::join(&logs)?, notes })
}

/// The columns that [`read`] would know, from the head of a text file; `None` for a format that has no such head.
pub fn read_names(path: &Path, options: &ReadOptions) -> Result<Option<Vec<String>>> {
    options.check()?;
    match open(path)? {
        (file, Format::Text) => text::names(file, options).map(Some).map_err(|error| in_file(error, path)),
        _ => Ok(None),
    }
}

fn open(path: &Path) -> Result<(File, Format)> {
    // Opening a pipe could wait for ever, so the kind of file is checked first.
    let metadata = path.metadata().map_err(|cause| files::unreadable(path, &cause))?;
    if !metadata.is_file() {
        return Err(
            Error::invalid(format!("`{}` is not a file", path.display())).hint("name a file, or a list of them")
        );
    }
    FILE_BYTES.check(metadata.len() as f64).map_err(|error| in_file(error, path))?;
    let file = File::open(path).map_err(|cause| files::unreadable(path, &cause))?;
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let format = match extension.as_str() {
        "npy" => Format::Npy,
        "npz" => Format::Npz,
        "mat" => Format::Matlab,
        "xlsx" | "xls" | "ods" | "parquet" | "h5" | "hdf5" | "bag" | "mcap" | "ulg" | "tdms" | "json" | "gz"
        | "zip" => {
            return Err(Error::invalid(format!("`{}`: `.{extension}` files cannot be read", path.display()))
                .hint("save or unpack the table as CSV, `.npy`, `.npz` or `.mat`"));
        }
        _ => Format::Text,
    };
    Ok((file, format))
}

fn in_file(error: Error, path: &Path) -> Error {
    error.context(format_args!("`{}`", path.display()))
}
