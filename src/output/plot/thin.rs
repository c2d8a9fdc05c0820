//! Reducing any number of points to what a panel can show, and cutting lines to its frame and into dashes.

use super::canvas::{Frame, Point, between, distance};

/// The pixels on and off of a dashed line.
const DASH: [f64; 2] = [5.0, 3.5];

/// Of each run of points in one column of pixels, the first, the two extremes and the last. That keeps every spike.
pub(super) fn by_column(points: impl Iterator<Item = Point>) -> Vec<Point> {
    let mut kept: Vec<Point> = Vec::new();
    let mut run: Option<[(usize, Point); 4]> = None;
    let mut flush = |run: Option<[(usize, Point); 4]>| {
        let Some(mut run) = run else { return };
        run.sort_by_key(|&(index, _)| index);
        kept.extend(run.chunk_by(|a, b| a.0 == b.0).map(|same| same[0].1));
    };
    for (index, point) in points.enumerate() {
        let column = |point: Point| if (point[0] + point[1]).is_nan() { i64::MIN } else { point[0] as i64 };
        match &mut run {
            Some([first, top, bottom, last]) if column(first.1) == column(point) => {
                *last = (index, point);
                *top = if point[1] < top.1[1] { *last } else { *top };
                *bottom = if point[1] > bottom.1[1] { *last } else { *bottom };
            }
            _ => flush(run.replace([(index, point); 4])),
        }
    }
    flush(run);
    kept
}

/// The unbroken stretches of a line that lie inside a frame.
pub(super) fn clip(points: &[Point], frame: Frame) -> Vec<Vec<Point>> {
    let mut paths: Vec<Vec<Point>> = Vec::new();
    for stretch in points.split(|point| (point[0] + point[1]).is_nan()) {
        let mut joined = false;
        if let [alone] = *stretch
            && frame.contains(alone)
        {
            paths.push(vec![alone]);
        }
        for pair in stretch.windows(2) {
            let inside = shares_inside(pair[0], pair[1], frame);
            if let Some([enter, leave]) = inside {
                let end = between(pair[0], pair[1], leave);
                match paths.last_mut() {
                    Some(path) if joined => path.push(end),
                    _ => paths.push(vec![between(pair[0], pair[1], enter), end]),
                }
            }
            joined = inside.is_some_and(|[_, leave]| leave == 1.0);
        }
    }
    paths
}

/// Where a segment enters and leaves a frame, by the method of Liang and Barsky.
fn shares_inside(a: Point, b: Point, frame: Frame) -> Option<[f64; 2]> {
    let (mut enter, mut leave) = (0.0f64, 1.0f64);
    for (axis, low, high) in
        [(0, frame.left - 0.01, frame.right() + 0.01), (1, frame.top - 0.01, frame.bottom() + 0.01)]
    {
        let (first, second) = ((low - a[axis]) / (b[axis] - a[axis]), (high - a[axis]) / (b[axis] - a[axis]));
        (enter, leave) = (enter.max(first.min(second)), leave.min(first.max(second)));
    }
    (enter <= leave).then_some([enter, leave])
}

/// The length of a path in pixels.
pub(super) fn length(path: &[Point]) -> f64 {
    path.windows(2).map(|pair| distance(pair[0], pair[1])).sum()
}

/// A path cut into dashes.
pub(super) fn dashes(path: &[Point]) -> Vec<Vec<Point>> {
    let (mut pieces, mut left) = (vec![vec![path[0]]], DASH[0]);
    for pair in path.windows(2) {
        let (length, mut done) = (distance(pair[0], pair[1]), 0.0);
        while length - done > left {
            done += left;
            let cut = between(pair[0], pair[1], done / length);
            pieces.last_mut().into_iter().for_each(|piece| piece.push(cut));
            left = DASH[pieces.len() % 2];
            pieces.push(vec![cut]);
        }
        left -= length - done;
        pieces.last_mut().into_iter().for_each(|piece| piece.push(pair[1]));
    }
    pieces.into_iter().step_by(2).collect()
}

/// Which cells of a grid over a frame hold ink. A cloud or a tangle is drawn as runs of these.
pub(super) struct Coverage {
    frame: Frame,
    cell: f64,
    columns: usize,
    inked: Vec<bool>,
}

impl Coverage {
    pub fn new(frame: Frame, cell: f64) -> Self {
        let [columns, rows] = [frame.width, frame.height].map(|size| (size / cell) as usize + 1);
        Self { frame, cell, columns, inked: vec![false; columns * rows] }
    }

    /// Inks the cell of a point, and says whether it was blank.
    #[inline]
    pub fn add(&mut self, point: Point) -> bool {
        let (column, row) = ((point[0] - self.frame.left) / self.cell, (point[1] - self.frame.top) / self.cell);
        let index = row as usize * self.columns + (column as usize).min(self.columns - 1);
        self.inked.get_mut(index).is_some_and(|inked| !std::mem::replace(inked, true))
    }

    pub fn add_path(&mut self, path: &[Point]) {
        for pair in path.windows(2) {
            let steps =
                ((pair[1][0] - pair[0][0]).abs().max((pair[1][1] - pair[0][1]).abs()) / self.cell).ceil().max(1.0);
            let stride = 1.0 / steps;
            for step in 0..=steps as usize {
                self.add(between(pair[0], pair[1], step as f64 * stride));
            }
        }
    }

    /// Opposite corners of each run of inked cells in a row.
    pub fn runs(&self) -> Vec<[Point; 2]> {
        let corner = |column: usize, row: usize| {
            [self.frame.left + column as f64 * self.cell, self.frame.top + row as f64 * self.cell]
        };
        let mut runs = Vec::new();
        for (row, cells) in self.inked.chunks(self.columns).enumerate() {
            let mut column = 0;
            for run in cells.chunk_by(|a, b| a == b) {
                runs.extend(run[0].then(|| [corner(column, row), corner(column + run.len(), row + 1)]));
                column += run.len();
            }
        }
        runs
    }
}

/// The part of a polygon inside a frame, by the method of Sutherland and Hodgman.
pub(super) fn clip_polygon(mut outline: Vec<Point>, frame: Frame) -> Vec<Point> {
    for (axis, edge, inwards) in
        [(0, frame.left, 1.0), (0, frame.right(), -1.0), (1, frame.top, 1.0), (1, frame.bottom(), -1.0)]
    {
        let depth = |point: Point| inwards * (point[axis] - edge);
        let mut inside = Vec::new();
        for (&a, &b) in outline.iter().zip(outline.iter().cycle().skip(1)) {
            inside.extend((depth(a) >= 0.0).then_some(a));
            inside.extend(
                ((depth(a) < 0.0) != (depth(b) < 0.0)).then(|| between(a, b, depth(a) / (depth(a) - depth(b)))),
            );
        }
        outline = inside;
    }
    outline
}
