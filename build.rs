//! Hashes everything that goes into the binary, so that the cache never serves one build the results of another.

use std::path::Path;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let mut hasher = blake3::Hasher::new();
    for root in ["src", "stdlib", "Cargo.toml", "Cargo.lock"].map(Path::new).into_iter().filter(|root| root.exists()) {
        println!("cargo::rerun-if-changed={}", root.display());
        hash(root, &mut hasher)?;
    }
    hasher.update(env::var("TARGET").unwrap_or_default().as_bytes());
    println!("cargo::rustc-env=ATG_BUILD={}", hasher.finalize());
    Ok(())
}

fn hash(path: &Path, hasher: &mut blake3::Hasher) -> io::Result<()> {
    if path.is_file() {
        hasher.update(path.as_os_str().as_encoded_bytes()).update(blake3::hash(&fs::read(path)?).as_bytes());
        return Ok(());
    }
    let mut children = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    children.sort();
    children.iter().try_for_each(|child| hash(child, hasher))
}
