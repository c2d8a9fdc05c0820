//! A plant that is a child process. `docs/hardware.md` has the protocol.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde::Deserialize;

use super::child::Child;
use super::folder::{self, Folder, LOG, REFERENCE};
use super::protocol::{Driver, Link};
use super::{Experiment, Recording};
use crate::data::{self, Log, Roles};
use crate::math::Stream;
use crate::plant::{Kind, Plant};
use crate::{Error, Result, files, words};

const PROTOCOL: u32 = 1;

/// How to start a process, and what may be done with it.
#[derive(Debug, Clone)]
pub struct ProcessOptions {
    /// The program and its arguments.
    pub command: Vec<String>,
    /// Its working folder, under which `recordings/` is made when one is needed.
    pub directory: PathBuf,
    /// Whether it moves nothing real, so that it may be reset at any time and its episodes are cheap.
    pub simulator: bool,
    /// Where its episodes are kept. Those that are there already are not run again.
    pub folder: Option<PathBuf>,
    /// The seconds that it may take over a reply, beyond a trajectory's own duration.
    pub timeout: f64,
}

#[derive(Debug)]
pub struct Process {
    options: ProcessOptions,
    mode: Mode,
    session: Mutex<Session>,
}

#[derive(Debug)]
struct Session {
    child: Child,
    folder: Option<Folder>,
    /// A simulator's finished episodes. They are written only if something goes wrong.
    unsaved: Vec<Episode>,
}

#[derive(Debug)]
struct Episode {
    number: usize,
    reference: Option<Vec<Vec<f64>>>,
    log: Log,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Mode {
    Trajectory,
    Step,
}

/// The child's first line.
#[derive(Deserialize)]
struct Greeting {
    protocol: u32,
    mode: Mode,
    dt: f64,
    inputs: Vec<String>,
    outputs: Vec<String>,
    #[serde(default)]
    states: Vec<String>,
}

impl Plant {
    /// Starts a process and reads its description. It is stopped when the last clone of the plant is dropped.
    pub fn process(options: ProcessOptions) -> Result<Self> {
        if options.timeout.is_nan() || options.timeout <= 0.0 {
            return Err(Error::invalid("the timeout must be a positive number of seconds").argument("timeout"));
        }
        let mut child = Child::start(&options.command, &options.directory)?;
        let Greeting { protocol, mode, dt, inputs, outputs, states } = child.ask(None, options.timeout)?;
        if protocol != PROTOCOL {
            return Err(
                child.fail(format!("speaks protocol {protocol}"), &format!("this release speaks protocol {PROTOCOL}"))
            );
        }
        let session = Session { child, folder: options.folder.clone().map(Folder), unsaved: Vec::new() };
        let kind = Kind::Process(Arc::new(Process { options, mode, session: Mutex::new(session) }));
        Self::outside(dt, Roles { inputs, outputs, states }, kind).map_err(|error| {
            Error::failed(format!("the process describes itself wrongly: {error}")).hint("correct its first line")
        })
    }
}

impl Process {
    pub fn identity(&self) -> String {
        let ProcessOptions { command, directory, folder, .. } = &self.options;
        folder.clone().map_or_else(|| format!("{command:?} in {directory:?}"), |folder| Folder(folder).identity())
    }

    pub fn goes_step_by_step(&self) -> bool {
        self.mode == Mode::Step
    }

    /// Runs one experiment, unless the folder has it already.
    pub(super) fn run(&self, plant: &Plant, driver: Driver, experiment: &Experiment) -> Result<Recording> {
        let (session, number) = (&mut *self.session()?, experiment.number);
        if let Some(folder) = &session.folder {
            folder.claim(plant)?;
            if folder.has(number, LOG) {
                return stored(plant, folder, driver.reference(), experiment);
            }
        }
        let reference = driver.reference().map(<[_]>::to_vec);
        let mut recording = self.drive(session, plant, driver, experiment)?;
        session.unsaved.push(Episode { number, reference, log: recording.log.clone() });
        let outputs = plant.outputs().iter().filter_map(|name| Some(&recording.log.column(name).ok()?[..]));
        let breach = plant.breach(outputs, experiment.limits)?;
        if session.folder.is_some() || breach.is_some() {
            let folder = self.save(session, plant)?;
            let checked = folder.check_bounds(number, breach).inspect_err(|_| _ = session.child.stop());
            recording.notes.extend(checked.map_err(|error| self.rescue(session, plant, error))?);
            recording.notes.extend((number == 1).then(|| format!("the episodes are kept in `{}`", folder.0.display())));
        }
        Ok(recording)
    }

    /// Runs one trial, unless the folder has the answer to its reference already.
    pub(super) fn trial(&self, plant: &Plant, driver: Driver, stream: Stream) -> Result<Recording> {
        let (session, reference) = (&mut *self.session()?, driver.reference());
        let trials = session.folder.as_ref().map(Folder::trials);
        let number = trials.as_ref().map_or(1, |trials| trials.number_for(plant, reference));
        let experiment = Experiment { number, stream, limits: None, uncertainty: &[] };
        if let Some(trials) = &trials {
            trials.claim(plant)?;
            if trials.has(number, LOG) {
                return stored(plant, trials, reference, &experiment);
            }
        }
        let recording = self.drive(session, plant, driver, &experiment)?;
        if let Some(trials) = &trials {
            Episode { number, reference: reference.map(<[_]>::to_vec), log: recording.log.clone() }
                .write(plant, trials)?;
        }
        Ok(recording)
    }

