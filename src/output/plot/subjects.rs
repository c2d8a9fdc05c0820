//! The figures that logs, signals, scores and tracking results get without options.

use std::sync::Arc;

use super::{Color, Figure, Mark, Panel, Series, Shape, Stroke};
use crate::data::Log;
use crate::learn::{Score, Tracking};
use crate::signal::{DERIVATIVES, Interval, Limits, Signal};
use crate::{Error, Result, words};

pub(super) const TIME: &str = "time (s)";

/// More columns or channels than this are not drawn, as the panels would be too small to read.
const MOST_PANELS: usize = 16;

impl Figure {
    /// A panel for each column. Episodes lie end to end, with every other one shaded.
    pub fn of_log(log: &Log) -> Self {
        let step = log.dt().unwrap_or(1.0);
        let time: Series =
            Arc::new(if log.episodes().len() == 1 { log.times().collect() } else { evenly(0.0, step, log.rows()) });
        let spans = log.episodes().skip(1).step_by(2).map(|rows| [rows.start, rows.end].map(|row| row as f64 * step));
        let shade = (log.episodes().len() > 1).then(|| Mark::new("", Shape::Shade(spans.collect())));
        let panel = |(name, column): (&str, &Series)| {
            Panel { marks: shade.iter().cloned().collect(), ..Panel::new("", name) }.with(Mark::line(
                "",
                &time,
                column.clone(),
                Stroke::Solid,
            ))
        };
        let mut figure = Self::stacked(log.columns().take(MOST_PANELS).map(panel).collect(), time_label(log.dt()));
        if log.columns().len() > MOST_PANELS {
            figure.title = format!("the first {MOST_PANELS} of {} columns", log.columns().len());
        }
        figure
    }

    /// The signal with a spline's waypoints. With limits, also each limited derivative, between its limits.
    pub fn of_signal(signal: &Signal, limits: Option<&Limits>) -> Result<Self> {
        let mut panels = signal_panels(&[(signal, signal.start())], limits)?;
        panels[0].marks.extend(waypoints(signal));
        Ok(Self::stacked(panels, TIME))
    }

    /// For each output, the measurement with the prediction, and their difference.
    pub fn of_score(score: &Score) -> Self {
        let (forecast, mut panels) = (&score.forecast, Vec::new());
        let time: Series = Arc::new(forecast.rows.iter().map(|&row| row as f64 * score.dt.unwrap_or(1.0)).collect());
        for (output, name) in forecast.names.iter().enumerate().take(MOST_PANELS / 2) {
            let (measured, predicted) = (&forecast.measured[output], &forecast.predicted[output]);
            let shown = Panel::new("", name)
                .with(Mark::line("measured", &time, measured.clone(), Stroke::Solid).colored(Color::GREY))
                .with(Mark::line(&format!("predicted, {}", score.horizon), &time, predicted.clone(), Stroke::Solid));
            // A run that diverges would flatten the measurement.
            let (range, mut shown) = (Interval::around(measured), shown);
            if forecast.divergence.is_some() && range.width() > 0.0 {
                (shown.title, shown.y.range) =
                    ("diverged".into(), Some([range.low - range.width(), range.high + range.width()]));
            }
            panels.extend([shown, error_panel("error", &time, measured, predicted)]);
        }
        Self::stacked(panels, time_label(score.dt))
    }

    /// One signal that was tracked: the output with the desired one, the error, and the reference that was sent.
    pub fn of_tracking(tracking: &Tracking, signal: usize) -> Result<Self> {
        let trace = tracking.traces.get(signal).ok_or_else(|| {
            Error::invalid(format!("there is no signal {signal} among the {} with samples", tracking.traces.len()))
                .hint("signals are counted from 0")
                .argument("signal")
        })?;
        let time: Series = Arc::new(evenly(0.0, tracking.dt, trace.desired[0].len()));
        let settling = Mark::new("", Shape::Shade(vec![[0.0, tracking.settling as f64 * tracking.dt]]));
        let (mut output, mut error, mut sent) =
            (Panel::new("", "output"), Panel::new("", "error"), Panel::new("", "reference"));
        let count = trace.desired.len();
        for (channel, (desired, measured)) in trace.desired.iter().zip(&trace.output).enumerate() {
            output.marks.push(Mark::line(&numbered("output", channel, count), &time, measured.clone(), Stroke::Solid));
            output.marks.push(Mark::line("desired", &time, desired.clone(), Stroke::Dashed).colored(Color::BLACK));
            error.marks.push(Mark::line("", &time, difference(desired, measured), Stroke::Solid));
        }
        for (channel, reference) in trace.reference.iter().enumerate() {
            let label =
                if trace.deviation.is_empty() { String::new() } else { numbered("±2 deviations", channel, count) };
            if let Some(deviation) = trace.deviation.get(channel) {
                let edge =
                    |side: f64| Arc::new(reference.iter().zip(deviation).map(|(mean, sd)| mean + side * sd).collect());
                sent.marks.push(Mark::new(&label, Shape::Band { x: time.clone(), low: edge(-2.0), high: edge(2.0) }));
            }
            sent.marks.push(Mark::line(&label, &time, reference.clone(), Stroke::Solid));
        }
        let which = if tracking.errors.len() == 1 { String::new() } else { format!("signal {signal}: ") };
        output.title = format!("{which}RMS error {}", words::number(tracking.errors[signal]));
        Ok(Self::stacked(vec![output, error.with(settling), sent], TIME))
    }

