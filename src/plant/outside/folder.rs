//! A folder of numbered references and their recordings. It is a campaign's only state, and nothing in it is replaced.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::data::{self, Log, ReadOptions, Roles};
use crate::plant::Plant;
use crate::{Error, Result, files, words};

/// The version of the folder's layout.
const FORMAT: u32 = 1;
const MANIFEST: &str = "bench.json";

pub const REFERENCE: &str = "reference.csv";
pub const LOG: &str = "log.csv";
/// The user's word that a recording answers its reference, although it does not look so.
pub const TRUST: &str = "trust";
/// The user's decision to go on after an output passed its bound.
pub const GO_ON: &str = "go-on";

#[derive(Debug, Clone)]
pub struct Folder(pub PathBuf);

/// What the folder's files mean.
#[derive(Debug, Serialize, Deserialize)]
pub struct Manifest {
    format: u32,
    pub dt: f64,
    pub inputs: Vec<String>,
    pub outputs: Vec<String>,
    pub states: Vec<String>,
}

impl Manifest {
    pub fn into_roles(self) -> Roles {
        Roles { inputs: self.inputs, outputs: self.outputs, states: self.states }
    }
}

impl Folder {
    /// The same for `bench`, `bench/` and `./bench`.
    pub fn identity(&self) -> String {
        let absolute = std::path::absolute(self.0.join(".")).unwrap_or_else(|_| self.0.clone());
        absolute.components().collect::<PathBuf>().display().to_string()
    }

    /// One of an experiment's files.
    pub fn file(&self, number: usize, kind: &str) -> PathBuf {
        self.0.join(format!("{number:03}.{kind}"))
    }

    pub fn has(&self, number: usize, kind: &str) -> bool {
        self.file(number, kind).exists()
    }

    /// The experiments that have a file of this kind, in order.
    pub fn numbers(&self, kind: &str) -> Vec<usize> {
        let names = std::fs::read_dir(&self.0).into_iter().flatten().flatten().map(|entry| entry.file_name());
        let number = |name: std::ffi::OsString| name.to_str()?.strip_suffix(kind)?.strip_suffix('.')?.parse().ok();
        let mut numbers: Vec<usize> = names.filter_map(number).filter(|&number| self.has(number, kind)).collect();
        numbers.sort_unstable();
        numbers.dedup();
        numbers
    }

    pub fn manifest(&self) -> Result<Manifest> {
        #[derive(Deserialize)]
        struct Version {
            format: u32,
        }
        let path = self.0.join(MANIFEST);
        let text = files::read_source(&path)?;
        let damaged = |cause| {
            Error::failed(format!("`{}` is damaged: {cause}", path.display()))
                .hint("restore it, or delete it to have it written anew")
        };
        if serde_json::from_str::<Version>(&text).map_err(damaged)?.format > FORMAT {
            return Err(
                Error::failed(format!("`{}` was written by a later release", path.display())).hint("update atg")
            );
        }
        serde_json::from_str(&text).map_err(damaged)
    }

    /// Refuses a folder that was begun for another plant, and describes one that is new.
    pub fn claim(&self, plant: &Plant) -> Result<()> {
        let (path, Roles { inputs, outputs, states }) = (self.0.join(MANIFEST), plant.roles.clone());
        if !path.exists() {
            let manifest = Manifest { format: FORMAT, dt: plant.dt, inputs, outputs, states };
            let text = serde_json::to_string_pretty(&manifest).map_err(|cause| Error::failed(cause.to_string()))?;
            return files::write(&path, (text + "\n").as_bytes());
        }
        let stored = self.manifest()?;
        if stored.dt == plant.dt && stored.inputs == inputs {
            return Ok(());
        }
        let (folder, dt, inputs) = (self.0.display(), words::number(stored.dt), words::list(&stored.inputs));
        Err(Error::failed(format!("`{folder}` was begun with a sample time of {dt} s and the inputs {inputs}"))
            .hint("go back to those, or name a new folder; `recordings(…)` reads the old one, to seed the new run"))
    }

    /// A stored reference, with one column for each input.
    pub fn reference(&self, plant: &Plant, number: usize) -> Result<Vec<Vec<f64>>> {
        let path = self.file(number, REFERENCE);
        let (log, _) = read(&path)?;
        if log.episodes().len() != 1 || log.dt().is_some_and(|dt| !data::same_rate(dt, plant.dt)) {
            let dt = words::number(plant.dt);
            return Err(Error::failed(format!("`{}` does not have a row every {dt} s", path.display()))
                .hint("restore the file as it was written"));
        }
        plant.inputs().iter().map(|name| Ok(column(&log, name, &path)?.to_vec())).collect()
    }

    /// Stores a reference. One that is there already is an error.
    pub fn write_reference(&self, plant: &Plant, number: usize, samples: Vec<Vec<f64>>) -> Result<()> {
        let log = Log::new(Some(plant.dt), plant.inputs().iter().cloned().zip(samples))?;
        files::write_new(&self.file(number, REFERENCE), &data::to_csv(&log))
    }

    /// Stops the campaign at a recording whose output passed its bound, unless the user has decided to go on.
    pub fn check_bounds(&self, number: usize, breach: Option<String>) -> Result<Option<String>> {
        let (log, go_on) = (self.file(number, LOG), self.file(number, GO_ON));
        match breach.map(|breach| format!("in `{}`, {breach}", log.display())) {
            Some(breach) if !go_on.exists() => Err(Error::failed(format!("the campaign is stopped: {breach}")).hint(format!(
                "check the machine, and tighten the reference's limits if need be. To go on, with this recording kept, \
                 create an empty file `{}` or widen the `output` bound",
                go_on.display()
            ))),
            breach => Ok(breach.map(|breach| format!("{breach}; going on, as `{}` says", go_on.display()))),
        }
    }
}

/// A file of the folder, and the reader's notes on it.
pub fn read(path: &Path) -> Result<(Log, Vec<String>)> {
    let options = ReadOptions { time_unit: Some("s".into()), ..ReadOptions::default() };
    let read = data::read(&[path.to_owned()], &options).map_err(|error| as_failure(&error))?;
    Ok((read.log, read.notes))
}

pub fn column<'a>(log: &'a Log, name: &str, path: &Path) -> Result<&'a [f64]> {
    let column = log.column(name).map_err(|error| as_failure(&error).context(format_args!("`{}`", path.display())))?;
    Ok(column)
}

/// A bad file is not the pipeline's fault, and the reader's arguments are not the user's to give here.
fn as_failure(error: &Error) -> Error {
    let hint = error.hint.clone().filter(|hint| !hint.contains(":`") && !hint.contains(": \""));
    let usual = "save plain CSV: a header, `t` in seconds, and a number in every cell";
    let failure = Error::failed(&error.message).hint(hint.unwrap_or(usual.into()));
    error.excerpt.clone().map_or(failure.clone(), |excerpt| failure.excerpt(excerpt))
}
