//! Where each panel, title, label and legend goes.

use plotters::prelude::{ChartBuilder, Color as _, DrawingBackend, RGBColor, WHITE};
use plotters::style::text_anchor::HPos;

use super::axis::Scale;
use super::canvas::{Canvas, Drawn, Frame, Point, fitted, text_width};
use super::marks::{View, swatch};
use super::{Axis, Color, Figure, Mark, Panel, Shape, heat, palette};

pub(super) const TICK_SIZE: f64 = 10.5;
pub(super) const LABEL_SIZE: f64 = 11.5;
const TITLE_SIZE: f64 = 13.0;

/// The height of a line of text.
const LINE: f64 = 17.0;

/// The space around each panel.
const GAP: f64 = 7.0;

const LEGEND_ROWS: f64 = 4.0;
const GRID: RGBColor = RGBColor(228, 228, 228);

/// A panel with its scales and legend worked out.
struct Planned<'a> {
    panel: &'a Panel,
    x: Scale,
    y: Scale,
    /// The scale and the label of the colour bar.
    bar: Option<(Scale, &'a str)>,
    legend: Vec<Entry<'a>>,
}

/// A label in a legend, and its place from the legend's top left.
struct Entry<'a> {
    label: &'a str,
    text: String,
    place: Point,
}

impl Figure {
    /// Its width and height in pixels.
    pub fn size(&self) -> [f64; 2] {
        let (columns, rows) = self.grid();
        let width = if columns == 1 { 640.0 } else { (360.0 * columns as f64).min(2400.0) };
        let each = if self.panels.len() == 1 {
            400.0
        } else if columns == 1 {
            200.0
        } else {
            270.0
        };
        [self.width.unwrap_or(width).round(), self.height.unwrap_or(each * rows as f64 + self.title_height()).round()]
    }

    fn grid(&self) -> (usize, usize) {
        (self.columns.min(self.panels.len()), self.panels.len().div_ceil(self.columns))
    }

    fn title_height(&self) -> f64 {
        if self.title.is_empty() { 0.0 } else { LINE + GAP }
    }

    pub(super) fn draw<B: DrawingBackend>(&self, canvas: &Canvas<B>) -> Drawn<B> {
        let ([width, height], (columns, rows)) = (self.size(), self.grid());
        canvas.area.fill(&WHITE)?;
        canvas.text(
            &fitted(&self.title, TITLE_SIZE, width),
            [width / 2.0, GAP + LINE / 2.0],
            TITLE_SIZE,
            HPos::Center,
        )?;
        let cell = [width / columns as f64, (height - self.title_height()) / rows as f64];
        let plans: Vec<Planned> = self.panels.iter().map(|panel| Planned::new(panel, cell)).collect();
        // Frames line up along each row and each column, and all rows are equally tall.
        let most = |plans: &mut dyn Iterator<Item = &Planned>, side: usize| {
            plans.map(|plan| plan.margins()[side]).fold(0.0, f64::max)
        };
        let outside: Vec<[f64; 2]> =
            plans.chunks(columns).map(|row| [1, 3].map(|side| most(&mut row.iter(), side))).collect();
        let tall = (cell[1] - outside.as_flattened().iter().sum::<f64>() / rows as f64).max(10.0);
        let mut top = self.title_height();
        for (row, [above, below]) in plans.chunks(columns).zip(outside) {
            for (column, plan) in row.iter().enumerate() {
                let [left, right] = [0, 2].map(|side| most(&mut plans.iter().skip(column).step_by(columns), side));
                let edge = column as f64 * cell[0];
                let frame = Frame {
                    left: edge + left,
                    top: top + above,
                    width: (cell[0] - left - right).max(10.0),
                    height: tall,
                };
                plan.draw(canvas, frame, [edge + GAP, top + GAP], cell[0] - 2.0 * GAP)?;
            }
            top += above + tall + below;
        }
        canvas.area.present()
    }
}

