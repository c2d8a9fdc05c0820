//! Making and rearranging lists and records.

use crate::graph::ITEMS;
use crate::nodes::prelude::*;

/// The number of items in a list.
#[apply(node!)]
#[runs(Structural)]
#[example("report count = len([4, 1, 9])")]
fn len(
    _: &mut Call,
    /// The list.
    items: List,
) -> Result<usize> {
    Ok(items.len())
}

/// Evenly spaced numbers, with both ends included.
#[apply(node!)]
#[runs(Folded)]
#[example("report grid = linspace(0, 1, 5)")]
fn linspace(
    _: &mut Call,
    /// The first number.
    first: f64,
    /// The last number.
    last: f64,
    /// How many.
    count: usize,
) -> Result<Vec<f64>> {
    ITEMS.check(count as f64).map_err(|error| error.argument("count"))?;
    let step = (last - first) / (count.max(2) - 1) as f64;
    Ok((0..count)
        .map(|index| if index > 0 && index + 1 == count { last } else { first + step * index as f64 })
        .collect())
}

/// The items of one list, then those of another.
#[apply(node!)]
#[runs(Structural)]
#[example("report both = concat([0], [3, -2])")]
fn concat(
    call: &mut Call,
    /// The first list.
    a: List,
    /// The second list.
    b: List,
) -> Result<List> {
    joined(call, &[a, b])
}

/// The items of several lists, in order.
#[apply(node!)]
#[runs(Folded, formulas)]
#[example("report flat = flatten([[1, 2], [3], [4, 5]])")]
fn flatten(
    call: &mut Call,
    /// A list of lists.
    lists: Vec<List>,
) -> Result<List> {
    joined(call, &lists)
}

fn joined(call: &mut Call, lists: &[List]) -> Result<List> {
    call.charge(ITEMS.check(lists.iter().map(|list| list.len() as f64).sum())?);
    Ok(List::new(lists.iter().flat_map(List::iter).collect()))
}

/// A list from its last item to its first.
#[apply(node!)]
#[runs(Structural)]
#[example("report countdown = reverse(0..4)")]
fn reverse(
    call: &mut Call,
    /// The list.
    items: List,
) -> Result<List> {
    call.charge(items.len());
    Ok(List::new(items.iter().rev().collect()))
}

/// The indices that put numbers in rising order. Equal ones keep their order.
#[apply(node!)]
#[runs(Folded)]
#[example("let errors = [0.3, 0.1, 0.2]\nreport best_two = argsort(errors)[0..2]")]
fn argsort(
    call: &mut Call,
    /// The numbers.
    items: Vec<f64>,
) -> Result<Vec<usize>> {
    call.charge(items.len());
    let mut order: Vec<usize> = (0..items.len()).collect();
    order.sort_by(|&a, &b| (items[a] + 0.0).total_cmp(&(items[b] + 0.0)));
    Ok(order)
}

/// Numbers in rising order.
#[apply(node!)]
#[runs(Folded)]
#[example("report rising = sort([3, 1, 2])")]
fn sort(
    call: &mut Call,
    /// The numbers.
    items: Vec<f64>,
) -> Result<Vec<f64>> {
    Ok(argsort(call, items.clone())?.into_iter().map(|index| items[index]).collect())
}

/// The difference between each number and the one before it. The result is one item shorter.
#[apply(node!)]
#[runs(Folded)]
#[example("report steps = diff([0, 1, 4, 9])")]
fn diff(
    _: &mut Call,
    /// The numbers.
    items: Vec<f64>,
) -> Result<Vec<f64>> {
    Ok(items.windows(2).map(|pair| pair[1] - pair[0]).collect())
}

/// The sum of the numbers up to and including each one.
#[apply(node!)]
#[runs(Folded)]
#[example("report times = cumsum([0, 2, 2, 4])")]
fn cumsum(
    _: &mut Call,
    /// The numbers.
    items: Vec<f64>,
) -> Result<Vec<f64>> {
    let mut totals = items;
    (1..totals.len()).for_each(|index| totals[index] += totals[index - 1]);
    Ok(totals)
}

/// A list of rows as a list of columns.
#[apply(node!)]
#[runs(Folded, formulas)]
#[example("report medians = [for column in transpose([[1, 5], [2, 7], [9, 6]]): median(column)]")]
fn transpose(
    _: &mut Call,
    /// Lists of one length.
    rows: Vec<List>,
) -> Result<Vec<List>> {
    let width = rows.first().map_or(0, List::len);
    if let Some(odd) = rows.iter().position(|row| row.len() != width) {
        let message = format!("row 0 has {}, but row {odd} has {}", words::count(width, "item"), rows[odd].len());
        return Err(Error::invalid(message).hint("give rows of one length").argument("rows"));
    }
    Ok((0..width).map(|column| List::new(rows.iter().map(|row| row.item(column)).collect())).collect())
}

/// The names of a record's fields, in order.
#[apply(node!)]
#[runs(Structural)]
#[example("let gains = {kp: 40, kd: 8}\nreport total = sum([for name in names(gains): gains[name]])")]
fn names(
    _: &mut Call,
    /// The record.
    record: Record,
) -> Result<Vec<String>> {
    Ok(record.names().map(str::to_owned).collect())
}

/// A record from the names of its fields and their values.
#[apply(node!)]
#[runs(Folded, formulas)]
#[example("let joints = [\"hip\", \"knee\"]\nreport gains = record_of(joints, [40, 25])")]
fn record_of(
    _: &mut Call,
    /// The names, all different.
    names: Vec<String>,
    /// A value for each.
    values: List,
) -> Result<Record> {
    let record: Record = Value::record(names.iter().map(String::as_str).zip(values.iter())).cast()?;
    if names.len() != values.len() || record.names().len() != names.len() {
        let distinct = words::count(names.iter().collect::<std::collections::BTreeSet<_>>().len(), "different name");
        return Err(Error::invalid(format!("there are {distinct} for {}", words::count(values.len(), "value")))
            .hint("give each value one name of its own"));
    }
    Ok(record)
}

/// One record with the fields of two. Where both have a field, the second wins.
#[apply(node!)]
#[runs(Structural)]
#[example("report stiff = merge({kp: 40, kd: 8}, {kp: 90})")]
fn merge(
    _: &mut Call,
    /// The first record.
    a: Record,
    /// The second record.
    b: Record,
) -> Result<Record> {
    Value::record(a.iter().chain(b.iter()).map(|(name, value)| (name, value.clone()))).cast()
}
