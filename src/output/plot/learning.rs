//! The figures of a learning run: its references against their limits, the chosen points and the uncertainty.

use std::sync::Arc;

use super::subjects::{TIME, evenly, signal_panels};
use super::{Color, Figure, Mark, Panel, Shape, Stroke};
use crate::graph::{FromValue, Record, Value};
use crate::signal::{Limits, Signal};
use crate::{Error, Result, words};

/// What `learn_inverse` returns, as far as it is drawn.
pub struct Run {
    /// What the references had to keep.
    pub limits: Option<Arc<Limits>>,
    /// In order.
    pub episodes: Vec<Episode>,
}

/// One experiment of a [`Run`].
pub struct Episode {
    /// What was sent to the plant.
    pub reference: Arc<Signal>,
    /// The model's deviation over the task afterwards.
    pub uncertainty: Option<f64>,
    /// How the waypoints were changed to keep the limits, or `none`.
    pub repair: Value,
    /// The time and the value of each point that the design chose.
    points: Vec<[f64; 2]>,
}

fn field<T: FromValue>(record: &Record, name: &str) -> Result<T> {
    record
        .get(name)
        .unwrap_or(&Value::None)
        .cast()
        .map_err(|error| error.context(format_args!("`{name}` of a learning run")))
}

impl Run {
    /// Whether a value has the fields of a run. They need not be computed yet.
    pub fn recognises(value: &Value) -> bool {
        matches!(value, Value::Record(record) if record.get("episodes").is_some() && record.get("limits").is_some())
    }

    /// Reads a run's record.
    pub fn from_value(value: &Value) -> Result<Self> {
        let record: Record = value.cast()?;
        let episodes: Vec<Episode> =
            field::<Vec<Record>>(&record, "episodes")?.iter().map(Episode::from_record).collect::<Result<_>>()?;
        if episodes.is_empty()
            || episodes.iter().any(|episode| episode.reference.channels() != episodes[0].reference.channels())
        {
            return Err(Error::invalid("a learning run needs episodes whose references have the same channels"));
        }
        Ok(Self { limits: field(&record, "limits")?, episodes })
    }

    /// All references end to end, with every other episode shaded, above the uncertainty.
    pub fn figure(&self) -> Result<Figure> {
        let mut figure = self.references(0..self.episodes.len())?;
        figure.panels[0].title = words::count(self.episodes.len(), "episode");
        figure.panels.extend(self.uncertainty());
        Ok(Figure { height: Some(190.0 * figure.panels.len() as f64 + 40.0), ..figure })
    }

    /// Some episodes' references end to end, against the limits.
    pub fn references(&self, range: std::ops::Range<usize>) -> Result<Figure> {
        let (mut signals, mut spans, mut x, mut y, mut start) = (Vec::new(), Vec::new(), Vec::new(), Vec::new(), 0.0);
        for (index, episode) in self.episodes[range].iter().enumerate() {
            let end = start + episode.reference.duration();
            signals.push((&*episode.reference, start));
            spans.extend((index % 2 == 1).then_some([start, end]));
            x.extend(episode.points.iter().map(|point| start + point[0]));
            y.extend(episode.points.iter().map(|point| point[1]));
            start = end;
        }
        let mut panels = signal_panels(&signals, self.limits.as_deref())?;
        panels.iter_mut().for_each(|panel| panel.marks.push(Mark::new("", Shape::Shade(spans.clone()))));
        if !x.is_empty() {
            let points = Shape::Points { x: x.into(), y: y.into(), values: None };
            panels[0].marks.push(Mark::new("chosen points", points).colored(Color::BLACK));
        }
        Ok(Figure::stacked(panels, TIME))
    }

    /// The uncertainty after each episode, if there is any.
    pub fn uncertainty(&self) -> Option<Panel> {
        let values: Vec<f64> = self.episodes.iter().map(|episode| episode.uncertainty.unwrap_or(f64::NAN)).collect();
        let mut panel = Panel::new("episode", "uncertainty");
        panel.y.log = !values.contains(&0.0);
        let numbers = Arc::new(evenly(1.0, 1.0, values.len()));
        values
            .iter()
            .any(|value| value.is_finite())
            .then(|| panel.with(Mark::line("", &numbers, values.clone(), Stroke::Marked)))
    }
}

impl Episode {
    fn from_record(record: &Record) -> Result<Self> {
        let mut points = Vec::new();
        for point in field::<Option<Vec<Record>>>(record, "points")?.unwrap_or_default() {
            let time: f64 = field(&point, "time")?;
            let values =
                field(&point, "value").map(|value| vec![value]).or_else(|_| field::<Vec<f64>>(&point, "value"))?;
            points.extend(values.into_iter().map(|value| [time, value]));
        }
        let uncertainty = record.get("uncertainty").and_then(Value::number);
        Ok(Self { reference: field(record, "reference")?, uncertainty, repair: field(record, "repair")?, points })
    }
}
