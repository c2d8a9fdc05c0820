//! From a raw table to a log: one sample time, episodes at the gaps, and no missing values.

use std::ops::Range;

use super::table::{Column, Stamps, Table};
use super::timing::{Timing, simplest};
use super::topics::{self, Series};
use super::{Missing, ReadOptions, Reading, units};
use crate::data::log::Unusable;
use crate::data::{Log, NUMBERS};
use crate::{Error, Result, words};

pub const MISSING_REMEDY: &str = "correct the file, or give `read` the argument `missing: \"split\"` to cut such rows \
    out, or `missing: \"linear\"` or `\"hold\"` to fill them in";

pub fn log(mut table: Table, options: &ReadOptions) -> Result<Reading> {
    require_stamps(&mut table, options.missing)?;
    set_aside(&mut table, options, |_, column| {
        let cause = format!("column `{}` has no values", column.source);
        (column.present() == 0).then(|| Unusable { cause, remedy: "choose another column".into() })
    })?;
    let was_merged = topics::merge_equal_stamps(&mut table)?;
    topics::gather(&mut table, options.missing, was_merged);
    if table.rows() == 0 {
        return Err(Error::failed("the columns have no stretch of time in common").hint("choose some with `columns:`"));
    }
    if options.missing == Missing::Refuse {
        let known = table.unusable.len();
        set_aside(&mut table, options, first_hole)?;
        let holes = table.unusable.values().skip(known).take(3);
        table.notes.extend(holes.map(|hole| format!("{}, so it cannot be used", hole.cause)));
    }
    let mut log = frame(&mut table, options)?;
    let complete = (options.missing == Missing::Split).then(|| complete_runs(&mut table));
    for Column { name, mut values, .. } in table.columns {
        values.shrink_to_fit();
        log = log.with_column(name, values)?;
    }
    if let Some(runs) = complete.filter(|runs| runs.first() != Some(&(0..log.rows()))) {
        log = log.take(runs)?;
    }
    if log.rows() == 0 {
        return Err(Error::failed("no row has a value in every column").hint("choose the columns with `columns:`"));
    }
    Ok(Reading { log: log.with_unusable(table.unusable), notes: table.notes })
}

fn require_stamps(table: &mut Table, missing: Missing) -> Result<()> {
    let Some(Stamps { name, values, .. }) = &table.stamps else { return Ok(()) };
    // Sums of squares of larger stamps overflow, and no clock gives them.
    let is_stamp = |stamp: &f64| stamp.abs() < 1e100;
    let Some(row) = values.iter().position(|stamp| !is_stamp(stamp)) else { return Ok(()) };
    let keep: Vec<bool> = values.iter().map(is_stamp).collect();
    if missing == Missing::Refuse || !keep.contains(&true) {
        return Err(Error::failed(format!("{}, column `{name}`: the time stamp is missing", table.place(row)))
            .hint(MISSING_REMEDY));
    }
    let dropped = words::count(keep.iter().filter(|&&kept| !kept).count(), "row");
    table.notes.push(format!("left out {dropped} without a time stamp, the first on {}", table.place(row)));
    table.retain(&keep);
    Ok(())
}

/// Takes out the columns that have a fault. That is an error at once if the user named them, or none is left.
fn set_aside(
    table: &mut Table,
    options: &ReadOptions,
    fault: impl Fn(&Table, &Column) -> Option<Unusable>,
) -> Result<()> {
    let known = table.unusable.len();
    for column in std::mem::take(&mut table.columns) {
        match fault(table, &column) {
            Some(unusable) if !options.columns.is_empty() => return Err(Error::from(&unusable)),
            Some(unusable) => drop(table.unusable.insert(column.name, unusable)),
            None => table.columns.push(column),
        }
    }
    if table.columns.is_empty() {
        let first = table.unusable.values().nth(known).or(table.unusable.values().next());
        let none = || Error::failed("there is no column besides the time").hint("`time: false` keeps it as a column");
        return Err(first.map_or_else(none, Error::from));
    }
    Ok(())
}

fn first_hole(table: &Table, column: &Column) -> Option<Unusable> {
    let row = column.values.iter().position(|value| value.is_nan())?;
    let mut cause = format!("{}, column `{}`: the value is missing or not finite", table.place(row), column.source);
    let holes = table.rows() - column.present();
    if holes > 1 {
        cause += &format!(", as in {holes} of the {} rows", table.rows());
    }
    Some(Unusable { cause, remedy: MISSING_REMEDY.into() })
}

/// The runs of rows that have every value. The holes are zeroed, so that a log can hold them until they are cut out.
fn complete_runs(table: &mut Table) -> Vec<Range<usize>> {
    let mut is_complete = vec![true; table.rows()];
    for column in &mut table.columns {
        for (value, complete) in column.values.iter_mut().zip(&mut is_complete).filter(|(value, _)| value.is_nan()) {
            (*value, *complete) = (0.0, false);
        }
    }
    if let Some(first) = is_complete.iter().position(|&complete| !complete) {
        let rows = words::count(is_complete.iter().filter(|&&complete| !complete).count(), "row");
        table.notes.push(format!("cut out {rows} with a missing value, the first on {}", table.place(first)));
    }
    let mut end = 0;
    let runs = is_complete.chunk_by(|a, b| a == b).filter_map(|run| {
        end += run.len();
        run[0].then_some(end - run.len()..end)
    });
    runs.collect()
}

