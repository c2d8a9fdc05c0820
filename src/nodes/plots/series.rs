//! Lists of numbers as marks.

use crate::math::stats;
use crate::nodes::prelude::*;
use crate::output::plot::{Mark, Series, Shape, Stroke};

/// How numbers are drawn.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Line,
    Dashed,
    Steps,
    Scatter,
    Band,
    Spread,
    Heatmap,
    Level,
    Shade,
}

choice!(Kind {
    "line" => Kind::Line, "dashed" => Kind::Dashed, "steps" => Kind::Steps, "scatter" => Kind::Scatter,
    "band" => Kind::Band, "spread" => Kind::Spread, "heatmap" => Kind::Heatmap, "level" => Kind::Level,
    "shade" => Kind::Shade,
});

/// What is common to the marks of one call.
pub struct Style {
    pub kind: Kind,
    pub x: Option<Series>,
    /// A heat map's rows.
    pub y: Option<Series>,
    /// What colours a scatter's dots.
    pub values: Option<Series>,
    /// The share of the runs that a spread's band covers.
    pub coverage: f64,
}

/// A list of numbers, shared where it can be. `none` leaves a gap, and a truth value counts as 0 or 1.
pub fn series(value: &Value) -> Result<Series> {
    let number = |item: Value| match item {
        Value::Number(number) => Some(number),
        Value::Truth(truth) => Some(f64::from(truth)),
        Value::None => Some(f64::NAN),
        _ => None,
    };
    let found = match value {
        Value::List(list) if !list.is_empty() => {
            list.numbers().cloned().or_else(|| list.iter().map(number).collect::<Option<_>>().map(Arc::new))
        }
        _ => None,
    };
    found.ok_or_else(|| {
        Error::invalid(format!("cannot plot {}", value.describe())).hint(
            "plot a list of numbers, a list or record of those, a log, a signal, a score, a tracking result, a learning \
             run, or a list of figures",
        )
    })
}

/// One list of numbers, or each of a list of them.
fn rows(value: &Value) -> Result<Vec<Series>> {
    match value {
        Value::List(list) if list.iter().next().is_some_and(|first| matches!(first, Value::List(_))) => {
            list.iter().map(|row| series(&row)).collect()
        }
        _ => Ok(vec![series(value)?]),
    }
}

fn indices(count: usize) -> Series {
    Arc::new((0..count).map(|index| index as f64).collect())
}

impl Style {
    /// The marks for a value. A record's fields are drawn under their names.
    pub fn marks(&self, label: &str, value: &Value) -> Result<Vec<Mark>> {
        if let Value::Record(record) = value
            && record.names().len() > 0
        {
            let named = |(name, field): (&str, &Value)| {
                self.marks(name, field).map_err(|error| error.context(format_args!("`{name}`")))
            };
            return Ok(record.iter().map(named).collect::<Result<Vec<_>>>()?.concat());
        }
        let rows = if self.kind == Kind::Level && value.number().is_some() {
            vec![Arc::new(vec![value.cast()?])]
        } else {
            rows(value)?
        };
        let x = |row: &Series| self.x.clone().unwrap_or_else(|| indices(row.len()));
        let is_table = matches!(self.kind, Kind::Band | Kind::Spread | Kind::Heatmap);
        if let Some(other) = rows.iter().find(|row| is_table && row.len() != rows[0].len()) {
            return Err(Error::invalid(format!("one list has {} numbers and another {}", rows[0].len(), other.len()))
                .hint("give lists of the same length"));
        }
        let shapes = match (self.kind, &rows[..]) {
            (Kind::Band, [low, high]) => vec![Shape::Band { x: x(low), low: low.clone(), high: high.clone() }],
            (Kind::Band, _) => {
                return Err(Error::invalid(format!("a band has two edges, not {}", words::count(rows.len(), "list")))
                    .hint("give `[low, high]`; `kind: \"spread\"` makes a band from many runs"));
            }
            (Kind::Spread, _) => self.spread(x(&rows[0]), &rows),
            (Kind::Heatmap, _) => {
                let (y, values) = (
                    self.y.clone().unwrap_or_else(|| indices(rows.len())),
                    rows.iter().flat_map(|row| row.iter().copied()),
                );
                vec![Shape::Heat { x: x(&rows[0]), y, values: Arc::new(values.collect()) }]
            }
            (Kind::Level, _) => rows.iter().flat_map(|row| row.iter().copied().map(Shape::Level)).collect(),
            _ => rows.iter().map(|row| self.shape(x(row), row.clone())).collect(),
        };
        Ok(shapes.into_iter().map(|shape| Mark::new(label, shape)).collect())
    }

    fn shape(&self, x: Series, y: Series) -> Shape {
        match self.kind {
            Kind::Scatter => Shape::Points { x, y, values: self.values.clone() },
            Kind::Dashed => Shape::Line { x, y, stroke: Stroke::Dashed },
            // With unequal lengths these fall through to a line, whose check reports them.
            Kind::Steps if x.len() == y.len() => {
                let twice = |series: &Series| series.iter().flat_map(|&value| [value; 2]).collect::<Vec<_>>();
                Shape::Line {
                    x: twice(&x)[1..].to_vec().into(),
                    y: twice(&y)[..2 * y.len() - 1].to_vec().into(),
                    stroke: Stroke::Solid,
                }
            }
            Kind::Shade if x.len() == y.len() => {
                let shaded = (0..y.len()).filter(|&index| y[index].abs() > 0.0);
                Shape::Shade(shaded.map(|index| [x[index], x[(index + 1).min(x.len() - 1)]]).collect())
            }
            _ => line(x, y),
        }
    }

    /// The median of the runs at each x, in a band between two quantiles.
    fn spread(&self, x: Series, runs: &[Series]) -> Vec<Shape> {
        let at = |index: usize| runs.iter().map(|run| run[index]).filter(|value| !value.is_nan()).collect::<Vec<_>>();
        let quantile =
            |share: f64| Arc::new((0..runs[0].len()).map(|index| stats::quantile(&at(index), share)).collect());
        let [low, median, high] = [0.5 - self.coverage / 2.0, 0.5, 0.5 + self.coverage / 2.0].map(quantile);
        vec![Shape::Band { x: x.clone(), low, high }, line(x, median)]
    }
}

fn line(x: Series, y: Series) -> Shape {
    Shape::Line { stroke: Stroke::for_points(y.len()), x, y }
}
