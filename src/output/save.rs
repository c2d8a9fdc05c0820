//! `save value to "file"`: which formats there are, and that every file stays inside the output folder.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use super::json;
use super::text::{Digits, inline};
use crate::data::{self, Cell, CsvWriter, Log};
use crate::graph::Value;
use crate::lang::Type;
use crate::{Error, Result, files, words};

/// A file format that `save` can write. The file that implements one submits it with `inventory::submit!`.
pub struct Format {
    /// The extension that picks it, in lower case.
    pub extension: &'static str,
    /// What it can hold.
    pub accepts: Type,
    /// The file's bytes, from the value and the file's name without its extension.
    pub encode: fn(&Value, &str) -> Result<Vec<u8>>,
}

inventory::collect!(Format);

inventory::submit!(Format {
    extension: "json",
    accepts: Type::Any,
    encode: |value, _| Ok(format!("{:#}\n", json::value(value)).into())
});

inventory::submit!(Format {
    extension: "csv",
    accepts: Type::OneOf(&[Type::Object("log"), Type::LIST, Type::Record]),
    encode: |value, _| csv(value)
});

inventory::submit!(Format {
    extension: "txt",
    accepts: Type::Text,
    encode: |value, _| Ok((value.cast::<String>()? + "\n").into())
});

/// Every format, by extension.
pub fn formats() -> Vec<&'static Format> {
    let mut formats: Vec<_> = inventory::iter::<Format>.into_iter().collect();
    formats.sort_by_key(|format| format.extension);
    formats
}

/// The format for a file, if a value of this type can be saved under that name.
pub fn format(file: &str, ty: Type) -> Result<&'static Format> {
    let path = Path::new(file);
    if file.contains(['\\', '\0'])
        || !path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
    {
        return Err(
            outside(file).hint("give a name such as \"model.c\" or \"figures/error.svg\"; `--out` chooses the folder")
        );
    }
    let extension = path.extension().map_or(String::new(), |extension| extension.to_string_lossy().to_lowercase());
    let formats = formats();
    let Some(&format) = formats.iter().find(|format| format.extension == extension) else {
        return Err(words::unknown("file extension", &extension, formats.iter().map(|format| format.extension)));
    };
    if format.accepts.overlaps(ty) {
        return Ok(format);
    }
    let fitting = words::list(
        formats.iter().filter(|format| format.accepts.overlaps(ty)).map(|format| format!(".{}", format.extension)),
    );
    let hint = if ty == Type::Object("signal") {
        "`sample(signal, dt: …)` makes a log of it".into()
    } else {
        format!("it can be saved as {fitting}")
    };
    Err(Error::invalid(format!("a `.{extension}` file holds {}, not {ty}", format.accepts)).hint(hint))
}

/// The bytes of the file that holds a value.
pub fn encode(file: &str, value: &Value) -> Result<Vec<u8>> {
    let stem = Path::new(file).file_stem().unwrap_or_default().to_string_lossy();
    (format(file, value.ty())?.encode)(value, &stem)
}

/// Where a file goes under `folder`, unless a link among the folders on the way leads out.
pub fn place(folder: &Path, file: &str) -> Result<PathBuf> {
    let path = folder.join(file);
    if !files::resolve(path.parent().unwrap_or(folder)).starts_with(files::resolve(folder)) {
        return Err(outside(file).hint("a folder on the way is a link to another place; remove it, or use `--out`"));
    }
    Ok(path)
}

fn outside(file: &str) -> Error {
    Error::invalid(format!("`{file}` is outside the output folder"))
}

/// A log; a record of columns; a list of records, of rows or of single values.
fn csv(value: &Value) -> Result<Vec<u8>> {
    if let Ok(log) = value.cast::<Arc<Log>>() {
        return Ok(data::to_csv(&log));
    }
    let cells = |value: &Value| if let Value::List(list) = value { list.iter().collect() } else { vec![value.clone()] };
    let (header, rows): (Vec<String>, Vec<Vec<Value>>) = match value {
        Value::Record(record) => {
            let columns: Vec<Vec<Value>> = record.iter().map(|(_, column)| cells(column)).collect();
            let rows = (0..columns.iter().map(Vec::len).max().unwrap_or(0))
                .map(|row| columns.iter().filter_map(|column| column.get(row).cloned()).collect());
            (record.names().map(str::to_owned).collect(), rows.collect())
        }
        _ => {
            let items = cells(value);
            if let Some(Value::Record(first)) = items.first() {
                let row = |item: &Value| match item {
                    Value::Record(record) if record.names().len() == first.names().len() => {
                        first.names().filter_map(|name| record.get(name).cloned()).collect()
                    }
                    _ => Vec::new(),
                };
                (first.names().map(str::to_owned).collect(), items.iter().map(row).collect())
            } else {
                let rows: Vec<Vec<Value>> = items.iter().map(cells).collect();
                let width = rows.first().map_or(1, Vec::len);
                (
                    (1..=width)
                        .map(|column| if width == 1 { "value".into() } else { format!("value{column}") })
                        .collect(),
                    rows,
                )
            }
        }
    };
    let mut writer = CsvWriter::new(header.iter().map(String::as_str));
    for (index, row) in rows.iter().enumerate() {
        if row.len() != header.len()
            || row
                .iter()
                .any(|cell| matches!(cell.ty(), Type::List(_) | Type::Record | Type::Object(_) | Type::Function))
        {
            return Err(Error::invalid(format!(
                "row {index} does not have one number or text for each of {}",
                words::list(&header)
            ))
            .hint("a table has columns of one length and no lists inside its cells; `.json` holds any value"));
        }
        let texts: Vec<String> =
            row.iter().map(|cell| cell.cast().unwrap_or_else(|_| inline(cell, Digits::Exact))).collect();
        writer.row(row.iter().zip(&texts).map(|(cell, text)| cell.number().map_or(Cell::Text(text), Cell::Number)));
    }
    Ok(writer.finish())
}
