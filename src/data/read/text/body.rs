//! The rows of a text file, parsed by its layout.

use super::blocks::Block;
use super::dates::StampReader;
use super::head::{Kind, is_comment};
use super::header::needed_cells;
use super::layout::{Layout, not_a_number, not_a_stamp, shortened};
use crate::data::NUMBERS;
use crate::data::read::assemble::MISSING_REMEDY;
use crate::data::read::table::{Column, Stamps, Table};
use crate::data::read::{Missing, ReadOptions};
use crate::{Error, Result, words};

/// More rows without a stamp than this, at the end of a file, are no totals but a fault.
const FOOTER_ROWS: usize = 10;

pub struct Body<'a> {
    layout: &'a Layout,
    options: &'a ReadOptions,
    /// The cell that each parsed column comes from: the time, the episode, then the signals.
    sources: Vec<usize>,
}

/// The rows of some blocks.
pub struct Part {
    columns: Vec<Parsed>,
    lines: Vec<u32>,
    /// The rows up to the last that holds data. What follows is a footer, or a line that a logger did not finish.
    data_rows: usize,
    /// The first row that is too short or all text, with what is wrong with it. It is held as missing values.
    stray: Option<(usize, String)>,
}

#[derive(Default)]
struct Parsed {
    values: Vec<f64>,
    texts: usize,
    /// The first cell that is no number, with its line.
    first_text: Option<(u32, String)>,
}

impl<'a> Body<'a> {
    pub fn new(layout: &'a Layout, options: &'a ReadOptions) -> Self {
        let plan = &layout.plan;
        let mut body = Self { layout, options, sources: Vec::new() };
        let signals = plan.columns.iter().map(|&(_, cell)| cell).filter(|&cell| body.is_parsed(cell));
        body.sources = plan.time.into_iter().chain(plan.episode).chain(signals).collect();
        body
    }

    /// A column of text takes neither time nor memory, unless the user asks for it.
    fn is_parsed(&self, cell: usize) -> bool {
        matches!(self.layout.kinds[cell], Kind::Number | Kind::Missing) || !self.options.columns.is_empty()
    }

    pub fn parse(&self, block: &Block) -> Result<Part> {
        let Layout { kinds, notation, stamps, separator, .. } = self.layout;
        let (needed, width) = (needed_cells(kinds), kinds.len());
        // Free text at the end of a row often has separators in it.
        let ends_in_text = kinds.last() == Some(&Kind::Text);
        let columns = self.sources.iter().map(|_| Parsed::default()).collect();
        let mut part = Part { columns, lines: Vec::new(), data_rows: 0, stray: None };
        let mut row = vec![None; self.sources.len()];
        let is_blank = |cell: &&[u8]| cell.trim_ascii().is_empty();
        block.rows(*separator, |line, cells| {
            if !cells.first().is_some_and(|first| first.first().is_some_and(u8::is_ascii_digit))
                && (cells.iter().all(is_blank)
                    || (is_comment(cells[0]) && (kinds[0] != Kind::Text || cells.len() < needed)))
            {
                return Ok(());
            }
            for (slot, (value, &source)) in row.iter_mut().zip(&self.sources).enumerate() {
                let cell = cells.get(source).copied().unwrap_or_default();
                *value = match stamps {
                    Some(reader) if slot == 0 => reader.parse(cell),
                    _ => notation.parse(cell),
                };
            }
            let is_long = cells.len() > width && !ends_in_text && !cells[width..].iter().all(is_blank);
            let is_text =
                row.contains(&None) && !cells.iter().any(|cell| Kind::of(&String::from_utf8_lossy(cell)).is_value());
            if cells.len() < needed || is_long || is_text {
                let cause = match is_text {
                    true => format!(
                        "line {line}: `{}` is text among rows of numbers",
                        shortened(&String::from_utf8_lossy(&cells.join(separator)))
                    ),
                    false => {
                        format!("line {line} has {}, but the table has {width}", words::count(cells.len(), "cell"))
                    }
                };
                if is_long && !is_text && self.options.missing == Missing::Refuse {
                    return Err(
                        Error::failed(cause).hint("look for a decimal comma, a stray separator or a lost line end")
                    );
                }
                part.stray.get_or_insert((part.lines.len(), cause));
                row.fill(Some(f64::NAN));
            } else {
                part.data_rows = part.lines.len() + 1;
            }
            for ((column, value), &source) in part.columns.iter_mut().zip(&row).zip(&self.sources) {
                column.values.push(value.unwrap_or(f64::NAN));
                if value.is_none() {
                    column.texts += 1;
                    column
                        .first_text
                        .get_or_insert_with(|| (line, String::from_utf8_lossy(cells[source]).into_owned()));
                }
            }
            part.lines.push(line);
            NUMBERS.check((part.lines.len() * row.len()) as f64).map(drop)
        })?;
        Ok(part)
    }

