//! A spline from the control points of a uniform B-spline, which is linear in them and so easy to search over.

use std::sync::Arc;

use super::Spline;
use super::basis::{Basis, Curve};
use super::polynomial::TERMS;
use crate::signal::waveform::Shape;
use crate::signal::{Signal, positive};
use crate::{Error, Result};

impl Signal {
    /// The B-spline on evenly spaced knots with these control points for each channel. It has `degree` fewer
    /// segments than control points, and is at rest at an end where `degree` of them are equal.
    pub fn from_control_points(degree: usize, duration: f64, channels: &[Vec<f64>]) -> Result<Self> {
        let count = channels.first().map_or(0, Vec::len);
        let is_sound = |points: &Vec<f64>| points.len() == count && points.iter().all(|point| point.is_finite());
        if !(1..TERMS.min(count)).contains(&degree) || !channels.iter().all(is_sound) {
            return Err(Error::invalid(
                "a B-spline needs more finite control points than its degree, on every channel",
            ));
        }
        let (segments, duration) = (count - degree, positive("duration", duration)?);
        let evenly = |segments: usize| {
            let times = (0..=segments).map(|index| duration * (index as f64 / segments as f64)).collect();
            Basis { times: Arc::new(times), degree, continuity: degree - 1 }
        };
        // Far from its ends, a basis has the uniform functions.
        let (basis, long) = (evenly(segments), evenly(count + degree));
        let uniform = long.functions(degree);
        let (mut curves, mut waypoints) = (Vec::new(), Vec::new());
        for points in channels {
            let unclamped = Curve { basis: long.clone(), weights: points.clone() };
            let pieces: Vec<_> = (0..segments).map(|segment| unclamped.combine(segment, &uniform)).collect();
            let mut curve = Curve::from_pieces(&basis, &pieces);
            for end in [0..degree, segments..count] {
                if points[end.clone()].iter().all(|&point| point == points[end.start]) {
                    curve.weights[end.clone()].fill(points[end.start]);
                }
            }
            waypoints.push(pieces.iter().map(|piece| piece.at(0.0)).chain([curve.weights[count - 1]]).collect());
            curves.push(curve);
        }
        Ok(Self::new(Shape::Spline(Spline {
            curves,
            waypoints,
            minimize: degree.div_ceil(2),
            resting: 0,
            repair: None,
        })))
    }
}