    /// Panels over one horizontal axis, which is labelled under the last.
    pub(super) fn stacked(mut panels: Vec<Panel>, x_label: &str) -> Self {
        if let Some(last) = panels.last_mut() {
            last.x.label = x_label.into();
        }
        let height = (panels.len() > 3).then_some(150.0 * panels.len() as f64);
        Self { height, ..Self::new(panels) }
    }
}

/// A panel for the value and for each limited derivative of some signals, each of which begins at its given time.
pub(super) fn signal_panels(signals: &[(&Signal, f64)], limits: Option<&Limits>) -> Result<Vec<Panel>> {
    let bounds = limits.map_or(&[][..], Limits::entries);
    let is_limited = |derivative: usize| bounds.iter().any(|channel| channel.bounds[derivative] != Interval::ALL);
    let is_timed = signals.iter().all(|(signal, _)| signal.is_timed());
    let mut panels = Vec::new();
    for derivative in
        (0..DERIVATIVES.len()).filter(|&derivative| derivative == 0 || (is_timed && is_limited(derivative)))
    {
        let mut panel = Panel::new("", DERIVATIVES[derivative]);
        let mut channels: Vec<Vec<f64>> = Vec::new();
        let mut time = Vec::new();
        for &(signal, start) in signals {
            let steps = if signal.is_timed() { (100.0 * signal.duration()).clamp(2000.0, 1e5) as usize } else { 400 };
            let dt = signal.duration() / steps as f64;
            // The NaN at the end leaves a gap before the next signal.
            time.extend(evenly(start, dt, steps + 1).into_iter().chain([f64::NAN]));
            channels.resize(signal.channels().min(MOST_PANELS), Vec::new());
            for (all, samples) in channels.iter_mut().zip(signal.sample_derivative(dt, steps + 1, derivative)?) {
                all.extend(samples.into_iter().chain([f64::NAN]));
            }
        }
        let (time, count) = (Arc::new(time), channels.len());
        for (channel, values) in channels.into_iter().enumerate() {
            let label = if count == 1 || derivative > 0 { String::new() } else { numbered("channel", channel, count) };
            let color = (count > 1).then(|| Color::nth(channel));
            panel.marks.push(Mark { color, ..Mark::line(&label, &time, values, Stroke::Solid) });
        }
        for (channel, limits) in bounds.iter().enumerate() {
            let is_shared = bounds.iter().all(|other| other.bounds[derivative] == limits.bounds[derivative]);
            let (Interval { low, high }, color) =
                (limits.bounds[derivative], if is_shared { Color::GREY } else { Color::nth(channel) });
            let label = if is_shared && panels.is_empty() { "limit" } else { "" };
            let sides = [low, high].into_iter().filter(|side| side.is_finite() && (channel == 0 || !is_shared));
            panel.marks.extend(sides.map(|side| Mark::new(label, Shape::Level(side)).colored(color)));
        }
        panels.push(panel);
    }
    Ok(panels)
}

/// Dots at a spline's waypoints, unless there are so many that they would hide it.
fn waypoints(signal: &Signal) -> Option<Mark> {
    let spline = signal.as_spline().filter(|spline| spline.times().len() * signal.channels() <= 60)?;
    let (x, y) = (spline.times().repeat(signal.channels()).into(), spline.waypoints().concat().into());
    Some(Mark::new("waypoints", Shape::Points { x, y, values: None }).colored(Color::BLACK))
}

fn error_panel(label: &str, time: &Series, wanted: &[f64], found: &[f64]) -> Panel {
    Panel::new("", label).with(Mark::line("", time, difference(wanted, found), Stroke::Solid).colored(Color::RED))
}

fn difference(a: &[f64], b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a - b).collect()
}

pub(super) fn evenly(start: f64, step: f64, count: usize) -> Vec<f64> {
    (0..count).map(|index| start + index as f64 * step).collect()
}

fn time_label(dt: Option<f64>) -> &'static str {
    if dt.is_some() { TIME } else { "sample" }
}

fn numbered(name: &str, channel: usize, count: usize) -> String {
    if count == 1 { name.into() } else { format!("{name} {}", channel + 1) }
}