    /// The rows of data, less a few at the end that have a word such as `Total`, or nothing, in place of a stamp.
    fn rows_before_totals(&self, part: &Part) -> usize {
        let Some(stamps) = part.columns.first().filter(|_| self.layout.stamps.is_some()) else { return part.data_rows };
        let stamped = stamps.values[..part.data_rows].iter().rposition(|stamp| !stamp.is_nan()).map(|last| last + 1);
        let has_digits = stamps.first_text.iter().any(|(_, text)| text.contains(|c: char| c.is_ascii_digit()));
        stamped.filter(|rows| part.data_rows - rows <= FOOTER_ROWS && !has_digits).unwrap_or(part.data_rows)
    }

    pub fn finish(&self, part: Part) -> Result<Table> {
        let Layout { plan, headings, examples, .. } = self.layout;
        let data_rows = self.rows_before_totals(&part);
        let Part { mut columns, mut lines, stray, .. } = part;
        let refuses = self.options.missing == Missing::Refuse;
        let mut table = Table { place_word: "line", unusable: plan.unusable.clone(), ..Table::default() };
        match stray {
            Some((row, cause)) if data_rows == 0 || (row < data_rows && refuses) => {
                return Err(Error::failed(cause).hint(MISSING_REMEDY));
            }
            _ if data_rows == 0 => {
                return Err(Error::failed("there are no rows of numbers").hint("check the recording"));
            }
            _ => {}
        }
        let skipped =
            self.layout.skipped.map(|line| format!("line {line} is not a whole row of numbers, and is left out"));
        table.notes.extend(skipped);
        if let Some(&end) = lines.get(data_rows) {
            table.notes.push(format!("the table ends before line {end}, which is not a whole row of numbers"));
            for column in &mut columns {
                column.values.truncate(data_rows);
                column.first_text.take_if(|(line, _)| *line >= end);
            }
            lines.truncate(data_rows);
        }
        table.places = lines;

        let mut columns = columns.into_iter();
        if let (Some(reader), Some(cell)) = (&self.layout.stamps, plan.time) {
            let (mut parsed, heading) = (columns.next().unwrap_or_default(), &headings[cell]);
            if let Some((line, text)) = parsed.first_text.filter(|_| refuses) {
                return Err(match reader {
                    StampReader::Dates { .. } => not_a_stamp(line, &heading.name, &text),
                    StampReader::Numbers { .. } => Error::from(&not_a_number(line, &heading.name, &text)),
                });
            }
            reader.pass_midnight(&mut parsed.values);
            let is_calendar = matches!(reader, StampReader::Dates { .. });
            let unit = if is_calendar { Some(1.0) } else { heading.seconds_per_unit() };
            table.stamps = Some(Stamps {
                name: heading.name.clone(),
                values: parsed.values,
                base: reader.base(),
                unit,
                is_calendar,
            });
        }
        table.labels = plan.episode.and_then(|_| columns.next()).map(|parsed| parsed.values);
        for &(ref name, cell) in &plan.columns {
            let source = &headings[cell].name;
            let unparsed = || Parsed { first_text: examples[cell].clone(), ..Parsed::default() };
            let Parsed { values, texts, first_text } =
                self.is_parsed(cell).then(|| columns.next()).flatten().unwrap_or_else(unparsed);
            let column = Column { name: name.clone(), source: source.clone(), values };
            let fault = first_text.map(|(line, text)| not_a_number(line, source, &text));
            let is_text = fault.is_some() && column.present() <= texts;
            match fault {
                Some(fault) if is_text && self.options.columns.is_empty() => {
                    drop(table.unusable.insert(name.clone(), fault))
                }
                Some(fault) if refuses || is_text => return Err(Error::from(&fault)),
                _ => table.columns.push(column),
            }
        }
        Ok(table)
    }
}

impl Part {
    pub fn append(&mut self, other: Self) -> Result<()> {
        /// Doubling would take address space for numbers that never come.
        fn extend<T: Copy>(whole: &mut Vec<T>, more: &[T]) {
            if whole.capacity() < whole.len() + more.len() {
                whole.reserve_exact(more.len() + whole.len() / 4);
            }
            whole.extend_from_slice(more);
        }
        let before = self.lines.len();
        NUMBERS.check((before + other.lines.len()) as f64 * (self.columns.len() as f64 + 0.5))?;
        for (column, more) in self.columns.iter_mut().zip(other.columns) {
            extend(&mut column.values, &more.values);
            column.texts += more.texts;
            column.first_text = column.first_text.take().or(more.first_text);
        }
        extend(&mut self.lines, &other.lines);
        self.stray = self.stray.take().or(other.stray.map(|(row, cause)| (before + row, cause)));
        if other.data_rows > 0 {
            self.data_rows = before + other.data_rows;
        }
        Ok(())
    }
}
