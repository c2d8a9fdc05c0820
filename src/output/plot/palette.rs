//! Colours, and which mark gets which.

use plotters::style::RGBColor;
use plotters::style::colors::colormaps::{ColorMap, ViridisRGB};

use super::{Mark, Shape};
use crate::{Result, words};

/// Red, green and blue.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Color([u8; 3]);

/// In the order in which series take them. The first six stay apart under the common kinds of colour blindness.
const NAMED: [(&str, Color); 10] = [
    ("blue", Color::BLUE),
    ("red", Color::RED),
    ("green", Color([0, 158, 115])),
    ("orange", Color([230, 159, 0])),
    ("purple", Color([170, 90, 170])),
    ("cyan", Color([86, 180, 233])),
    ("brown", Color([140, 86, 75])),
    ("grey", Color::GREY),
    ("black", Color::BLACK),
    ("white", Color([255, 255, 255])),
];

/// How many of them series take: all but white.
const CYCLE: usize = NAMED.len() - 1;

impl Color {
    /// The first of the palette.
    pub const BLUE: Self = Self([0, 114, 178]);
    /// The second.
    pub const RED: Self = Self([213, 74, 0]);
    /// For what is only context.
    pub const GREY: Self = Self([128, 128, 128]);
    /// For text and axes.
    pub const BLACK: Self = Self([34, 34, 34]);

    /// A colour from its name or from `#rrggbb`.
    pub fn parse(text: &str) -> Result<Self> {
        let digits =
            text.strip_prefix('#').filter(|hex| hex.len() == 6 && hex.bytes().all(|digit| digit.is_ascii_hexdigit()));
        if let Some([_, red, green, blue]) =
            digits.and_then(|hex| u32::from_str_radix(hex, 16).ok()).map(u32::to_be_bytes)
        {
            return Ok(Self([red, green, blue]));
        }
        let named = NAMED.iter().find(|(name, _)| *name == text.replace("gray", "grey")).map(|&(_, color)| color);
        named.ok_or_else(|| words::unknown("colour", text, NAMED.iter().map(|&(name, _)| name).chain(["#rrggbb"])))
    }

    /// The colour that the series with this number takes.
    pub(super) fn nth(index: usize) -> Self {
        NAMED[index % CYCLE].1
    }

    pub(super) fn rgb(self) -> RGBColor {
        RGBColor(self.0[0], self.0[1], self.0[2])
    }
}

/// The colour of a value that lies `share` of the way from the lowest to the highest.
pub(super) fn shade(share: f64) -> RGBColor {
    ViridisRGB.get_color(share.clamp(0.0, 1.0))
}

/// Each mark's colour. Marks of one label share theirs, and so does a band with the line that follows it.
pub(super) fn assign(marks: &[Mark]) -> Vec<RGBColor> {
    let cycle = &NAMED[..CYCLE];
    let mut unused = cycle
        .iter()
        .map(|&(_, color)| color)
        .filter(|&color| marks.iter().all(|mark| mark.color != Some(color)))
        .cycle();
    let mut colors: Vec<Color> = Vec::new();
    for (index, mark) in marks.iter().enumerate() {
        let belongs = |&earlier: &usize| {
            let after_band = earlier + 1 == index && matches!(marks[earlier].shape, Shape::Band { .. });
            marks[earlier].label == mark.label && (!mark.label.is_empty() || after_band)
        };
        let context = (matches!(mark.shape, Shape::Level(_) | Shape::Shade(_)) || mark.shape.values().is_some())
            .then_some(Color::GREY);
        let shared = (0..index).find(belongs).map(|earlier| colors[earlier]);
        colors.push(mark.color.or(shared).or(context).or_else(|| unused.next()).unwrap_or(Color::BLACK));
    }
    colors.into_iter().map(Color::rgb).collect()
}
