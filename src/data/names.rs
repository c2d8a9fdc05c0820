//! Column names as people write them: in any letter case, and with a unit attached.

use crate::{Error, Result, words};

/// The position of the name that `wanted` means: the same spelling, else the only one that differs in case, else the
/// only one that also has a unit.
pub fn find(wanted: &str, known: &[&str]) -> Result<usize> {
    let lower = wanted.trim().to_lowercase();
    let rules: [&dyn Fn(&str) -> bool; 4] =
        [&|name| name == wanted, &|name| split_unit(name).0 == wanted, &|name| name.to_lowercase() == lower, &|name| {
            split_unit(name).0.to_lowercase() == lower
        }];
    for rule in rules {
        let matches: Vec<usize> = (0..known.len()).filter(|&index| rule(known[index])).collect();
        match matches[..] {
            [] => {}
            [only] => return Ok(only),
            _ => {
                let names = words::list(matches.iter().map(|&index| known[index]));
                return Err(Error::invalid(format!("`{wanted}` could be any of the columns {names}"))
                    .hint("spell the name in full, or choose by position with `columns:` in `read`"));
            }
        }
    }
    Err(words::unknown("column", wanted, known.iter().copied()))
}

/// Parts `Weg / mm`, `time (s)` or `u [V]` into the name and the unit. `xyz[0]` and `/joint/position` have no unit.
pub fn split_unit(name: &str) -> (&str, Option<&str>) {
    let bracketed = |open, close| name.strip_suffix(close).and_then(|rest: &str| rest.rsplit_once(open));
    let parts = bracketed('[', ']').or_else(|| bracketed('(', ')')).or_else(|| name.split_once(" / "));
    match parts {
        Some((stem, unit)) if !stem.trim().is_empty() && !unit.bytes().all(|byte| byte.is_ascii_digit()) => {
            (stem.trim(), Some(unit.trim()))
        }
        _ => (name, None),
    }
}
