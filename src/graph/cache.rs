//! Results kept on disk between runs, one file for each node.
//!
//! A file's name is a hash of the node's key and the build, and its first 32 bytes are a hash of that name and the
//! rest. So an entry that is stale, cut short, damaged or misplaced is a miss. Files appear by renaming, so runs may
//! share a folder. Every failure to read or write is ignored: it costs time, never a result.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{IntoValue, Key, Kind, Value};
use crate::lang::Severity;

const EXTENSION: &str = "atg-node";

/// A folder of results.
#[derive(Debug)]
pub struct Cache {
    folder: PathBuf,
    most_bytes: u64,
    /// Bytes written since the folder was last pruned.
    written: AtomicU64,
}

/// The start of a stored value. A container's parts and an object's own bytes follow.
#[derive(Serialize, Deserialize)]
enum Head {
    None,
    Number(f64),
    Truth(bool),
    Text(Arc<str>),
    Numbers(Arc<Vec<f64>>),
    List(usize),
    Record(Vec<String>),
    Object(String),
}

type Remarks = Vec<(Severity, String)>;

impl Cache {
    /// A cache in `folder` that drops the entries unused for longest when it holds more than `most_bytes`.
    pub fn new(folder: PathBuf, most_bytes: u64) -> Self {
        Self { folder, most_bytes, written: AtomicU64::new(0) }
    }

    fn locate(&self, key: Key) -> (Key, PathBuf) {
        let key = key.with(env!("ATG_BUILD").as_bytes());
        (key, self.folder.join(format!("{key}.{EXTENSION}")))
    }

    pub(super) fn load(&self, key: Key) -> Option<(Value, Remarks)> {
        let (key, path) = self.locate(key);
        path.metadata().ok().filter(|metadata| metadata.is_file() && metadata.len() <= self.most_bytes)?;
        let bytes = fs::read(&path).ok()?;
        let (_, mut rest) = bytes.split_first_chunk().filter(|(check, rest)| **check == key.with(rest).0)?;
        _ = File::open(&path).and_then(|file| file.set_modified(SystemTime::now()));
        Some((decode(&mut rest)?, take(&mut rest)?))
    }

    pub(super) fn store(&self, key: Key, value: &Value, remarks: &Remarks) -> Option<()> {
        let (key, path) = self.locate(key);
        let mut bytes = Vec::new();
        encode(value, &mut bytes).and_then(|()| put(remarks, &mut bytes))?;
        let size = Some(bytes.len() as u64).filter(|&size| size <= self.most_bytes / 4)?;
        fs::create_dir_all(&self.folder).ok()?;
        let mut file = tempfile::Builder::new().suffix(&format!(".{EXTENSION}")).tempfile_in(&self.folder).ok()?;
        file.write_all(&key.with(&bytes).0).and_then(|()| file.write_all(&bytes)).ok()?;
        file.persist(path).ok()?;
        if self.written.fetch_add(size, Ordering::Relaxed) > self.most_bytes / 4 {
            self.prune();
        }
        Some(())
    }

    /// Brings the folder back within its size, if anything has been added. Only the cache's own files are touched.
    pub(super) fn prune(&self) {
        if self.written.swap(0, Ordering::Relaxed) == 0 {
            return;
        }
        let own = fs::read_dir(&self.folder)
            .into_iter()
            .flatten()
            .flatten()
            .filter(|entry| entry.file_name().to_str().is_some_and(is_entry));
        let mut entries: Vec<_> = own
            .filter_map(|entry| {
                entry.metadata().ok().map(|metadata| (metadata.modified().ok(), metadata.len(), entry.path()))
            })
            .collect();
        entries.sort_unstable();
        let mut total = 0;
        for (_, size, path) in entries.into_iter().rev() {
            // A file takes whole blocks, which also bounds the number of small ones.
            total += size.next_multiple_of(4096);
            if total > self.most_bytes {
                _ = fs::remove_file(path);
            }
        }
    }
}

/// Whether the cache gave a file this name: a key, or a temporary name that a killed run left.
fn is_entry(name: &str) -> bool {
    let stem = name.strip_suffix(EXTENSION).and_then(|name| name.strip_suffix('.'));
    stem.is_some_and(|stem| stem.starts_with(".tmp") || blake3::Hash::from_hex(stem).is_ok())
}

pub(super) fn put(item: &impl Serialize, out: &mut Vec<u8>) -> Option<()> {
    postcard::to_io(item, out).ok().map(drop)
}

pub(super) fn take<T: DeserializeOwned>(bytes: &mut &[u8]) -> Option<T> {
    let (item, rest) = postcard::take_from_bytes(bytes).ok()?;
    *bytes = rest;
    Some(item)
}

fn encode(value: &Value, out: &mut Vec<u8>) -> Option<()> {
    let head = match value {
        Value::None => Head::None,
        Value::Number(number) => Head::Number(*number),
        Value::Truth(truth) => Head::Truth(*truth),
        Value::Text(text) => Head::Text(text.text.clone()),
        Value::List(list) => list.numbers().cloned().map_or(Head::List(list.len()), Head::Numbers),
        Value::Record(record) => Head::Record(record.names().map(str::to_owned).collect()),
        Value::Object(held) => return put(&Head::Object(held.kind().name.into()), out).and_then(|()| held.encode(out)),
        Value::Function(_) | Value::Pending(_) | Value::Symbol(_) => return None,
    };
    put(&head, out)?;
    value.parts().try_for_each(|part| encode(part, out))
}

fn decode(bytes: &mut &[u8]) -> Option<Value> {
    Some(match take(bytes)? {
        Head::None => Value::None,
        Head::Number(number) => Value::Number(number),
        Head::Truth(truth) => Value::Truth(truth),
        Head::Text(text) => (&*text).into_value(),
        Head::Numbers(numbers) => numbers.into_value(),
        Head::List(count) => Value::list((0..count).map(|_| decode(bytes)).collect::<Option<Vec<_>>>()?),
        Head::Record(names) => {
            Value::record(names.into_iter().map(|name| Some((name, decode(bytes)?))).collect::<Option<Vec<_>>>()?)
        }
        Head::Object(kind) => Kind::named(&kind)?.decode(bytes)?,
    })
}
