//! Everything that the head of a text file settles: separator, decimal mark, names and the form of the stamps.

use super::blocks::{Block, Blocks};
use super::dates::{DateForm, StampReader};
use super::head::{Head, Kind, Row, SEPARATORS};
use super::header;
use super::numbers::{Notation, either_way};
use crate::data::log::Unusable;
use crate::data::read::assemble::MISSING_REMEDY;
use crate::data::read::plan::{Heading, Plan, unnamed};
use crate::data::read::{COLUMNS, ReadOptions};
use crate::{Error, Result};

/// How many lines are looked at. A longer preamble needs `header:`.
const HEAD_LINES: usize = 300;

#[derive(Debug)]
pub struct Layout {
    pub separator: u8,
    pub notation: Notation,
    pub kinds: Vec<Kind>,
    pub headings: Vec<Heading>,
    pub plan: Plan,
    pub stamps: Option<StampReader>,
    /// For a column of text, its first cell that is no number, with the line.
    pub examples: Vec<Option<(u32, String)>>,
    /// A line between the names and the data that has numbers in it, but is no row of the table.
    pub skipped: Option<u32>,
}

impl Layout {
    /// Also gives the first block, from the first row of data on.
    pub fn new(blocks: &mut Blocks, options: &ReadOptions) -> Result<(Self, Block)> {
        let mut block = blocks.next()?.unwrap_or_default();
        if block.text.iter().take(1024).filter(|&&byte| byte == 0).count() > 8 {
            return Err(Error::failed("this is not a text file")
                .hint("logs are read from CSV and similar text, `.npy`, `.npz` and `.mat`; UTF-16 without a byte-order mark needs `encoding:`"));
        }
        let stated_line = options.header.map(|line| u32::try_from(line).unwrap_or(u32::MAX));
        let stated =
            stated_line.map(|wanted| block.records().find(|&(line, _)| line == wanted).unwrap_or((wanted, b"")));
        let lines =
            block.records().filter(|&(line, text)| line > stated_line.unwrap_or(0) && !text.trim_ascii().is_empty());
        let lines: Vec<(u32, &[u8])> = lines.take(HEAD_LINES).collect();
        let mark = options.decimal_mark()?;
        let separators: Vec<u8> = match options.separator_byte()? {
            Some(separator) => vec![separator],
            // Where the numbers are quoted, a comma can be both.
            None => SEPARATORS.into_iter().filter(|&byte| Some(byte) != mark || block.text.contains(&b'"')).collect(),
        };
        let head = Head::new(&lines, &separators);
        COLUMNS.check(head.width as f64)?;
        let mut kinds = head.column_kinds();
        if !kinds.contains(&Kind::Number) {
            let cause = if lines.is_empty() && options.header.is_none() {
                "the file is empty"
            } else {
                "there are no rows of numbers"
            };
            return Err(Error::failed(cause).hint(format!(
                "check the recording; if the table begins after line {HEAD_LINES} or has an unusual separator, give `header:` or `separator:`"
            )));
        }
        let header = header::find(&head, &kinds, stated)?;
        if header.names.is_empty()
            && head.width == 2
            && separators.len() > 1
            && mark.is_none()
            && header::could_be_decimal_commas(&head)
        {
            return Err(Error::failed("each row could be two whole numbers, or one with a decimal comma")
                .hint("give `read` either `separator: \",\"` or `decimal: \",\"`"));
        }
        let named = header.names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
        let used = kinds.iter().rposition(|&kind| kind != Kind::Missing).map_or(0, |last| last + 1);
        kinds.resize(named.max(used), Kind::Missing);

        let data: Vec<&Row> =
            head.rows.iter().filter(|row| row.line >= header.first_data_line && !row.is_comment).collect();
        let cells =
            |column: usize| data.iter().filter_map(move |row| Some((row.line, row.cells.get(column)?.as_str())));
        let notation = match mark {
            Some(mark) => Notation { mark, is_stated: true },
            None => Notation::infer(
                (0..kinds.len()).filter(|&column| kinds[column] == Kind::Number).flat_map(cells),
                head.separator == b';',
            )?,
        };
        let reader = |column: usize, pattern: Option<&String>| {
            let mut cells = cells(column).map(|(_, cell)| cell);
            let form = match (pattern, kinds[column]) {
                (Some(pattern), _) => DateForm::Pattern(pattern.clone()),
                (None, Kind::Date) => cells.clone().find_map(DateForm::of)?,
                _ => {
                    let first = cells.find_map(|cell| notation.parse(cell.as_bytes()).filter(|value| !value.is_nan()));
                    return Some(StampReader::numbers(notation, first?));
                }
            };
            Some(StampReader::Dates { base: cells.find_map(|cell| form.parse(cell))?, form })
        };
        let heading = |column: usize| {
            let name = header.names.get(column).filter(|name| !name.is_empty());
            let reader = reader(column, None);
            let sample = cells(column).filter_map(|(_, cell)| reader.as_ref()?.parse(cell.as_bytes()));
            Heading {
                name: name.map_or_else(|| unnamed(column), |name| header::unguarded(name).into()),
                unit: header.units.get(column).cloned(),
                sample: sample.filter(|value| !value.is_nan()).collect(),
                holds_dates: kinds[column] == Kind::Date,
            }
        };
        let headings: Vec<Heading> = (0..kinds.len()).map(heading).collect();
        let plan = Plan::new(&headings, options)?;
        let example = |column: usize| {
            cells(column)
                .find(|(_, cell)| notation.parse(cell.as_bytes()).is_none())
                .map(|(line, cell)| (line, cell.to_owned()))
        };
        let examples: Vec<_> = (0..kinds.len()).map(example).collect();
        let stamps = plan.time.map(|column| {
            let first = cells(column).next().unwrap_or((header.first_data_line, ""));
            reader(column, options.time_format.as_ref())
                .ok_or_else(|| not_a_stamp(first.0, &headings[column].name, first.1))
        });
        let (separator, stamps, skipped) = (head.separator, stamps.transpose()?, header.skipped);
        let layout = Self { separator, notation, stamps, kinds, headings, plan, examples, skipped };
        block.start_at(header.first_data_line);
        Ok((layout, block))
    }
}

pub fn not_a_stamp(line: u32, name: &str, cell: &str) -> Error {
    if either_way(cell).is_some_and(f64::is_finite) && cell.contains(',') {
        return Error::from(&not_a_number(line, name, cell));
    }
    Error::failed(format!("line {line}, column `{name}`: `{}` cannot be read as a time stamp", shortened(cell))).hint(
        "correct it; or give the form of the dates, such as `time_format: \"%d/%m/%Y %H:%M:%S%.f\"`; or ignore the \
         stamps with `time: false` and `dt:`",
    )
}

pub fn not_a_number(line: u32, name: &str, cell: &str) -> Unusable {
    let (what, remedy) = match either_way(cell) {
        Some(_) => (
            "does not have the decimal mark of the other numbers",
            "use one mark throughout, or give it to `read`: `decimal: \",\"` or `decimal: \".\"`".into(),
        ),
        None => ("is not a number", format!("{MISSING_REMEDY}; `columns:` leaves out a column that is not needed")),
    };
    Unusable { cause: format!("line {line}, column `{name}`: `{}` {what}", shortened(cell)), remedy }
}

/// The beginning of a cell, fit to print.
pub fn shortened(cell: &str) -> String {
    let shown = cell.trim().chars().take(40).map(|c| if c.is_control() { ' ' } else { c });
    shown.chain((cell.trim().chars().count() > 40).then_some('…')).collect()
}
