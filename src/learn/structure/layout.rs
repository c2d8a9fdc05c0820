//! A structure with all its columns known.
//!
//! In each row, windows of the columns give the sources z. With the states s that the row before has left, tapes then
//! give the features and the targets of that row, and the states for the next. Their slots are z, and then s.

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use super::{Bank, Narx, Restore, Source, Write};
use crate::caps::Cap;
use crate::script::Tape;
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

/// What a layout remembers from row to row, beside the samples in its windows.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct States {
    /// The states at which columns that have never changed leave it. Its slots are the sources alone.
    pub rest: Tape,
    /// The states that this row leaves.
    pub next: Tape,
}

/// Named functions of a layout's sources and states.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Stage {
    /// One name for each output of the tape.
    pub names: Vec<String>,
    /// The code.
    pub tape: Tape,
}

/// Which numbers go into a learner, which come out, and how its predictions become columns again.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Layout {
    /// The shifted columns, and windows of them.
    pub sources: Vec<Source>,
    /// Recursive filters, and operators with a memory.
    pub states: States,
    /// What the learner is given.
    pub features: Stage,
    /// What it predicts.
    pub targets: Stage,
    /// The way back from predictions to columns. Without it the model predicts but cannot be stepped.
    pub restore: Option<Restore>,
    /// Whether tracking reads the desired output at every shift. If not, shifts up to 0 read the measured output.
    pub feedforward: bool,
    /// The samples by which a run predicts ahead of its output, so that its limits can be kept with foresight.
    pub lookahead: usize,
    /// The lags, if it is a NARX structure.
    pub narx: Option<Narx>,
    /// The filters, if it is the default inverse.
    pub bank: Option<Bank>,
}

impl Layout {
    /// A layout that can be stepped if each target is affine in a newest sample of its own, as `y[1]`,
    /// `(y[1] - y)/dt` and `u - y[3]` are.
    pub fn new(sources: Vec<Source>, states: States, features: Stage, targets: Stage) -> Result<Self> {
        let (restore, narx, bank) = (None, None, None);
        let layout = Self { sources, states, features, targets, restore, feedforward: false, lookahead: 0, narx, bank };
        layout.check()?;
        Ok(Self { restore: Restore::solve(&layout), ..layout })
    }

    /// Refuses parts that do not fit together.
    pub(crate) fn check(&self) -> Result<()> {
        let Self { sources, states, features, targets, .. } = self;
        FEATURES.check(features.names.len().max(targets.names.len()).max(states.next.outputs().len()) as f64)?;
        let fits = |tape: &Tape, outputs: usize, slots: usize| tape.outputs().len() == outputs && tape.slots() <= slots;
        let count = targets.names.len();
        let restores =
            |restore: &Restore| restore.writes.len() == count && fits(&restore.tape, count, self.slots() + count);
        if ![features, targets].iter().all(|stage| fits(&stage.tape, stage.names.len(), self.slots()))
            || !fits(&states.rest, states.next.outputs().len(), sources.len())
            || states.next.slots() > self.slots()
            || !self.restore.iter().all(restores)
        {
            return Err(Error::invalid("a structure's formulas do not match its columns and names"));
        }
        if features.names.is_empty() || targets.names.is_empty() || sources.is_empty() {
            return Err(Error::invalid("a structure needs at least one feature and one target, made from columns"));
        }
        let sound = |source: &Source| !source.weights.is_empty() && source.weights.iter().all(|w| w.is_finite());
        if let Some(source) = sources.iter().find(|source| !sound(source)) {
            return Err(Error::invalid(format!("the filter on `{}` is empty or not finite", source.column)));
        }
        let read = sources.iter().map(|source| f64::from(source.first).abs() + source.weights.len() as f64);
        let written = self.writes().iter().map(|write| f64::from(write.shift).abs());
        SPAN.check(read.chain(written).fold(self.lookahead as f64, f64::max)).map(drop)
    }

    /// How many slots its tapes have: the sources, and then the states.
    pub fn slots(&self) -> usize {
        self.sources.len() + self.states.next.outputs().len()
    }

    /// The samples that a step produces; none if it cannot be stepped.
    pub fn writes(&self) -> &[Write] {
        self.restore.as_ref().map_or(&[], |restore| &restore.writes)
    }

    /// The rows at each end of an episode whose features would rest on guesses.
    pub(crate) fn margin(&self) -> usize {
        let (oldest, newest) = self.reach();
        self.bank.as_ref().map_or(newest.max(-oldest) as usize, Bank::margin)
    }

