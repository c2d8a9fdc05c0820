//! Draws one mark inside a panel's frame.

use plotters::prelude::{Color as _, DrawingBackend, RGBAColor, RGBColor, WHITE};

use super::axis::Scale;
use super::canvas::{Canvas, Drawn, Frame, Point};
use super::thin::{self, Coverage};
use super::{Shape, Stroke, palette};

const LINE_WIDTH: f64 = 1.5;
const DOT_RADIUS: f64 = 3.0;
const AREA_OPACITY: f64 = 0.22;

/// Above this many dots, or this many vertices after thinning, only the covered pixels are drawn.
const CROWD: usize = 3000;
const TANGLE: usize = 30_000;

/// A panel's plotting area, with the scales that map data onto it.
pub(super) struct View<'a, B: DrawingBackend> {
    pub canvas: &'a Canvas<B>,
    pub frame: Frame,
    pub x: &'a Scale,
    pub y: &'a Scale,
    /// The scale of values that are shown as colours.
    pub colors: Option<&'a Scale>,
}

impl<B: DrawingBackend> View<'_, B> {
    #[inline]
    pub fn pixel_x(&self, x: f64) -> f64 {
        self.frame.left + self.frame.width * self.x.share(x)
    }

    #[inline]
    pub fn pixel_y(&self, y: f64) -> f64 {
        self.frame.bottom() - self.frame.height * self.y.share(y)
    }

    fn pixels<'s>(&'s self, x: &'s [f64], y: &'s [f64]) -> impl Iterator<Item = Point> + 's {
        x.iter().zip(y).map(|(&x, &y)| [self.pixel_x(x), self.pixel_y(y)])
    }

    pub fn draw(&self, shape: &Shape, color: RGBColor) -> Drawn<B> {
        let (frame, solid, faint) = (self.frame, color.to_rgba(), color.mix(AREA_OPACITY));
        match shape {
            Shape::Line { x, y, stroke } => {
                self.line(&thin::by_column(self.pixels(x, y)), *stroke, solid)?;
                if *stroke == Stroke::Marked { self.points(x, y, None, solid) } else { Ok(()) }
            }
            Shape::Band { x, low, high } => self.band(x, low, high, faint),
            Shape::Points { x, y, values } => self.points(x, y, values.as_ref().map(|values| &values[..]), solid),
            Shape::Heat { x, y, values } => self.heat(x, y, values),
            Shape::Level(level) => {
                self.line(&[frame.left, frame.right()].map(|x| [x, self.pixel_y(*level)]), Stroke::Dashed, solid)
            }
            Shape::Shade(spans) => {
                let mut merged: Vec<[f64; 2]> = Vec::new();
                for span in spans.iter().map(|span| span.map(|x| self.pixel_x(x).clamp(frame.left, frame.right()))) {
                    match merged.last_mut() {
                        Some(last) if (span[0] - last[1]).abs() < 1.0 => last[1] = span[1],
                        _ => merged.extend((span[0] < span[1]).then_some(span)),
                    }
                }
                merged
                    .iter()
                    .try_for_each(|span| self.canvas.rectangle([span[0], frame.top], [span[1], frame.bottom()], faint))
            }
        }
    }

    fn line(&self, points: &[Point], stroke: Stroke, color: RGBAColor) -> Drawn<B> {
        let paths = thin::clip(points, self.frame);
        if points.len() > TANGLE {
            let mut coverage = Coverage::new(self.frame, 1.0);
            paths.iter().for_each(|path| coverage.add_path(path));
            return self.fill(&coverage, color);
        }
        // A line that zigzags too fast to follow is drawn finer, and without dashes that nobody could see.
        let dense = paths.iter().map(|path| thin::length(path)).sum::<f64>() > 15.0 * self.frame.width;
        for path in &paths {
            if stroke == Stroke::Dashed && !dense {
                thin::dashes(path).iter().try_for_each(|dash| self.canvas.path(dash, color, LINE_WIDTH))?;
            } else {
                self.canvas.path(path, color, if dense { 1.0 } else { LINE_WIDTH })?;
            }
        }
        Ok(())
    }

    /// The envelope of the band in each column of pixels.
    fn band(&self, x: &[f64], low: &[f64], high: &[f64], color: RGBAColor) -> Drawn<B> {
        // Below a log axis, an edge lies on the frame.
        let edge = |value: f64| {
            if value <= 0.0 && self.y.share(value).is_nan() { self.frame.bottom() } else { self.pixel_y(value) }
        };
        let mut columns: Vec<[f64; 3]> = Vec::new();
        for ((&x, &low), &high) in x.iter().zip(low).zip(high) {
            let (low, high) = if low > high { (high, low) } else { (low, high) };
            let column = [self.pixel_x(x), edge(high), edge(low)];
            match columns.last_mut() {
                Some(last) if column[0] - last[0] < 1.0 => {
                    (last[1], last[2]) = (last[1].min(column[1]), last[2].max(column[2]))
                }
                _ => columns.push(column),
            }
        }
        for stretch in
            columns.split(|column| column.iter().any(|pixel| pixel.is_nan())).filter(|stretch| stretch.len() > 1)
        {
            let upper = stretch.iter().map(|column| [column[0], column[1]]);
            let outline: Vec<Point> = upper.chain(stretch.iter().rev().map(|column| [column[0], column[2]])).collect();
            self.canvas.polygon(thin::clip_polygon(outline, self.frame).into_iter(), color)?;
        }
        Ok(())
    }

    fn points(&self, x: &[f64], y: &[f64], values: Option<&[f64]>, color: RGBAColor) -> Drawn<B> {
        let shown = self.pixels(x, y).enumerate().filter(|&(_, point)| self.frame.contains(point));
        let (crowded, few) = (x.len() > CROWD, x.len() <= 60);
        let radius = if few || values.is_some() { DOT_RADIUS } else { DOT_RADIUS / 2.0 };
        let mut coverage = Coverage::new(self.frame, if values.is_some() { 1.4 * radius } else { 2.0 });
        for (index, point) in shown {
            if crowded && !(coverage.add(point) && values.is_some()) {
                continue;
            }
            if few {
                self.canvas.dot(point, radius + 0.75, WHITE.to_rgba())?;
            }
            let shade = values.zip(self.colors).map(|(values, scale)| scale.share(values[index]));
            self.canvas.dot(
                point,
                radius,
                shade.filter(|share| !share.is_nan()).map_or(color, |share| palette::shade(share).to_rgba()),
            )?;
        }
        if values.is_none() { self.fill(&coverage, color) } else { Ok(()) }
    }

    fn fill(&self, coverage: &Coverage, color: RGBAColor) -> Drawn<B> {
        coverage.runs().into_iter().try_for_each(|[corner, opposite]| self.canvas.rectangle(corner, opposite, color))
    }
}

/// Draws a sample of a mark in a legend, over the 20 pixels right of `at`.
pub(super) fn swatch<B: DrawingBackend>(canvas: &Canvas<B>, shape: &Shape, color: RGBColor, [x, y]: Point) -> Drawn<B> {
    let (line, middle, solid) = ([[x, y], [x + 20.0, y]], [x + 10.0, y], color.to_rgba());
    match shape {
        Shape::Line { stroke: Stroke::Solid, .. } => canvas.path(&line, solid, LINE_WIDTH),
        Shape::Line { stroke: Stroke::Marked, .. } => {
            canvas.path(&line, solid, LINE_WIDTH).and(canvas.dot(middle, DOT_RADIUS, solid))
        }
        Shape::Line { .. } | Shape::Level(_) => {
            thin::dashes(&line).iter().try_for_each(|dash| canvas.path(dash, solid, LINE_WIDTH))
        }
        Shape::Points { .. } => canvas.dot(middle, DOT_RADIUS, solid),
        _ => canvas.rectangle([x, y - 5.0], [x + 20.0, y + 5.0], color.mix(AREA_OPACITY)),
    }
}
