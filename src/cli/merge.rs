//! `atg merge`: the shards of a sweep, joined.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::arguments::Merge;
use super::console::Status;
use super::sweep::present;
use crate::caps::Cap;
use crate::output::Destination;
use crate::output::sweep::{FILES, SHARD_FORMAT, Shard, Sweep};
use crate::{Error, Result, files};

const SHARD_BYTES: Cap = Cap { what: "bytes in a shard file", most: 1 << 30, remedy: "use more shards" };
inventory::submit!(SHARD_BYTES);

pub fn command(arguments: &Merge) -> Result<Status> {
    let shards = read_shards(&arguments.folder)?;
    let hash = |path: &Path| Some(files::hash(path.is_file().then_some(path)?).ok()?.to_string());

    // The shards may have run on other machines, so their inputs are known here by their contents.
    let destination = Destination::new(&arguments.folder);
    let was_read = |hash: String| shards.iter().any(|(_, shard)| shard.inputs.values().any(|input| *input == hash));
    let tables = FILES.iter().map(|file| arguments.folder.join(file.name));
    tables.filter(|path| hash(path).is_some_and(was_read)).for_each(|path| destination.protect(&path));

    let origins: BTreeSet<(String, String)> = shards.iter().flat_map(|(_, shard)| shard.origins.clone()).collect();
    let sweep = Sweep::merge(shards)?;
    let has_changed = |(path, then): &(String, String)| hash(path.as_ref()).is_some_and(|now| now != *then);
    if !arguments.stale
        && let Some((path, _)) = origins.into_iter().find(has_changed)
    {
        return Err(Error::failed(format!("the shards are of an earlier study: `{path}` has changed since they ran"))
            .hint("wait for the new shards, or run them; `--stale` merges these as they are"));
    }
    present(&sweep, arguments.json, Some(&destination))
}

/// Every shard in a folder, with its file's name.
fn read_shards(folder: &Path) -> Result<Vec<(String, Shard)>> {
    let listing = std::fs::read_dir(folder).map_err(|cause| files::unreadable(folder, &cause))?;
    let is_shard = |path: &PathBuf| {
        path.file_name()
            .and_then(|name| name.to_str())
            .is_some_and(|name| name.starts_with("shard-") && name.ends_with(".json"))
    };
    let mut paths: Vec<PathBuf> = listing.flatten().map(|entry| entry.path()).filter(is_shard).collect();
    paths.sort();
    let shards = paths.iter().map(|path| {
        let damaged = |cause: String| {
            Error::failed(format!("cannot use `{}`: {cause}", path.display())).hint("run that shard again")
        };
        let shard: Shard =
            serde_json::from_slice(&files::read(path, SHARD_BYTES)?).map_err(|cause| damaged(cause.to_string()))?;
        if shard.format != SHARD_FORMAT {
            return Err(damaged(format!("it has format {}, from another version of atg", shard.format)));
        }
        Ok((path.display().to_string(), shard))
    });
    shards.collect()
}
