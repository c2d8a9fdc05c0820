//! The commands and their options.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};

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
    /// Print a pipeline's graph in Graphviz's language
    #[command(after_help = "Example:\n  atg graph study.atg | dot -Tsvg > study.svg")]
    Graph {
        /// The pipeline
        file: PathBuf,
        #[command(flatten)]
        overrides: Overrides,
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
pub struct Run {
    /// The pipeline
    pub file: PathBuf,
    #[command(flatten)]
    pub overrides: Overrides,
    /// The seed that names every random stream
    #[arg(long, default_value_t = 0, value_name = "N")]
    pub seed: u64,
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
}

fn assignment(text: &str) -> Result<(String, String), String> {
    let (name, value) = text.split_once('=').ok_or("write it as NAME=VALUE")?;
    Ok((name.trim().into(), value.into()))
}