/// The sample time and the episodes. Uneven stamps are refused, unless the columns may be interpolated.
fn frame(table: &mut Table, options: &ReadOptions) -> Result<Log> {
    let segments = table.segments();
    let stamps = table.stamps.take();
    let timed = stamps.as_ref().and_then(|stamps| Some((stamps, Timing::of(&stamps.values, &segments)?)));
    let Some((stamps, timing)) = timed else {
        let dt = options.dt.or(table.dt);
        return Ok(Log::frame(dt, 0.0, segments.iter().map(|rows| (0.0, rows.len()))));
    };
    let many_gaps = timing.gaps.len() > 3 && timing.gaps.len() * 10 > table.rows() && options.missing != Missing::Split;
    let step_at = |row: usize| stamps.values[row] - stamps.values[row - 1];
    let uneven = timing.uneven.or_else(|| many_gaps.then(|| (timing.gaps[0], step_at(timing.gaps[0]))));
    if let Some((row, step)) = uneven {
        let [usual, step] = [timing.step, step].map(words::number);
        let cause = format!(
            "the stamps in `{}` are uneven: mostly {usual} apart, but {step} at {}",
            stamps.name,
            table.place(row)
        );
        if matches!(options.missing, Missing::Linear | Missing::Hold) {
            table.notes.push(format!("{cause}; the values are interpolated"));
            return interpolate(table, stamps, &segments, &timing, options);
        }
        return Err(Error::failed(cause).hint(
            "`missing: \"linear\"` or `\"hold\"` interpolates at `dt:`; if only the stamps are uneven and the samples \
             are not, give `time: false` and `dt:`",
        ));
    }

    let unit = units::settle(stamps, timing.step, options, &mut table.notes)?;
    let dt = options.dt.or(unit.map(|unit| simplest(timing.step * unit, timing.tolerance * unit)));
    if let Some(&row) = timing.gaps.first() {
        let lost = |&row: &usize| (step_at(row) / timing.step - 1.0).round().max(1.0);
        let lost = words::count(timing.gaps.iter().map(lost).sum::<f64>() as usize, "sample");
        let (gaps, episodes) = (words::count(timing.gaps.len(), "gap"), timing.episodes.len());
        let place = format!("{}before {}", if timing.gaps.len() > 1 { "the first " } else { "" }, table.place(row));
        table.notes.push(format!("{gaps} in time with {lost} lost, {place}; the log has {episodes} episodes"));
    }
    let clock = Clock::new(stamps, unit, timing.step);
    let episodes = timing.episodes.iter().map(|rows| (clock.time(stamps.values[rows.start]), rows.len()));
    Ok(Log::frame(dt.map(crate::data::log::check_dt).transpose()?, clock.origin, episodes))
}

/// Replaces the columns by their values at even steps.
fn interpolate(
    table: &mut Table,
    stamps: &Stamps,
    segments: &[Range<usize>],
    timing: &Timing,
    options: &ReadOptions,
) -> Result<Log> {
    let for_unit = ReadOptions { dt: None, ..options.clone() };
    let unit = units::settle(stamps, timing.step, &for_unit, &mut table.notes)?;
    let seconds = unit.unwrap_or(1.0);
    let dt = crate::data::log::check_dt(
        options.dt.unwrap_or(simplest(timing.step * seconds, 0.01 * timing.step * seconds)),
    )?;
    let (times, step) = (&stamps.values, dt / seconds);
    let count = |rows: &Range<usize>| ((times[rows.end - 1] - times[rows.start]) / step + 1e-6).floor() + 1.0;
    NUMBERS.check(segments.iter().map(count).sum::<f64>() * table.columns.len() as f64)?;
    for column in &mut table.columns {
        let pieces = segments.iter().flat_map(|rows| {
            let series = Series::of(times, &column.values, rows.clone());
            // The small push keeps rounding from holding the value before a stamp that lies on the grid.
            let push = if options.missing == Missing::Hold { 1e-6 } else { 0.0 };
            let instant = move |k: usize| (times[rows.start] + (k as f64 + push) * step).min(times[rows.end - 1]);
            (0..count(rows) as usize).map(move |k| series.between(instant(k), options.missing))
        });
        column.values = pieces.collect();
    }
    let clock = Clock::new(stamps, unit, step);
    let episodes = segments.iter().map(|rows| (clock.time(times[rows.start]), count(rows) as usize));
    Ok(Log::frame(unit.map(|_| dt).or(options.dt), clock.origin, episodes))
}

/// Turns a stamp into a log's time.
struct Clock {
    origin: f64,
    zero: f64,
    scale: f64,
}

impl Clock {
    fn new(stamps: &Stamps, unit: Option<f64>, step: f64) -> Self {
        let first = stamps.values[0];
        let Some(scale) = unit else { return Self { origin: 0.0, zero: first, scale: 1.0 / step } };
        let start = (stamps.base + first) * scale;
        if stamps.is_calendar || units::is_since_1970(start) {
            Self { origin: start, zero: first, scale }
        } else {
            Self { origin: 0.0, zero: -stamps.base, scale }
        }
    }

    fn time(&self, stamp: f64) -> f64 {
        (stamp - self.zero) * self.scale
    }
}
