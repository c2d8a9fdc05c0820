//! Putting the columns of logs with different rates side by side, by their time stamps.

use std::ops::Range;

use super::log::check_dt;
use super::prepare::{Piece, resample_pieces};
use super::resample::ON_SAMPLE;
use super::{Log, NUMBERS};
use crate::{Error, Result, words};

/// A stretch of time that some logs all cover, with the episode of each that does.
struct Overlap {
    from: f64,
    to: f64,
    episodes: Vec<Range<usize>>,
}

/// One log with all the logs' columns, wherever all were recording. Its sample time is `dt`, or else the slowest
/// log's. `offsets` are seconds added to each log's clock, and `hold` is as in [`Log::resample`].
pub fn align(logs: &[&Log], dt: Option<f64>, offsets: &[f64], hold: &[String]) -> Result<Log> {
    if logs.is_empty() {
        return Err(Error::invalid("there are no logs to align").hint("give a list of two or more"));
    }
    if !offsets.is_empty() && (offsets.len() != logs.len() || offsets.iter().any(|offset| !offset.is_finite())) {
        let wanted = words::count(logs.len(), "finite number");
        return Err(Error::invalid(format!("the offsets must be {wanted}, one for each log")).argument("offsets"));
    }
    let steps = logs.iter().map(|log| log.require_dt("aligning")).collect::<Result<Vec<_>>>()?;
    let slowest = (0..logs.len()).fold(0, |slowest, index| if steps[index] > steps[slowest] { index } else { slowest });
    let dt = check_dt(dt.unwrap_or(steps[slowest]))?;
    let shift = |index: usize| logs[index].origin() - logs[0].origin() + offsets.get(index).unwrap_or(&0.0);
    let time = |index: usize, row: usize| logs[index].time(row) + shift(index);

    // New samples fall on the slowest log's own, so that it is not interpolated at its own rate.
    let mut spans = Vec::new();
    let mut total = 0.0;
    let width: usize = logs.iter().map(|log| log.columns().len()).sum();
    for overlap in overlaps(logs, time)? {
        let anchor = time(slowest, overlap.episodes[slowest].start);
        let start = anchor + ((overlap.from - anchor) / dt - ON_SAMPLE).ceil() * dt;
        let count = ((overlap.to - start) / dt + ON_SAMPLE).floor() + 1.0;
        if count >= 2.0 {
            total += count;
            NUMBERS.check(total * width as f64)?;
            spans.push((start, count as usize, overlap.episodes));
        }
    }
    if spans.is_empty() {
        let covered = logs.iter().enumerate().map(|(index, log)| {
            let [from, to] = [0, log.rows().saturating_sub(1)].map(|row| words::number(time(index, row)));
            format!("{from} to {to} s")
        });
        let covered = covered.collect::<Vec<_>>().join(", ");
        return Err(Error::failed(format!("the logs do not overlap by one step: they cover {covered}"))
            .hint("if their clocks differ, `offsets:` adds seconds to each"));
    }

    let owner_of = |name: &String| logs.iter().find_map(|log| log.resolve(name).ok());
    let unknown = |name| words::unknown("column", name, logs.iter().flat_map(|log| log.names())).argument("hold");
    let hold = hold.iter().map(|name| owner_of(name).ok_or_else(|| unknown(name))).collect::<Result<Vec<_>>>()?;
    let mut aligned = Log::frame(Some(dt), logs[0].origin(), spans.iter().map(|&(start, count, _)| (start, count)));
    for (index, log) in logs.iter().enumerate() {
        let piece = |(start, count, episodes): &(f64, usize, Vec<Range<usize>>)| {
            let rows = episodes[index].clone();
            Piece { first: ((start - time(index, rows.start)) / steps[index]).max(0.0), count: *count, rows }
        };
        let pieces: Vec<Piece> = spans.iter().map(piece).collect();
        for (name, values) in log.columns() {
            if aligned.names().any(|taken| taken == name) {
                return Err(Error::invalid(format!("two of the logs have a column `{name}`"))
                    .hint("rename one with `select`, or with `columns:` in `read`"));
            }
            let values = resample_pieces(values, &pieces, dt / steps[index], hold.contains(&name));
            aligned = aligned.with_column(name.into(), values)?;
        }
    }
    Ok(aligned)
}

/// Episodes that follow each other on one clock are matched by time; those that each restart it, by number.
fn overlaps(logs: &[&Log], time: impl Fn(usize, usize) -> f64) -> Result<Vec<Overlap>> {
    let episodes: Vec<Vec<Range<usize>>> = logs.iter().map(|log| log.episodes().collect()).collect();
    let restarts = (0..logs.len())
        .any(|index| episodes[index].iter().skip(1).any(|rows| time(index, rows.start) <= time(index, rows.start - 1)));
    if restarts && episodes.iter().any(|own| own.len() != episodes[0].len()) {
        return Err(Error::invalid("the logs have different numbers of episodes, and their clocks restart")
            .hint("align each recording by itself, then `join` the results"));
    }
    let mut cursors = vec![0; logs.len()];
    let mut overlaps = Vec::new();
    loop {
        let current = episodes.iter().zip(&cursors).map(|(own, &cursor)| own.get(cursor).cloned());
        let Some(current) = current.collect::<Option<Vec<_>>>() else { return Ok(overlaps) };
        let end = |index: usize| time(index, current[index].end - 1);
        let from = (0..logs.len()).map(|index| time(index, current[index].start)).fold(f64::MIN, f64::max);
        let first_to_end = (0..logs.len()).fold(0, |first, index| if end(index) < end(first) { index } else { first });
        let to = end(first_to_end);
        for (index, cursor) in cursors.iter_mut().enumerate() {
            *cursor += usize::from(restarts || index == first_to_end);
        }
        overlaps.push(Overlap { from, to, episodes: current });
    }
}
