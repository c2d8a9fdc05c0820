//! Experiments that the user runs by hand: a reference is written, and the run waits for its recording.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use super::Recording;
use super::alignment::{Aligned, Raw};
use super::folder::{Folder, LOG, REFERENCE, STOPPED};
use super::gate::{Cleared, Gate};
use super::lock::Lock;
use super::manifest::Manifest;
use super::screening::{Screening, Source};
use crate::data::{Log, Roles};
use crate::plant::{Kind, Plant};
use crate::signal::Signal;
use crate::{Error, Fault, Result, words};

/// A folder that is locked from its first experiment on.
#[derive(Debug)]
pub struct Bench {
    pub folder: Folder,
    lock: OnceLock<Lock>,
}

impl Plant {
    /// A machine that the user runs by hand, through the files in `folder`. Nothing is written until an experiment.
    pub fn manual(folder: &Path, dt: f64, roles: Roles) -> Result<Self> {
        Self::outside(dt, roles, Kind::Bench(Arc::new(Bench { folder: Folder(folder.into()), lock: OnceLock::new() })))
    }

    /// Every finished experiment in a bench's or a process's folder, as one log.
    pub fn recordings(folder: &Path) -> Result<Recording> {
        let folder = Folder(folder.into());
        let manifest = folder.manifest()?;
        let plant = Self::manual(&folder.0, manifest.dt, manifest.roles)?;
        let screening = Screening { plant: &plant, folder: &folder, campaign: None };
        let load = |number| {
            let raw = Raw::read(&plant, &folder.file(number, LOG))?;
            recording(screening, number, &raw, manifest.simulator != Some(true))
        };
        let recordings = folder.numbers(LOG).into_iter().map(load).collect::<Result<Vec<_>>>()?;
        if recordings.is_empty() {
            return Err(Error::failed(format!("`{}` holds no recording yet", folder.0.display())));
        }
        let log = Log::join(recordings.iter().map(|recording| &recording.log))?;
        Ok(Recording { notes: recordings.into_iter().flat_map(|recording| recording.notes).collect(), ..log.into() })
    }

    pub(super) fn outside(dt: f64, roles: Roles, kind: Kind) -> Result<Self> {
        for (argument, names) in [("inputs", &roles.inputs), ("outputs", &roles.outputs)] {
            if names.is_empty() {
                return Err(Error::invalid(format!("the plant has no {argument}"))
                    .hint("name one or more")
                    .argument(argument));
            }
        }
        // Each has to come back from a CSV header as it went in.
        let plain = |name: &str| {
            name.starts_with(char::is_alphabetic) && name.chars().all(|c| c.is_alphanumeric() || "_./".contains(c))
        };
        let mut names = roles.inputs.iter().chain(&roles.outputs).chain(&roles.states);
        if let Some(name) = names.find(|name| !plain(name) || ["t", "time", "episode"].contains(&name.as_str())) {
            return Err(Error::invalid(format!("`{}` cannot name a column of a recording", name.escape_debug())).hint(
                "begin with a letter, go on with letters, digits and `_`, and leave `t`, `time` and `episode` free",
            ));
        }
        Self::new(dt, roles, kind)
    }
}

impl Bench {
    fn lock(&self) -> Result<()> {
        if self.lock.get().is_none() {
            self.lock.set(Lock::folder(&self.folder.0)?).ok();
        }
        Ok(())
    }
}

/// One of the campaign's experiments. If it is finished, it counts whatever the pipeline would ask for now.
pub fn experiment(plant: &Plant, bench: &Bench, gate: &Gate, wanted: &Signal, number: usize) -> Result<Recording> {
    let folder = &bench.folder;
    let is_new = || !folder.has(number, LOG) && !folder.has(number, REFERENCE);
    // A reference that is refused leaves nothing behind, not even the folder.
    let new = is_new().then(|| gate.admit(wanted)).transpose()?;
    bench.lock()?;
    folder.claim(&Manifest::of(plant))?;
    if let Some(reference) = new.filter(|_| is_new()) {
        folder.write_reference(number, &reference)?;
    }
    let has_changed = |stored| !plant.sample(wanted).is_ok_and(|samples| samples == stored);
    let has_changed = folder.reference(plant, number).is_ok_and(has_changed);
    if !folder.has(number, LOG) {
        return Err(waiting(plant, folder, gate, number, has_changed)?);
    }
    let mut recording = finished(Screening { plant, folder, campaign: None }, gate, number)?;
    recording.notes.extend(has_changed.then(|| {
        let path = folder.file(number, REFERENCE);
        format!("the pipeline has changed since `{}` was run; its recording counts as it is", path.display())
    }));
    Ok(recording)
}

