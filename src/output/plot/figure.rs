//! A figure as data. Nothing is drawn until it is saved.

use std::sync::Arc;

use super::Color;
use crate::caps::Cap;
use crate::{Error, Result, words};

pub const PANELS: Cap = Cap { what: "panels in a figure", most: 64, remedy: "make several figures" };
inventory::submit!(PANELS);

pub const MARKS: Cap = Cap {
    what: "series in a panel",
    most: 2000,
    remedy: "summarise them with `kind: \"spread\"` or `kind: \"heatmap\"`",
};
inventory::submit!(MARKS);

/// Numbers along one axis. A NaN leaves a gap.
pub type Series = Arc<Vec<f64>>;

/// Panels in a grid.
#[derive(Debug, Clone)]
pub struct Figure {
    /// Written above all panels.
    pub title: String,
    /// Row by row.
    pub panels: Vec<Panel>,
    /// How many panels stand side by side.
    pub columns: usize,
    /// In pixels at 96 to the inch; by default it follows from the panels.
    pub width: Option<f64>,
    /// Likewise.
    pub height: Option<f64>,
}

/// One pair of axes and what is drawn on them.
#[derive(Debug, Clone, Default)]
pub struct Panel {
    /// Written above it.
    pub title: String,
    /// The horizontal axis.
    pub x: Axis,
    /// The vertical axis.
    pub y: Axis,
    /// Drawn in this order.
    pub marks: Vec<Mark>,
}

/// How one axis is labelled and scaled.
#[derive(Debug, Clone, Default)]
pub struct Axis {
    /// What it measures.
    pub label: String,
    /// Whether it is logarithmic. Values of zero or less are then left out.
    pub log: bool,
    /// Its ends; by default they fit the data.
    pub range: Option<[f64; 2]>,
}

/// One thing on a panel. Marks with the same label share a colour and an entry in the legend.
#[derive(Debug, Clone)]
pub struct Mark {
    /// Its name in the legend, or beside its colour bar; empty for none.
    pub label: String,
    /// By default the next of the palette.
    pub color: Option<Color>,
    /// Its geometry.
    pub shape: Shape,
}

/// The geometry of a mark. Series that go together have the same length.
#[derive(Debug, Clone)]
#[expect(missing_docs, reason = "the fields are coordinates")]
pub enum Shape {
    /// Points joined in order.
    Line { x: Series, y: Series, stroke: Stroke },
    /// The area between two lines, over a rising `x`.
    Band { x: Series, low: Series, high: Series },
    /// Dots, coloured by `values` if there are any.
    Points { x: Series, y: Series, values: Option<Series> },
    /// A grid of cells centred on rising `x` and `y`, with `values` row by row.
    Heat { x: Series, y: Series, values: Series },
    /// A dashed level across the panel.
    Level(f64),
    /// Stretches of the horizontal axis, shaded from top to bottom.
    Shade(Vec<[f64; 2]>),
}

/// How a line is drawn.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stroke {
    /// Unbroken.
    Solid,
    /// In dashes.
    Dashed,
    /// Unbroken, with a dot at each point.
    Marked,
}

impl Stroke {
    /// Marked for a line of few points, else solid.
    pub fn for_points(count: usize) -> Self {
        if count <= 30 { Self::Marked } else { Self::Solid }
    }
}

impl Figure {
    /// Panels one above the other.
    pub fn new(panels: Vec<Panel>) -> Self {
        Self { title: String::new(), panels, columns: 1, width: None, height: None }
    }

    /// The figure with a name for the marks that have none.
    pub fn named(mut self, name: &str) -> Self {
        let marks = self.panels.iter_mut().flat_map(|panel| &mut panel.marks);
        marks.filter(|mark| mark.label.is_empty()).for_each(|mark| mark.label = name.into());
        self
    }

    /// The figure with another drawn over it, panel by panel. Where both have a label or a range, its own stays.
    pub fn under(mut self, over: Self) -> Result<Self> {
        if self.panels.len() != over.panels.len() {
            let (first, second) = (words::count(self.panels.len(), "panel"), over.panels.len());
            return Err(Error::invalid(format!(
                "cannot draw a figure of {first} and one of {second} on the same axes"
            ))
            .hint("`panels([…])` puts figures one above the other"));
        }
        let keep_first = |first: &mut String, second: String| {
            if first.is_empty() {
                *first = second;
            }
        };
        keep_first(&mut self.title, over.title);
        for (panel, over) in self.panels.iter_mut().zip(over.panels) {
            for (axis, other) in [(&mut panel.x, over.x), (&mut panel.y, over.y)] {
                keep_first(&mut axis.label, other.label);
                (axis.log, axis.range) = (axis.log || other.log, axis.range.or(other.range));
            }
            panel.marks.extend(over.marks);
        }
        Ok(self)
    }

