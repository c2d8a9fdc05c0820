//! The range and the ticks of an axis. They are chosen here because plotters' own call the platform's `log` and `pow`.

use std::ops::Range;

use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter};

use super::Axis;
use crate::signal::Interval;

/// Larger numbers are left out, so that differences stay finite.
const LARGEST: f64 = 1e300;

/// An axis fitted to its data. Positions on it are values, or their logarithms.
#[derive(Debug, Clone)]
pub(super) struct Scale {
    log: bool,
    /// Whether the data are all whole numbers, such as episodes, so that the ticks should be too.
    whole: bool,
    ends: Interval,
    /// Positions and their labels.
    pub ticks: Vec<(f64, String)>,
}

impl Scale {
    /// Fits the data, with `padding` of its range left free at each end.
    pub fn fit(axis: &Axis, data: &[&[f64]], padding: f64) -> Self {
        let mut scale = Self { log: axis.log, whole: true, ends: Interval::EMPTY, ticks: Vec::new() };
        let mut values = Interval::EMPTY;
        for &value in
            data.iter().copied().flatten().filter(|&&value| value.abs() < LARGEST && (!axis.log || value > 0.0))
        {
            values = values.including(value);
            scale.whole &= value == value as i64 as f64;
        }
        let ([low, high], padding) = match axis.range {
            Some(range) => (range, 0.0),
            None if values.low <= values.high => ([values.low, values.high], padding),
            None => ([1.0, 1.0], padding),
        };
        let ends = Interval::new(scale.position(low), scale.position(high));
        let room = match ends.width() > 1e-13 * ends.magnitude() + 1e-290 {
            true => padding * ends.width(),
            false if axis.log || ends.magnitude() < 1e-280 => 1.0,
            false => 0.1 * ends.magnitude(),
        };
        scale.whole &= axis.range.is_none() && ends.width() >= 2.0;
        scale.ends = Interval::new(ends.low - room, ends.high + room);
        scale
    }

    /// Chooses about `count` ticks.
    pub fn with_ticks(mut self, count: f64) -> Self {
        let count = count.clamp(2.5, 10.0);
        self.ticks = if self.log { self.log_ticks(count) } else { round_numbers(self.ends, count, self.whole) };
        self
    }

    pub fn is_log(&self) -> bool {
        self.log
    }

    /// How far along the axis a value lies, from 0 to 1; NaN if it cannot be shown.
    #[inline]
    pub fn share(&self, value: f64) -> f64 {
        let position = self.position(value);
        if position.abs() < LARGEST {
            ((position - self.ends.low) / self.ends.width()).clamp(-1e9, 1e9)
        } else {
            f64::NAN
        }
    }

    #[inline]
    fn position(&self, value: f64) -> f64 {
        if self.log { libm::log10(value) } else { value }
    }

    fn log_ticks(&self, count: f64) -> Vec<(f64, String)> {
        let decades = self.ends.low.floor() as i32..=self.ends.high.ceil() as i32;
        let stride = (self.ends.width() / (1.5 * count)).ceil().max(1.0) as i32;
        let plain = self.ends.low > -2.5 && self.ends.high < 3.5;
        for digits in [&[1][..], &[1, 3], &[1, 2, 5]] {
            let mut ticks = Vec::new();
            for decade in decades.clone().filter(|decade| decade % stride == 0) {
                for digit in digits {
                    let value = f64::from(*digit) * libm::exp10(f64::from(decade));
                    let label = if plain { fixed(value, -decade) } else { scientific(value, 0) };
                    ticks.push((f64::from(decade) + libm::log10(f64::from(*digit)), label));
                }
            }
            ticks.retain(|&(position, _)| self.ends.contains(position));
            if ticks.len() >= 3 || stride > 1 {
                return ticks;
            }
        }
        let values = Interval::new(libm::exp10(self.ends.low), libm::exp10(self.ends.high));
        round_numbers(values, count, false).into_iter().map(|(value, label)| (libm::log10(value), label)).collect()
    }
}

/// Multiples of 1, 2 or 5 times a power of ten.
fn round_numbers(ends: Interval, count: f64, whole: bool) -> Vec<(f64, String)> {
    let rough = (ends.width() / count).max(if whole { 1.0 } else { 0.0 });
    let decade = libm::log10(rough * std::f64::consts::SQRT_2).floor();
    let ratio = rough / libm::exp10(decade);
    let step = libm::exp10(decade)
        * if ratio < 1.42 {
            1.0
        } else if ratio < 3.2 {
            2.0
        } else {
            5.0
        };
    let (first, last) = ((ends.low / step - 1e-9).ceil(), (ends.high / step + 1e-9).floor());
    let label = |value: f64| match value == 0.0 {
        true => "0".into(),
        false if (1e-3..1e6).contains(&ends.magnitude()) => fixed(value, -decade as i32),
        false => scientific(value, (libm::log10(value.abs()) + 1e-9 - decade).floor() as usize),
    };
    (0..=((last - first) as i32).min(40))
        .map(|index| (first + f64::from(index)) * step)
        .map(|value| (value, label(value)))
        .collect()
}

fn fixed(value: f64, decimals: i32) -> String {
    format!("{value:.*}", decimals.max(0) as usize).replace('-', "−")
}

/// As 2.5×10⁻⁴, or 10⁻⁴.
fn scientific(value: f64, decimals: usize) -> String {
    let text = format!("{value:.decimals$e}");
    let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    let digits = if digits.contains('.') { digits.trim_end_matches('0').trim_end_matches('.') } else { digits };
    let raise =
        |sign: char| sign.to_digit(10).and_then(|digit| "⁰¹²³⁴⁵⁶⁷⁸⁹".chars().nth(digit as usize)).unwrap_or('⁻');
    let factor = if digits == "1" { String::new() } else { format!("{}×", digits.replace('-', "−")) };
    format!("{factor}10{}", exponent.chars().map(raise).collect::<String>())
}

impl Ranged for Scale {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, position: &f64, (from, to): (i32, i32)) -> i32 {
        from + (f64::from(to - from) * (position - self.ends.low) / self.ends.width()).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        if hint.weight().allow_light_points() { Vec::new() } else { self.ticks.iter().map(|tick| tick.0).collect() }
    }

    fn range(&self) -> Range<f64> {
        self.ends.low..self.ends.high
    }
}

impl ValueFormatter<f64> for Scale {
    fn format_ext(&self, position: &f64) -> String {
        self.ticks.iter().find(|tick| tick.0 == *position).map(|tick| tick.1.clone()).unwrap_or_default()
    }
}
