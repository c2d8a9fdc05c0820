//! Nodes that filter, differentiate and resample logs. None reaches across the edge of an episode.

use std::f64::consts::TAU;

use super::columns::{Columns, converted_columns, same_columns, stand_in};
use crate::data::filter::{self, Butterworth, Pass};
use crate::data::{self, Log};
use crate::nodes::prelude::*;

/// Changes a log's sample time, without aliasing or delay.
///
/// A Kaiser-windowed sinc passes what is slower than 40% of the lower of the two sample rates, and on the way down stops
/// what is faster than half the new one, each to 1 part in 10,000.
#[apply(node!)]
#[runs(Scheduled)]
#[example("report y = resample(log_of({y: 0..100}, dt: 0.01), dt: 0.2).y")]
#[sketch(same_columns)]
fn resample(
    call: &mut Call,
    /// The log.
    log: Arc<Log>,
    /// The new sample time in seconds.
    dt: f64,
    /// Columns that keep each value until the next and are not filtered, such as commands and modes.
    hold: Option<Vec<String>>,
) -> Result<Log> {
    let resampled = log.resample(dt, &hold.unwrap_or_default())?;
    let lost = log.episodes().len() - resampled.episodes().len();
    if lost > 0 {
        call.warn(format!("left out {} shorter than one new step", words::count(lost, "episode")));
    }
    Ok(resampled)
}

/// Puts the columns of logs with different rates side by side, by their time stamps, wherever all were recording.
///
/// Each is resampled as by `resample`. A gap in any log parts the result's episodes.
#[apply(node!)]
#[runs(Scheduled)]
#[example("report u = align([log_of({u: 0..50}, dt: 0.01), log_of({y: 0..5}, dt: 0.1)]).u")]
#[sketch(sketch_align)]
fn align(
    _: &mut Call,
    /// The logs. No two may have a column of the same name.
    logs: Vec<Arc<Log>>,
    /// The result's sample time in seconds; by default the slowest log's.
    dt: Option<f64>,
    /// Seconds to add to each log's clock.
    offsets: Option<Vec<f64>>,
    /// Columns that keep each value until the next and are not filtered.
    hold: Option<Vec<String>>,
) -> Result<Log> {
    let logs: Vec<&Log> = logs.iter().map(|log| &**log).collect();
    data::align(&logs, dt, &offsets.unwrap_or_default(), &hold.unwrap_or_default())
}

fn sketch_align(preview: &Preview) -> Result<Option<Value>> {
    let logs = preview.get::<Vec<Arc<Log>>>("logs");
    Ok(logs.and_then(|logs| stand_in(logs.iter().flat_map(|log| log.names().map(String::from)))))
}

/// Takes out what is faster than a cutoff, without delay.
///
/// A Butterworth filter runs forward and backward, so the gain at the cutoff is one half. Each row then depends on
/// later ones: filter a model's inputs and outputs alike, and judge it on a log that was not filtered.
#[apply(node!)]
#[runs(Scheduled)]
#[example("report y = lowpass(log_of({y: (0..20) % 2}, dt: 0.01), cutoff: 10).y")]
#[sketch(replaced_columns)]
fn lowpass(
    _: &mut Call,
    /// The log.
    log: Arc<Log>,
    /// The cutoff in hertz.
    cutoff: f64,
    /// The columns to filter; by default all. A record such as `{slow: "y"}` keeps the original too.
    columns: Option<Columns>,
    /// The order of each of the two passes.
    #[default(4)]
    order: usize,
) -> Result<Log> {
    zero_phase(&log, Pass::Low, cutoff, columns, order)
}

/// Takes out what is slower than a cutoff, such as an offset or a drift, without delay. The method is `lowpass`'s.
#[apply(node!)]
#[runs(Scheduled)]
#[example("report y = highpass(log_of({y: 0..20}, dt: 0.01), cutoff: 10).y")]
#[sketch(replaced_columns)]
fn highpass(
    _: &mut Call,
    /// The log.
    log: Arc<Log>,
    /// The cutoff in hertz.
    cutoff: f64,
    /// The columns to filter; by default all. A record such as `{fast: "y"}` keeps the original too.
    columns: Option<Columns>,
    /// The order of each of the two passes.
    #[default(4)]
    order: usize,
) -> Result<Log> {
    zero_phase(&log, Pass::High, cutoff, columns, order)
}