impl<'a> Planned<'a> {
    fn new(panel: &'a Panel, [width, height]: [f64; 2]) -> Self {
        let shapes = || panel.marks.iter().map(|mark| &mark.shape);
        let (mut xs, mut ys): (Vec<_>, Vec<_>) =
            (shapes().flat_map(Shape::xs).collect(), shapes().flat_map(Shape::ys).collect());
        let cells = |shape: &Shape| match shape {
            Shape::Heat { x, y, .. } => Some([heat::borders(x, panel.x.log), heat::borders(y, panel.y.log)]),
            _ => None,
        };
        let borders: Vec<[Vec<f64>; 2]> = shapes().filter_map(cells).collect();
        xs.extend(borders.iter().map(|borders| &borders[0][..]));
        ys.extend(borders.iter().map(|borders| &borders[1][..]));
        let padding = if borders.is_empty() { 0.05 } else { 0.0 };
        let has_dots = shapes()
            .any(|shape| matches!(shape, Shape::Points { .. } | Shape::Line { stroke: super::Stroke::Marked, .. }));
        let y = Scale::fit(&panel.y, &ys, padding).with_ticks((height - 60.0) / 45.0);
        let x = Scale::fit(&panel.x, &xs, if has_dots { 0.6 * padding } else { 0.0 }).with_ticks((width - 70.0) / 60.0);
        let room = (width - 70.0) / (1.5 * widest(&x) + 12.0);
        let x = if x.ticks.len() as f64 > room { x.with_ticks(room / 1.3) } else { x };
        let values: Vec<&[f64]> = shapes().filter_map(Shape::values).collect();
        let bar = panel.marks.iter().find(|mark| mark.shape.values().is_some());
        let bar = bar.map(|mark| (Scale::fit(&Axis::default(), &values, 0.0).with_ticks(5.0), &mark.label[..]));
        let mut plan = Self { panel, x, y, bar, legend: Vec::new() };
        plan.legend = legend(&panel.marks, width - plan.margins()[0] - GAP);
        plan
    }

    /// The space that it needs left of, above, right of and below its frame.
    fn margins(&self) -> [f64; 4] {
        let line = |text: &str| if text.is_empty() { 0.0 } else { LINE };
        let legend = self.legend.last().map_or(0.0, |entry| entry.place[1] + LINE);
        let overhang = self.x.ticks.last().map_or(0.0, |tick| text_width(&tick.1, TICK_SIZE) / 2.0);
        let bar = self.bar.as_ref().map_or(overhang, |(scale, label)| heat::bar_width(scale, label));
        [
            line(&self.panel.y.label) + widest(&self.y) + 8.0,
            line(&self.panel.title) + legend + 3.0,
            bar,
            line(&self.panel.x.label) + LINE,
        ]
        .map(|margin| margin + GAP)
    }

