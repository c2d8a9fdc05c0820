//! Limits at every instant, by cutting planes: find the true extrema, bound the curve around those that break a
//! limit, solve again, and repeat. Bounds on a fixed grid cost far more and still leak between its points.

use super::basis::Curve;
use super::polynomial::Polynomial;
use super::problem::Space;
use super::program::{Condition, Program};
use crate::Result;
use crate::math::quadratic::Failure;
use crate::signal::compliance::ROUNDING;
use crate::signal::limits::Bounds;
use crate::signal::{Interval, power};

/// Cuts lie this share of a limit inside it, so that the bulge between two cuts stays inside too.
const MARGIN: f64 = 1e-5;

/// A peak within this share of a limit is cut as well, as the next solve may push it over.
const NEAR: f64 = 0.05;

/// Where cuts go across the stretch that breaks a limit. The next bulge is about 36 times lower.
const SPREAD: [f64; 5] = [-2.0 / 3.0, -1.0 / 3.0, 0.0, 1.0 / 3.0, 2.0 / 3.0];

const ROUNDS: usize = 40;

/// The limit and the segment most to blame for there being no curve.
#[derive(Debug, Clone, Copy)]
pub(super) struct Obstacle {
    pub derivative: usize,
    pub segment: usize,
    /// Whether there is proof that no curve exists. Otherwise the solver only failed to find one.
    pub proven: bool,
}

/// The best curve inside the limits, or why there is none.
pub(super) type Outcome = Result<Curve, Obstacle>;

/// One side of one limit: sign · derivative ≤ level.
#[derive(Debug, Clone, Copy)]
struct Wall {
    derivative: usize,
    sign: f64,
    level: f64,
    /// The size against which margins and rounding are measured.
    scale: f64,
}

/// A local extremum near or past a wall.
struct Peak {
    wall: Wall,
    segment: usize,
    place: f64,
    /// How far it is past the wall, as a share of the wall's scale.
    excess: f64,
    /// The distance in local time over which it falls back to the wall.
    reach: f64,
}

/// The cheapest curve through `points` that keeps `bounds`, given the cheapest that need not.
pub(super) fn confine(space: &Space, unbounded: &Curve, points: &[f64], bounds: &Bounds) -> Result<Outcome> {
    if let Some(obstacle) = plain_obstacle(space, points, bounds) {
        return Ok(Err(obstacle));
    }
    let walls = walls(unbounded, points, bounds);
    let found = peaks(space, &walls, |segment| unbounded.piece(segment));
    if found.iter().all(|peak| peak.excess <= ROUNDING) {
        return Ok(Ok(unbounded.clone()));
    }
    let program = Program::new(space)?;
    let base = program.pinned(unbounded.refined(&space.basis).weights, points);
    let search = CuttingPlanes { program, base, points, walls };
    // Where the limits leave no room at all, as for a curve that may not fall between equal waypoints, the margin
    // itself is the obstacle.
    Ok(search.run(MARGIN).or_else(|obstacle| if search.can_be_flat() { search.run(0.0) } else { Err(obstacle) }))
}

/// A waypoint outside the value limit, or else the segment whose mean velocity or acceleration is furthest outside its
/// limit.
fn plain_obstacle(space: &Space, points: &[f64], bounds: &Bounds) -> Option<Obstacle> {
    if let Some(index) = points.iter().position(|&point| !bounds[0].contains(point)) {
        return Some(Obstacle { derivative: 0, segment: index.saturating_sub(1), proven: true });
    }
    let (last, span) = (points.len() - 1, |segment: usize| space.basis.span(segment));
    let mean = |segment: usize| (points[segment + 1] - points[segment]) / span(segment);
    // Around a knot, some instant has twice the second divided difference for its acceleration. An end at rest counts
    // as a segment of no length and no velocity.
    let turn = |knot: usize| {
        let [before, after] = [knot.checked_sub(1), (knot < last).then_some(knot)];
        let [(from, first), (to, second)] = [before, after].map(|side| side.map_or((0.0, 0.0), |s| (mean(s), span(s))));
        let segment = if from.abs() > to.abs() { before } else { after.or(before) };
        (segment.unwrap_or(0), 2.0 * (to - from) / (first + second))
    };
    let knots = if space.resting >= 1 { 0..last + 1 } else { 1..last };
    let turns = knots.filter(|_| space.basis.continuity >= 1).map(turn).collect();
    [(1, (0..last).map(|segment| (segment, mean(segment))).collect::<Vec<_>>()), (2, turns)].into_iter().find_map(
        |(derivative, needs)| {
            let excess =
                |&(_, need): &(usize, f64)| (need - bounds[derivative].clamp(need)).abs() - ROUNDING * need.abs();
            let worst = needs.iter().rev().max_by(|a, b| excess(a).total_cmp(&excess(b)))?;
            (excess(worst) > 0.0).then_some(Obstacle { derivative, segment: worst.0, proven: true })
        },
    )
}

