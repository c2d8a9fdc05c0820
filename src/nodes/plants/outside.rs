//! Nodes for machines outside the program.

use std::path::Path;

use crate::data::{Log, Roles};
use crate::graph::Settings;
use crate::nodes::prelude::*;
use crate::plant::{Plant, ProcessOptions};

/// A machine that you run by hand, through the files in a folder.
///
/// An experiment writes `NNN.reference.csv` there and stops the run, with exit status 3. Run that on the machine, save
/// `NNN.log.csv` beside it, and repeat the command. The folder is the only state, and nothing in it is ever replaced.
#[apply(node!)]
#[runs(Folded)]
#[example("report outside = manual_plant(\"bench\", inputs: [\"u\"], outputs: [\"y\"], dt: 0.01).outside")]
fn manual_plant(
    _: &mut Call,
    /// The folder of references and recordings.
    folder: PathBuf,
    /// The names of the reference's columns.
    inputs: Vec<String>,
    /// The names of the columns that are to follow it.
    outputs: Vec<String>,
    /// The seconds between the rows of a reference.
    dt: f64,
    /// The names of any other measured columns to keep.
    states: Option<Vec<String>>,
) -> Result<Plant> {
    Plant::manual(&folder, dt, Roles { inputs, outputs, states: states.unwrap_or_default() })
}

/// A plant that is another program, such as a simulator or a robot's driver, which speaks lines of JSON.
///
/// It is started in the pipeline's folder, without a shell, and only with `--allow-run`. Unless it is a simulator, every
/// episode is saved as soon as it ends, by default in a new folder under `recordings/`.
#[apply(node!)]
#[runs(Scheduled)]
#[example("let robot = process_plant([\"python3\", \"robot.py\"], simulator: true)\nreport inputs = robot.inputs")]
fn process_plant(
    call: &mut Call,
    /// The program and its arguments: a list, or text that is split at spaces.
    command: Command,
    /// Whether it moves nothing real. Only then may `--seeds`, `--watch` and `atg test` start it.
    #[default(false)]
    simulator: bool,
    /// A folder that keeps the episodes. Those that it holds already are not run again.
    folder: Option<PathBuf>,
    /// The seconds that it may take over a reply, beyond the duration of what it was asked to run.
    #[default(30)]
    timeout: f64,
) -> Result<Plant> {
    let Command(command) = command;
    if let Some(option) = call.settings().unattended.filter(|_| !simulator) {
        return Err(Error::invalid(format!("`{option}` does not start a process that may be a real machine"))
            .hint("if it moves nothing real, give `process_plant` `simulator: true`")
            .argument(Settings::UNATTENDED));
    }
    if !call.settings().allow_run {
        return Err(Error::invalid(format!("the pipeline asks to start the process {command:?}"))
            .hint("if you trust it, repeat the command with `--allow-run`"));
    }
    Plant::process(ProcessOptions { command, directory: call.folder().into(), simulator, folder, timeout })
}

/// Every finished experiment in the folder of a `manual_plant` or a `process_plant`, as one log.
///
/// Give it to `learn_inverse` as `log:`, to seed a new run with an older one's recordings.
#[apply(node!)]
#[runs(Scheduled)]
#[example("report rows = recordings(\"earlier\").rows")]
fn recordings(
    call: &mut Call,
    /// The folder.
    folder: PathBuf,
) -> Result<Log> {
    let mut files: Vec<PathBuf> =
        std::fs::read_dir(&folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    files.retain(|path| path.is_file() && path.extension().is_some_and(|kind| kind == "csv" || kind == "json"));
    files.sort();
    files.iter().try_for_each(|path| call.input(path))?;
    let recording = Plant::recordings(&folder).map_err(|error| error.argument("folder"))?;
    recording.notes.into_iter().for_each(|note| call.warn(note));
    Ok(recording.log)
}

/// A program and its arguments.
struct Command(Vec<String>);

impl FromValue for Command {
    const TYPE: Type = Type::OneOf(&[Type::List(&Type::Text), Type::Text]);

    fn from_value(value: &Value) -> Result<Self> {
        let (mut words, program): (Vec<String>, Value) = match value {
            Value::List(list) if !list.is_empty() => (value.cast()?, list.item(0)),
            Value::Text(_) => (split(&value.cast::<String>()?, &value.cast::<PathBuf>()?)?, value.clone()),
            _ => return Err(Self::TYPE.mismatch(value.describe()).hint(EXAMPLE)),
        };
        // A program's path is relative to where it was spelt, which for `--set` is not the pipeline's folder.
        if let Some(name) = words.first_mut().filter(|name| name.contains('/'))
            && program.cast::<String>()? == *name
            && let Ok(path) = std::path::absolute(program.cast::<PathBuf>()?)
        {
            *name = path.display().to_string();
        }
        Ok(Self(words))
    }

    /// The words that name files, such as the program's script and its model.
    fn paths(value: &Value) -> Vec<PathBuf> {
        let mut paths = PathBuf::paths(value);
        for part in value.cast::<Vec<Value>>().unwrap_or_else(|_| vec![value.clone()]) {
            if let Value::Text(words) = part {
                paths.extend(words.text.split([' ', '=']).map(|word| words.folder.join(word)));
            }
        }
        paths.retain(|path| path.is_file());
        paths
    }
}

const EXAMPLE: &str = r#"give the program and each argument as items of a list, such as ["python3", "robot.py"]"#;

/// The words of a command, which is one word if it is the path of a file.
fn split(command: &str, as_path: &Path) -> Result<Vec<String>> {
    if command.contains('/') && as_path.is_file() {
        return Ok(vec![command.into()]);
    }
    if let Some(mark) = command.chars().find(|&mark| "\"'|&;<>$`".contains(mark)) {
        return Err(Error::invalid(format!(
            "no shell runs the command, so {mark:?} would not mean what it does in one"
        ))
        .hint(EXAMPLE));
    }
    Ok(command.split_whitespace().map(String::from).collect())
}
