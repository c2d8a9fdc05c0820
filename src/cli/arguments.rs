//! The commands and their options.

use std::ops::Range;
use std::path::{Path, PathBuf};

use clap::{Args, Parser, Subcommand, ValueEnum};

/// Learn forward and inverse dynamics models from as few experiments as possible.
#[derive(Parser)]
#[command(
    name = "atg",
    version,
    after_help = "\
Examples:
  atg new robot                      a starter folder
  atg run robot/pipeline.atg         run it
  atg doc learn_inverse              what a node takes and does

Exit status: 0 done; 1 the run, an assertion or a snapshot failed;
2 the pipeline or the command line is wrong; 3 waiting for a recording."
)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run a pipeline and print its reports
    #[command(after_help = "\
Examples:
  atg run study.atg --set episodes=5 --seed 3
  atg run study.atg --out results             also writes results/report.html
  atg run study.atg --seeds 0..50 --sweep noise=0,0.01 --out results
  atg run study.atg --watch")]
    Run(Run),
    /// Find mistakes without running
    #[command(after_help = "Example:\n  atg check pipelines/*.atg")]
    Check {
        /// The pipelines
        #[arg(required = true)]
        files: Vec<PathBuf>,
        #[command(flatten)]
        overrides: Overrides,
    },
    /// Run pipelines against their snapshots
    #[command(after_help = "Examples:\n  atg test\n  atg test study.atg --update")]
    Test(Test),
    /// Write a starter folder
    #[command(after_help = "Examples:\n  atg new robot\n  atg new motor --template logs")]
    New {
        /// The folder, which must be new or empty
        name: PathBuf,
        /// What to start from
        #[arg(long, short, value_enum, default_value_t = Template::Simulated)]
        template: Template,
    },
    /// Show the reference
    #[command(after_help = "Examples:\n  atg doc\n  atg doc spline\n  atg doc std/car\n  atg doc language")]
    Doc {
        /// A node, a function, a plant, a kind of value or a topic; leave it out for a list
        name: Option<String>,
        /// Print every entry, as one Markdown page
        #[arg(long, conflicts_with = "name")]
        all: bool,
    },
    /// Merge the shards of a sweep
    #[command(after_help = "\
Example:
  sbatch --wait --array=0-7 --wrap 'atg run study.atg --seeds 0..200 --shard $SLURM_ARRAY_TASK_ID/8 --out results' &&
    atg merge results")]
    Merge(Merge),
    /// Print a pipeline's graph in Graphviz's language
    #[command(after_help = "Example:\n  atg graph study.atg | dot -Tsvg > study.svg")]
    Graph {
        /// The pipeline
        file: PathBuf,
        #[command(flatten)]
        overrides: Overrides,
    },
    /// Serve an editor with diagnostics, completion, hover and definitions
    #[command(after_help = "Example, as the command of an editor's language client:\n  atg lsp")]
    Lsp {
        /// Use standard input and output, as it always does; some editors pass this
        #[arg(long)]
        stdio: bool,
    },
    /// Print a shell's completion script
    #[command(after_help = "Example:\n  atg completions bash > ~/.local/share/bash-completion/completions/atg")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

#[derive(Args)]
pub struct Overrides {
    /// Override a `param`; a text parameter takes the raw text
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    pub set: Vec<(String, String)>,
}

#[derive(Args)]
pub struct Threads {
    /// Worker threads, which never change a result [default: one for each core]
    #[arg(long, short, value_name = "N", value_parser = clap::builder::RangedU64ValueParser::<usize>::new().range(1..=1024))]
    pub jobs: Option<usize>,
}