fn walls(unbounded: &Curve, points: &[f64], bounds: &Bounds) -> Vec<Wall> {
    let range = Interval::around(points);
    let mean_span = (unbounded.basis.times[points.len() - 1] - unbounded.basis.times[0]) / (points.len() - 1) as f64;
    let mut walls = Vec::new();
    for (derivative, bound) in bounds.iter().enumerate() {
        // An offset far above the range leaves fewer digits for the shape.
        let typical = (range.width() + 1e-5 * range.magnitude()) / power(mean_span, derivative);
        for (sign, level) in [(1.0, bound.high), (-1.0, -bound.low)] {
            let scale = if derivative > 0 && level > 0.0 { level } else { typical.max(f64::MIN_POSITIVE) };
            walls.extend(level.is_finite().then_some(Wall { derivative, sign, level, scale }));
        }
    }
    walls
}

fn peaks(space: &Space, walls: &[Wall], piece: impl Fn(usize) -> Polynomial) -> Vec<Peak> {
    let highest = walls.last().map_or(0, |wall| wall.derivative);
    let mut peaks = Vec::new();
    for segment in 0..space.basis.segments() {
        piece(segment).for_each_derivative(highest, |order, derivative, turns| {
            let stretch = power(space.basis.span(segment), order);
            for &wall in walls.iter().filter(|wall| wall.derivative == order) {
                let height = |index: usize| turns.get(index).map(|&place| wall.sign * derivative.at(place));
                for (index, &place) in turns.iter().enumerate() {
                    let above = wall.sign * derivative.at(place) - wall.level * stretch;
                    let excess = above / (wall.scale * stretch);
                    if excess > -NEAR
                        && height(index) >= height(index.wrapping_sub(1))
                        && height(index) >= height(index + 1)
                    {
                        let reach = (2.0 * above / derivative.derivative(2).at(place)).abs().sqrt().min(0.5);
                        peaks.push(Peak { wall, segment, place, excess, reach });
                    }
                }
            }
        });
    }
    peaks
}

struct CuttingPlanes<'a> {
    program: Program<'a>,
    base: Curve,
    points: &'a [f64],
    walls: Vec<Wall>,
}