    /// The session. Unless the process is a simulator it has a folder, so that nothing runs that cannot be kept.
    fn session(&self) -> Result<MutexGuard<'_, Session>> {
        let mut session = self.session.lock().unwrap_or_else(PoisonError::into_inner);
        if session.folder.is_none() && !self.options.simulator {
            session.folder = Some(self.new_folder()?);
        }
        Ok(session)
    }

    fn drive(
        &self,
        session: &mut Session,
        plant: &Plant,
        driver: Driver,
        experiment: &Experiment,
    ) -> Result<Recording> {
        let ProcessOptions { simulator, timeout, .. } = self.options;
        let mut link = Link { child: &mut session.child, plant, experiment, simulator, timeout, notes: Vec::new() };
        let log = match driver {
            Driver::Reference(samples) if self.mode == Mode::Trajectory => link.trajectory(samples),
            _ => link.step_by_step(driver),
        };
        let notes = link.notes;
        Ok(Recording { notes, ..log.map_err(|error| self.rescue(session, plant, error))?.into() })
    }

    /// Keeps the finished episodes after a failure, and says how to go on from them.
    fn rescue(&self, session: &mut Session, plant: &Plant, error: Error) -> Error {
        if session.unsaved.is_empty() && session.folder.as_ref().is_none_or(|folder| folder.numbers(LOG).is_empty()) {
            return error;
        }
        let kept = match self.save(session, plant) {
            Ok(folder) => {
                let relative =
                    folder.0.strip_prefix(&self.options.directory).unwrap_or(&folder.0).display().to_string();
                let how = if self.options.folder.is_some() {
                    "run again".into()
                } else {
                    format!("give `process_plant` `folder: {relative:?}`")
                };
                let episodes = words::count(folder.numbers(LOG).len(), "finished episode");
                format!("`{}` holds {episodes}; to go on from there, {how}", folder.0.display())
            }
            Err(cause) => format!("The finished episodes could not be kept: {cause}"),
        };
        let hint = error.hint.as_ref().map_or(kept.clone(), |hint| format!("{hint}\n{kept}"));
        error.hint(hint)
    }

    fn save(&self, session: &mut Session, plant: &Plant) -> Result<Folder> {
        let folder = session.folder.clone().map_or_else(|| self.new_folder(), Ok)?;
        session.folder = Some(folder.clone());
        folder.claim(plant)?;
        session.unsaved.drain(..).try_for_each(|episode| episode.write(plant, &folder))?;
        Ok(folder)
    }

    /// `recordings/run-001`, or the first after it that does not exist.
    fn new_folder(&self) -> Result<Folder> {
        let parent = self.options.directory.join("recordings");
        let create = |path: PathBuf| {
            std::fs::create_dir_all(&parent).and_then(|()| std::fs::create_dir(&path)).map(|()| Folder(path))
        };
        let mut free =
            (1..).map(|run| parent.join(format!("run-{run:03}"))).filter(|path| path.symlink_metadata().is_err());
        free.next().map_or(Err(std::io::ErrorKind::AlreadyExists.into()), create).map_err(|cause: std::io::Error| {
            Error::failed(format!("cannot make a folder in `{}`: {cause}", parent.display()))
                .hint("name a writable `folder:`")
        })
    }
}

impl Episode {
    fn write(self, plant: &Plant, folder: &Folder) -> Result<()> {
        // The log goes first: it holds the inputs too, so it is whole without the reference.
        files::write_new(&folder.file(self.number, LOG), &data::to_csv(&self.log))?;
        match self.reference {
            Some(reference) if !folder.has(self.number, REFERENCE) => {
                folder.write_reference(plant, self.number, reference)
            }
            _ => Ok(()),
        }
    }
}

/// An experiment that an earlier run saved. `wanted` is the reference that would be sent now.
fn stored(plant: &Plant, folder: &Folder, wanted: Option<&[Vec<f64>]>, experiment: &Experiment) -> Result<Recording> {
    let path = folder.file(experiment.number, LOG);
    let (saved, mut notes) = folder::read(&path)?;
    if saved.dt().is_some_and(|dt| !data::same_rate(dt, plant.dt)) {
        return Err(Error::failed(format!("`{}` does not have the process's sample time", path.display()))
            .hint("name another `folder:`; `recordings(…)` reads this one"));
    }
    let columns = |names: &[String]| -> Result<Vec<Vec<f64>>> {
        names.iter().map(|name| Ok(folder::column(&saved, name, &path)?.to_vec())).collect()
    };
    let measured = columns(plant.measured())?;
    let breach = plant.breach(measured.iter().map(Vec::as_slice), experiment.limits)?;
    notes.extend(folder.check_bounds(experiment.number, breach)?);
    let log = plant.log(measured, columns(plant.inputs())?)?.cut_at(saved.episodes().map(|rows| rows.start));
    let has_changed = folder.reference(plant, experiment.number).is_ok_and(|ran| Some(&ran[..]) != wanted);
    let change = if has_changed { ", although the pipeline now asks for another reference" } else { "" };
    notes.push(format!("`{}` is read and not run again{change}", path.display()));
    Ok(Recording { notes, ..log.into() })
}
