//! Format 2, as `docs/format.md` describes it. No working type appears here, so that renaming one changes no file.
//! Once a release has written these types, they change only by a new format and a migration.

use serde::{Deserialize, Serialize};

/// The low and the high end; an open one is absent.
pub type Sides = [Option<f64>; 2];

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Model {
    pub dt: Option<f64>,
    pub structure: Structure,
    /// The centre and the half-width of each.
    pub feature_axes: Vec<[f64; 2]>,
    pub target_axes: Vec<[f64; 2]>,
    pub function: Function,
    pub trusted: Vec<[f64; 2]>,
    pub noise: Vec<f64>,
    pub calibration: Option<Calibration>,
    pub limits: Vec<Limits>,
    pub output_bounds: Vec<Sides>,
    pub notes: Vec<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Structure {
    pub sources: Vec<Source>,
    pub states: States,
    pub features: Stage,
    pub targets: Stage,
    pub restore: Option<Restore>,
    pub rest: Vec<f64>,
    pub feedforward: bool,
    pub lookahead: usize,
    pub narx: Option<Narx>,
    pub bank: Option<Bank>,
}

#[derive(Serialize, Deserialize)]
pub struct Source {
    pub column: String,
    pub first: i32,
    pub weights: Vec<f64>,
}

#[derive(Serialize, Deserialize)]
pub struct States {
    pub rest: Tape,
    pub next: Tape,
}

#[derive(Serialize, Deserialize)]
pub struct Stage {
    pub names: Vec<String>,
    pub tape: Tape,
}

#[derive(Serialize, Deserialize)]
pub struct Restore {
    pub writes: Vec<Write>,
    pub tape: Tape,
}

#[derive(Serialize, Deserialize)]
pub struct Write {
    pub column: String,
    pub shift: i32,
    pub angle: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Tape {
    pub ops: Vec<Op>,
    pub outputs: Vec<usize>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Op {
    Slot(usize),
    /// In decimal text, since JSON's numbers cannot be infinite.
    Number(String),
    /// An operator's name, and the places of its operands.
    Apply(String, Vec<usize>),
}

impl Tape {
    /// Adds an operation, and returns its place.
    pub fn push(&mut self, op: Op) -> usize {
        self.ops.push(op);
        self.ops.len() - 1
    }
}

impl Op {
    pub fn number(value: f64) -> Self {
        Self::Number(format!("{value:?}"))
    }
}

#[derive(Serialize, Deserialize)]
pub struct Narx {
    pub inputs: Vec<String>,
    pub outputs: Vec<String>,
    pub nu: usize,
    pub ny: usize,
    pub delay: usize,
    pub differences: usize,
    pub integrating: Vec<String>,
    pub angles: Vec<String>,
    pub friction: Vec<f64>,
    pub memory: Vec<f64>,
    pub saturation: Vec<Sides>,
}

#[derive(Serialize, Deserialize)]
pub struct Bank {
    pub inputs: Vec<String>,
    pub outputs: Vec<String>,
    pub half_window: usize,
    pub orders: usize,
    pub delays: Vec<usize>,
    pub modes: Vec<Mode>,
    pub averaging: usize,
}

#[derive(Serialize, Deserialize)]
pub struct Mode {
    pub serial: usize,
    pub output: usize,
    pub anticausal: bool,
    pub decay: f64,
    pub frequency: f64,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Function {
    Polynomial {
        sums: Vec<Sum>,
        spread: Option<Spread>,
    },
    Network {
        hidden: Vec<usize>,
        activation: String,
        bypass: bool,
        members: usize,
        control: usize,
        single: bool,
        parameters: Vec<f64>,
        posterior: Option<Posterior>,
    },
    GaussianProcess(Vec<Process>),
}

#[derive(Serialize, Deserialize)]
pub struct Sum {
    pub terms: Vec<Vec<usize>>,
    pub coefficients: Vec<f64>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Spread {
    Fisher(Vec<Fisher>),
    Bagging(Vec<Matrix>),
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Posterior {
    Fisher(Fisher),
    Bagging,
    Dropout { rate: f64, floor: f64, dropped: Vec<Vec<Vec<usize>>> },
}

#[derive(Serialize, Deserialize)]
pub struct Fisher {
    /// A lower triangle: each column from the diagonal down.
    pub root: Vec<f64>,
    pub noise: Vec<f64>,
}

#[derive(Serialize, Deserialize)]
pub struct Process {
    pub lengths: Vec<f64>,
    pub signal: f64,
    pub trend: f64,
    pub noise: f64,
    pub inducing: Matrix,
    pub weights: Vec<f64>,
    pub slopes: Vec<f64>,
    pub offset: f64,
    pub prior: Vec<f64>,
    pub precision: Vec<f64>,
}

#[derive(Serialize, Deserialize)]
pub struct Matrix {
    pub rows: usize,
    pub columns: usize,
    /// Column after column.
    pub entries: Vec<f64>,
}

#[derive(Serialize, Deserialize)]
pub struct Calibration {
    pub gains: Vec<f64>,
    pub stray: f64,
}

#[derive(Serialize, Deserialize)]
pub struct Limits {
    pub value: Sides,
    pub velocity: Sides,
    pub acceleration: Sides,
    pub jerk: Sides,
    pub home: f64,
}
