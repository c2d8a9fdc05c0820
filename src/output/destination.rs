//! The one rule for writing a result: nothing of the user's is replaced.
//!
//! Theirs are a pipeline's sources, every file that it gives to a node, and the whole folder of an outside plant. So is
//! a file that only happens to have a name that atg chooses, such as `runs.csv`. Any other file is an earlier result.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::graph::Outcome;
use crate::lang::Program;
use crate::{Error, Result, files};

/// How much of a file is read to tell what it is.
const HEAD_BYTES: u64 = 1 << 16;

/// A file whose name atg chooses, and that a user might have chosen too.
pub struct Reserved {
    /// Its name in the output folder.
    pub name: &'static str,
    /// Whether a file that begins with this text is one that atg wrote, in any release.
    pub is_own: fn(&str) -> bool,
}

/// An output folder, and what is known to be the user's. The runs of a sweep share one.
pub struct Destination {
    folder: PathBuf,
    /// Files and folders, resolved.
    protected: Mutex<BTreeSet<PathBuf>>,
}

impl Destination {
    /// A folder that need not exist yet.
    pub fn new(folder: &Path) -> Self {
        Self { folder: folder.into(), protected: Mutex::default() }
    }

    /// Protects a pipeline's sources, and all that a check or a run of it has named or read.
    pub fn protect_run(&self, program: &Program, outcome: &Outcome) {
        let sources = program.sources.iter().filter_map(|source| source.path.as_ref());
        sources.chain(&outcome.named).chain(outcome.inputs.keys()).for_each(|path| self.protect(path));
    }

    /// Protects a file, or a folder with the files that are linked into it.
    pub fn protect(&self, path: &Path) {
        self.protected().insert(files::resolve(path));
        for entry in std::fs::read_dir(path).into_iter().flatten().flatten() {
            let path = entry.path();
            let belongs = if path.is_symlink() { path.is_file() } else { is_campaign(&path) };
            if belongs {
                self.protect(&path);
            }
        }
    }

    /// Refuses a path that is the user's, by whatever spelling or link it is reached.
    pub fn vet(&self, path: &Path) -> Result<()> {
        let (real, output) = (files::resolve(path), files::resolve(&self.folder));
        if real.is_file() && self.protected().contains(&real) {
            return Err(refusal(path, "it is an input of the pipeline"));
        }
        // An output folder of its own within a bench, like `out` when the bench is `.`, is no part of the bench.
        let parent = files::resolve(path.parent().unwrap_or(path));
        let mut around = parent.ancestors().take_while(|folder| *folder == output || !output.starts_with(folder));
        match around.find(|folder| is_campaign(folder) || self.protected().contains(*folder)) {
            Some(_) => Err(refusal(path, "it is in a folder of experiments and their recordings")),
            None => Ok(()),
        }
    }

    /// The path for a file that atg names, unless another file has that name or [`Destination::vet`] refuses it.
    pub fn reserve(&self, file: &Reserved) -> Result<PathBuf> {
        let path = self.folder.join(file.name);
        self.vet(&path)?;
        if path.exists() && !head(&path).is_some_and(|head| head.is_empty() || (file.is_own)(&head)) {
            return Err(refusal(&path, "another file has that name"));
        }
        Ok(path)
    }

    /// Writes a file, whole or not at all, unless [`Destination::vet`] refuses it. A link is replaced, not followed.
    pub fn write(&self, path: &Path, bytes: &[u8]) -> Result<()> {
        self.vet(path).and_then(|()| files::write(path, bytes))
    }

    fn protected(&self) -> MutexGuard<'_, BTreeSet<PathBuf>> {
        self.protected.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn refusal(path: &Path, reason: &str) -> Error {
    Error::invalid(format!("`{}` is not written, because {reason}", path.display()))
        .hint("atg replaces only its own results; choose another output folder or file name, or move what is there")
}

/// Whether an outside plant keeps its episodes in this folder, even one of another pipeline.
fn is_campaign(folder: &Path) -> bool {
    head(&folder.join("bench.json")).is_some_and(|head| head.contains("\"format\"") && head.contains("\"dt\""))
}

fn head(path: &Path) -> Option<String> {
    let mut bytes = Vec::new();
    File::open(path.is_file().then_some(path)?).ok()?.take(HEAD_BYTES).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into())
}
