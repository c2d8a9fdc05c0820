//! `atg run` over many seeds and parameter values, and `atg merge`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::arguments::{Merge, Run};
use super::console::{self, Status};
use super::saves::write_saves;
use super::settings::settings;
use crate::caps::Cap;
use crate::graph::{Settings, Workers};
use crate::lang::{Diagnostic, Severity};
use crate::output::json;
use crate::output::sweep::{Case, Parameters, SHARD_FORMAT, Shard, Sweep};
use crate::{Error, Pipeline, Result, files, words};

/// Seeds times sets of parameters.
pub const RUNS: Cap = Cap { what: "runs in a sweep", most: 1_000_000, remedy: "use fewer seeds or values" };
inventory::submit!(RUNS);

const SHARD_BYTES: Cap = Cap { what: "bytes in a shard file", most: 1 << 30, remedy: "use more shards" };
inventory::submit!(SHARD_BYTES);

/// Runs whose messages are shown in full.
const SHOWN: usize = 3;

pub fn command(arguments: &Run, workers: &Workers) -> Result<Status> {
    let seeds = arguments.seeds.clone().map_or(arguments.seed..=arguments.seed, |seeds| seeds.start..=seeds.end - 1);
    let seed_count = (seeds.end() - seeds.start()) as f64 + 1.0;
    let total =
        RUNS.check(arguments.sweep.iter().map(|(_, values)| values.len() as f64).product::<f64>() * seed_count)?;
    let option = if arguments.seeds.is_some() { "--seeds" } else { "--sweep" };
    let settings = Settings { unattended: Some(option), ..settings(arguments)? };
    let text = files::read_source(&arguments.file)?;
    let load = |params: &Parameters| {
        let overrides: Vec<_> = arguments.overrides.set.iter().cloned().chain(params.clone()).collect();
        Pipeline::from_text(&arguments.file, text.clone(), &overrides)
    };
    let (seed_count, (shard, shards)) = (seed_count as usize, arguments.shard.unwrap_or((0, 1)));
    let mut study = blake3::Hasher::new();
    study.update(format!("{} {seeds:?}", env!("CARGO_PKG_VERSION")).as_bytes());
    for group in 0..total / seed_count {
        let pipeline = load(&parameters(arguments, group)?);
        let checked = pipeline.check(&Settings { seed: *seeds.start(), ..settings.clone() });
        if checked.errors().any(|diagnostic| Status::of(&diagnostic.error) == Status::Invalid) {
            return Ok(console::diagnostics(&pipeline, &checked.diagnostics));
        }
        pipeline
            .program()
            .sources
            .iter()
            .for_each(|source| _ = study.update(blake3::hash(source.text.as_bytes()).as_bytes()));
    }

    let indices: Vec<usize> = (shard..total).step_by(shards).collect();
    let (bar, inputs) = (console::progress_bar("runs"), Mutex::new(BTreeMap::new()));
    bar.set_length(indices.len() as u64);
    let finished = side_by_side(&indices, workers.count(), |index| {
        let (params, seed) = (parameters(arguments, index / seed_count)?, seeds.start() + (index % seed_count) as u64);
        let pipeline = load(&params);
        let outcome = pipeline.run(&Settings { seed, ..settings.clone() }, workers, &|_| {});
        let (mut diagnostics, complete) = (Pipeline::diagnostics(&outcome), outcome.errors().next().is_none());
        if complete {
            let group = if params.is_empty() { String::new() } else { format!("set-{}", index / seed_count) };
            diagnostics.extend(write_saves(&arguments.folder().join(group).join(format!("seed-{seed}")), &outcome).1);
        }
        let folder = &pipeline.program().sources[0].folder;
        let read = outcome
            .inputs
            .iter()
            .map(|(path, hash)| (path.strip_prefix(folder).unwrap_or(path).display().to_string(), hash.to_string()));
        inputs.lock().expect("no panic can happen under this lock").extend(read);
        let failure = diagnostics
            .iter()
            .find(|diagnostic| diagnostic.severity == Severity::Error)
            .map(|diagnostic| diagnostic.error.to_string());
        let reports = if complete { json::value(&outcome.record()) } else { serde_json::Value::Null };
        diagnostics.retain(|diagnostic| diagnostic.severity <= Severity::Warning);
        bar.inc(1);
        Ok((
            Case { index, params, seed, reports, digest: complete.then(|| outcome.digest().to_string()), failure },
            diagnostics,
        ))
    });
    bar.finish_and_clear();
    let finished: Vec<(Case, Vec<Diagnostic>)> = finished.into_iter().collect::<Result<_>>()?;
    let status = tell(&finished, load);
    let runs = finished.into_iter().map(|(case, _)| case).collect();
    if arguments.shard.is_none() {
        return present(&Sweep(runs), arguments.json, arguments.out.as_deref()).map(|_| status);
    }
    let inputs = inputs.into_inner().unwrap_or_default().into_iter().collect();
    let contents = Shard {
        format: SHARD_FORMAT,
        study: study.finalize().to_string(),
        inputs,
        index: shard,
        count: shards,
        total,
        runs,
    };
    console::write(
        &arguments.folder().join(format!("shard-{shard}-of-{shards}.json")),
        serde_json::json!(contents).to_string().as_bytes(),
    )?;
    Ok(status)
}

