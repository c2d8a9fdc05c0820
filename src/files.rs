//! Whole-file reads and atomic writes, with errors that name the file.

use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};

use crate::caps::Cap;
use crate::{Error, Result};

/// The size of a pipeline or a plant script.
pub const SOURCE_BYTES: Cap =
    Cap { what: "bytes in a source file", most: 8 << 20, remedy: "keep data in a file of its own and `read` it" };
inventory::submit!(SOURCE_BYTES);

/// The error for a file that cannot be read.
pub fn unreadable(path: &Path, cause: &io::Error) -> Error {
    Error::invalid(format!("cannot read `{}`: {cause}", path.display()))
        .hint("a path in a pipeline is relative to its file, and one on the command line to the working folder")
}

/// The error for a file that cannot be written.
pub fn unwritable(path: &Path, cause: &io::Error) -> Error {
    Error::failed(format!("cannot write `{}`: {cause}", path.display()))
        .hint("check the folder's permissions and free space")
}

/// Reads a regular file of at most `cap` bytes.
pub fn read(path: &Path, cap: Cap) -> Result<Vec<u8>> {
    let metadata = path.metadata().map_err(|cause| unreadable(path, &cause))?;
    if !metadata.is_file() {
        return Err(Error::invalid(format!("`{}` is not a file", path.display())).hint("name a regular file"));
    }
    cap.check(metadata.len() as f64).map_err(|error| error.context(format_args!("`{}`", path.display())))?;
    std::fs::read(path).map_err(|cause| unreadable(path, &cause))
}

/// Reads a pipeline or a plant script.
pub fn read_source(path: &Path) -> Result<String> {
    // With a lone CR between its lines, a first comment would swallow the whole file.
    Ok(encoding_rs::UTF_8.decode(&read(path, SOURCE_BYTES)?).0.replace("\r\n", "\n").replace('\r', "\n"))
}

/// A hash of a file's contents.
pub fn hash(path: &Path) -> io::Result<blake3::Hash> {
    Ok(blake3::Hasher::new().update_reader(std::fs::File::open(path)?)?.finalize())
}

/// The one spelling of a path, which need not exist yet: absolute, with no link, `.` or `..` in it.
pub fn resolve(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| {
        let mut real = Path::new(".").canonicalize().unwrap_or_default();
        for part in path.components() {
            match part {
                Component::CurDir => {}
                Component::ParentDir => _ = real.pop(),
                _ => real.push(part),
            }
            real = real.canonicalize().unwrap_or(real);
        }
        real
    })
}

/// Writes a file so that a reader, or a crash, sees the old contents or the new and never a part. It replaces whatever
/// is there, so a result goes through `output::Destination` instead.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    publish(path, bytes, true)
}

/// Like [`write`], but fails if the file exists.
pub fn write_new(path: &Path, bytes: &[u8]) -> Result<()> {
    publish(path, bytes, false)
}

fn publish(path: &Path, bytes: &[u8], overwrite: bool) -> Result<()> {
    let attempt = || -> io::Result<()> {
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        std::fs::create_dir_all(folder)?;
        // Opened like any other file, so that it gets the user's usual permissions.
        let mut file = tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path))?;
        file.write_all(bytes)?;
        file.as_file().sync_all()?;
        if overwrite { file.persist(path) } else { file.persist_noclobber(path) }?;
        Ok(())
    };
    attempt().map_err(|cause| unwritable(path, &cause))
}
