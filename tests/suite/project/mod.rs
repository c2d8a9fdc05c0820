//! What holds for the project as a whole: its layers, its examples and its pipelines.

mod abuse;
mod examples;
mod layers;
mod pipelines;
mod released;

use std::path::{Path, PathBuf};

/// Every file with this extension below a folder, in order.
fn files_below(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let expand = |path: PathBuf| if path.is_dir() { files_below(&path, extension) } else { vec![path] };
    paths.into_iter().flat_map(expand).filter(|path| path.extension() == Some(extension.as_ref())).collect()
}
