//! A plant that is a child process. `docs/hardware.md` has the protocol.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use serde::Deserialize;

use super::alignment::{Aligned, Raw};
use super::archive::{Archive, Episode};
use super::child::Child;
use super::folder::{self, Folder, LOG};
use super::gate::{Cleared, Feed, Gate};
use super::manifest::Manifest;
use super::protocol::Link;
use super::screening::{Screening, Source};
use super::stop::Stop;
use super::{Recording, interrupt};
use crate::data::{self, Log, Roles};
use crate::math::Stream;
use crate::plant::{Kind, Plant};
use crate::{Error, Result, words};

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
    manifest: Manifest,
    session: Mutex<Session>,
}

/// The child comes first, so that it has ended before its folder is unlocked.
#[derive(Debug)]
struct Session {
    child: Child,
    archive: Archive,
}

/// Where in a folder an episode belongs.
#[derive(Debug, Clone, Copy)]
pub enum Place {
    /// With its number.
    Experiment(usize),
    /// With the rows up to the last that is scored.
    Trial(usize),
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
        // Starting a driver may move its machine, so the lock and any stop come first.
        let archive = Archive::open(&options)?;
        let mut child = Child::start(&options.command, &options.directory)?;
        let Greeting { protocol, mode, dt, inputs, outputs, states } = child.ask(None, options.timeout)?;
        if protocol != PROTOCOL {
            return Err(
                child.fail(format!("speaks protocol {protocol}"), &format!("this release speaks protocol {PROTOCOL}"))
            );
        }
        let roles = Roles { inputs, outputs, states };
        let manifest = Manifest { dt, roles: roles.clone(), simulator: Some(options.simulator) };
        let process = Arc::new(Process { options, mode, manifest, session: Mutex::new(Session { child, archive }) });
        interrupt::register(&process)?;
        Self::outside(dt, roles, Kind::Process(process)).map_err(|error| {
            Error::failed(format!("the process describes itself wrongly: {error}")).hint("correct its first line")
        })
    }

    /// The process, if the plant is one that goes step by step.
    pub(super) fn step_by_step(&self) -> Option<&Process> {
        match &self.kind {
            Kind::Process(process) if process.mode == Mode::Step => Some(process),
            _ => None,
        }
    }
}

impl Process {
    pub fn identity(&self) -> String {
        let ProcessOptions { command, directory, folder, .. } = &self.options;
        folder.clone().map_or_else(|| format!("{command:?} in {directory:?}"), |folder| Folder(folder).identity())
    }

    pub fn is_simulator(&self) -> bool {
        self.options.simulator
    }

    /// Runs one episode, unless the folder has it already.
    pub(super) fn run(
        &self,
        plant: &Plant,
        gate: &Gate,
        feed: Feed,
        place: Place,
        stream: Stream,
    ) -> Result<Recording> {
        let session = &mut *self.session();
        // Nothing runs on a machine that cannot be kept.
        if session.archive.folder().is_some() || !self.options.simulator {
            let (folder, number) = session.archive.locate(&self.manifest, plant, place, feed.whole())?;
            if let Some(recording) = stored(plant, gate, &folder, number, &feed, place)? {
                return self.screen(plant, &session.archive, &folder, number, &feed, place).map(|()| recording);
            }
            session.archive.check_stops(gate)?;
            session.child.check_running()?;
            folder.set_aside(number)?;
        }
        self.drive(session, plant, gate, feed, place, stream).map_err(|error| {
            session.child.stop();
            // After an interruption, `wind_up` says it.
            let kept = interrupt::check().ok().and_then(|()| session.archive.rescue(&self.manifest));
            let hint = error.hint.iter().cloned().chain(kept).reduce(|hint, kept| format!("{hint}\n{kept}"));
            hint.into_iter().fold(error, Error::hint)
        })
    }

    /// Stops the child and keeps the finished episodes. Says how to go on from them, if there are any.
    pub(super) fn wind_up(&self) -> Option<String> {
        let session = &mut *self.session();
        session.child.stop();
        session.archive.rescue(&self.manifest)
    }

    /// Refuses a machine's saved recording that cannot be believed. A simulator has no sensors to fail.
    fn screen(
        &self,
        plant: &Plant,
        archive: &Archive,
        folder: &Folder,
        number: usize,
        feed: &Feed,
        place: Place,
    ) -> Result<()> {
        if self.options.simulator {
            return Ok(());
        }
        let (campaign, source) = match (place, feed) {
            (Place::Trial(_), _) => (archive.folder(), Source::Process),
            (Place::Experiment(_), Feed::Whole(_)) => (None, Source::Process),
            (Place::Experiment(_), Feed::Live(_)) => (None, Source::ControlLaw),
        };
        let raw = Raw::read(plant, &folder.file(number, LOG))?;
        Screening { plant, folder, campaign }.check(number, &raw, &Aligned::new(plant, &raw, None)?, source)
    }