#[derive(Args)]
#[command(group = clap::ArgGroup::new("many").multiple(true).conflicts_with_all(["watch", "profile"]))]
pub struct Run {
    /// The pipeline
    pub file: PathBuf,
    #[command(flatten)]
    pub overrides: Overrides,
    /// The seed that names every random stream
    #[arg(long, default_value_t = 0, value_name = "N")]
    pub seed: u64,
    /// Run each seed from A up to but not including B, and summarise the reports
    #[arg(long, value_name = "A..B", value_parser = seed_range, conflicts_with = "seed", group = "many")]
    pub seeds: Option<Range<u64>>,
    /// Run each of these values of a `param`; with several, every combination
    #[arg(long, value_name = "NAME=A,B,…", value_parser = value_list, group = "many")]
    pub sweep: Vec<(String, Vec<String>)>,
    /// Run only part I of N of a sweep, counting from 0, for `atg merge`
    #[arg(long, value_name = "I/N", value_parser = shard, requires = "many", requires = "out", conflicts_with = "json")]
    pub shard: Option<(usize, usize)>,
    #[command(flatten)]
    pub threads: Threads,
    /// The folder for `save`; giving it also writes report.html [default: out]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Print the reports and their digest as JSON
    #[arg(long)]
    pub json: bool,
    /// Neither read nor write the cache
    #[arg(long)]
    pub no_cache: bool,
    /// Let `process_plant` start its process
    #[arg(long)]
    pub allow_run: bool,
    /// Show where the time went, by source line
    #[arg(long)]
    pub profile: bool,
    /// Run again whenever the pipeline or a file that it reads is saved
    #[arg(long)]
    pub watch: bool,
}

impl Run {
    /// Where `save` writes.
    pub fn folder(&self) -> &Path {
        self.out.as_deref().unwrap_or("out".as_ref())
    }
}

#[derive(Args)]
pub struct Test {
    /// Pipelines, or folders to search for them
    #[arg(default_value = ".")]
    pub paths: Vec<PathBuf>,
    /// Accept the results as the new snapshots
    #[arg(long)]
    pub update: bool,
    /// Let `process_plant` start a simulator
    #[arg(long)]
    pub allow_run: bool,
    #[command(flatten)]
    pub threads: Threads,
}

#[derive(Args)]
pub struct Merge {
    /// The folder with the shard files; the merged files go there too
    pub folder: PathBuf,
    /// Merge even if the pipeline or a file that it read has changed since the shards ran
    #[arg(long)]
    pub stale: bool,
    /// Print the summary, the runs and their digest as JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Template {
    /// Learn the inverse of a simulated plant
    Simulated,
    /// Identify a model from recorded logs
    Logs,
    /// Learn the inverse of a real machine, one recording at a time
    Bench,
}

fn assignment(text: &str) -> Result<(String, String), String> {
    let (name, value) = text.split_once('=').ok_or("write it as NAME=VALUE")?;
    Ok((name.trim().into(), value.into()))
}

/// Splits at the commas that are outside brackets, so that `hidden=[10],[10,10]` has two values.
fn value_list(text: &str) -> Result<(String, Vec<String>), String> {
    let (name, values) = assignment(text)?;
    let mut depth = 0;
    let separates = |c| {
        depth += i32::from("([{".contains(c)) - i32::from(")]}".contains(c));
        c == ',' && depth == 0
    };
    let values: Vec<String> = values.split(separates).map(|value| value.trim().into()).collect();
    let distinct: std::collections::BTreeSet<&String> = values.iter().filter(|value| !value.is_empty()).collect();
    if distinct.len() < values.len() {
        return Err("give different values, with commas between them".into());
    }
    Ok((name, values))
}

fn seed_range(text: &str) -> Result<Range<u64>, &'static str> {
    let range = text.split_once("..").and_then(|(start, end)| Some(start.parse().ok()?..end.parse().ok()?));
    range.filter(|range| !range.is_empty()).ok_or("write it as A..B with A below B, such as 0..50 for seeds 0 to 49")
}

fn shard(text: &str) -> Result<(usize, usize), &'static str> {
    let shard = text.split_once('/').and_then(|(index, count)| Some((index.parse().ok()?, count.parse().ok()?)));
    shard.filter(|(index, count)| index < count).ok_or("write it as I/N with I from 0 to N − 1, such as 0/8")
}
