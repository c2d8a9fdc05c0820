//! Every shipped pipeline matches its snapshot, and gives the same bits however it is run.

use std::path::Path;

use super::files_below;
use crate::common::{command, finish, folder, project, snapshot, snapshot_body};

/// The files that have results; the others only hold functions for them.
fn shipped() -> Vec<(std::path::PathBuf, String)> {
    let with_text = |path| (Path::to_owned(path), std::fs::read_to_string(path).unwrap());
    let all = files_below(&project("pipelines"), "atg");
    all.iter()
        .map(|path| with_text(path))
        .filter(|(_, text)| text.contains("\nreport ") || text.contains("\nsave "))
        .collect()
}

#[test]
fn each_matches_its_snapshot() {
    assert!(shipped().len() > 10);
    for (path, _) in shipped() {
        let stored = atg::output::snapshot::path_for(&path);
        snapshot(&stored.file_stem().unwrap().to_string_lossy(), &snapshot_body(&path));
    }
}

#[test]
fn neither_threads_nor_vector_width_change_a_bit() {
    let scratch = folder(&[]);
    for (path, text) in shipped() {
        let quick = text.lines().find_map(|line| line.strip_prefix("// A quick run: ")).unwrap_or("");
        let output = |jobs, simd| {
            let mut run = command(scratch.path(), &["run", "--json", "--no-cache", "--jobs", jobs]);
            finish(run.arg(&path).args(quick.split_whitespace()).env("ATG_SIMD", simd))
        };
        let first = output("1", "avx512");
        assert!(first.stdout.contains("digest"), "{}: {}", path.display(), first.stderr);
        for (jobs, simd) in [("2", "scalar"), ("7", "avx2")] {
            assert!(output(jobs, simd).stdout == first.stdout, "{} with {jobs} threads and {simd}", path.display());
        }
    }
}