    fn session(&self) -> MutexGuard<'_, Session> {
        self.session.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn drive(
        &self,
        Session { child, archive }: &mut Session,
        plant: &Plant,
        gate: &Gate,
        mut feed: Feed,
        place: Place,
        stream: Stream,
    ) -> Result<Recording> {
        let ProcessOptions { simulator, timeout, .. } = self.options;
        child.check_running()?;
        // A line that has come since the last episode belongs to that one, which therefore failed.
        let silence = child.check_silent(Duration::ZERO);
        if silence.is_err() && interrupt::check().is_ok() {
            archive.withdraw_last()?;
        }
        let mut link = Link { child, plant, gate, stream, simulator, timeout };
        let log = silence.and_then(|()| match feed.whole() {
            Some(reference) if self.mode == Mode::Trajectory => link.trajectory(reference),
            _ => link.step_by_step(&mut feed),
        });
        let breach = log.as_ref().ok().and_then(|log| gate.breach(outputs(plant, log)));
        let log = if breach.is_some() || (link.child.said_done && !simulator) {
            link.child.end_input();
            log
        } else {
            log.and_then(|log| link.conclude().map(|()| log))
        };
        let stop = if child.said_done && !simulator { Some(Stop::Done) } else { breach.as_ref().map(Stop::from) };

        let (reference, mut notes) = (feed.whole().cloned(), Vec::new());
        if archive.folder().is_some() || stop.is_some() {
            let (folder, number) = archive.locate(&self.manifest, plant, place, reference.as_ref())?;
            stop.map(|stop| folder.write_stop(number, &stop)).transpose()?;
            archive.keep(&folder, Episode { number, reference, log: log.clone()? })?;
            archive.check_stops(gate)?;
            self.screen(plant, archive, &folder, number, &feed, place)?;
            let is_first = matches!(place, Place::Experiment(1));
            notes.extend(is_first.then(|| format!("the episodes are kept in `{}`", folder.0.display())));
        } else {
            let log = log.clone()?;
            let number = if let Place::Experiment(number) = place { Some(number) } else { None };
            archive.hold(number.map(|number| Episode { number, reference, log }));
        }
        let log = log?;
        if let (Place::Experiment(number), true) = (place, log.rows() < feed.rows()) {
            let seconds = words::number(log.rows() as f64 * plant.dt);
            notes.push(format!("experiment {number} ended early, after {seconds} s"));
        }
        Ok(Recording { notes, ..log.into() })
    }
}

fn outputs<'a>(plant: &'a Plant, log: &'a Log) -> impl Iterator<Item = &'a [f64]> {
    plant.outputs().iter().filter_map(|name| Some(&log.column(name).ok()?[..]))
}

/// An episode that an earlier run saved, unless a stop has left too little of it.
fn stored(
    plant: &Plant,
    gate: &Gate,
    folder: &Folder,
    number: usize,
    feed: &Feed,
    place: Place,
) -> Result<Option<Recording>> {
    if !folder.has(number, LOG) {
        return Ok(None);
    }
    let path = folder.file(number, LOG);
    let (saved, mut notes) = folder::read(&path, plant.dt)?;
    if saved.dt().is_some_and(|dt| !data::same_rate(dt, plant.dt)) {
        return Err(Error::failed(format!("`{}` does not have the process's sample time", path.display()))
            .hint("name another `folder:`; `recordings(…)` reads this one"));
    }
    let columns = |names: &[String]| -> Result<Vec<Vec<f64>>> {
        names.iter().map(|name| Ok(folder::column(&saved, name, &path)?.to_vec())).collect()
    };
    let log = plant.log(columns(plant.measured())?, columns(plant.inputs())?)?;
    notes.extend(folder.check_bounds(number, gate.breach(outputs(plant, &log)))?);
    let is_too_short = match place {
        Place::Experiment(_) => folder.stop(number) == Some(Stop::Done) && 2 * log.rows() < feed.rows(),
        Place::Trial(scored) => log.rows() < scored,
    };
    if is_too_short {
        return Ok(None);
    }
    let wanted = feed.whole().map(Cleared::samples);
    let has_changed = matches!(place, Place::Experiment(_))
        && folder.reference(plant, number).is_ok_and(|ran| Some(&ran[..]) != wanted);
    let change = if has_changed { ", although the pipeline now asks for another reference" } else { "" };
    notes.push(format!("`{}` is read and not run again{change}", path.display()));
    Ok(Some(Recording { notes, ..log.cut_at(saved.episodes().map(|rows| rows.start)).into() }))
}
