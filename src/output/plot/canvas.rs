//! Drawing in fractional pixels. Plotters' coordinates are whole numbers, so each pixel is several of them.

use plotters::coord::Shift;
use plotters::element::{Circle, PathElement, Polygon, Rectangle};
use plotters::prelude::{
    Color as _, DrawingArea, DrawingAreaErrorKind, DrawingBackend, IntoFont, RGBAColor, TextStyle,
};
use plotters::style::text_anchor::{HPos, Pos, VPos};
use plotters::style::{FontStyle, FontTransform, register_font};

use super::Color;

/// Text is measured, and drawn into a PNG, in the first of these. A viewer without it takes a narrower one.
const FAMILY: &str = "DejaVu Sans, Helvetica, Arial, sans-serif";

/// Plotters' font size is this many times the size of an em.
const EM: f64 = 1.24;

/// Pixels from the left and from the top.
pub(super) type Point = [f64; 2];

/// The outcome of drawing on a backend.
pub(super) type Drawn<B> = Result<(), DrawingAreaErrorKind<<B as DrawingBackend>::ErrorType>>;

/// A rectangle in pixels.
#[derive(Debug, Clone, Copy)]
pub(super) struct Frame {
    pub left: f64,
    pub top: f64,
    pub width: f64,
    pub height: f64,
}

pub(super) struct Canvas<B: DrawingBackend> {
    pub area: DrawingArea<B, Shift>,
    /// Plotters' units in one pixel.
    pub zoom: f64,
    /// Whether the backend is a bitmap, whose wide paths have holes where they cross themselves.
    pub raster: bool,
}

impl Frame {
    pub fn right(self) -> f64 {
        self.left + self.width
    }

    pub fn bottom(self) -> f64 {
        self.top + self.height
    }

    /// The nearest point inside.
    pub fn clamp(self, [x, y]: Point) -> Point {
        [x.clamp(self.left, self.right()), y.clamp(self.top, self.bottom())]
    }

    /// Whether a point is inside, or off by no more than rounding.
    pub fn contains(self, point: Point) -> bool {
        distance(self.clamp(point), point) < 0.01
    }
}

pub(super) fn distance(a: Point, b: Point) -> f64 {
    ((a[0] - b[0]) * (a[0] - b[0]) + (a[1] - b[1]) * (a[1] - b[1])).sqrt()
}

/// The point `share` of the way from `a` to `b`.
pub(super) fn between(a: Point, b: Point, share: f64) -> Point {
    [a[0] + share * (b[0] - a[0]), a[1] + share * (b[1] - a[1])]
}

fn font(size: f64) -> TextStyle<'static> {
    static REGISTER: std::sync::Once = std::sync::Once::new();
    // A font that failed to load would show as an error when text is drawn.
    REGISTER.call_once(|| drop(register_font(FAMILY, FontStyle::Normal, dejavu::sans::regular())));
    (FAMILY, size * EM).into_font().color(&Color::BLACK.rgb())
}

/// The width of a text in pixels.
pub(super) fn text_width(text: &str, size: f64) -> f64 {
    font(10.0 * size).font.box_size(text).map_or(0.0, |(width, _)| f64::from(width) / 10.0)
}

/// A user's text on one line, cut short with an ellipsis to fit a width. XML cannot hold control characters.
pub(super) fn fitted(text: &str, size: f64, width: f64) -> String {
    let printable =
        |letter: char| if letter.is_control() || matches!(letter, '\u{FFFE}' | '\u{FFFF}') { ' ' } else { letter };
    let letters: Vec<char> = text.chars().take(400).map(printable).collect();
    let whole: String = letters.iter().collect();
    if text_width(&whole, size) <= width {
        return whole;
    }
    let cut = |count: usize| letters[..count].iter().chain(&['…']).collect::<String>();
    let counts: Vec<usize> = (1..letters.len()).collect();
    cut(counts.partition_point(|&count| text_width(&cut(count), size) <= width))
}

impl<B: DrawingBackend> Canvas<B> {
    pub fn units(&self, pixels: f64) -> i32 {
        (pixels * self.zoom).round() as i32
    }

    fn place(&self, [x, y]: Point) -> (i32, i32) {
        (self.units(x), self.units(y))
    }

    pub fn font(&self, size: f64) -> TextStyle<'static> {
        font(size * self.zoom)
    }

    /// Writes a text whose middle is at the height of `at`.
    pub fn text(&self, text: &str, at: Point, size: f64, align: HPos) -> Drawn<B> {
        self.write(text, at, &self.font(size).pos(Pos::new(align, VPos::Center)))
    }

    /// Writes a text upwards, centred on `at`.
    pub fn upright_text(&self, text: &str, at: Point, size: f64) -> Drawn<B> {
        self.write(
            text,
            at,
            &self.font(size).pos(Pos::new(HPos::Center, VPos::Center)).transform(FontTransform::Rotate270),
        )
    }

    fn write(&self, text: &str, at: Point, style: &TextStyle) -> Drawn<B> {
        if text.is_empty() { Ok(()) } else { self.area.draw_text(text, style, self.place(at)) }
    }

    pub fn path(&self, points: &[Point], color: RGBAColor, width: f64) -> Drawn<B> {
        let mut places: Vec<(i32, i32)> = points.iter().map(|&point| self.place(point)).collect();
        places.dedup();
        let style = color.stroke_width(self.units(width) as u32);
        if places.len() < 2 {
            return points.first().map_or(Ok(()), |&point| self.dot(point, width, color));
        }
        if !self.raster {
            return self.area.draw(&PathElement::new(places, style));
        }
        for pair in places.windows(2) {
            self.area.draw(&PathElement::new(pair, style))?;
            self.area.draw(&Circle::new(pair[1], self.units(width) / 2, color.filled()))?;
        }
        Ok(())
    }

    pub fn polygon(&self, points: impl Iterator<Item = Point>, color: RGBAColor) -> Drawn<B> {
        self.area.draw(&Polygon::new(points.map(|point| self.place(point)).collect::<Vec<_>>(), color.filled()))
    }

    pub fn rectangle(&self, corner: Point, opposite: Point, color: RGBAColor) -> Drawn<B> {
        self.area.draw(&Rectangle::new([self.place(corner), self.place(opposite)], color.filled()))
    }

    pub fn dot(&self, at: Point, radius: f64, color: RGBAColor) -> Drawn<B> {
        self.area.draw(&Circle::new(self.place(at), self.units(radius), color.filled()))
    }
}
