//! Keeps two runs from using one folder. The system holds the lock, so it ends with its run, however that ends.

use std::collections::BTreeMap;
use std::fs::{File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use crate::{Error, Result};

/// Each locked file, and how many plants of this program share it.
static HELD: Mutex<BTreeMap<PathBuf, (File, usize)>> = Mutex::new(BTreeMap::new());

#[derive(Debug)]
pub struct Lock(PathBuf);

impl Lock {
    /// Locks a folder, and makes it if need be.
    pub fn folder(folder: &Path) -> Result<Self> {
        // Where a folder can be locked itself, nothing is left in it, and one that is read-only still opens.
        Self::take(folder, (!cfg!(unix)).then_some(".lock"), &format!("`{}`", folder.display()))
    }

    /// Locks the machine that `command` drives, by a file in `folder`.
    pub fn command(folder: &Path, command: &[String]) -> Result<Self> {
        let command = format!("{command:?}");
        let name = format!(".{}.lock", &blake3::hash(command.as_bytes()).to_hex()[..16]);
        Self::take(folder, Some(&name), &format!("the process {command}"))
    }

    fn take(folder: &Path, name: Option<&str>, what: &str) -> Result<Self> {
        let cannot = |cause: io::Error| {
            Error::failed(format!("cannot lock `{}`: {cause}", folder.display()))
                .hint("name a writable folder, on a file system that has locks")
        };
        let folder = std::fs::create_dir_all(folder).and_then(|()| folder.join(".").canonicalize()).map_err(cannot)?;
        let path = name.map_or(folder.clone(), |name| folder.join(name));
        let mut held = HELD.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, sharers)) = held.get_mut(&path) {
            *sharers += 1;
            return Ok(Self(path));
        }
        let file = File::options().read(true).append(name.is_some()).create(name.is_some()).open(&path);
        let file = file.map_err(cannot)?;
        file.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => Error::failed(format!("{what} is locked: another run is using it"))
                .hint("wait for that run to end, or stop it"),
            TryLockError::Error(cause) => cannot(cause),
        })?;
        held.insert(path.clone(), (file, 1));
        Ok(Self(path))
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        let mut held = HELD.lock().unwrap_or_else(PoisonError::into_inner);
        let Some((file, sharers)) = held.get_mut(&self.0) else { return };
        *sharers -= 1;
        if *sharers == 0 {
            // Closing is not enough while a child that is being started still has a copy of the descriptor.
            file.unlock().ok();
            held.remove(&self.0);
        }
    }
}
