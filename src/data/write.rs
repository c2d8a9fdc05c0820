//! CSV files whose numbers read back to the same bits, and whose text stays text in a spreadsheet.

use std::fmt::Write;

use super::Log;

/// One cell of a table.
#[derive(Debug, Clone, Copy)]
pub enum Cell<'a> {
    /// Written with the fewest digits that give the same number back.
    Number(f64),
    /// Written so that a spreadsheet neither runs nor converts it.
    Text(&'a str),
}

/// A CSV file being written in memory.
#[derive(Debug)]
pub struct CsvWriter {
    writer: csv::Writer<Vec<u8>>,
    field: String,
}

const IN_MEMORY: &str = "writing to memory cannot fail";

impl CsvWriter {
    /// Begins with a row of names.
    pub fn new<'a>(header: impl IntoIterator<Item = &'a str>) -> Self {
        // The writer quotes fields that hold its comment character, and many spreadsheets split at semicolons.
        let writer = csv::WriterBuilder::new().flexible(true).comment(Some(b';')).from_writer(Vec::new());
        let mut table = Self { writer, field: String::new() };
        table.row(header.into_iter().map(Cell::Text));
        table
    }

    /// Adds a row.
    pub fn row<'a>(&mut self, cells: impl IntoIterator<Item = Cell<'a>>) {
        for cell in cells {
            self.field.clear();
            match cell {
                Cell::Number(value) if value == 0.0 || (1e-5..1e16).contains(&value.abs()) => {
                    write!(self.field, "{value}")
                }
                Cell::Number(value) => write!(self.field, "{value:e}"),
                Cell::Text(text) => write!(self.field, "{}{text}", if needs_guard(text) { "'" } else { "" }),
            }
            .expect(IN_MEMORY);
            self.writer.write_field(&self.field).expect(IN_MEMORY);
        }
        self.writer.write_record(None::<&[u8]>).expect(IN_MEMORY);
    }

    /// The file's bytes.
    pub fn finish(self) -> Vec<u8> {
        self.writer.into_inner().expect(IN_MEMORY)
    }
}

/// Whether a spreadsheet would take the text for a formula, a number or a date, unless an apostrophe comes first.
pub(super) fn needs_guard(text: &str) -> bool {
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    let is_numeric = text.contains(|c: char| c.is_ascii_digit())
        && text.chars().all(|c| c.is_ascii_digit() || " .,:/-+%()$eE".contains(c))
        && !text.starts_with(['e', 'E']);
    is_formula || is_numeric || text.starts_with(['\t', '\r', '\n'])
}

/// A log as CSV: `episode` if there are several, `t` if there is a sample time, then the columns.
pub fn to_csv(log: &Log) -> Vec<u8> {
    let is_free = |name: &str| log.names().all(|taken| taken != name);
    let episode_name = ["episode", "__episode"].into_iter().find(|name| log.episodes().len() > 1 && is_free(name));
    let time_name = ["t", "__time"].into_iter().find(|name| log.dt().is_some() && is_free(name));
    let mut table = CsvWriter::new(episode_name.into_iter().chain(time_name).chain(log.names()));
    // Times are rounded to a billionth of a step, so that 3 × 0.1 is written as 0.3.
    let scale = libm::exp10(9.0 - libm::log10(log.dt().unwrap_or(1.0)).floor());
    let tidy = |time: f64| if (time * scale).abs() < 1e15 { (time * scale).round() / scale } else { time };
    let mut times = log.times();
    for (episode, rows) in log.episodes().enumerate() {
        for (row, time) in rows.zip(&mut times) {
            let labels = [episode_name.map(|_| episode as f64), time_name.map(|_| tidy(time))];
            let values = log.columns().map(|(_, values)| values[row]);
            table.row(labels.into_iter().flatten().chain(values).map(Cell::Number));
        }
    }
    table.finish()
}
