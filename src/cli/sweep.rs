//! `atg run` over many seeds and parameter values.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::arguments::Run;
use super::console::{self, Status};
use super::saves::{Replacements, vet_planned, write_saves};
use super::settings::settings;
use crate::caps::Cap;
use crate::graph::{Settings, Workers};
use crate::lang::{Diagnostic, Severity};
use crate::output::sweep::{Case, FILES, Parameters, SHARD_FORMAT, Shard, Sweep};
use crate::output::{Destination, json};
use crate::{Error, Pipeline, Result, files, words};

/// Seeds times sets of parameters.
pub const RUNS: Cap = Cap { what: "runs in a sweep", most: 1_000_000, remedy: "use fewer seeds or values" };
inventory::submit!(RUNS);

const UNPOISONED: &str = "no panic can happen under this lock";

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
    let destination = Destination::new(arguments.folder());
    let (mut planned, mut origins) = (Vec::new(), BTreeMap::new());
    for group in 0..total / seed_count {
        let pipeline = load(&parameters(arguments, group)?);
        let checked = pipeline.check(&Settings { seed: *seeds.start(), ..settings.clone() });
        if checked.errors().any(|diagnostic| Status::of(&diagnostic.error) == Status::Invalid) {
            return Ok(console::diagnostics(&pipeline, &checked.diagnostics));
        }
        for source in &pipeline.program().sources {
            // The name of a source without a file tells `--set a=1` from `--set b=1`.
            let name = if source.path.is_none() { source.name.as_str() } else { "" };
            study.update(blake3::hash(format!("{name}\n{}", source.text).as_bytes()).as_bytes());
            if let Some(path) = &source.path {
                origins.entry(path.clone()).or_insert_with(|| files::hash(path).ok().map(|hash| hash.to_string()));
            }
        }
        destination.protect_run(pipeline.program(), &checked);
        planned.push(checked.planned);
    }

    let indices: Vec<usize> = (shard..total).step_by(shards).collect();
    let seed_of = |index: usize| seeds.start() + (index % seed_count) as u64;
    let folder_of = |index: usize| {
        let group = if arguments.sweep.is_empty() { String::new() } else { format!("set-{}", index / seed_count) };
        arguments.folder().join(group).join(format!("seed-{}", seed_of(index)))
    };
    indices.iter().try_for_each(|&index| vet_planned(&destination, &folder_of(index), &planned[index / seed_count]))?;
    let shard_file = arguments.folder().join(format!("shard-{shard}-of-{shards}.json"));
    if arguments.shard.is_some() {
        destination.vet(&shard_file)?;
    } else if arguments.out.is_some() {
        reserve(&destination)?;
    }

    let (inputs, replacements) = (Mutex::new(BTreeMap::new()), Mutex::new(Replacements::default()));
    let bar = console::progress_bar("runs");
    bar.set_length(indices.len() as u64);
    let finished = side_by_side(&indices, workers.count(), |index| {
        let (params, seed) = (parameters(arguments, index / seed_count)?, seed_of(index));
        let pipeline = load(&params);
        let outcome = pipeline.run(&Settings { seed, ..settings.clone() }, workers, &|_| {});
        let (mut diagnostics, complete) = (Pipeline::diagnostics(&outcome), outcome.errors().next().is_none());
        destination.protect_run(pipeline.program(), &outcome);
        if complete {
            diagnostics.extend(write_saves(&folder_of(index), &outcome, |statement, path, bytes| {
                if path.exists() {
                    replacements.lock().expect(UNPOISONED).push(index, statement, path, bytes)
                } else {
                    destination.write(path, bytes)
                }
            }));
        }
        inputs.lock().expect(UNPOISONED).extend(outcome.inputs.clone());
        let reports = if complete { json::value(&outcome.record()) } else { serde_json::Value::Null };
        diagnostics.retain(|diagnostic| diagnostic.severity <= Severity::Warning);
        bar.inc(1);
        let digest = complete.then(|| outcome.digest().to_string());
        Ok((Case { index, params, seed, reports, digest, failure: None }, diagnostics))
    });
    bar.finish_and_clear();
    let mut finished: Vec<(Case, Vec<Diagnostic>)> = finished.into_iter().collect::<Result<_>>()?;
    for (index, failure) in replacements.into_inner().expect(UNPOISONED).write(&destination) {
        finished[index / shards].1.push(failure);
    }
    for (case, diagnostics) in &mut finished {
        let first = diagnostics.iter().find(|diagnostic| diagnostic.severity == Severity::Error);
        case.failure = first.map(|diagnostic| diagnostic.error.to_string());
    }
    let status = tell(&finished, load);
    let runs = finished.into_iter().map(|(case, _)| case).collect();
    if arguments.shard.is_none() {
        return present(&Sweep(runs), arguments.json, arguments.out.as_ref().map(|_| &destination)).map(|_| status);
    }
    let read = inputs.into_inner().expect(UNPOISONED);
    let folder = arguments.file.parent().unwrap_or(Path::new(""));
    let name = |path: &Path| path.strip_prefix(folder).unwrap_or(path).display().to_string();
    let inputs = read.iter().map(|(path, hash)| (name(path), hash.to_string())).collect();
    origins.extend(read.into_iter().map(|(path, hash)| (path, Some(hash.to_string()))));
    let whole = |path: PathBuf| Some(std::path::absolute(path).ok()?.display().to_string());
    let contents = Shard {
        format: SHARD_FORMAT,
        study: study.finalize().to_string(),
        inputs,
        origins: origins.into_iter().filter_map(|(path, hash)| whole(path).zip(hash)).collect(),
        index: shard,
        count: shards,
        total,
        runs,
    };
    console::write(&destination, &shard_file, serde_json::json!(contents).to_string().as_bytes())?;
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

/// The paths of a whole sweep's files, if all of them may be written.
fn reserve(destination: &Destination) -> Result<Vec<PathBuf>> {
    FILES.iter().map(|file| destination.reserve(file)).collect()
}

/// Prints a whole sweep, and writes its files if there is a folder for them.
pub fn present(sweep: &Sweep, as_json: bool, destination: Option<&Destination>) -> Result<Status> {
    console::result(if as_json { format!("{}\n", sweep.json()) } else { sweep.table() })?;
    if let Some(destination) = destination {
        let mut files = reserve(destination)?.into_iter().zip(sweep.files());
        files.try_for_each(|(path, bytes)| console::write(destination, &path, &bytes))?;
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
