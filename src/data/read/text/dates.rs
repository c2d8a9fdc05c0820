//! Time stamps in text: long numbers, dates and clock times.

use jiff::civil::DateTime;
use jiff::fmt::strtime;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

use super::numbers::Notation;

/// Forms in which the order of day and month is not in doubt.
const PATTERNS: [&str; 4] =
    ["%Y/%m/%d %H:%M:%S%.f", "%d.%m.%Y %H:%M:%S%.f", "%d-%b-%Y %H:%M:%S%.f", "%Y-%m-%d %H:%M:%S%.f UTC"];

/// How a column writes its dates.
#[derive(Debug, Clone, PartialEq)]
pub enum DateForm {
    /// ISO 8601, with or without an offset.
    Iso,
    /// As for `strptime`.
    Pattern(String),
    /// `10:15:00.020`, after this date. Only differences matter, so `03/04/2026` need not be understood until it changes.
    Clock(String),
    /// `0 days 00:00:00.020`, as pandas writes a duration.
    Elapsed,
}

impl DateForm {
    pub fn of(cell: &str) -> Option<Self> {
        if !cell.starts_with(|c: char| c.is_ascii_digit()) || !cell.contains([':', '-']) || cell.len() > 64 {
            return None;
        }
        let is_date = |date: &&str| date.matches(['/', '-', '.']).count() == 2 && !date.contains([',', ';', '\t', ':']);
        let date = cell.split_once(' ').map(|(date, _)| date).filter(is_date).unwrap_or_default();
        let patterns = PATTERNS.map(|pattern| Self::Pattern(pattern.into()));
        [Self::Iso]
            .into_iter()
            .chain(patterns)
            .chain([Self::Clock(date.into()), Self::Elapsed])
            .find(|form| form.parse(cell).is_some())
    }

    /// The time since 1970, or since midnight. A date without an offset is taken as UTC.
    pub fn parse(&self, cell: &str) -> Option<SignedDuration> {
        let in_utc = |date: DateTime| TimeZone::UTC.to_timestamp(date).ok();
        let instant = match self {
            Self::Iso => cell.parse::<Timestamp>().ok().or_else(|| in_utc(cell.parse().ok()?)),
            Self::Pattern(pattern) => {
                let fields =
                    strtime::parse(pattern, cell).or_else(|_| strtime::parse(pattern, cell.replace(',', "."))).ok()?;
                fields.to_timestamp().ok().or_else(|| {
                    let date = fields.to_date().unwrap_or(jiff::civil::date(1970, 1, 1));
                    in_utc(date.to_datetime(fields.to_time().ok()?))
                })
            }
            Self::Clock(date) => return clock_time(cell.strip_prefix(date.as_str())?.trim_start()),
            Self::Elapsed => {
                let (days, time) = cell.split_once(" days ")?;
                return Some(SignedDuration::from_hours(24 * i64::from(days.parse::<u16>().ok()?)) + clock_time(time)?);
            }
        };
        instant.map(Timestamp::as_duration)
    }
}

/// `h:mm:ss`, with a fraction or AM and PM, or a spreadsheet's `mm:ss.f`.
fn clock_time(text: &str) -> Option<SignedDuration> {
    let half_day =
        [(" AM", 0), (" PM", 12)].into_iter().find_map(|(suffix, hours)| Some((text.strip_suffix(suffix)?, hours)));
    let mut fields = half_day.map_or(text, |(text, _)| text).rsplitn(3, ':');
    let (seconds, minutes) = (fields.next()?, fields.next()?.parse::<u16>().ok()?);
    let hours: u16 = fields.next().or(seconds.contains(['.', ',']).then_some("0"))?.parse().ok()?;
    let hours = half_day.map_or(hours, |(_, added)| hours % 12 + added);
    let whole_digits = seconds.bytes().take_while(u8::is_ascii_digit).count();
    let seconds =
        seconds.replace(',', ".").parse().ok().filter(|seconds| whole_digits == 2 && (0.0..61.0).contains(seconds))?;
    Some(SignedDuration::from_mins(i64::from(hours) * 60 + i64::from(minutes)) + SignedDuration::from_secs_f64(seconds))
}

/// Reads a column's stamps as their distance from a base near the first, which keeps nanoseconds since 1970 exact.
#[derive(Debug)]
pub enum StampReader {
    Numbers { notation: Notation, base: i64 },
    Dates { form: DateForm, base: SignedDuration },
}

impl StampReader {
    pub fn numbers(notation: Notation, first: f64) -> Self {
        Self::Numbers { notation, base: if (1e8..9e18).contains(&first) { first as i64 } else { 0 } }
    }

    pub fn base(&self) -> f64 {
        match self {
            Self::Numbers { base, .. } => *base as f64,
            Self::Dates { base, .. } => base.as_secs_f64(),
        }
    }

    /// NaN if the stamp is missing, and `None` if it is not one.
    #[inline]
    pub fn parse(&self, cell: &[u8]) -> Option<f64> {
        let text = || std::str::from_utf8(cell).ok().map(str::trim);
        match self {
            Self::Numbers { notation, base: 0 } => notation.parse(cell),
            Self::Numbers { notation, base } => {
                let exactly = || {
                    let (whole, fraction) = text()?.split_once(char::from(notation.mark)).unwrap_or((text()?, "0"));
                    let whole = whole.parse::<i64>().ok().filter(|&whole| whole >= 0)? - base;
                    let digits = fraction.parse::<u64>().ok().filter(|_| !fraction.starts_with('+'))?;
                    Some(whole as f64 + digits as f64 / 10u64.checked_pow(fraction.len() as u32)? as f64)
                };
                exactly().or_else(|| Some(notation.parse(cell)? - *base as f64))
            }
            Self::Dates { .. } if cell.trim_ascii().is_empty() => Some(f64::NAN),
            Self::Dates { form, base } => Some((form.parse(text()?)? - *base).as_secs_f64()),
        }
    }

    /// A clock without a date starts again at midnight.
    pub fn pass_midnight(&self, stamps: &mut [f64]) {
        const DAY: f64 = 86_400.0;
        if !matches!(self, Self::Dates { form: DateForm::Clock(date), .. } if date.is_empty()) {
            return;
        }
        let (mut days, mut last) = (0.0, f64::NAN);
        for stamp in stamps.iter_mut().filter(|stamp| !stamp.is_nan()) {
            days += f64::from(std::mem::replace(&mut last, *stamp) - *stamp > 0.95 * DAY);
            *stamp += days * DAY;
        }
    }
}
