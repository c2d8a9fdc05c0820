//! The `plot` and `panels` nodes.

use super::series::{Kind, Style, series};
use crate::learn::Tracking;
use crate::nodes::prelude::*;
use crate::output::plot::{Axis, Color, Figure, Panel};
use crate::signal::{Limits, Signal};

impl Object for Figure {
    const NAME: &'static str = "figure";

    fn summary(&self) -> String {
        let series = self.panels.iter().map(|panel| panel.marks.len()).sum::<usize>();
        format!("figure of {}, {}", words::count(self.panels.len(), "panel"), words::count(series, "mark"))
    }
}

object! {
    /// A picture. Save it to a `.svg` or `.png` file; the report shows it too.
    Figure;
    /// Its title.
    title(figure) -> String = figure.title.clone();
    /// Its width in pixels, at 96 to the inch.
    width(figure) -> f64 = figure.size()[0];
    /// Its height.
    height(figure) -> f64 = figure.size()[1];
}

/// A figure of numbers, a log, a signal, a score, a tracking result or a learning run.
///
/// `plot(y)` and `plot(x, y)` draw lines: `y` is a list of numbers, a list of those, or a record of them whose names
/// go in the legend. A list of figures or signals is drawn on one pair of axes; `panels` puts figures side by side.
#[apply(node!)]
#[runs(Scheduled)]
#[example("save plot(linspace(0, 6, 50), {sine: sin(linspace(0, 6, 50))}, x_label: \"angle\") to \"sine.svg\"")]
fn plot(
    call: &mut Call,
    /// What to draw; or the horizontal coordinates, if `y` follows.
    data: Value,
    /// What to draw against `data`. For a heat map, the rows' coordinates.
    y: Option<Value>,
    /// The horizontal coordinates; by default 0, 1, 2, …
    x: Option<Value>,
    /// "line", "dashed", "steps" or "scatter"; "band" between `[low, high]`; "spread" for the median and a band of
    /// many runs; "heatmap" of a list of rows; "level" for horizontal lines; "shade" where a list is true.
    kind: Option<Kind>,
    /// The name in the legend, or beside the colour bar.
    label: Option<String>,
    /// A name such as "blue", or "#rrggbb".
    color: Option<String>,
    /// A number for each dot of a scatter, shown as its colour.
    values: Option<Value>,
    /// The share of the runs inside a spread's band; 0.5 gives the quartiles.
    #[default(0.5)]
    coverage: f64,
    /// Limits to draw a signal and its derivatives against.
    limits: Option<Arc<Limits>>,
    /// Which signal of a tracking result to draw, from 0.
    signal: Option<usize>,
    /// The text above the figure.
    title: Option<String>,
    /// The text under the horizontal axis.
    x_label: Option<String>,
    /// The text beside the vertical axis.
    y_label: Option<String>,
    /// Whether the horizontal axis is logarithmic.
    log_x: Option<bool>,
    /// Whether the vertical axis is.
    log_y: Option<bool>,
    /// The ends of the horizontal axis, as `[low, high]`.
    x_range: Option<Vec<f64>>,
    /// The ends of the vertical axis.
    y_range: Option<Vec<f64>>,
    /// The width in pixels, at 96 to the inch.
    width: Option<f64>,
    /// The height.
    height: Option<f64>,
) -> Result<Figure> {
    let misplaced = |name: &'static str, what: &str| {
        Error::invalid(format!("`{name}` applies only to {what}")).hint("leave it out").argument(name)
    };
    let ready = match (&limits, signal) {
        (Some(limits), _) => Some(Figure::of_signal(
            &*data.cast::<Arc<Signal>>().map_err(|_| misplaced("limits", "a signal"))?,
            Some(limits),
        )),
        (_, Some(signal)) => Some(Figure::of_tracking(
            &*data.cast::<Arc<Tracking>>().map_err(|_| misplaced("signal", "a result of `track`"))?,
            signal,
        )),
        _ => Figure::of(&data).or_else(|| overlay(&data)),
    };
    let mut figure = if let Some(figure) = ready {
        let given = [("y", y.is_some()), ("x", x.is_some()), ("kind", kind.is_some()), ("values", values.is_some())];
        given
            .into_iter()
            .find(|&(_, given)| given)
            .map_or(figure, |(name, _)| Err(misplaced(name, "lists of numbers")))?
    } else {
        let kind = kind.unwrap_or(if values.is_some() { Kind::Scatter } else { Kind::Line });
        let (x, y, data) = match (x, y) {
            (x, y) if kind == Kind::Heatmap => (x, y, data),
            (Some(_), Some(_)) => return Err(misplaced("x", "`plot(y, x: x)`, as `plot(x, y)` has it first")),
            (None, Some(y)) => (Some(data), None, y),
            (x, None) => (x, None, data),
        };
        if values.is_some() && kind != Kind::Scatter {
            return Err(misplaced("values", "a scatter"));
        } else if !(0.0..=1.0).contains(&coverage) {
            return Err(Error::invalid("`coverage` must be from 0 to 1").argument("coverage"));
        }
        let [x, y, values] = [x, y, values].map(|value| value.as_ref().map(series).transpose());
        let marks = Style { kind, x: x?, y: y?, values: values?, coverage }.marks("", &data)?;
        Figure::new(vec![Panel { marks, ..Panel::default() }])
    };
    let color = color.as_deref().map(Color::parse).transpose().map_err(|error| error.argument("color"))?;
    let (x_range, y_range) = (pair("x_range", x_range)?, pair("y_range", y_range)?);
    for panel in &mut figure.panels {
        adjust(&mut panel.x, &x_label, log_x, x_range);
        adjust(&mut panel.y, &y_label, log_y, y_range);
        for mark in &mut panel.marks {
            mark.color = color.or(mark.color);
            mark.label = label.clone().filter(|_| mark.label.is_empty()).unwrap_or(std::mem::take(&mut mark.label));
        }
    }
    figure.title = title.unwrap_or(figure.title);
    (figure.width, figure.height) = (width.or(figure.width), height.or(figure.height));
    figure.check()?;
    let hidden: usize = figure.panels.iter().map(Panel::points_off_log_axes).sum();
    if hidden > 0 && (log_x, log_y) != (None, None) {
        call.warn(format!("a logarithmic axis cannot show {} at or below zero", words::count(hidden, "value")));
    }
    Ok(figure)
}