    /// Fails unless the figure can be drawn.
    pub fn check(&self) -> Result<()> {
        if PANELS.check(self.panels.len() as f64)? == 0 || self.columns == 0 {
            return Err(
                Error::invalid("a figure needs at least one panel and one column").hint("give at least one figure")
            );
        }
        for (name, size) in [("width", self.width), ("height", self.height)] {
            if size.is_some_and(|size| !(160.0..=4000.0).contains(&size)) {
                return Err(Error::invalid(format!("`{name}` must be from 160 to 4000 pixels"))
                    .hint("there are 96 to the inch: one column of a paper is about 340")
                    .argument(name));
            }
        }
        for panel in &self.panels {
            MARKS.check(panel.marks.len() as f64)?;
            panel.marks.iter().try_for_each(|mark| mark.shape.check())?;
            for (name, axis) in [("x_range", &panel.x), ("y_range", &panel.y)] {
                let is_sound =
                    |[low, high]: [f64; 2]| low < high && (high - low).is_finite() && (!axis.log || low > 0.0);
                if !axis.range.is_none_or(is_sound) {
                    return Err(Error::invalid(format!(
                        "`{name}` must be a low and a high end, above 0 on a log axis"
                    ))
                    .argument(name));
                }
            }
        }
        Ok(())
    }
}

impl Panel {
    /// An empty panel with these labels on its axes.
    pub fn new(x_label: &str, y_label: &str) -> Self {
        let axis = |label: &str| Axis { label: label.into(), ..Axis::default() };
        Self { x: axis(x_label), y: axis(y_label), ..Self::default() }
    }

    /// The panel with one more mark on top.
    pub fn with(mut self, mark: Mark) -> Self {
        self.marks.push(mark);
        self
    }

    /// How many points a logarithmic axis leaves out, for being zero or less.
    pub fn points_off_log_axes(&self) -> usize {
        let off = |axis: &Axis, series: Vec<&[f64]>| {
            if axis.log { series.into_iter().flatten().filter(|&&value| value <= 0.0).count() } else { 0 }
        };
        self.marks.iter().map(|mark| off(&self.x, mark.shape.xs()) + off(&self.y, mark.shape.ys())).sum()
    }
}

impl Mark {
    /// A mark in the next colour of the palette.
    pub fn new(label: &str, shape: Shape) -> Self {
        Self { label: label.into(), color: None, shape }
    }

    /// A line through points.
    pub fn line(label: &str, x: &Series, y: impl Into<Series>, stroke: Stroke) -> Self {
        Self::new(label, Shape::Line { x: x.clone(), y: y.into(), stroke })
    }

    /// The mark in a colour of its own.
    pub fn colored(self, color: Color) -> Self {
        Self { color: Some(color), ..self }
    }
}

impl Shape {
    /// Its coordinates on the horizontal axis.
    pub(super) fn xs(&self) -> Vec<&[f64]> {
        match self {
            Self::Line { x, .. } | Self::Band { x, .. } | Self::Points { x, .. } | Self::Heat { x, .. } => vec![x],
            Self::Shade(spans) => vec![spans.as_flattened()],
            Self::Level(_) => Vec::new(),
        }
    }

    /// Its coordinates on the vertical axis.
    pub(super) fn ys(&self) -> Vec<&[f64]> {
        match self {
            Self::Line { y, .. } | Self::Points { y, .. } | Self::Heat { y, .. } => vec![y],
            Self::Band { low, high, .. } => vec![low, high],
            Self::Level(level) => vec![std::slice::from_ref(level)],
            Self::Shade(_) => Vec::new(),
        }
    }

    /// The numbers that it shows as colours.
    pub(super) fn values(&self) -> Option<&[f64]> {
        match self {
            Self::Heat { values, .. } | Self::Points { values: Some(values), .. } => Some(values),
            _ => None,
        }
    }

    fn check(&self) -> Result<()> {
        let count = self.xs().first().map_or(1, |x| x.len());
        if let Self::Heat { x, y, values } = self {
            if values.is_empty() || values.len() != x.len() * y.len() {
                let (columns, rows) = (x.len(), y.len());
                return Err(Error::invalid(format!(
                    "a heat map over {columns} x and {rows} y needs {rows} rows of {columns}"
                )));
            }
        } else if let Some(other) = self.ys().into_iter().chain(self.values()).find(|other| other.len() != count) {
            return Err(Error::invalid(format!("there are {count} x values but {} to plot against them", other.len()))
                .hint("give lists of the same length"));
        }
        let rises = |series: &Series| series.windows(2).all(|pair| pair[0] < pair[1]);
        match self {
            Self::Heat { x, y, .. } if !(rises(x) && rises(y)) => Err(Error::invalid("a heat map's x and y must rise")),
            Self::Band { x, .. } if !x.is_sorted() => Err(Error::invalid("a band's x must rise")),
            _ => Ok(()),
        }
    }
}
