//! A structure with all its columns known: sources, then one tape to the features and one to the targets.

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use super::{Narx, Restore, Source};
use crate::caps::Cap;
use crate::script::{Builder, Op, Reg, Tape};
use crate::{Error, Result};

/// Rows between the oldest and the newest sample that a structure reads.
pub(super) const SPAN: Cap = Cap {
    what: "rows between a structure's oldest and newest sample",
    most: 100_000,
    remedy: "use fewer lags, or `resample` the log at a lower rate",
};
inventory::submit!(SPAN);

/// Features of one structure.
pub(super) const FEATURES: Cap =
    Cap { what: "features", most: 2000, remedy: "use fewer lags, or `resample` the log at a lower rate" };
inventory::submit!(FEATURES);

/// Named functions of a layout's sources.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Stage {
    /// One name for each output of the tape.
    pub names: Vec<String>,
    /// Its input slots are the sources.
    pub tape: Tape,
}

/// Which numbers go into a learner, which come out, and how its predictions become columns again.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Layout {
    /// The shifted and filtered columns.
    pub sources: Vec<Source>,
    /// What the learner is given.
    pub features: Stage,
    /// What it predicts.
    pub targets: Stage,
    /// The way back from predictions to columns. Without it the model predicts but cannot be stepped.
    pub restore: Option<Restore>,
    /// Whether tracking reads the desired output at every shift. If not, shifts up to 0 read the measured output.
    pub feedforward: bool,
    /// The lags, if it is a NARX structure.
    pub narx: Option<Narx>,
}

impl Stage {
    /// Hands these sources on unchanged.
    pub fn picking(picks: impl IntoIterator<Item = (String, usize)>) -> Self {
        let mut tape = Builder::default();
        let named: Vec<(String, Reg)> = picks.into_iter().map(|(name, source)| (name, tape.input(source))).collect();
        Self::of(&tape, named)
    }

    /// The stage that computes these registers of a tape under construction.
    pub fn of(tape: &Builder, named: impl IntoIterator<Item = (String, Reg)>) -> Self {
        let (names, registers): (Vec<String>, Vec<Reg>) = named.into_iter().unzip();
        Self { names, tape: tape.finish(&registers) }
    }

    /// The sources that one output depends on.
    pub fn reads(&self, output: usize) -> impl Iterator<Item = usize> {
        let mut builder = Builder::default();
        let inputs: Vec<Reg> =
            (0..=slots_read(&self.tape).max().unwrap_or(0)).map(|slot| builder.input(slot)).collect();
        let alone = builder.inline(&self.tape, &inputs)[output];
        slots_read(&builder.finish(&[alone])).collect::<Vec<_>>().into_iter()
    }

    /// The source that an output hands on unchanged, if it does.
    pub fn picked(&self, output: usize) -> Option<usize> {
        picked(&self.tape, output)
    }
}

/// The input slot that an output of a tape hands on unchanged, if it does.
pub(crate) fn picked(tape: &Tape, output: usize) -> Option<usize> {
    if let Op::Input(slot) = tape.ops()[tape.outputs()[output].0 as usize] { Some(slot as usize) } else { None }
}

/// The input slots that a tape reads.
pub(crate) fn slots_read(tape: &Tape) -> impl Iterator<Item = usize> + '_ {
    tape.ops().iter().filter_map(|op| if let Op::Input(slot) = op { Some(*slot as usize) } else { None })
}

impl Layout {
    /// A layout that can be stepped if each target is affine in a newest sample of its own, as `y[1]`,
    /// `(y[1] - y)/dt` and `u - y[3]` are.
    pub fn new(sources: Vec<Source>, features: Stage, targets: Stage) -> Result<Self> {
        Self::check_parts(&sources, &features, &targets)?;
        let restore = Restore::solve(&sources, &features, &targets);
        Ok(Self { sources, features, targets, restore, feedforward: false, narx: None })
    }