impl CuttingPlanes<'_> {
    fn run(&self, margin: f64) -> Outcome {
        let (program, space) = (&self.program, self.program.space);
        let (equations, mut cuts, mut blame) = self.contacts();
        let mut curve = self.base.clone();
        let mut obstacle = Obstacle { derivative: 0, segment: 0, proven: false };
        for _ in 0..ROUNDS {
            let peaks = peaks(space, &self.walls, |segment| curve.combine(segment, &program.functions[segment]));
            match peaks.iter().max_by(|a, b| a.excess.total_cmp(&b.excess)).filter(|peak| peak.excess > ROUNDING) {
                Some(worst) => {
                    obstacle = Obstacle { derivative: worst.wall.derivative, segment: worst.segment, proven: false }
                }
                None if program.passes_through(&curve, self.points) => return Ok(curve),
                // Solving again from here removes what the solver left of the waypoints' residual.
                None => {
                    curve = program.solve(&curve, &[], &equations, &[]).map_err(|_| obstacle)?;
                    continue;
                }
            }
            for peak in peaks.iter().filter(|peak| peak.excess > ROUNDING || peak.excess < -2.0 * MARGIN) {
                let spread = if peak.excess > 0.0 { &SPREAD[..] } else { &[0.0] };
                let mut places: Vec<f64> =
                    spread.iter().map(|side| (peak.place + side * peak.reach).clamp(0.0, 1.0)).collect();
                places.dedup();
                for cut in places.into_iter().filter_map(|place| self.cut(peak.wall, peak.segment, place, margin)) {
                    cuts.push(cut);
                    blame.push(Obstacle { derivative: cut.derivative, segment: cut.segment, proven: true });
                }
            }
            curve = program.solve(&self.base, &[], &equations, &cuts).map_err(|failure| match failure {
                Failure::Infeasible(cut) => blame[cut],
                Failure::Stalled => obstacle,
            })?;
        }
        Err(obstacle)
    }

    /// The ceiling at one place, unless a waypoint or an end fixes the curve there.
    fn cut(&self, wall: Wall, segment: usize, place: f64, margin: f64) -> Option<Condition> {
        let mut margin = margin * wall.scale;
        for (knot, distance) in [(segment, place), (segment + 1, 1.0 - place)] {
            match self.room(wall, knot) {
                Some(_) if distance < 1e-6 => return None,
                // The curve has to come this close to the wall at the knot, so the margin tapers off towards it.
                Some(room) if room < 2.0 * MARGIN * wall.scale => {
                    margin *= power(distance, self.program.space.resting + 2)
                }
                _ => {}
            }
        }
        let target = (wall.level - margin) * power(self.program.space.basis.span(segment), wall.derivative);
        Some(Condition { segment, place, derivative: wall.derivative, sign: wall.sign, target })
    }

    /// The distance from a wall at a knot, where a waypoint or an end condition fixes it.
    fn room(&self, wall: Wall, knot: usize) -> Option<f64> {
        let rests = (knot == 0 || knot == self.points.len() - 1) && wall.derivative <= self.program.space.resting;
        if wall.derivative == 0 {
            Some(wall.level - wall.sign * self.points[knot])
        } else {
            rests.then_some(wall.level)
        }
    }

    /// The waypoints' equations, and what follows from touching a wall at a knot: the curve is level there if it goes
    /// on smoothly, and its first free derivative leads away from the wall. Cuts alone would only creep up on this.
    fn contacts(&self) -> (Vec<Condition>, Vec<Condition>, Vec<Obstacle>) {
        let (space, last) = (self.program.space, self.points.len() - 1);
        let (mut equations, mut cuts, mut blame) = (self.program.waypoints(self.points), Vec::new(), Vec::new());
        for (&wall, knot) in self.walls.iter().flat_map(|wall| (0..=last).map(move |knot| (wall, knot))) {
            if self.room(wall, knot) != Some(0.0) {
                continue;
            }
            let (segment, place) = if knot < last { (knot, 0.0) } else { (knot - 1, 1.0) };
            let mut away = Condition { segment, place, derivative: space.resting + 1, sign: wall.sign, target: 0.0 };
            if knot == last {
                away.sign *= power(-1.0, away.derivative - wall.derivative);
            } else if knot > 0 {
                if space.basis.continuity == 0 {
                    continue;
                }
                equations.push(Condition { derivative: 1, ..away });
                away.derivative = 2;
            }
            cuts.push(away);
            blame.push(Obstacle { derivative: wall.derivative, segment, proven: true });
        }
        (equations, cuts, blame)
    }

    /// Whether the curve may have to run along a wall.
    fn can_be_flat(&self) -> bool {
        let touches = |wall: Wall| (0..self.points.len()).any(|knot| self.room(wall, knot) == Some(0.0));
        self.walls.iter().any(|&wall| touches(wall) || (wall.derivative > 0 && wall.level == 0.0))
    }
}
