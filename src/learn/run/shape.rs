//! Set points for a motion that is known whole.

use super::Status;
use crate::learn::Model;
use crate::{Error, Result, words};

/// The set points for a motion.
#[derive(Debug, Clone)]
pub struct Shaped {
    /// A column for each that the model writes, with a row for each of the motion's.
    pub set_points: Vec<Vec<f64>>,
    /// The rows in which the limits changed them by more than a millionth of their range.
    pub clamped: usize,
    /// The rows in which the model was outside its data.
    pub outside: usize,
}

impl Model {
    /// The feasible set points that are nearest to what the model wants for a motion, from rest at its first row.
    /// `motion` has a column for each that [`Layout::given`](crate::learn::Layout::given) lists, and holds its last row.
    pub fn shape(&self, motion: &[&[f64]]) -> Result<Shaped> {
        self.check_feedforward()?;
        let mut unlimited = Self { limits: Vec::new(), ..self.clone() };
        unlimited.layout.lookahead = 0;
        let (rows, preview) = (motion.first().map_or(0, |column| column.len()), unlimited.layout.given());
        let held = |(column, (_, newest)): (&&[f64], &(&str, i32))| -> Vec<f64> {
            (0..rows as i32 + newest.max(&0))
                .map(|row| column[(row + newest.min(&0)).clamp(0, rows as i32 - 1) as usize])
                .collect()
        };
        let motion: Vec<Vec<f64>> = motion.iter().zip(&preview).map(held).collect();
        let mut at_rest = unlimited.runner()?;
        at_rest.step(&motion.iter().map(|column| &column[..column.len().min(1)]).collect::<Vec<_>>())?;

        let (mut runner, mut wanted, mut outside) = (unlimited.runner()?, vec![Vec::new(); at_rest.outputs().len()], 0);
        for row in 0..rows {
            let news =
                |column: &'_ Vec<f64>| if row == 0 { 0 } else { row + column.len() - rows }..=row + column.len() - rows;
            match runner.step(&motion.iter().map(|column| &column[news(column)]).collect::<Vec<_>>())? {
                Status::BadInput => {
                    return Err(Error::failed(format!("the model's set point is not finite in row {row}"))
                        .hint("give a motion of finite numbers near the model's data"));
                }
                status => outside += usize::from(status == Status::OutsideData),
            }
            wanted.iter_mut().zip(runner.outputs()).for_each(|(column, &value)| column.push(value));
        }
        let mut set_points = wanted.clone();
        for ((column, limits), &rest) in set_points.iter_mut().zip(&self.limits).zip(at_rest.outputs()) {
            *column = limits.nearest(self.dt.unwrap_or(1.0), limits.value().clamp(rest), std::mem::take(column))?;
        }
        let columns = || set_points.iter().zip(&wanted).zip(&self.scaling.targets);
        let is_changed = |row: &usize| {
            columns().any(|((kept, wanted), axis)| (kept[*row] - wanted[*row]).abs() > 2e-6 * axis.half_width)
        };
        Ok(Shaped { clamped: (0..rows).filter(is_changed).count(), set_points, outside })
    }

    /// Refuses a model that needs anything but the desired output.
    pub(crate) fn check_feedforward(&self) -> Result<()> {
        self.layout.steppable()?;
        if !self.is_inverse() {
            return Err(Error::invalid("this is a forward model, which gives outputs and not set points")
                .hint("give an inverse, from `learn_inverse` or `identify_inverse`")
                .argument("model"));
        }
        match self.layout.measured()[..] {
            [] => Ok(()),
            ref columns => Err(Error::invalid(format!("the model reads measurements of {}", words::list(columns)))
                .hint(
                    "only a model without feedback, as `learn_inverse` gives by default, can work ahead of the machine",
                )
                .argument("model")),
        }
    }
}