/// The set of parameter values with this number. The last parameter varies fastest.
fn parameters(arguments: &Run, mut group: usize) -> Result<Parameters> {
    let mut params = Parameters::new();
    for (name, values) in arguments.sweep.iter().rev() {
        if params.shift_insert(0, name.clone(), values[group % values.len()].clone()).is_some()
            || arguments.overrides.set.iter().any(|(set, _)| set == name)
        {
            return Err(Error::invalid(format!("the parameter `{name}` is given twice"))
                .hint("list all its values in one `--sweep`"));
        }
        group /= values.len();
    }
    Ok(params)
}

/// Applies `work` to each index, several at a time. These threads only wait on the workers, so they cannot be the
/// workers themselves.
fn side_by_side<T: Send>(indices: &[usize], threads: usize, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let next = AtomicUsize::new(0);
    let take_turns = || {
        std::iter::from_fn(|| indices.get(next.fetch_add(1, Ordering::Relaxed)))
            .map(|&index| (index, work(index)))
            .collect::<Vec<_>>()
    };
    let done: BTreeMap<usize, T> = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..threads.min(indices.len())).map(|_| scope.spawn(take_turns)).collect();
        threads
            .into_iter()
            .flat_map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    });
    done.into_values().collect()
}

fn title(case: &Case) -> String {
    case.params.iter().map(|(name, value)| format!("{name}={value}, ")).chain([format!("seed {}", case.seed)]).collect()
}

/// Shows the first runs with messages, those that failed before those that only warned, and counts the rest.
fn tell(finished: &[(Case, Vec<Diagnostic>)], load: impl Fn(&Parameters) -> Pipeline) -> Status {
    let mut noisy: Vec<_> = finished.iter().filter(|(_, diagnostics)| !diagnostics.is_empty()).collect();
    noisy.sort_by_key(|(case, _)| case.failure.is_none());
    let statuses = noisy.iter().take(SHOWN).map(|(case, diagnostics)| {
        console::remark(format!("{}:\n", title(case)));
        console::diagnostics(&load(&case.params), diagnostics)
    });
    let status = statuses.max().unwrap_or(Status::Done);
    if noisy.len() > SHOWN {
        console::remark(format!(
            "{} had errors or warnings too; `--seed N` runs one alone\n",
            words::count(noisy.len() - SHOWN, "more run")
        ));
    }
    status
}

/// Prints a whole sweep, and writes its files if there is a folder for them.
fn present(sweep: &Sweep, as_json: bool, folder: Option<&Path>) -> Result<Status> {
    console::result(if as_json { format!("{}\n", sweep.json()) } else { sweep.table() })?;
    if let Some(folder) = folder {
        console::write(&folder.join("runs.csv"), &sweep.runs_csv())?;
        console::write(&folder.join("summary.csv"), &sweep.summary_csv())?;
        console::write(&folder.join("sweep.json"), format!("{:#}\n", sweep.json()).as_bytes())?;
    }
    let failed: Vec<String> = sweep.0.iter().filter(|case| case.failure.is_some()).map(title).collect();
    if failed.is_empty() {
        return Ok(Status::Done);
    }
    let error = Error::failed(format!(
        "{} of {} failed: {}",
        failed.len(),
        words::count(sweep.0.len(), "run"),
        words::list(failed)
    ));
    Ok(console::error(&error.hint("a run whose assertion failed is in the summary; one that ended in an error is not")))
}

pub fn merge(arguments: &Merge) -> Result<Status> {
    let listing = std::fs::read_dir(&arguments.folder).map_err(|cause| files::unreadable(&arguments.folder, &cause))?;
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
    present(&Sweep::merge(shards.collect::<Result<_>>()?)?, arguments.json, Some(&arguments.folder))
}