    fn draw<B: DrawingBackend>(&self, canvas: &Canvas<B>, frame: Frame, corner: Point, room: f64) -> Drawn<B> {
        let (panel, middle) = (self.panel, [frame.left + frame.width / 2.0, frame.top + frame.height / 2.0]);
        let across = |text: &str, size: f64| fitted(text, size, 2.0 * (corner[0] + room + GAP - middle[0]));
        canvas.text(
            &across(&panel.title, LABEL_SIZE + 0.5),
            [middle[0], corner[1] + LINE / 2.0],
            LABEL_SIZE + 0.5,
            HPos::Center,
        )?;
        canvas.text(
            &across(&panel.x.label, LABEL_SIZE),
            [middle[0], frame.bottom() + 1.65 * LINE],
            LABEL_SIZE,
            HPos::Center,
        )?;
        let y_label = fitted(&panel.y.label, LABEL_SIZE, frame.height + 2.0 * LINE);
        canvas.upright_text(&y_label, [corner[0] + LINE / 2.5, middle[1]], LABEL_SIZE)?;
        self.draw_axes(canvas, frame)?;
        let view = View { canvas, frame, x: &self.x, y: &self.y, colors: self.bar.as_ref().map(|bar| &bar.0) };
        let mut marks: Vec<(&Mark, RGBColor)> = panel.marks.iter().zip(palette::assign(&panel.marks)).collect();
        // Areas go under every line.
        marks.sort_by_key(|(mark, _)| !matches!(mark.shape, Shape::Heat { .. } | Shape::Shade(_) | Shape::Band { .. }));
        marks.iter().try_for_each(|(mark, color)| view.draw(&mark.shape, *color))?;
        let legend_top = frame.top - 3.0 - self.legend.last().map_or(0.0, |entry| entry.place[1] + LINE);
        for entry in &self.legend {
            let [x, y] = [frame.left + entry.place[0], legend_top + entry.place[1] + LINE / 2.0];
            for (mark, color) in marks.iter().filter(|(mark, _)| mark.label == entry.label && !entry.label.is_empty()) {
                swatch(canvas, &mark.shape, *color, [x, y])?;
            }
            canvas.text(&entry.text, [x + 25.0, y], TICK_SIZE, HPos::Left)?;
        }
        self.bar.as_ref().map_or(Ok(()), |(scale, label)| heat::draw_bar(canvas, frame, scale, label))
    }

    fn draw_axes<B: DrawingBackend>(&self, canvas: &Canvas<B>, frame: Frame) -> Drawn<B> {
        let [left, top, right, bottom] =
            [frame.left, frame.top, frame.right(), frame.bottom()].map(|edge| canvas.units(edge));
        let (beside, below) = (canvas.units(widest(&self.y) + 8.0), canvas.units(LINE));
        let area =
            canvas.area.clone().shrink((left - beside, top), (right - left + beside + 1, bottom - top + below + 1));
        let (available, needed) = (area.dim_in_pixel(), (beside as u32 + 1, below as u32 + 1));
        if available.0 <= needed.0 || available.1 <= needed.1 {
            return Ok(());
        }
        ChartBuilder::on(&area)
            .y_label_area_size(beside)
            .x_label_area_size(below)
            .build_cartesian_2d(self.x.clone(), self.y.clone())?
            .configure_mesh()
            .bold_line_style(GRID.stroke_width(canvas.units(0.7) as u32))
            .axis_style(Color::BLACK.rgb().stroke_width(canvas.units(0.8) as u32))
            .set_all_tick_mark_size(canvas.units(3.0))
            .label_style(canvas.font(TICK_SIZE))
            .draw()
    }
}

fn widest(scale: &Scale) -> f64 {
    scale.ticks.iter().map(|tick| text_width(&tick.1, TICK_SIZE)).fold(0.0, f64::max)
}

/// The labels in rows above the frame, where they hide no data. What does not fit is counted in a last entry.
fn legend(marks: &[Mark], width: f64) -> Vec<Entry<'_>> {
    let labelled = marks.iter().filter(|mark| !mark.label.is_empty() && mark.shape.values().is_none());
    let labels: indexmap::IndexSet<&str> = labelled.map(|mark| &mark.label[..]).collect();
    let (mut entries, mut place): (Vec<Entry>, _) = (Vec::new(), [0.0, 0.0]);
    for (index, &label) in labels.iter().enumerate() {
        let text = fitted(label, TICK_SIZE, width - 25.0);
        let needed = 25.0 + text_width(&text, TICK_SIZE);
        if place[0] > 0.0 && place[0] + needed > width {
            place = [0.0, place[1] + LINE];
        }
        if let Some(last) = entries.last_mut().filter(|_| place[1] >= LEGEND_ROWS * LINE) {
            (last.label, last.text) = ("", format!("+{}", labels.len() - index + 1));
            break;
        }
        entries.push(Entry { label, text, place });
        place[0] += needed + 12.0;
    }
    entries
}
