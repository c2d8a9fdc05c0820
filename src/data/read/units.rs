//! What the name of a time column says, and how long one unit of its stamps is.

use super::ReadOptions;
use super::table::Stamps;
use crate::data::names::split_unit;
use crate::{Error, Result, words};

const UNITS: [(f64, &[&str]); 6] = [
    (1.0, &["s", "sec", "secs", "second", "seconds", "sek", "sekunden"]),
    (1e-3, &["ms", "msec", "milli", "millis", "millisecond", "milliseconds"]),
    (1e-6, &["us", "µs", "μs", "usec", "micros", "microsecond", "microseconds"]),
    (1e-9, &["ns", "nsec", "nanos", "nanosecond", "nanoseconds"]),
    (60.0, &["min", "mins", "minute", "minutes"]),
    (3600.0, &["h", "hr", "hour", "hours"]),
];
const TIME_WORDS: [&str; 13] = [
    "time",
    "timestamp",
    "stamp",
    "datetime",
    "tout",
    "elapsed",
    "zeit",
    "zeitstempel",
    "temps",
    "tiempo",
    "tempo",
    "время",
    "时间",
];

/// Seconds in the unit with this name.
pub fn seconds_per(unit: &str) -> Option<f64> {
    let unit = unit.trim_matches(['(', ')', '[', ']', ' ']).to_lowercase();
    UNITS.iter().find(|(_, names)| names.contains(&unit.as_str())).map(|&(seconds, _)| seconds)
}

/// The lower-case words of a name, which is also split where a capital follows a small letter: `TimeUS`.
fn words_of(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for (before, c) in std::iter::once(' ').chain(name.chars()).zip(name.chars()) {
        spaced.extend((before.is_lowercase() && c.is_uppercase()).then_some(' '));
        spaced.push(c);
    }
    spaced.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

/// The unit in a name such as `Zeit / s`, `time_ms`, `t/ms` or `millis`.
pub fn in_name(name: &str) -> Option<f64> {
    match split_unit(name) {
        (_, Some(unit)) => seconds_per(unit),
        (_, None) => words_of(name).last().and_then(|word| seconds_per(word)),
    }
}

/// How surely a column with this name and unit holds the time.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Timelike {
    No,
    /// If its values rise evenly: `T` may be a temperature, `rise_time` a measurement and `s` a speed.
    Perhaps,
    Surely,
}

pub fn timelike(name: &str, unit: Option<&str>) -> Timelike {
    let (stem, own_unit) = split_unit(name);
    let has_time_unit = own_unit.or(unit).and_then(seconds_per).is_some();
    let mut words = words_of(stem);
    let ends_in_unit = words.last().is_some_and(|word| seconds_per(word).is_some());
    if ends_in_unit && words.len() > 1 {
        words.pop();
    }
    let joined = words.concat();
    if TIME_WORDS.contains(&joined.as_str()) || stem == "t" || (joined == "t" && has_time_unit) {
        Timelike::Surely
    } else if has_time_unit
        || (ends_in_unit && joined.len() > 1)
        || ["t", "ts", "date", "clock"].contains(&joined.as_str())
        || words.iter().any(|word| TIME_WORDS.contains(&word.as_str()))
    {
        Timelike::Perhaps
    } else {
        Timelike::No
    }
}

/// Whether a stamp, in seconds, is a date from 2001 to 2096.
pub fn is_since_1970(seconds: f64) -> bool {
    (1e9..4e9).contains(&seconds)
}

/// The sample time is rarely as long as this, and in milliseconds it is usually longer.
const SLOW_STEP: f64 = 10.0;

/// Seconds in one unit of stamps that are `step` apart; `None` if the log is to be counted in samples.
pub fn settle(stamps: &Stamps, step: f64, options: &ReadOptions, notes: &mut Vec<String>) -> Result<Option<f64>> {
    let (name, shown) = (&stamps.name, words::number(step));
    let stated = if stamps.is_calendar { stamps.unit } else { options.seconds_per_unit()?.or(stamps.unit) };
    if let Some(dt) = options.dt {
        let agrees = |unit: &f64| (step * unit / dt - 1.0).abs() < 0.02;
        let unit = stated.or_else(|| UNITS.iter().map(|&(unit, _)| unit).find(agrees));
        let counts_ticks = stamps.values.iter().take(100).all(|stamp| stamp.fract() == 0.0);
        return match unit {
            Some(unit) if agrees(&unit) => Ok(Some(unit)),
            None if counts_ticks => {
                notes
                    .extend((step != 1.0).then(|| format!("{shown} ticks of `{name}` are taken as one step of `dt:`")));
                Ok(Some(dt / step))
            }
            _ => {
                let [dt, found] = [dt, step * unit.unwrap_or(1.0)].map(words::number);
                Err(Error::failed(format!("`dt:` is {dt} s, but the stamps in `{name}` are {found} s apart"))
                    .hint("leave `dt:` out and `resample` the log, or ignore the stamps with `time: false`")
                    .argument("dt"))
            }
        };
    }
    let first = stamps.base + stamps.values[0];
    let since_1970 = [1.0, 1e-3, 1e-6, 1e-9].into_iter().find(|unit| is_since_1970(first * unit));
    if let Some(unit) = stated.or(since_1970.filter(|unit| step * unit < SLOW_STEP)) {
        return Ok(Some(unit));
    }
    let ambiguity = format!("the stamps in `{name}` are {shown} apart, and nothing says in which unit");
    let remedy = "give `time_unit:` (\"s\", \"ms\", \"us\" or \"ns\"), or the sample time in seconds as `dt:`";
    // `t` is what this program writes, in seconds.
    let is_own = name == "t";
    if step < SLOW_STEP {
        notes.extend((step > 0.99 && !is_own).then(|| format!("{ambiguity}; seconds are assumed, or {remedy}")));
        Ok(Some(1.0))
    } else if is_own && step < 1000.0 {
        notes.push(format!("{ambiguity}, so the log is counted in samples; {remedy}"));
        Ok(None)
    } else {
        Err(Error::failed(ambiguity).hint(remedy))
    }
}