/// A trial, whose rows up to `scored` count.
pub fn trial(plant: &Plant, bench: &Bench, gate: &Gate, reference: &Cleared, scored: usize) -> Result<Recording> {
    let trials = bench.folder.trials();
    bench.lock()?;
    trials.claim(&Manifest::of(plant))?;
    let number = trials.number_for(plant, Some(reference.samples()), scored);
    if trials.has(number, LOG) {
        return finished(Screening { plant, folder: &trials, campaign: Some(&bench.folder) }, gate, number);
    } else if !trials.has(number, REFERENCE) {
        trials.write_reference(number, reference)?;
    }
    Err(waiting(plant, &trials, gate, number, false)?)
}

/// An experiment whose recording is in the folder.
fn finished(screening: Screening, gate: &Gate, number: usize) -> Result<Recording> {
    let Screening { plant, folder, .. } = screening;
    let raw = Raw::read(plant, &folder.file(number, LOG))?;
    let breach = folder.check_bounds(number, gate.breach(raw.outputs()))?;
    let mut recording = recording(screening, number, &raw, true)?;
    recording.notes.extend(breach);
    Ok(recording)
}

/// The stop that asks for a recording. The user may have run the stored reference already, so it is never replaced.
fn waiting(plant: &Plant, folder: &Folder, gate: &Gate, number: usize, has_changed: bool) -> Result<Error> {
    let (reference, log) = (folder.file(number, REFERENCE), folder.file(number, LOG));
    let (from, to) = (reference.display(), log.display());
    gate.limits()?;
    let stored = gate.admit_samples(folder.reference(plant, number)?).map_err(|error| {
        error.context(format_args!("do not run `{from}`, which the present limits forbid")).hint(format!(
            "delete it and repeat the command to get a new one; or, if it has been run already, save its recording as `{to}`"
        ))
    })?;
    let (duration, dt) = (words::number(stored.samples()[0].len() as f64 * plant.dt), words::number(plant.dt));
    let (measured, inputs) = (words::list(plant.measured()), words::list(plant.inputs()));
    let mut steps = format!(
        "1. Run `{from}` on the machine: {duration} s, one row every {dt} s.\n\
         2. Save `{to}` with the columns `t` (seconds since the reference began), {measured} and, if logged, {inputs}.\n\
         3. Repeat the same command."
    );
    if has_changed {
        steps += "\nThe pipeline has changed since this reference was written. If it has not been run, you may delete it to get a new one.";
    }
    let message = format!("experiment {number} is waiting for its recording");
    Ok(Error::new(Fault::Waiting { reference: reference.clone(), log: log.clone() }, message).hint(steps))
}

/// A recording on the plant's clock. If it `is_real`, it has to be believable.
fn recording(screening: Screening, number: usize, raw: &Raw, is_real: bool) -> Result<Recording> {
    let Screening { plant, folder, .. } = screening;
    let path = folder.file(number, LOG);
    let in_file = |error: Error| error.context(format_args!("`{}`", path.display()));
    // What a process recorded up to a stop is whole, however little of its reference that is.
    let is_answer = folder.has(number, REFERENCE) && !folder.has(number, STOPPED);
    let reference = is_answer.then(|| folder.reference(plant, number)).transpose()?;
    let aligned = Aligned::new(plant, raw, reference.as_deref()).map_err(in_file)?;
    if is_real {
        screening.check(number, raw, &aligned, reference.as_deref().map_or(Source::ControlLaw, Source::Operator))?;
    }
    let notes = aligned.notes.iter().map(|note| format!("`{}`: {note}", path.display()));
    let notes = raw.notes.iter().cloned().chain(notes).collect();
    let first_sample = aligned.steps.first().map_or(0, |&step| step as usize);
    Ok(Recording { notes, first_sample, log: aligned.into_log(plant)? })
}
