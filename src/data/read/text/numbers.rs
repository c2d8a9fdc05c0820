//! The number in a cell, with either decimal mark.

use crate::{Error, Result};

/// How a file writes its numbers.
#[derive(Debug, Clone, Copy)]
pub struct Notation {
    /// `.` or `,`.
    pub mark: u8,
    /// Whether the user named the mark, so that `1,234` can be trusted to be what that makes it.
    pub is_stated: bool,
}

const POWERS_OF_TEN: [f64; 20] =
    [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19];

impl Notation {
    /// The nearest double; NaN for a value that is missing or not finite; `None` for text.
    #[inline]
    pub fn parse(self, cell: &[u8]) -> Option<f64> {
        self.parse_short(cell).or_else(|| self.parse_any(cell))
    }

    /// Plain digits up to 2⁵³ and a power of ten are both exact, so one division rounds correctly.
    #[inline]
    fn parse_short(self, cell: &[u8]) -> Option<f64> {
        let is_negative = cell.first() == Some(&b'-');
        let digits = &cell[usize::from(is_negative)..];
        if digits.len() > 18 {
            return None;
        }
        let (mut whole, mut mark_at) = (0u64, None);
        for (at, &byte) in digits.iter().enumerate() {
            if byte.is_ascii_digit() {
                whole = whole * 10 + u64::from(byte - b'0');
            } else if byte != self.mark || mark_at.replace(at).is_some() {
                return None;
            }
        }
        digits.last().filter(|last| last.is_ascii_digit() && whole <= 1 << 53)?;
        let value = whole as i64 as f64 / POWERS_OF_TEN[mark_at.map_or(0, |at| digits.len() - at - 1)];
        Some(if is_negative { -value } else { value })
    }

    fn parse_any(self, cell: &[u8]) -> Option<f64> {
        let text = std::str::from_utf8(cell).ok()?.trim();
        let direct = if self.mark == b'.' { text.parse().ok() } else { None };
        let value =
            direct.or_else(|| is_missing(text).then_some(f64::NAN)).or_else(|| self.respell(text)?.parse().ok());
        value.map(|value: f64| if value.is_finite() { value } else { f64::NAN })
    }

    /// The number as Rust spells it: without digit groups, a typographic minus or Fortran's exponent letter.
    fn respell(self, text: &str) -> Option<String> {
        let mark = char::from(self.mark);
        let other = if mark == '.' { ',' } else { '.' };
        let is_group_mark = |c: char| c == other || ['\'', '’', '\u{a0}', '\u{202f}'].contains(&c);
        let text = text.replace('−', "-").replace(['D', 'd'], "e");
        let (whole, fraction) = text.split_once(mark).map_or((&text[..], None), |(whole, rest)| (whole, Some(rest)));
        if whole.contains(is_group_mark) {
            let could_be_decimal = fraction.is_none() && whole.matches(other).count() == 1;
            if !is_grouped(whole, is_group_mark) || (could_be_decimal && !self.is_stated) {
                return None;
            }
        }
        // A mark with no digit after it is more likely a separator.
        if fraction.is_some_and(|digits| !digits.starts_with(|c: char| c.is_ascii_digit())) {
            return None;
        }
        let whole = whole.replace(is_group_mark, "");
        Some(fraction.map_or(whole.clone(), |digits| format!("{whole}.{digits}")))
    }

    /// The mark that the cells prove. With `either_is_usual` false, the file's separator makes `.` the safe default.
    pub fn infer<'a>(cells: impl Iterator<Item = (u32, &'a str)>, either_is_usual: bool) -> Result<Self> {
        let [point, comma] = [b'.', b','].map(|mark| Self { mark, is_stated: true });
        let (mut for_point, mut for_comma, mut for_either) = (Vec::new(), Vec::new(), Vec::new());
        for (line, cell) in cells {
            match (point.parse(cell.as_bytes()), comma.parse(cell.as_bytes())) {
                (Some(a), None) if !a.is_nan() => for_point.push((line, cell)),
                (None, Some(_)) => for_comma.push((line, cell)),
                (Some(a), Some(b)) if (a - b).abs() > 0.0 => for_either.push((line, cell)),
                _ => {}
            }
        }
        let is_proven = !(for_point.is_empty() && for_comma.is_empty());
        if let Some((line, cell)) =
            for_either.iter().find(|(_, cell)| !is_proven && (either_is_usual || cell.contains(',')))
        {
            return Err(Error::failed(format!(
                "line {line}: `{cell}` could have a decimal mark or a thousands separator"
            ))
            .hint("give `read` the decimal mark: `decimal: \",\"` or `decimal: \".\"`"));
        }
        // Cells with the rarer mark are then reported as not being numbers.
        Ok(Self { mark: if for_comma.len() > for_point.len() { b',' } else { b'.' }, is_stated: false })
    }
}

/// The number in a cell under whichever mark gives one.
pub fn either_way(cell: &str) -> Option<f64> {
    [b'.', b','].into_iter().find_map(|mark| Notation { mark, is_stated: true }.parse(cell.as_bytes()))
}

fn is_missing(text: &str) -> bool {
    ["", "na", "n/a", "#n/a", "null", "none", "nat", "<na>"].iter().any(|word| text.eq_ignore_ascii_case(word))
}

/// Whether the digits are in threes, as in `12,345,678`.
fn is_grouped(whole: &str, is_group_mark: impl Fn(char) -> bool) -> bool {
    let mut groups = whole.trim_start_matches(['+', '-']).split(is_group_mark);
    let digits = |group: &str| if group.bytes().all(|byte| byte.is_ascii_digit()) { group.len() } else { 0 };
    groups.next().is_some_and(|first| (1..=3).contains(&digits(first)) && !first.starts_with('0'))
        && groups.all(|group| digits(group) == 3)
}