fn zero_phase(log: &Log, pass: Pass, cutoff: f64, columns: Option<Columns>, order: usize) -> Result<Log> {
    let design = Butterworth::new(pass, order, cutoff, log.require_dt("a cutoff in hertz")?);
    let design = design.map_err(|error| error.argument("cutoff"))?;
    Columns::or_all(columns, log).convert(log, "", |values| Ok(design.zero_phase(values)))
}

fn replaced_columns(preview: &Preview) -> Result<Option<Value>> {
    converted_columns(preview, "")
}

/// Smooths columns with a Savitzky–Golay filter: a polynomial fitted to the rows around each one.
#[apply(node!)]
#[runs(Scheduled)]
#[example("report y = smooth(log_of({y: (0..20) % 2}), window: 7).y")]
#[sketch(replaced_columns)]
fn smooth(
    _: &mut Call,
    /// The log.
    log: Arc<Log>,
    /// The odd number of rows in each fit.
    window: usize,
    /// The columns to smooth; by default all. A record such as `{calm: "y"}` keeps the original too.
    columns: Option<Columns>,
    /// The polynomial's degree.
    #[default(2)]
    degree: usize,
) -> Result<Log> {
    Columns::or_all(columns, &log).convert(&log, "", |values| filter::savitzky_golay(values, window, degree, 0, 1.0))
}

/// Adds time derivatives of columns, without delay: `y_dot`, `y_ddot` and so on.
///
/// Each is the derivative of a polynomial fitted to the rows around it. By default that is the central difference; for
/// a noisy column widen the window, or use `lowpass` first.
#[apply(node!)]
#[runs(Scheduled)]
#[example("report speed = differentiate(log_of({y: [0, 1, 4, 9]}, dt: 1), \"y\").y_dot")]
#[sketch(sketch_differentiate)]
fn differentiate(
    _: &mut Call,
    /// The log.
    log: Arc<Log>,
    /// The columns; by default all. A record such as `{speed: "y"}` names the results.
    columns: Option<Columns>,
    /// Which derivative.
    #[default(1)]
    order: NonZeroUsize,
    /// The odd number of rows in each fit; by default the fewest that determine the polynomial.
    window: Option<usize>,
    /// The polynomial's degree; by default the order, and at least 2.
    degree: Option<usize>,
) -> Result<Log> {
    let (dt, suffix) = (log.require_dt("a derivative")?, dots(order)?);
    let degree = degree.unwrap_or(order.get().max(2));
    let window = window.unwrap_or(degree.saturating_add(1) | 1);
    Columns::or_all(columns, &log)
        .convert(&log, &suffix, |values| filter::savitzky_golay(values, window, degree, order.get(), dt))
}

fn dots(order: NonZeroUsize) -> Result<String> {
    let order = filter::DEGREE.check(order.get() as f64).map_err(|error| error.argument("order"))?;
    Ok(format!("_{}ot", "d".repeat(order)))
}

fn sketch_differentiate(preview: &Preview) -> Result<Option<Value>> {
    preview.get("order").map_or(Ok(None), |order| converted_columns(preview, &dots(order)?))
}

/// Makes angles continuous: a step of more than half a turn is taken as a wrap, and undone.
#[apply(node!)]
#[runs(Scheduled)]
#[example("report heading = unwrap(log_of({heading: [350, 10, 30]}), \"heading\", period: 360).heading")]
#[sketch(replaced_columns)]
fn unwrap(
    _: &mut Call,
    /// The log.
    log: Arc<Log>,
    /// The columns that hold angles.
    columns: Columns,
    /// One turn: by default 2π, 360 for degrees, or an encoder's count.
    period: Option<f64>,
) -> Result<Log> {
    let period = period.unwrap_or(TAU);
    if period <= 0.0 {
        return Err(Error::invalid("the period must be positive").hint("give the size of one turn").argument("period"));
    }
    columns.convert(&log, "", |values| Ok(filter::unwrap(values, period)))
}