fn pair(name: &'static str, range: Option<Vec<f64>>) -> Result<Option<[f64; 2]>> {
    let refusal =
        |_| Error::invalid(format!("`{name}` must be two numbers")).hint("write `[low, high]`").argument(name);
    range.map(|range| range.try_into().map_err(refusal)).transpose()
}

fn adjust(axis: &mut Axis, label: &Option<String>, log: Option<bool>, range: Option<[f64; 2]>) {
    if let Some(label) = label {
        axis.label.clone_from(label);
    }
    (axis.log, axis.range) = (log.unwrap_or(axis.log), range.or(axis.range));
}

/// The figures of a list or a record of objects, drawn over each other panel by panel.
fn overlay(data: &Value) -> Option<Result<Figure>> {
    let items: Vec<(String, Value)> = match data {
        Value::List(list) if list.numbers().is_none() => list.iter().map(|item| (String::new(), item)).collect(),
        Value::Record(record) => record.iter().map(|(name, item)| (name.into(), item.clone())).collect(),
        _ => return None,
    };
    let layers: Vec<_> = items
        .iter()
        .map(|(name, item)| Some(Figure::of(item)?.map(|figure| figure.named(name))))
        .collect::<Option<_>>()?;
    layers.into_iter().reduce(|under, over| under?.under(over?))
}

/// Several figures as the panels of one.
#[apply(node!)]
#[runs(Scheduled)]
#[example(
    "save panels([plot([1, 4, 9], title: \"squares\"), plot([1, 8, 27], title: \"cubes\")], columns: 2) to \"both.png\""
)]
fn panels(
    _: &mut Call,
    /// The figures, row by row. One with several panels takes a place for each.
    figures: Vec<Arc<Figure>>,
    /// How many stand side by side.
    #[default(1)]
    columns: NonZeroUsize,
    /// The text above them all.
    #[default("")]
    title: String,
    /// The width in pixels, at 96 to the inch.
    width: Option<f64>,
    /// The height.
    height: Option<f64>,
) -> Result<Figure> {
    let mut panels = Vec::new();
    for figure in &figures {
        let first = panels.len();
        panels.extend(figure.panels.iter().cloned());
        if !figure.title.is_empty() {
            panels[first].title.clone_from(&figure.title);
        }
    }
    let figure = Figure { title, panels, columns: columns.get(), width, height };
    figure.check().map(|()| figure)
}
