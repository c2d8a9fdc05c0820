//! Values as text for people.

use crate::graph::Value;
use crate::words;

/// The items shown of a long list.
const SHOWN: usize = 12;

/// How to write numbers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Digits {
    /// Six significant digits.
    Short,
    /// As many as tell the number from every other.
    Exact,
}

/// A value on one line. A long list shows its ends.
pub fn inline(value: &Value, digits: Digits) -> String {
    match value {
        Value::None => "none".into(),
        Value::Number(number) if digits == Digits::Short => words::number(*number),
        Value::Number(number) => format!("{number:?}").trim_end_matches(".0").into(),
        Value::Truth(truth) => truth.to_string(),
        Value::Text(text) => format!("{:?}", text.text),
        Value::List(list) if list.len() <= SHOWN => {
            format!("[{}]", list.iter().map(|item| inline(&item, digits)).collect::<Vec<_>>().join(", "))
        }
        Value::List(list) => {
            let first: Vec<String> = list.iter().take(SHOWN / 2).map(|item| inline(&item, digits)).collect();
            format!("[{}, …, {}] ({} items)", first.join(", "), inline(&list.item(list.len() - 1), digits), list.len())
        }
        Value::Record(record) => {
            let entries = record.iter().map(|(name, item)| format!("{}: {}", printable(name), inline(item, digits)));
            format!("{{{}}}", entries.collect::<Vec<_>>().join(", "))
        }
        Value::Object(held) => printable(&held.summary()),
        _ => value.describe(),
    }
}

/// Text with its control characters spelt out, so that it cannot command a terminal. Line breaks stay.
pub fn printable(text: &str) -> String {
    text.chars()
        .map(|c| if c.is_control() && !"\n\t\r".contains(c) { c.escape_debug().to_string() } else { c.to_string() })
        .collect()
}

/// The name of a record's field, after the name of the record.
pub fn field_path(owner: &str, name: &str) -> String {
    let is_word =
        name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(|c| c.is_alphanumeric() || c == '_');
    if is_word { format!("{owner}.{name}") } else { format!("{owner}[{name:?}]") }
}

/// One row for each report. A record, or a list that is too wide for a line, gets a row for each part.
pub fn rows<'a>(reports: impl IntoIterator<Item = (&'a str, &'a Value)>, digits: Digits) -> Vec<[String; 2]> {
    fn add(name: String, value: &Value, digits: Digits, rows: &mut Vec<[String; 2]>) {
        match value {
            Value::Record(record) if record.names().len() > 0 => {
                record.iter().for_each(|(field, item)| add(field_path(&name, field), item, digits, rows));
            }
            Value::List(list) if list.numbers().is_none() && list.len() <= 50 && inline(value, digits).len() > 100 => {
                for (index, item) in list.iter().enumerate() {
                    rows.push([format!("{name}[{index}]"), inline(&item, digits)]);
                }
            }
            Value::Text(text) => rows.push([name, printable(&text.text)]),
            _ => rows.push([name, inline(value, digits)]),
        }
    }
    let mut rows = Vec::new();
    reports.into_iter().for_each(|(name, value)| add(name.into(), value, digits, &mut rows));
    rows
}

/// Cells in aligned columns. Further lines of a row's last cell stay under it.
pub fn table<const N: usize>(rows: &[[String; N]]) -> String {
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    let line = |row: &[String; N]| {
        let start: String = row[..N - 1]
            .iter()
            .zip(widths)
            .map(|(cell, width)| format!("{cell}{}", " ".repeat(width + 2 - cell.chars().count())))
            .collect();
        let last = row[N - 1].replace('\n', &format!("\n{}", " ".repeat(start.chars().count())));
        format!("{}\n", (start + last.as_str()).trim_end())
    };
    rows.iter().map(line).collect()
}
