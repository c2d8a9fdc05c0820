//! A folder of numbered references and their recordings. It is a campaign's only state, and nothing in it is replaced.

use std::path::{Path, PathBuf};

use super::alignment::COARSEST;
use super::gate::Cleared;
use crate::data::{self, Log, ReadOptions, Reading};
use crate::plant::Plant;
use crate::{Error, Result, files, words};

pub const REFERENCE: &str = "reference.csv";
pub const LOG: &str = "log.csv";
/// The user's word that a recording answers its reference, although it does not look so.
pub const TRUST: &str = "trust";
/// Why a process was stopped in this experiment.
pub const STOPPED: &str = "stopped";
/// The user's decision to go on after a stop.
pub const GO_ON: &str = "go-on";

#[derive(Debug, Clone)]
pub struct Folder(pub PathBuf);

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

    /// A stored reference, with one column for each input.
    pub fn reference(&self, plant: &Plant, number: usize) -> Result<Vec<Vec<f64>>> {
        let path = self.file(number, REFERENCE);
        let (log, _) = read(&path, plant.dt)?;
        if log.episodes().len() != 1 || log.dt().is_some_and(|dt| !data::same_rate(dt, plant.dt)) {
            let dt = words::number(plant.dt);
            return Err(Error::failed(format!("`{}` does not have a row every {dt} s", path.display()))
                .hint("restore the file as it was written"));
        }
        plant.inputs().iter().map(|name| Ok(column(&log, name, &path)?.to_vec())).collect()
    }

    /// Stores a reference. One that is there already is an error.
    pub fn write_reference(&self, number: usize, reference: &Cleared) -> Result<()> {
        files::write_new(&self.file(number, REFERENCE), &reference.to_csv()?)
    }

    /// Moves what there is of an experiment into `aside/`, so that it is not finished, and so that no word of the
    /// user's on it counts for the next attempt.
    pub fn set_aside(&self, number: usize) -> Result<()> {
        // A stop goes before the word that lifts it, so that a crash in between does not bring it back.
        const KINDS: [&str; 5] = [LOG, REFERENCE, TRUST, STOPPED, GO_ON];
        let aside = self.0.join("aside");
        let place = |attempt: usize, kind: &str| aside.join(format!("{number:03}-{attempt}.{kind}"));
        let attempt = 1 + (1..).take_while(|&attempt| KINDS.iter().any(|kind| place(attempt, kind).exists())).count();
        for kind in KINDS.into_iter().filter(|kind| self.has(number, kind)) {
            let file = self.file(number, kind);
            std::fs::create_dir_all(&aside).and_then(|()| std::fs::rename(&file, place(attempt, kind))).map_err(
                |cause| {
                    Error::failed(format!("cannot move `{}` aside: {cause}", file.display()))
                        .hint("check the folder's permissions")
                },
            )?;
        }
        Ok(())
    }
}

/// A file of the folder, and the reader's notes on it. Stamps that name no unit are in seconds, or else in the longest
/// unit that makes them close enough for a plant at `dt`.
pub fn read(path: &Path, dt: f64) -> Result<(Log, Vec<String>)> {
    let read = |unit: Option<&str>| {
        data::read(&[path], &ReadOptions { time_unit: unit.map(String::from), ..ReadOptions::default() })
    };
    let step = |reading: &Result<Reading>| reading.as_ref().ok().and_then(|reading| reading.log.dt());
    let mut reading = read(None);
    if step(&reading).is_none_or(|step| step > COARSEST * dt) {
        let in_seconds = read(Some("s"));
        let names_a_unit = step(&reading).is_some() && step(&reading) != step(&in_seconds);
        if let Some(ticks) = step(&in_seconds).filter(|_| !names_a_unit) {
            // Stamps that are less than 1 apart are no count of small units, but a log that is too slow.
            let fits = |&(seconds, _): &(f64, &str)| ticks >= 1.0 && ticks * seconds <= COARSEST * dt;
            reading = match [(1.0, "s"), (1e-3, "ms"), (1e-6, "us"), (1e-9, "ns")].into_iter().find(fits) {
                Some((_, "s")) | None => in_seconds,
                Some((_, unit)) => read(Some(unit)).map(|mut reading| {
                    reading.notes.push(format!("`{}`: its time stamps are taken to be in {unit}", path.display()));
                    reading
                }),
            };
        }
    }
    let Reading { log, mut notes } = reading.map_err(|error| as_failure(&error))?;
    notes.retain(|note| !note.contains("`time_unit:`"));
    Ok((log, notes))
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
