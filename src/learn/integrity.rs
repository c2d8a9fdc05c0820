//! Checks that the parts of a model fit together, which only a damaged file can make untrue.

use super::structure::slots_read;
use super::{Axis, Layout, Map, Model};
use crate::script::Tape;
use crate::signal::Limits;
use crate::{Error, Result};

impl Model {
    /// Refuses a model whose parts disagree in size or hold numbers that are not finite. Call it on one that was
    /// read from a file; every other method relies on it.
    pub fn check(&self) -> Result<()> {
        let layout = &self.layout;
        let (features, targets) = (layout.features.names.len(), layout.targets.names.len());
        Layout::check_parts(&layout.sources, &layout.features, &layout.targets)?;
        let axes = |axes: &[Axis], count: usize| {
            axes.len() == count && axes.iter().all(|axis| axis.centre.is_finite() && axis.half_width.is_normal())
        };
        let restores = layout.restore.iter().all(|restore| {
            (restore.writes.len(), restore.tape.outputs().len()) == (targets, targets)
                && slots_read(&restore.tape).all(|slot| slot < layout.sources.len() + targets)
                && restore.writes.iter().all(|write| write.shift.unsigned_abs() <= 100_000)
        });
        let map_fits = match &self.map {
            Map::Polynomial(polynomial, spread) => {
                spread.iter().all(|spread| spread.fits(polynomial))
                    && polynomial.sums.iter().all(|sum| {
                        sum.terms.len() == sum.coefficients.len()
                            && sum.terms.iter().all(|term| term.len() <= 20 && term.iter().all(|&f| f < features))
                            && sum.coefficients.iter().all(|coefficient| coefficient.is_finite())
                    })
            }
            Map::Network(network, posterior) => {
                network.architecture().inputs == features && posterior.iter().all(|posterior| posterior.fits(network))
            }
            Map::Gp(processes) => processes.iter().all(|process| process.fits(features)),
        };
        let mut tapes =
            [&layout.features.tape, &layout.targets.tape].into_iter().chain(layout.restore.iter().map(|r| &r.tape));
        let parts = [
            ("formulas", tapes.all(Tape::stands_alone)),
            ("structure", restores && layout.narx.iter().all(|narx| narx.outputs.len() == targets)),
            ("scaling", axes(&self.scaling.features, features) && axes(&self.scaling.targets, targets)),
            ("fitted function", map_fits && self.map.targets() == targets),
            ("sample time", self.dt.is_none_or(|dt| dt > 0.0 && dt.is_finite())),
            ("state at rest", self.rest.len() == layout.columns().len() && self.rest.iter().all(|v| v.is_finite())),
            ("range of data", self.extents.iter().all(|e| (e.features.len(), e.targets.len()) == (features, targets))),
            ("calibration", [0, targets].contains(&self.calibration.len())),
            (
                "limits",
                self.limits.is_empty() || Limits::new(self.limits.clone()).is_ok() && self.limits.len() == targets,
            ),
        ];
        match parts.iter().find(|(_, sound)| !sound) {
            Some((part, _)) => Err(Error::failed(format!("the model is damaged in its {part}")).hint("save it again")),
            None => Ok(()),
        }
    }
}
