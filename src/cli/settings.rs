//! A run's settings, from the command line and the environment.

use std::path::PathBuf;
use std::sync::Arc;

use super::arguments::Run;
use crate::graph::{Cache, Settings};
use crate::{Error, Result};

const DEFAULT_CACHE_MEGABYTES: u64 = 1024;

pub fn settings(arguments: &Run) -> Result<Settings> {
    let cache = if arguments.no_cache { None } else { cache()? };
    Ok(Settings { seed: arguments.seed, allow_run: arguments.allow_run, cache, ..Settings::default() })
}

fn cache() -> Result<Option<Arc<Cache>>> {
    let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
    let megabytes =
        variable("ATG_CACHE_MB").map_or(Some(DEFAULT_CACHE_MEGABYTES), |value| value.to_str()?.parse().ok());
    let megabytes = megabytes.ok_or_else(|| {
        Error::invalid("ATG_CACHE_MB is not a whole number").hint("give the cache's size in megabytes, such as 4096")
    })?;
    let folder = variable("ATG_CACHE_DIR").map(PathBuf::from).or_else(|| Some(dirs::cache_dir()?.join("atg")));
    Ok(folder.map(|folder| Arc::new(Cache::new(folder, megabytes.saturating_mul(1 << 20)))))
}
