//! Wording that all messages share.

use std::fmt::Display;

use crate::Error;

/// The text with each run of spaces and line breaks as one space.
pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The known name that `name` most likely misspells. Ties go to the first in the alphabet, so the answer is stable.
pub fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = name.to_lowercase();
    let length = name.chars().count();
    let allowed = if length < 2 { 0 } else { (length / 3).max(1) };
    known
        .into_iter()
        .filter_map(|candidate| {
            let lower = candidate.to_lowercase();
            let abbreviates = length.min(lower.len()) >= 3 && (lower.starts_with(&name) || name.starts_with(&lower));
            let close_in_length = lower.chars().count().abs_diff(length) <= allowed;
            let distance = if close_in_length { strsim::osa_distance(&name, &lower) } else { allowed + 1 };
            (distance <= allowed || abbreviates).then_some((distance, !abbreviates, candidate))
        })
        .min()
        .map(|(.., candidate)| candidate)
}

/// An error for a name that is not among `known`, with "did you mean" and the names that there are.
pub fn unknown<'a>(what: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> Error {
    let known: Vec<&str> = known.into_iter().collect();
    let choices = if known.is_empty() { "there are none".into() } else { format!("the choices are {}", list(&known)) };
    let hint = match nearest(name, known) {
        Some(near) => format!("did you mean `{near}`? {}{}", choices[..1].to_uppercase(), &choices[1..]),
        None => choices,
    };
    Error::invalid(format!("unknown {what} `{name}`")).hint(hint)
}

/// Names in backticks, as "`a`, `b` and `c`". A long list is cut short.
pub fn list(names: impl IntoIterator<Item = impl Display>) -> String {
    const SHOWN: usize = 40;
    let mut names: Vec<String> = names.into_iter().map(|name| format!("`{name}`")).collect();
    if names.len() > SHOWN + 1 {
        let rest = names.split_off(SHOWN).len();
        names.push(format!("{rest} more"));
    }
    match names.pop() {
        Some(last) if !names.is_empty() => format!("{} and {last}", names.join(", ")),
        last => last.unwrap_or_default(),
    }
}

/// A count with its noun, as "1 row" or "2 rows".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// A number to six significant digits, without trailing zeros. Whole numbers are written in full.
pub fn number(value: f64) -> String {
    if !value.is_finite() || (value.fract() == 0.0 && value.abs() < 1e12) {
        return format!("{}", value + 0.0);
    }
    let rounded: f64 = format!("{value:.5e}").parse().unwrap_or(value);
    if (1e-4..1e9).contains(&rounded.abs()) { format!("{rounded}") } else { format!("{rounded:e}") }
}
