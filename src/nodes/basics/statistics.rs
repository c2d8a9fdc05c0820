//! Lists reduced to one number. Sums run in index order.

use super::maths::Computed;
use crate::math::stats;
use crate::nodes::prelude::*;
use crate::script::Binary;

/// A list of at least `N` finite numbers.
struct Sample<const N: usize>(Arc<Vec<f64>>);

impl<const N: usize> FromValue for Sample<N> {
    const TYPE: Type = Type::List(&Type::Number);

    fn from_value(value: &Value) -> Result<Self> {
        let packed = value.cast::<List>().ok().and_then(|list| list.numbers().cloned());
        let numbers = match packed.filter(|numbers| numbers.iter().all(|number| number.is_finite())) {
            Some(numbers) => numbers,
            None => Arc::new(value.cast()?),
        };
        if numbers.len() < N { Err(too_few(N, value)) } else { Ok(Self(numbers)) }
    }
}

fn too_few(least: usize, value: &Value) -> Error {
    Error::invalid(format!("expected at least {}, found {}", words::count(least, "number"), value.describe()))
        .hint("check the range or the filter that made the list")
}

/// Combines a list's items from left to right. Items that are lists are combined item by item.
fn reduce(call: &mut Call, op: Binary, items: &List) -> Result<Value> {
    if let Some((first, rest)) = items.numbers().and_then(|numbers| numbers.split_first()) {
        let total = rest.iter().fold(*first, |total, &item| op.apply(total, item));
        if total.is_finite() {
            return Ok(Value::Number(total));
        }
    }
    // Multiplying by one makes a truth value a number, and refuses what is neither.
    let mut total = None;
    for item in items.iter() {
        let item =
            call.binary(Binary::Mul, &item, &Value::Number(1.0)).map_err(|_| Type::Number.mismatch(item.describe()))?;
        total = Some(total.map_or_else(|| Ok(item.clone()), |total| call.binary(op, &total, &item))?);
    }
    total.ok_or_else(|| too_few(1, &Value::List(items.clone())))
}

/// The sum of a list. `true` counts as 1, and a list of lists is summed item by item.
#[apply(node!)]
#[runs(Folded, formulas)]
#[example("report total = sum(1..101)")]
fn sum(
    call: &mut Call,
    /// The items.
    items: List,
) -> Result<Computed> {
    if items.is_empty() { Ok(Value::Number(0.0)) } else { reduce(call, Binary::Add, &items) }.map(Computed)
}

/// The mean of a list. `true` counts as 1, so the mean of a comparison is the share where it holds.
#[apply(node!)]
#[runs(Folded, formulas)]
#[example("report share = mean(abs([0.2, -1, 1, 0.7]) >= 1)")]
fn mean(
    call: &mut Call,
    /// The items.
    items: List,
) -> Result<Computed> {
    let total = reduce(call, Binary::Add, &items)?;
    call.binary(Binary::Div, &total, &items.len().into_value()).map(Computed)
}

fn extreme(call: &mut Call, op: Binary, a: Value, others: [Option<Value>; 2]) -> Result<Computed> {
    let items = match others {
        [None, None] => a.cast().map_err(|error| error.hint("give one list, or two or three values").argument("a"))?,
        others => List::new([a].into_iter().chain(others.into_iter().flatten()).collect()),
    };
    reduce(call, op, &items).map(Computed)
}

macro_rules! extreme_nodes {
    ($($name:ident: $op:ident, $doc:literal;)*) => {$(
        node! {
            #[doc = $doc]
            #[runs(Folded, formulas)]
            #[example(concat!("report of_list = ", stringify!($name), "([3, 1, 2])\nreport each = ", stringify!($name), "([3, 1, 2], 2)"))]
            fn $name(
                call: &mut Call,
                /** A list, or the first value. */ a: Value,
                /** The second value. */ b: Option<Value>,
                /** The third value. */ c: Option<Value>,
            ) -> Result<Computed> {
                extreme(call, Binary::$op, a, [b, c])
            }
        }
    )*};
}

