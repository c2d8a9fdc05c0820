//! The polynomial NARX workloads. `peers/models.py` times the same ones, under the same names.

use std::path::Path;

use atg::data::{self, Log};
use atg::learn::{self, FitOptions, Horizon, Learner, Model, Narx, Regression};
use atg::math::Stream;

use crate::{Work, work};

pub fn choose_terms(file: &Path) -> Work {
    let log = read(file);
    work(move || fitted(&log))
}

pub fn free_run(file: &Path) -> Work {
    let log = read(file);
    let model = fitted(&log);
    work(move || learn::forecast(&model, &log, Horizon::Free, 0).expect("it runs"))
}

fn read(file: &Path) -> Log {
    data::read(&[file], &data::ReadOptions::default()).expect("it is a log").log
}

/// Thirty of the cubic terms in lags up to five.
fn fitted(log: &Log) -> Model {
    let narx = Narx { delay: 0, ..Narx::new(&["u".into()], &["y".into()], 5, 5) };
    let learner = Learner::Regression(Regression { degree: 3, terms: Some(30), ..Regression::LINEAR });
    let structure = narx.layout().expect("it is a structure").into();
    learn::fit(log, &structure, &learner, &FitOptions::default(), Stream::new(0)).expect("it fits")
}
