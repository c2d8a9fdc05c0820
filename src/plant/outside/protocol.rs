//! The messages of one experiment on a process.

use std::time::Duration;

use serde::Deserialize;
use serde_json::json;

use super::child::Child;
use super::gate::{Cleared, Feed, Gate};
use crate::data::Log;
use crate::math::Stream;
use crate::plant::Plant;
use crate::{Result, words};

/// How long a line too many is waited for after an episode, in seconds. It would show that the replies were out of step.
const AFTERWORD: f64 = 0.02;
/// A machine that is a reply behind needs a sample time more for it, which is granted up to this many seconds.
const LONGEST_AFTERWORD: f64 = 0.5;

/// A process during an experiment.
pub struct Link<'a> {
    pub child: &'a mut Child,
    pub plant: &'a Plant,
    pub gate: &'a Gate<'a>,
    pub stream: Stream,
    pub simulator: bool,
    pub timeout: f64,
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

impl Link<'_> {
    pub fn trajectory(&mut self, reference: &Cleared) -> Result<Log> {
        let rows: Vec<Vec<f64>> = (0..).map_while(|row| reference.row(row)).collect();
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
        table.into_log(self.plant)
    }

    /// Nothing more is sent after an output past its bound, or to a machine that says it is done. A simulator that
    /// says so is reset, and goes on in a new episode.
    pub fn step_by_step(&mut self, feed: &mut Feed) -> Result<Log> {
        let (mut table, mut held) = (Table::new(self.plant), feed.at_rest());
        let mut now = self.reset(0)?;
        for row in 0.. {
            let measured = self.measured(&now.outputs, &now.states)?;
            let is_breach = self.gate.breach(now.outputs.chunks(1)).is_some();
            if is_breach || (now.done && !self.simulator) {
                if is_breach || row < feed.rows() {
                    table.push(&measured, &held);
                }
                break;
            }
            let Some(input) = feed.next(row, &measured)? else { break };
            if now.done {
                table.cuts.push(row + 1);
                (now, held) = (self.reset(table.cuts.len() as u64)?, input);
                feed.restart();
            } else {
                now = self.child.ask(Some(json!({"type": "step", "inputs": input})), self.timeout + self.plant.dt)?;
                held = now.inputs.take().unwrap_or(input);
                self.check_width("inputs", &held, self.plant.inputs())?;
            }
            table.push(&measured, &held);
        }
        table.into_log(self.plant)
    }

    /// Fails if the process has more to say than it was asked.
    pub fn conclude(&mut self) -> Result<()> {
        let behind = if self.simulator { 0.0 } else { self.plant.dt.min(LONGEST_AFTERWORD) };
        self.child.check_silent(Duration::from_secs_f64(AFTERWORD + behind))
    }

    fn reset(&mut self, episode: u64) -> Result<Reply<Vec<f64>>> {
        self.child.ask(Some(json!({"type": "reset", "seed": self.seed(episode)})), self.timeout)
    }

    /// Small enough for a signed 32-bit integer.
    fn seed(&self, episode: u64) -> u32 {
        self.stream.index(episode).random().bits() >> 1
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

    fn into_log(mut self, plant: &Plant) -> Result<Log> {
        let inputs = self.columns.split_off(plant.measured().len());
        Ok(plant.log(self.columns, inputs)?.cut_at(self.cuts))
    }
}
