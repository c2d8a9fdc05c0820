//! Nodes that make a log from files or lists.

use super::columns::stand_in;
use crate::data::{self, Log, Missing, ReadOptions, Selector, TimeColumn};
use crate::nodes::prelude::*;

choice!(Missing {
    "refuse" => Missing::Refuse,
    "split" => Missing::Split,
    "linear" => Missing::Linear,
    "hold" => Missing::Hold,
});

/// Reads a recording: CSV and similar text, NumPy's `.npy` and `.npz`, or MATLAB's `.mat`.
///
/// The separator, the decimal mark, the header and the time column are found from the file. Stamps that jitter change
/// no value, and lost samples begin a new episode. What is ambiguous is refused, with the argument that settles it.
#[apply(node!)]
#[runs(Scheduled)]
#[example("param file = \"run.csv\"\nreport peak = max(read(file).y)")]
#[sketch(sketch_read)]
fn read(
    call: &mut Call,
    /// A file, or a list of them: each is an episode.
    file: Files,
    /// The column of time stamps, by name or by position from 0; `false` if the rows are just evenly spaced.
    time: Option<TimeColumn>,
    /// The sample time in seconds, for a file without stamps or whose stamps have no unit.
    dt: Option<f64>,
    /// The only columns to keep: `{u: "Force", y: 2}` names each by header or position, and a list keeps the headers.
    columns: Option<Chosen>,
    /// The unit of the stamps: "s", "ms", "us", "ns", "min" or "h".
    time_unit: Option<String>,
    /// The form of date stamps that are not ISO 8601, such as "%d/%m/%Y %H:%M:%S%.f".
    time_format: Option<String>,
    /// For missing values and uneven stamps: "refuse", "split" the episode there, or fill in by "linear" or "hold".
    #[default("refuse")]
    missing: Missing,
    /// The decimal mark: "." or ",".
    decimal: Option<String>,
    /// The character between cells; "tab" for a tab, and " " for any run of spaces.
    separator: Option<String>,
    /// The line of the column names, counted from 1; 0 if there is none.
    header: Option<usize>,
    /// The text's encoding, such as "windows-1252", if it is not UTF-8 and has no byte-order mark.
    encoding: Option<String>,
) -> Result<Log> {
    let (time, columns) = (time.unwrap_or_default(), columns.unwrap_or_default().0);
    let options =
        ReadOptions { time, time_unit, time_format, dt, columns, missing, decimal, separator, header, encoding };
    file.0.iter().try_for_each(|path| call.input(path)).map_err(|error| error.argument("file"))?;
    let reading = data::read(&file.0, &options)?;
    reading.notes.into_iter().for_each(|note| call.warn(note));
    Ok(reading.log)
}

fn sketch_read(preview: &Preview) -> Result<Option<Value>> {
    let options = || {
        Some(ReadOptions {
            time: preview.get::<Option<TimeColumn>>("time")?.unwrap_or_default(),
            time_unit: preview.get("time_unit")?,
            time_format: preview.get("time_format")?,
            dt: preview.get("dt")?,
            columns: preview.get::<Option<Chosen>>("columns")?.unwrap_or_default().0,
            missing: preview.get("missing")?,
            decimal: preview.get("decimal")?,
            separator: preview.get("separator")?,
            header: preview.get("header")?,
            encoding: preview.get("encoding")?,
        })
    };
    let (Some(Files(paths)), Some(options)) = (preview.get("file"), options()) else { return Ok(None) };
    let heads = paths.iter().map(|path| data::read_names(path, &options)).collect::<Result<Vec<_>>>()?;
    Ok(heads.into_iter().next().flatten().and_then(stand_in))
}

/// Makes a log from lists of numbers.
#[apply(node!)]
#[runs(Folded)]
#[example("report times = log_of({u: [1, 1, 0], y: [0, 0.5, 0.75]}, dt: 0.1).t")]
fn log_of(
    _: &mut Call,
    /// A list for each column, all of one length.
    columns: IndexMap<String, Vec<f64>>,
    /// The sample time in seconds. Without it the log is counted in samples.
    dt: Option<f64>,
) -> Result<Log> {
    let log = Log::new(dt, columns)?;
    if log.rows() == 0 {
        return Err(Error::invalid("the log would be empty")
            .hint("give at least one column of numbers")
            .argument("columns"));
    }
    Ok(log)
}

struct Files(Vec<PathBuf>);

impl FromValue for Files {
    const TYPE: Type = Type::OneOf(&[Type::Text, Type::List(&Type::Text)]);

    fn paths(value: &Value) -> Vec<PathBuf> {
        PathBuf::paths(value)
    }

    fn from_value(value: &Value) -> Result<Self> {
        match value {
            Value::Text(_) => Ok(Self(vec![value.cast()?])),
            Value::List(_) => value.cast().map(Self),
            _ => Err(Self::TYPE.mismatch(value.describe())),
        }
    }
}

impl FromValue for Selector {
    const TYPE: Type = Type::OneOf(&[Type::Text, Type::Number]);

    fn from_value(value: &Value) -> Result<Self> {
        match value {
            Value::Text(_) => value.cast().map(Self::Name),
            Value::Number(_) => value.cast().map(Self::Index),
            _ => Err(Self::TYPE.mismatch(value.describe())),
        }
    }
}

impl FromValue for TimeColumn {
    const TYPE: Type = Type::OneOf(&[Type::Text, Type::Number, Type::Truth]);

    fn from_value(value: &Value) -> Result<Self> {
        match value {
            Value::Truth(has_time) => Ok(if *has_time { Self::Find } else { Self::Absent }),
            _ => value.cast().map(Self::Given),
        }
    }
}

/// Columns of a file, each with its new name.
#[derive(Default)]
struct Chosen(Vec<(String, Selector)>);

impl FromValue for Chosen {
    const TYPE: Type = Type::OneOf(&[Type::Record, Type::List(&Type::Text)]);

    fn from_value(value: &Value) -> Result<Self> {
        let chosen: Vec<(String, Selector)> = match value {
            Value::Record(_) => value.cast::<IndexMap<String, Selector>>()?.into_iter().collect(),
            Value::List(_) => {
                value.cast::<Vec<String>>()?.into_iter().map(|name| (name.clone(), Selector::Name(name))).collect()
            }
            _ => return Err(Self::TYPE.mismatch(value.describe())),
        };
        if chosen.is_empty() {
            return Err(Error::invalid("no column is chosen").hint("name at least one, or leave the argument out"));
        }
        Ok(Self(chosen))
    }
}
