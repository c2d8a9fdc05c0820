//! Nodes that choose and combine the rows and columns of logs.

use std::ops::Range;

use super::columns::{Columns, same_columns, stand_in};
use crate::data::Log;
use crate::nodes::prelude::*;

/// Puts logs one after another, as the episodes of one log. They must have one sample time.
#[apply(node!)]
#[runs(Scheduled)]
#[example("let run = log_of({y: [1, 2, 3]})\nreport y = join([run, run]).y")]
#[sketch(sketch_join)]
fn join(
    _: &mut Call,
    /// The logs. The result has the columns that all of them have.
    logs: Vec<Arc<Log>>,
) -> Result<Log> {
    if logs.is_empty() {
        return Err(Error::invalid("there are no logs to join").hint("give at least one").argument("logs"));
    }
    Log::join(logs.iter().map(|log| &**log))
}

fn sketch_join(preview: &Preview) -> Result<Option<Value>> {
    let first = preview.get::<Vec<Arc<Log>>>("logs").and_then(|logs| logs.into_iter().next());
    Ok(first.and_then(|log| stand_in(log.names().map(String::from))))
}

/// Keeps some columns of a log, and can rename them.
#[apply(node!)]
#[runs(Scheduled)]
#[example("report names = select(log_of({a: [1], b: [2], c: [3]}), {u: \"a\", y: \"c\"}).columns")]
#[sketch(sketch_select)]
fn select(
    _: &mut Call,
    /// The log.
    log: Arc<Log>,
    /// A list of names, or a record of new names and present ones: `{y: "angle"}`.
    columns: Columns,
) -> Result<Log> {
    log.select(columns.pairs(&log, "")?.iter().map(|(new, present)| (new.as_str(), present.as_str())))
}

fn sketch_select(preview: &Preview) -> Result<Option<Value>> {
    let (Some(log), Some(columns)) = (preview.get::<Arc<Log>>("log"), preview.get::<Columns>("columns")) else {
        return Ok(None);
    };
    Ok(stand_in(columns.pairs(&log, "")?.into_iter().map(|(name, _)| name)))
}

/// Keeps some rows of a log, chosen by time, by number or by episode. Rows that were not neighbours are put in
/// different episodes.
#[apply(node!)]
#[runs(Scheduled)]
#[example("report y = slice(log_of({y: 0..10}, dt: 0.5), from: 1, to: 3).y")]
#[sketch(same_columns)]
fn slice(
    _: &mut Call,
    /// The log.
    log: Arc<Log>,
    /// The first time to keep, as in the log's `.t`.
    from: Option<f64>,
    /// The first time not to keep.
    to: Option<f64>,
    /// The rows to keep, counted from 0 through all episodes, such as `100..500`.
    rows: Option<Vec<i64>>,
    /// The episodes to keep, counted from 0; −1 is the last.
    episodes: Option<Vec<i64>>,
) -> Result<Log> {
    let mut part = Log::clone(&log);
    match (rows, episodes) {
        (Some(_), Some(_)) => return Err(Error::invalid("both rows and episodes are given").hint("slice twice")),
        (Some(rows), None) => {
            let rows = positions(&rows, log.rows(), "row").map_err(|error| error.argument("rows"))?;
            part = log.take(rows.chunk_by(|a, b| a + 1 == *b).map(|run| run[0]..run[0] + run.len()))?;
        }
        (None, Some(episodes)) => {
            let all: Vec<Range<usize>> = log.episodes().collect();
            let chosen = positions(&episodes, all.len(), "episode").map_err(|error| error.argument("episodes"))?;
            part = log.take(chosen.into_iter().map(|index| all[index].clone()))?;
        }
        (None, None) => {}
    }
    if from.is_some() || to.is_some() {
        part = part.take(part.rows_between(from.unwrap_or(f64::MIN), to.unwrap_or(f64::MAX)))?;
    }
    if part.rows() == 0 {
        return Err(Error::invalid("the slice has no rows").hint(extent(&log)));
    }
    Ok(part)
}

fn positions(indices: &[i64], count: usize, noun: &str) -> Result<Vec<usize>> {
    let position = |&index: &i64| {
        let from_start = usize::try_from(if index < 0 { index.saturating_add(count as i64) } else { index });
        from_start.ok().filter(|&position| position < count).ok_or_else(|| {
            Error::invalid(format!("there is no {noun} {index} among {}", words::count(count, noun)))
                .hint("they are counted from 0")
        })
    };
    indices.iter().map(position).collect()
}

fn extent(log: &Log) -> String {
    let [first, last] = [0, log.rows().saturating_sub(1)].map(|row| words::number(log.time(row)));
    let unit = if log.dt().is_some() { "s" } else { "samples" };
    format!("the log has {}, and its `.t` runs from {first} to {last} {unit}", words::count(log.rows(), "row"))
}

/// Parts a log into the record `{train, test}`: its first rows and the rest. Nothing is shuffled, since neighbouring
/// rows would give the test away.
#[apply(node!)]
#[runs(Scheduled)]
#[example("report held_out = split(log_of({y: 0..10}), share: 0.8).test.y")]
fn split(
    _: &mut Call,
    /// The log.
    log: Arc<Log>,
    /// The share of the rows that goes to `train`.
    #[default(0.7)]
    share: f64,
) -> Result<Record> {
    let row = (share * log.rows() as f64).round() as usize;
    if row == 0 || row >= log.rows() {
        let rows = words::count(log.rows(), "row");
        return Err(Error::invalid(format!("a share of {} of {rows} leaves one part empty", words::number(share)))
            .hint("give a share between 0 and 1; `slice` cuts at a time")
            .argument("share"));
    }
    let [train, test] = [0..row, row..log.rows()].map(|rows| log.take([rows]));
    Value::record([("train", train?), ("test", test?)]).cast()
}

/// Adds columns that a formula computes from each row, or replaces columns of the same names.
///
/// `s.y` is this row, `s.y[-1]` the one before and `s.t` the time. Rows at which the formula would read past the edge
/// of an episode are left out.
#[apply(node!)]
#[runs(Scheduled)]
#[example("report force = derive(log_of({u: [0.1, 0.2]}), |s| {force: 35.15 * s.u}).force")]
fn derive(
    call: &mut Call,
    /// The log.
    log: Arc<Log>,
    /// A function from a row to a record of the new columns.
    formula: Function,
) -> Result<Log> {
    let formula = call.formula(&formula, &[Shape::Row])?;
    log.derive(&formula).map_err(|error| error.argument("formula"))
}
