//! Where a process's episodes are kept.

use std::path::PathBuf;

use super::folder::{Folder, LOG};
use super::gate::{Cleared, Gate};
use super::lock::Lock;
use super::manifest::Manifest;
use super::process::{Place, ProcessOptions};
use crate::data::{self, Log};
use crate::plant::Plant;
use crate::{Error, Result, files, words};

/// The folders that are made when the user names none are in this one.
const RECORDINGS: &str = "recordings";

#[derive(Debug)]
pub struct Archive {
    /// The process's working folder.
    directory: PathBuf,
    folder: Option<Folder>,
    is_named: bool,
    locks: Vec<Lock>,
    /// A simulator's finished episodes. They are written only if something goes wrong.
    unsaved: Vec<Episode>,
    last: Option<Last>,
}

#[derive(Debug)]
pub struct Episode {
    pub number: usize,
    pub reference: Option<Cleared>,
    pub log: Log,
}

/// Where the episode that ran last has gone.
#[derive(Debug)]
enum Last {
    Unsaved,
    Saved(Folder, usize),
}

impl Archive {
    /// Fails if another run has the folder or the machine, or if the machine has said that it is done.
    pub fn open(options: &ProcessOptions) -> Result<Self> {
        let (directory, folder) = (options.directory.clone(), options.folder.clone().map(Folder));
        let locks = match &folder {
            Some(folder) => vec![Lock::folder(&folder.0)?],
            None if options.simulator => Vec::new(),
            None => vec![Lock::command(&directory.join(RECORDINGS), &options.command)?],
        };
        folder.iter().try_for_each(|folder| folder.check_stops(None))?;
        Ok(Self { directory, is_named: folder.is_some(), folder, locks, unsaved: Vec::new(), last: None })
    }

    pub fn folder(&self) -> Option<&Folder> {
        self.folder.as_ref()
    }

    pub fn check_stops(&self, gate: &Gate) -> Result<()> {
        self.folder.iter().try_for_each(|folder| folder.check_stops(Some(gate)))
    }

    /// The folder and the number for an episode. The folder is made if there is none yet.
    pub fn locate(
        &mut self,
        manifest: &Manifest,
        plant: &Plant,
        place: Place,
        reference: Option<&Cleared>,
    ) -> Result<(Folder, usize)> {
        let folder = self.save(manifest)?;
        match place {
            Place::Experiment(number) => Ok((folder, number)),
            Place::Trial(scored) => {
                let trials = folder.trials();
                trials.claim(manifest)?;
                let number = trials.number_for(plant, reference.map(Cleared::samples), scored);
                Ok((trials, number))
            }
        }
    }

    pub fn keep(&mut self, folder: &Folder, episode: Episode) -> Result<()> {
        self.last = Some(Last::Saved(folder.clone(), episode.number));
        episode.write(folder)
    }

    /// Remembers a simulator's episode, if it is one to keep, in case something goes wrong later.
    pub fn hold(&mut self, episode: Option<Episode>) {
        self.last = episode.is_some().then_some(Last::Unsaved);
        self.unsaved.extend(episode);
    }

    /// Takes back the episode that ran last, which is then not finished.
    pub fn withdraw_last(&mut self) -> Result<()> {
        match self.last.take() {
            Some(Last::Saved(folder, number)) => folder.set_aside(number)?,
            Some(Last::Unsaved) => drop(self.unsaved.pop()),
            None => {}
        }
        Ok(())
    }

    /// Keeps the finished episodes after a failure, and says how to go on from them.
    pub fn rescue(&mut self, manifest: &Manifest) -> Option<String> {
        if self.unsaved.is_empty() && self.folder.as_ref().is_none_or(|folder| folder.numbers(LOG).is_empty()) {
            return None;
        }
        Some(match self.save(manifest) {
            Ok(folder) => {
                let relative = folder.0.strip_prefix(&self.directory).unwrap_or(&folder.0).display().to_string();
                let how = if self.is_named {
                    "run again".into()
                } else {
                    format!("give `process_plant` `folder: {relative:?}`")
                };
                let episodes = words::count(folder.numbers(LOG).len(), "finished episode");
                format!("`{}` holds {episodes}; to go on from there, {how}", folder.0.display())
            }
            Err(cause) => format!("The finished episodes could not be kept: {cause}"),
        })
    }

    fn save(&mut self, manifest: &Manifest) -> Result<Folder> {
        let folder = self.folder.clone().map_or_else(|| self.new_folder(), Ok)?;
        self.folder = Some(folder.clone());
        folder.claim(manifest)?;
        self.unsaved.drain(..).try_for_each(|episode| episode.write(&folder))?;
        Ok(folder)
    }

    /// `recordings/run-001`, or the first after it that does not exist.
    fn new_folder(&mut self) -> Result<Folder> {
        let parent = self.directory.join(RECORDINGS);
        let create = || {
            std::fs::create_dir_all(&parent)?;
            let mut run = 0;
            loop {
                run += 1;
                let path = parent.join(format!("run-{run:03}"));
                match std::fs::create_dir(&path) {
                    Err(cause) if cause.kind() == std::io::ErrorKind::AlreadyExists => {}
                    made => return made.map(|()| path),
                }
            }
        };
        let path = create().map_err(|cause| {
            Error::failed(format!("cannot make a folder in `{}`: {cause}", parent.display()))
                .hint("name a writable `folder:`")
        })?;
        self.locks.push(Lock::folder(&path)?);
        Ok(Folder(path))
    }
}

impl Episode {
    fn write(self, folder: &Folder) -> Result<()> {
        // The log goes first: it holds the inputs too, so it is whole without the reference.
        files::write_new(&folder.file(self.number, LOG), &data::to_csv(&self.log))?;
        self.reference.map_or(Ok(()), |reference| folder.write_reference(self.number, &reference))
    }
}
