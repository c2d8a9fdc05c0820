//! Nodes that make a simulated plant.

use crate::files;
use crate::learn::Model;
use crate::nodes::prelude::*;
use crate::plant::{Plant, StandardPlant};
use crate::script::Datum;

/// A linear plant in discrete time: x(k+1) = A·x(k) + B·u(k) and y(k) = C·x(k), from x = 0.
///
/// Its columns are `x1`, `x2`, …, `u` and `y`; or `u1`, … and `y1`, … where there are several.
#[apply(node!)]
#[runs(Folded)]
#[example(
    "let lag = linear_plant(a: [[0.5]], b: [[0.5]], c: [[1]], dt: 1)\n\
    report response = record(lag, signal(|t| 1, duration: 4)).y"
)]
fn linear_plant(
    _: &mut Call,
    /// A, as a list of rows.
    a: Matrix,
    /// B, with a row for each state; a flat list for one input.
    b: Matrix,
    /// C, with a row for each output; a flat list for one output.
    c: Matrix,
    /// The sample time in seconds.
    dt: f64,
    /// The standard deviation of the sensor noise: one for all that is measured, or a record by column.
    noise: Option<Noise>,
    /// Whether A and B give dx/dt. The plant is then sampled exactly, with its input held over each step.
    #[default(false)]
    continuous: bool,
) -> Result<Plant> {
    let make = if continuous { Plant::continuous_linear } else { Plant::linear };
    let plant = make(&a.rows(), &b.flat_as_column(), &c.rows(), dt)?;
    Noise::add(noise, plant)
}

/// A plant that a Rhai script defines, or that a forward model stands in for.
///
/// The script is compiled. If some line of it cannot be, the plant runs in the interpreter with the same results, and a
/// warning names the line.
#[apply(node!)]
#[runs(Folded)]
#[example("report wheelbase = plant(\"std/car\", params: {L: 3}).params.L")]
fn plant(
    call: &mut Call,
    /// A script file, "std/NAME" for a built-in one, or a model.
    source: Source,
    /// Other values for some of the script's parameters.
    params: Option<IndexMap<String, Datum>>,
    /// The standard deviation of the sensor noise: one for all that is measured, or a record by column.
    noise: Option<Noise>,
) -> Result<Plant> {
    let (spelling, path) = match source {
        Source::Script { spelling, path } => (spelling, path),
        Source::Model(model) if params.is_none() => return Noise::add(noise, model.as_plant()?),
        Source::Model(_) => {
            return Err(Error::invalid("a model has no parameters to change")
                .hint("leave `params` out")
                .argument("params"));
        }
    };
    let (name, text) = match spelling.strip_prefix("std/") {
        Some(name) => StandardPlant::named(name).map(|standard| (spelling.clone(), standard.text.into())),
        None => read_script(call, &spelling, &path).map(|text| (path.display().to_string(), text)),
    }
    .map_err(|error| error.argument("source"))?;
    let plant = Plant::from_script(&name, &text, &Vec::from_iter(params.unwrap_or_default()))?;
    if let Some(slow) = plant.slow() {
        call.warn(format!("line {} of `{name}` keeps the plant in the slow interpreter: {}", slow.line, slow.reason));
    }
    Noise::add(noise, plant)
}

fn read_script(call: &mut Call, spelling: &str, path: &std::path::Path) -> Result<String> {
    call.input(path).and_then(|()| files::read_source(path)).map_err(|error| {
        let invalid = Error::invalid(&error.message);
        match StandardPlant::named(spelling.trim_end_matches(".rhai")) {
            Ok(standard) if !path.exists() => invalid.hint(format!("the built-in plant is \"std/{}\"", standard.name)),
            _ => invalid.hint(error.hint.clone().unwrap_or("name a Rhai script".into())),
        }
    })
}

enum Source {
    Script { spelling: String, path: PathBuf },
    Model(Arc<Model>),
}

impl FromValue for Source {
    const TYPE: Type = Type::OneOf(&[Type::Text, Type::Object(Model::NAME)]);

    fn paths(value: &Value) -> Vec<PathBuf> {
        PathBuf::paths(value)
    }

    fn from_value(value: &Value) -> Result<Self> {
        match value {
            Value::Text(_) => Ok(Self::Script { spelling: value.cast()?, path: value.cast()? }),
            _ => value.cast().map(Self::Model).map_err(|_| Self::TYPE.mismatch(value.describe())),
        }
    }
}

/// A list of rows, or numbers whose direction the argument decides.
enum Matrix {
    Rows(Vec<Vec<f64>>),
    Flat(Vec<f64>),
}

impl Matrix {
    fn rows(self) -> Vec<Vec<f64>> {
        match self {
            Self::Rows(rows) => rows,
            Self::Flat(row) => vec![row],
        }
    }

    fn flat_as_column(self) -> Vec<Vec<f64>> {
        match self {
            Self::Rows(rows) => rows,
            Self::Flat(column) => column.into_iter().map(|entry| vec![entry]).collect(),
        }
    }
}

impl FromValue for Matrix {
    const TYPE: Type = Type::OneOf(&[Type::LIST, Type::Number]);

    fn from_value(value: &Value) -> Result<Self> {
        match value {
            Value::Number(_) => Ok(Self::Flat(vec![value.cast()?])),
            Value::List(list) if list.numbers().is_some() => value.cast().map(Self::Flat),
            _ => value.cast().map(Self::Rows),
        }
    }
}

/// Standard deviations of sensor noise.
enum Noise {
    All(f64),
    ByColumn(IndexMap<String, f64>),
}

impl Noise {
    fn add(noise: Option<Self>, plant: Plant) -> Result<Plant> {
        match noise {
            None => Ok(plant),
            Some(Self::All(deviation)) => plant.with_noise(deviation),
            Some(Self::ByColumn(columns)) => {
                columns.iter().try_fold(plant, |plant, (name, &deviation)| plant.with_noise_on(name, deviation))
            }
        }
    }
}

impl FromValue for Noise {
    const TYPE: Type = Type::OneOf(&[Type::Number, Type::Record]);

    fn from_value(value: &Value) -> Result<Self> {
        match value {
            Value::Number(_) => value.cast().map(Self::All),
            Value::Record(_) => value.cast().map(Self::ByColumn),
            _ => Err(Self::TYPE.mismatch(value.describe()).hint("give a number, or a record such as `{y: 0.01}`")),
        }
    }
}
