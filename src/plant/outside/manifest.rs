//! `bench.json`, which says what a folder's files mean. `docs/hardware.md` has the format.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::folder::Folder;
use crate::data::Roles;
use crate::plant::{Kind, Plant};
use crate::{Error, Result, files, words};

/// The plant that a folder is for.
#[derive(Debug, Clone)]
pub struct Manifest {
    pub dt: f64,
    pub roles: Roles,
    /// Release 0.1 did not say.
    pub simulator: Option<bool>,
}

/// The part of the file that every format has.
#[derive(Deserialize)]
struct Version {
    format: u64,
}

/// The file in format 1, which every later release reads. A field may be added only if it can be absent.
#[derive(Serialize, Deserialize)]
struct Format1 {
    format: u64,
    dt: f64,
    inputs: Vec<String>,
    outputs: Vec<String>,
    states: Vec<String>,
    simulator: Option<bool>,
}

impl Manifest {
    pub fn of(plant: &Plant) -> Self {
        let simulator = matches!(&plant.kind, Kind::Process(process) if process.is_simulator());
        Self { dt: plant.dt, roles: plant.roles.clone(), simulator: Some(simulator) }
    }
}

impl Folder {
    fn manifest_file(&self) -> PathBuf {
        self.0.join("bench.json")
    }

    pub fn manifest(&self) -> Result<Manifest> {
        let path = self.manifest_file();
        let text = files::read_source(&path)?;
        let damaged = |cause: &dyn std::fmt::Display| {
            Error::failed(format!("`{}` is damaged: {cause}", path.display()))
                .hint("restore it, or delete it to have the pipeline that began the folder write it anew")
        };
        match serde_json::from_str::<Version>(&text).map_err(|cause| damaged(&cause))?.format {
            0 => return Err(damaged(&"there is no format 0")),
            1 => {}
            format => {
                return Err(Error::failed(format!(
                    "`{}` was written by a later release, in format {format}",
                    path.display()
                ))
                .hint("update atg"));
            }
        }
        let Format1 { dt, inputs, outputs, states, simulator, .. } =
            serde_json::from_str(&text).map_err(|cause| damaged(&cause))?;
        let roles = Roles { inputs, outputs, states };
        Plant::manual(&self.0, dt, roles.clone()).map_err(|error| damaged(&error.message))?;
        Ok(Manifest { dt, roles, simulator })
    }

    /// Refuses a folder that was begun for another plant, and describes one that is new.
    pub fn claim(&self, plant: &Manifest) -> Result<()> {
        if !self.manifest_file().exists() {
            let Manifest { dt, roles: Roles { inputs, outputs, states }, simulator } = plant.clone();
            let stored = Format1 { format: 1, dt, inputs, outputs, states, simulator };
            let text = serde_json::to_string_pretty(&stored).map_err(|cause| Error::failed(cause.to_string()))?;
            return files::write(&self.manifest_file(), (text + "\n").as_bytes());
        }
        let stored = self.manifest()?;
        let begun = if stored.dt != plant.dt || stored.roles.inputs != plant.roles.inputs {
            let (dt, inputs) = (words::number(stored.dt), words::list(&stored.roles.inputs));
            format!("with a sample time of {dt} s and the inputs {inputs}")
        } else if let Some(simulator) = stored.simulator.filter(|_| stored.simulator != plant.simulator) {
            if simulator { "on a simulator" } else { "on a machine, not a simulator" }.into()
        } else {
            return Ok(());
        };
        Err(Error::failed(format!("`{}` was begun {begun}", self.0.display()))
            .hint("go back to that, or name a new folder; `recordings(…)` reads the old one, to seed the new run"))
    }
}