extreme_nodes! {
    min: Min, "The smallest item of one list, or the smallest of two or three values, item by item.";
    max: Max, "The largest item of one list, or the largest of two or three values, item by item.";
}

macro_rules! summary_nodes {
    ($($name:ident: $least:literal, $doc:literal, $summary:expr;)*) => {$(
        node! {
            #[doc = $doc]
            #[runs(Folded)]
            #[example(concat!("report summary = ", stringify!($name), "([4, 1, 9, 2])"))]
            fn $name(_: &mut Call, /** The numbers. */ items: Sample<$least>) -> Result<f64> {
                Ok($summary(&items.0[..]))
            }
        }
    )*};
}

summary_nodes! {
    median: 1, "The middle value, or the mean of the middle two.", stats::median;
    deviation: 2, "The sample standard deviation, with n − 1 in the denominator.", stats::deviation;
    rms: 1, "The root mean square.", stats::rms;
    argmin: 1, "The index of the first smallest item.", |items| position(items, stats::extent(items).0);
    argmax: 1, "The index of the first largest item.", |items| position(items, stats::extent(items).1);
}

fn position(items: &[f64], wanted: f64) -> f64 {
    items.iter().take_while(|&&item| item != wanted).count() as f64
}

/// The value below which a share of the items lie, interpolated linearly between them.
#[apply(node!)]
#[runs(Folded)]
#[example("report upper_quartile = quantile(0..101, 0.75)")]
fn quantile(
    _: &mut Call,
    /// The numbers.
    items: Sample<1>,
    /// From 0 to 1.
    share: f64,
) -> Result<f64> {
    if !(0.0..=1.0).contains(&share) {
        return Err(Error::invalid("a share lies between 0 and 1")
            .hint("write 0.9 for the 90th percentile")
            .argument("share"));
    }
    Ok(stats::quantile(&items.0, share))
}

macro_rules! paired_nodes {
    ($($name:ident: $doc:literal;)*) => {$(
        node! {
            #[doc = $doc]
            #[runs(Folded)]
            #[example(concat!("report r = ", stringify!($name), "([1, 2, 3, 4], [1, 4, 9, 16])"))]
            fn $name(_: &mut Call, /** The first numbers. */ a: Sample<2>, /** As many others. */ b: Sample<2>) -> Result<f64> {
                if a.0.len() != b.0.len() {
                    let message = format!("the lists have {} and {} items", a.0.len(), b.0.len());
                    return Err(Error::invalid(message).hint("they are compared in pairs, so the lengths must agree"));
                }
                Ok(stats::$name(&a.0, &b.0))
            }
        }
    )*};
}

paired_nodes! {
    correlation: "Pearson's correlation of two lists.";
    rank_correlation: "Spearman's correlation of two lists: that of their ranks, with ties sharing a rank.";
}

/// The sum of the products of two lists' items.
#[apply(node!)]
#[runs(Folded, formulas)]
#[example("report work = dot([1, 2], [3, 4])")]
fn dot(
    call: &mut Call,
    /// The first list.
    a: List,
    /// One of the same length.
    b: List,
) -> Result<Computed> {
    let products = call.binary(Binary::Mul, &Value::List(a), &Value::List(b))?;
    sum(call, products.cast()?)
}

macro_rules! truth_nodes {
    ($($name:ident: $op:ident from $start:literal, $doc:literal;)*) => {$(
        node! {
            #[doc = $doc]
            #[runs(Folded, formulas)]
            #[example(concat!("report holds = ", stringify!($name), "([1, -2, 3] > 0)"))]
            fn $name(call: &mut Call, /** Truth values, such as a list compared with a number. */ items: List) -> Result<Value> {
                items.iter().try_fold(Value::Truth($start), |so_far, item| call.binary(Binary::$op, &so_far, &item))
            }
        }
    )*};
}

truth_nodes! {
    all: And from true, "Whether every item is true.";
    any: Or from false, "Whether some item is true.";
}