    pub(crate) fn check_parts(sources: &[Source], features: &Stage, targets: &Stage) -> Result<()> {
        FEATURES.check(features.names.len().max(targets.names.len()) as f64)?;
        let fits = |stage: &Stage| {
            stage.names.len() == stage.tape.outputs().len() && slots_read(&stage.tape).all(|slot| slot < sources.len())
        };
        if !fits(features) || !fits(targets) {
            return Err(Error::invalid("a structure's formulas do not match its columns and names"));
        }
        if features.names.is_empty() || targets.names.is_empty() || sources.is_empty() {
            return Err(Error::invalid("a structure needs at least one feature and one target, made from columns"));
        }
        let sound = |source: &Source| {
            source.pole.abs() < 1.0 && !source.weights.is_empty() && source.weights.iter().all(|w| w.is_finite())
        };
        if let Some(source) = sources.iter().find(|source| !sound(source)) {
            return Err(Error::invalid(format!("the filter on `{}` is empty, unstable or not finite", source.column)));
        }
        let reach = |source: &Source| f64::from(source.first).abs() + source.weights.len() as f64;
        SPAN.check(sources.iter().map(reach).fold(0.0, f64::max)).map(drop)
    }

    /// An inverse without feedback: named filters over the desired outputs in, and each of `inputs` now out.
    pub fn filter_bank(filters: Vec<(String, Source)>, inputs: &[String]) -> Result<Self> {
        let (names, mut sources): (Vec<String>, Vec<Source>) = filters.into_iter().unzip();
        let targets = Stage::picking(inputs.iter().cloned().zip(sources.len()..));
        sources.extend(inputs.iter().map(|input| Source::tap(input, 0)));
        let layout = Self::new(sources, Stage::picking(names.into_iter().zip(0..)), targets)?;
        Ok(Self { feedforward: true, ..layout })
    }

    /// Every column that is read or written, in the order of first use. Histories are numbered like this.
    pub fn columns(&self) -> IndexSet<&str> {
        let written = self.restore.iter().flat_map(|restore| &restore.writes).map(|write| write.column.as_str());
        self.sources.iter().map(|source| source.column.as_str()).chain(written).collect()
    }

    /// The oldest and the newest shift that any source reads.
    pub fn span(&self) -> (i32, i32) {
        let oldest = self.sources.iter().map(|source| source.first).min();
        (oldest.unwrap_or(0), self.sources.iter().map(Source::last).max().unwrap_or(0))
    }

    /// The oldest and the newest shift of a history that holds now and all that a step reads or writes.
    pub fn reach(&self) -> (i32, i32) {
        let (oldest, newest) = self.span();
        let written = self.restore.iter().flat_map(|restore| &restore.writes).map(|write| write.shift);
        written.chain([0]).fold((oldest, newest), |(oldest, newest), shift| (oldest.min(shift), newest.max(shift)))
    }

    /// The number of a column in [`Self::columns`].
    pub(crate) fn column_number(&self, name: &str) -> usize {
        self.columns().get_index_of(name).unwrap_or_default()
    }

    /// The columns that a step reads but does not write, each with the newest shift at which it is read.
    pub fn given(&self) -> Vec<(&str, i32)> {
        let written = |column: &str| self.restore.iter().flat_map(|r| &r.writes).any(|write| write.column == column);
        let newest = |column: &str| self.sources.iter().filter(|s| s.column == column).map(Source::last).max();
        self.columns().into_iter().filter(|c| !written(c)).filter_map(|c| Some((c, newest(c)?))).collect()
    }

    /// How many future samples of the given columns a step needs.
    pub fn preview(&self) -> usize {
        self.given().iter().map(|&(_, newest)| newest.max(0) as usize).max().unwrap_or(0)
    }

    /// The way back from predictions to columns, or why there is none.
    pub fn steppable(&self) -> Result<&Restore> {
        self.restore.as_ref().ok_or_else(|| {
            Error::invalid("this model predicts one step only: its targets do not each give a column's next value")
                .hint(
                    "in `to:`, give each target one column that is newer than in `from:`, \
                     as in `s.y[1]` or `(s.y[1] - s.y) / dt`",
                )
        })
    }
}