    /// The columns from which the features and the states are made.
    pub(crate) fn feature_columns(&self) -> IndexSet<&str> {
        let read = self.features.tape.slots_read().chain(self.states.next.slots_read());
        read.filter_map(|slot| Some(self.sources.get(slot)?.column.as_str())).collect()
    }

    /// For each feature, how likely a nonlinearity is to depend on it, up to 1.
    pub(crate) fn relevance(&self) -> Vec<f64> {
        self.bank.as_ref().map_or_else(|| vec![1.0; self.features.names.len()], Bank::relevance)
    }

    /// The sources that a step reads.
    pub(crate) fn sources_read<'a>(&'a self, restore: &'a Restore) -> impl Iterator<Item = &'a Source> {
        let tapes = [&self.features.tape, &self.states.rest, &self.states.next, &restore.tape];
        tapes.into_iter().flat_map(Tape::slots_read).filter_map(|slot| self.sources.get(slot))
    }

    /// The source that a feature or a target hands on unchanged, if it does.
    pub fn picked(&self, stage: &Stage, output: usize) -> Option<&Source> {
        self.sources.get(stage.tape.picked(output)?)
    }

    /// The states while each column has always held its `level`.
    pub(crate) fn states_at_rest(&self, level: impl Fn(&str) -> f64) -> Vec<f64> {
        let mut states = vec![0.0; self.states.rest.outputs().len()];
        if !states.is_empty() {
            let sources: Vec<f64> = self.sources.iter().map(|source| source.steady(level(&source.column))).collect();
            self.states.rest.machine().run(&sources, &mut states).expect("a structure's formulas call nothing");
        }
        states
    }

    /// Every column that is read or written, in the order of first use. Histories are numbered like this.
    pub fn columns(&self) -> IndexSet<&str> {
        let written = self.writes().iter().map(|write| write.column.as_str());
        self.sources.iter().map(|source| source.column.as_str()).chain(written).collect()
    }

    /// The oldest and the newest shift of a history that holds now and all that a step reads or writes.
    pub fn reach(&self) -> (i32, i32) {
        let read = self.sources.iter().flat_map(|source| [source.first, source.last()]);
        let shifts = read.chain(self.writes().iter().map(|write| write.shift));
        shifts.fold((0, 0), |(oldest, newest), shift| (oldest.min(shift), newest.max(shift)))
    }

    /// The number of a column in [`Self::columns`].
    pub(crate) fn column_number(&self, name: &str) -> usize {
        self.columns().get_index_of(name).unwrap_or_default()
    }

    /// The columns that it reads but does not write, each with the newest shift of any source. All that are previewed
    /// share the furthest, so that a caller gives each the same window.
    pub(crate) fn read_only(&self) -> Vec<(&str, i32)> {
        let written = |column: &str| self.writes().iter().any(|write| write.column == column);
        let newest = |column: &str| self.sources.iter().filter(|s| s.column == column).map(Source::last).max();
        let read =
            Vec::from_iter(self.columns().into_iter().filter(|c| !written(c)).filter_map(|c| Some((c, newest(c)?))));
        let furthest = read.iter().map(|column| column.1).max().unwrap_or(0);
        read.into_iter().map(|(name, own)| (name, if self.feedforward || own > 0 { furthest } else { own })).collect()
    }

    /// The columns that a step must be given, each with the newest shift that it needs.
    pub fn given(&self) -> Vec<(&str, i32)> {
        self.read_only().into_iter().map(|(column, newest)| (column, newest + self.lookahead as i32)).collect()
    }

    /// The columns whose present or past must be measured while an inverse tracks.
    pub(crate) fn measured(&self) -> Vec<&str> {
        let now = self.writes().first().map_or(0, |write| write.shift);
        let reads_past = |name: &&str| self.sources.iter().any(|source| source.column == *name && source.first <= now);
        self.read_only()
            .into_iter()
            .map(|(name, _)| name)
            .filter(|name| !self.feedforward && reads_past(name))
            .collect()
    }

    /// Whether a prediction depends on what earlier steps have written.
    pub(crate) fn feeds_back(&self) -> bool {
        let mut read = self.restore.iter().flat_map(|restore| self.sources_read(restore));
        read.any(|source| self.writes().iter().any(|write| write.column == source.column))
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
