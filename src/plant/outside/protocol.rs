//! The messages of one experiment on a process.

use serde::Deserialize;
use serde_json::json;

use super::Experiment;
use super::child::Child;
use crate::data::Log;
use crate::plant::Plant;
use crate::plant::law::Controller;
use crate::{Result, words};

/// A process during an experiment.
pub struct Link<'a> {
    pub child: &'a mut Child,
    pub plant: &'a Plant,
    pub experiment: &'a Experiment<'a>,
    pub simulator: bool,
    pub timeout: f64,
    pub notes: Vec<String>,
}

/// One row, or a list of rows.
#[derive(Deserialize)]
#[serde(bound = "T: Deserialize<'de> + Default")]
struct Reply<T> {
    outputs: T,
    #[serde(default)]
    states: T,
    /// What was really applied.
    inputs: Option<T>,
    #[serde(default)]
    done: bool,
}

/// Gives the input for a measured row, or none when the run is over.
pub type Feedback<'a> = &'a mut dyn FnMut(&[f64]) -> Result<Option<Vec<f64>>>;

/// What chooses the inputs.
pub enum Driver<'a, 'b> {
    Reference(&'a [Vec<f64>]),
    /// For this many rows.
    Law(&'a mut Controller<'b>, usize),
    Feedback(Feedback<'a>),
}

impl<'a> Driver<'a, '_> {
    pub fn reference(&self) -> Option<&'a [Vec<f64>]> {
        if let Self::Reference(samples) = self { Some(samples) } else { None }
    }

    /// How many rows it drives, if that is known beforehand.
    fn rows(&self) -> Option<usize> {
        if let Self::Law(_, rows) = self { Some(*rows) } else { self.reference().map(|samples| samples[0].len()) }
    }

    fn input(&mut self, row: usize, measured: &[f64]) -> Result<Option<Vec<f64>>> {
        match self {
            Self::Reference(samples) => Ok(Some(row_of(samples, row))),
            Self::Law(controller, _) => Ok(Some(controller.respond(measured)?.to_vec())),
            Self::Feedback(feedback) => feedback(measured),
        }
    }
}

impl Link<'_> {
    pub fn trajectory(&mut self, samples: &[Vec<f64>]) -> Result<Log> {
        let rows: Vec<Vec<f64>> = (0..samples[0].len()).map(|row| row_of(samples, row)).collect();
        let request = json!({"type": "run", "seed": self.seed(0), "inputs": rows});
        let reply: Reply<Vec<Vec<f64>>> =
            self.child.ask(Some(request), self.timeout + rows.len() as f64 * self.plant.dt)?;
        let count = reply.outputs.len();
        let fits =
            |given: usize| given == count && (count == rows.len() || (reply.done && (1..rows.len()).contains(&count)));
        let states = if self.plant.states().is_empty() { vec![Vec::new(); count] } else { reply.states };
        let inputs = reply.inputs.unwrap_or_else(|| rows.iter().take(count).cloned().collect());
        if let Some((what, given)) = [("outputs", count), ("states", states.len()), ("inputs", inputs.len())]
            .into_iter()
            .find(|part| !fits(part.1))
        {
            let did = format!("gave {} of {what} for a reference of {}", words::count(given, "row"), rows.len());
            return Err(self
                .child
                .fail(did, r#"it has to give one row for each, or say `"done": true` if it stopped early"#));
        }
        let mut table = Table::new(self.plant);
        for ((outputs, states), input) in reply.outputs.iter().zip(&states).zip(&inputs) {
            self.check_width("inputs", input, self.plant.inputs())?;
            table.push(&self.measured(outputs, states)?, input);
        }
        self.finish(table, rows.len())
    }

    /// A machine that says it is done is not sent more. A simulator is reset, and goes on in a new episode.
    pub fn step_by_step(&mut self, mut driver: Driver) -> Result<Log> {
        let mut table = Table::new(self.plant);
        let mut now = self.reset(0)?;
        for row in 0..driver.rows().unwrap_or(usize::MAX) {
            let measured = self.measured(&now.outputs, &now.states)?;
            let Some(mut input) = driver.input(row, &measured)? else { break };
            let breach = self.plant.breach(now.outputs.chunks(1), self.experiment.limits)?;
            let stops = breach.is_some() || (now.done && !self.simulator);
            if !stops && !now.done {
                now = self.child.ask(Some(json!({"type": "step", "inputs": input})), self.timeout + self.plant.dt)?;
                input = now.inputs.take().unwrap_or(input);
                self.check_width("inputs", &input, self.plant.inputs())?;
            } else if !stops {
                table.cuts.push(row + 1);
                now = self.reset(table.cuts.len() as u64)?;
                if let Driver::Law(controller, _) = &mut driver {
                    controller.begin_episode();
                }
            }
            table.push(&measured, &input);
            if stops {
                break;
            }
        }
        self.finish(table, driver.rows().unwrap_or(0))
    }

    fn reset(&mut self, episode: u64) -> Result<Reply<Vec<f64>>> {
        self.child.ask(Some(json!({"type": "reset", "seed": self.seed(episode)})), self.timeout)
    }

    /// Small enough for a signed 32-bit integer.
    fn seed(&self, episode: u64) -> u32 {
        self.experiment.stream.index(episode).random().bits() >> 1
    }

    /// A row of the plant's measured columns.
    fn measured(&mut self, outputs: &[f64], states: &[f64]) -> Result<Vec<f64>> {
        let plant = self.plant;
        self.check_width("outputs", outputs, plant.outputs())?;
        self.check_width("states", states, plant.states())?;
        let others = states.iter().zip(plant.states()).filter(|(_, name)| !plant.outputs().contains(name));
        Ok(outputs.iter().chain(others.map(|(value, _)| value)).copied().collect())
    }

    fn check_width(&mut self, what: &str, row: &[f64], names: &[String]) -> Result<()> {
        if row.len() == names.len() {
            return Ok(());
        }
        let did = format!("gave {} as its {what}, of which it has {}", words::count(row.len(), "number"), names.len());
        Err(self.child.fail(did, "each row has one number for each name in its first line"))
    }

    fn finish(&mut self, mut table: Table, wanted: usize) -> Result<Log> {
        let inputs = table.columns.split_off(self.plant.measured().len());
        let log = self.plant.log(table.columns, inputs)?.cut_at(table.cuts);
        let (number, seconds) = (self.experiment.number, words::number(log.rows() as f64 * self.plant.dt));
        self.notes.extend((log.rows() < wanted).then(|| format!("experiment {number} ended early, after {seconds} s")));
        Ok(log)
    }
}

/// The measured columns and the inputs, as they grow.
struct Table {
    columns: Vec<Vec<f64>>,
    cuts: Vec<usize>,
}

impl Table {
    fn new(plant: &Plant) -> Self {
        Self { columns: vec![Vec::new(); plant.measured().len() + plant.inputs().len()], cuts: Vec::new() }
    }

    fn push(&mut self, measured: &[f64], input: &[f64]) {
        self.columns.iter_mut().zip(measured.iter().chain(input)).for_each(|(column, &value)| column.push(value));
    }
}

fn row_of(columns: &[Vec<f64>], row: usize) -> Vec<f64> {
    columns.iter().map(|column| column[row]).collect()
}
