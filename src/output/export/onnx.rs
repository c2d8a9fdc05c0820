//! Prints a tick's program as an ONNX graph, in double precision.

use std::cell::{Cell, RefCell};
use std::f64::consts::{FRAC_PI_2, LN_2, LN_10, PI};

use prost::Message;

use super::onnx_messages::{self as proto, Attribute, BOOL, DOUBLE, FLOAT, INT64, ValueInfo};
use super::program::{Op, Reduction, Value};
use super::tick::Tick;
use crate::Result;
use crate::learn::Model;
use crate::script::{Binary, Unary};

const USE: &str = "One step of a model. Give zeros as the first `state`, which means at rest, and then each `next_state`. \
                   `status` is 0 (fine), 1 (clamped), 2 (outside the data) or 3 (bad input: the outputs stop).";

/// A graph from `inputs` and `state` to `outputs`, `status` and `next_state`. A state of zeros is at rest.
pub fn to_onnx(model: &Model) -> Result<Vec<u8>> {
    let (tick, graph) = (Tick::new(model)?, Graph::default());
    let (input_names, output_names, length) = (tick.input_names(), tick.output_names(), tick.rest.len());

    // The graph's state is the program's and then a flag, which is 0 until a step has been taken.
    let (stored, started) = (graph.gather("state", 0..length), graph.gather("state", [length]));
    let state = graph.select(&started, &stored, &graph.table(&[length], &tick.rest));
    let count = length + output_names.len() + 1;
    let results = match tick.priming {
        None => graph.tick(&tick, &state),
        Some(priming) => {
            let ticks = graph.cast(&graph.with("Add", &graph.gather(&state, [priming]), 1.0), INT64);
            let first = graph.join(&[&state, &graph.table(&[count - length], &vec![0.0; count - length])]);
            graph.repeat(&ticks, &first, count, |last| graph.tick(&tick, &graph.gather(last, 0..length)))
        }
    };
    let next_state = graph.join(&[&graph.gather(&results, 0..length), &graph.number(1.0)]);
    let (outputs, status) =
        (graph.gather(&results, length..count - 1), graph.cast(&graph.gather(&results, [count - 1]), INT64));

    let mut graph = graph.0.into_inner();
    graph.name = "step".into();
    graph.input =
        vec![ValueInfo::vector("inputs", DOUBLE, input_names.len()), ValueInfo::vector("state", DOUBLE, length + 1)];
    for (name, source, kind, length) in [
        ("outputs", outputs, DOUBLE, output_names.len()),
        ("status", status, INT64, 1),
        ("next_state", next_state, DOUBLE, length + 1),
    ] {
        graph.node.push(proto::Node {
            input: vec![source],
            output: name.into(),
            op_type: "Identity".into(),
            attribute: None,
        });
        graph.output.push(ValueInfo::vector(name, kind, length));
    }
    let facts = [
        ("dt", model.dt.unwrap_or(0.0).into()),
        ("preview", model.layout.preview().into()),
        ("inputs", input_names.into()),
        ("outputs", output_names.into()),
    ];
    let entry = |(key, value): (&str, serde_json::Value)| proto::Entry { key: key.into(), value: value.to_string() };
    let model = proto::Model {
        ir_version: 7,
        producer_name: "atg".into(),
        producer_version: env!("CARGO_PKG_VERSION").into(),
        doc_string: USE.into(),
        graph,
        opset_import: proto::OperatorSet { domain: String::new(), version: 13 },
        metadata_props: facts.map(entry).into(),
    };
    Ok(model.encode_to_vec())
}

/// A graph under construction. Each method adds nodes and returns the name of their result; the cell lets calls nest.
#[derive(Default)]
struct Graph(RefCell<proto::Graph>, Cell<usize>);

impl Graph {
    /// One tick from this state: the next state, the outputs and the status, joined.
    fn tick(&self, tick: &Tick, state: &str) -> String {
        let (program, results) = (&tick.program, [tick.next_state, tick.outputs, tick.status]);
        let needed = program.needed(&results);
        let mut names = vec![String::new(); needed.last().map_or(0, |last| last.0 + 1)];
        for value in needed {
            let of = |operand: Value| names[operand.0].as_str();
            names[value.0] = match *program.op(value) {
                Op::Inputs => "inputs".into(),
                Op::State => state.into(),
                Op::Constant(ref values) => self.table(&[values.len()], values),
                Op::Unary(op, x) => self.unary(op, of(x)),
                Op::Binary(op, a, b) => self.binary(op, of(a), of(b)),
                Op::Select(test, yes, no) => self.select(of(test), of(yes), of(no)),
                Op::Gather(x, ref places) => self.gather(of(x), places.iter().copied()),
                Op::Slide(x, start) => {
                    let places = self.two("Add", &self.places(0..program.length(value)), &self.cast(of(start), INT64));
                    self.two("Gather", of(x), &places)
                }
                Op::Join(ref parts) => self.join(&parts.iter().map(|&part| of(part)).collect::<Vec<_>>()),
                Op::Rows(reduction, ref matrix, x) => self.rows(reduction, matrix, of(x), program.length(x)),
            };
        }
        self.join(&results.map(|result| names[result.0].as_str()))
    }

    /// Applies `body` so many `times` to a vector of this `length`, beginning with `first`.
    fn repeat(&self, times: &str, first: &str, length: usize, body: impl FnOnce(&str) -> String) -> String {
        let outer = std::mem::take(&mut self.0.borrow_mut().node);
        let (next, goes_on) = (body("last"), self.one("Identity", "condition"));
        let [turn, condition] =
            [("turn", INT64), ("condition", BOOL)].map(|(name, kind)| ValueInfo::scalar(name, kind));
        let body = proto::Graph {
            node: std::mem::replace(&mut self.0.borrow_mut().node, outer),
            name: "tick".into(),
            initializer: Vec::new(),
            input: vec![turn, condition, ValueInfo::vector("last", DOUBLE, length)],
            output: vec![ValueInfo::scalar(&goes_on, BOOL), ValueInfo::vector(&next, DOUBLE, length)],
        };
        let (times, always) = (self.one("Squeeze", times), self.initializer(BOOL, &[], vec![1]));
        self.node("Loop", &[&times, &always, first], Some(Attribute::graph("body", body)))
    }

    fn node(&self, op: &str, inputs: &[&str], attribute: Option<Attribute>) -> String {
        let nodes = &mut self.0.borrow_mut().node;
        let (input, output) =
            (inputs.iter().map(|&name| name.into()).collect(), format!("v{}", self.1.replace(self.1.get() + 1)));
        nodes.push(proto::Node { input, output: output.clone(), op_type: op.into(), attribute });
        output
    }

    fn one(&self, op: &str, x: &str) -> String {
        self.node(op, &[x], None)
    }

    fn two(&self, op: &str, a: &str, b: &str) -> String {
        self.node(op, &[a, b], None)
    }

    /// An operation whose second operand is a number.
    fn with(&self, op: &str, a: &str, number: f64) -> String {
        self.two(op, a, &self.number(number))
    }

    fn initializer(&self, data_type: i32, shape: &[usize], raw_data: Vec<u8>) -> String {
        let tensors = &mut self.0.borrow_mut().initializer;
        let (dims, name) = (shape.iter().map(|&size| size as i64).collect(), format!("c{}", tensors.len()));
        tensors.push(proto::Tensor { dims, data_type, name: name.clone(), raw_data });
        name
    }

    fn table(&self, shape: &[usize], values: &[f64]) -> String {
        self.initializer(DOUBLE, shape, values.iter().flat_map(|value| value.to_le_bytes()).collect())
    }

    fn number(&self, value: f64) -> String {
        self.table(&[1], &[value])
    }

    fn cast(&self, x: &str, to: i32) -> String {
        self.node("Cast", &[x], Some(Attribute::integer("to", to)))
    }

    fn places(&self, places: impl IntoIterator<Item = usize>) -> String {
        let bytes: Vec<u8> = places.into_iter().flat_map(|place| (place as i64).to_le_bytes()).collect();
        self.initializer(INT64, &[bytes.len() / 8], bytes)
    }

    fn gather(&self, x: &str, places: impl IntoIterator<Item = usize>) -> String {
        self.two("Gather", x, &self.places(places))
    }

    fn join(&self, parts: &[&str]) -> String {
        self.node("Concat", parts, Some(Attribute::integer("axis", 0)))
    }

    fn choose(&self, condition: &str, yes: &str, no: &str) -> String {
        self.node("Where", &[condition, yes, no], None)
    }

    fn select(&self, test: &str, yes: &str, no: &str) -> String {
        self.choose(&self.with("Equal", test, 0.0), no, yes)
    }

    fn rows(&self, reduction: Reduction, matrix: &[f64], x: &str, columns: usize) -> String {
        let matrix = self.table(&[matrix.len() / columns, columns], matrix);
        match reduction {
            Reduction::Dot => self.two("MatMul", &matrix, x),
            Reduction::SquaredDistance => {
                let gaps = self.two("Sub", x, &matrix);
                self.two("MatMul", &self.two("Mul", &gaps, &gaps), &self.table(&[columns], &vec![1.0; columns]))
            }
        }
    }

    /// ONNX Runtime has few functions in double precision, so the others are built from those.
    fn unary(&self, op: Unary, x: &str) -> String {
        let of = |op| self.unary(op, x);
        let with_sign = |size: String| self.two("Mul", &self.one("Sign", x), &size);
        let cosine_of_arcsine = || self.one("Sqrt", &self.two("Sub", &self.number(1.0), &self.two("Mul", x, x)));
        let half_exponentials =
            |op| self.with("Mul", &self.two(op, &of(Unary::Exp), &self.one("Exp", &of(Unary::Neg))), 0.5);
        match op {
            Unary::Ln => self.one("Log", x),
            Unary::Log10 => self.with("Div", &of(Unary::Ln), LN_10),
            Unary::Log2 => self.with("Div", &of(Unary::Ln), LN_2),
            Unary::Cbrt => with_sign(self.with("Pow", &of(Unary::Abs), 1.0 / 3.0)),
            Unary::Cos => self.one("Sin", &self.with("Add", x, FRAC_PI_2)),
            Unary::Tan => self.two("Div", &of(Unary::Sin), &of(Unary::Cos)),
            Unary::Asin => self.atan2(x, &cosine_of_arcsine()),
            Unary::Acos => self.atan2(&cosine_of_arcsine(), x),
            Unary::Atan => self.atan2(x, &self.number(1.0)),
            Unary::Sinh => half_exponentials("Sub"),
            Unary::Cosh => half_exponentials("Add"),
            Unary::Floor => {
                let nearest = self.one("Round", x);
                self.two("Sub", &nearest, &self.binary(Binary::Less, x, &nearest))
            }
            Unary::Ceil => self.one("Neg", &self.unary(Unary::Floor, &of(Unary::Neg))),
            Unary::Round => with_sign(self.unary(Unary::Floor, &self.with("Add", &of(Unary::Abs), 0.5))),
            _ => self.one(&format!("{op:?}"), x),
        }
    }

    fn binary(&self, op: Binary, a: &str, b: &str) -> String {
        match op {
            Binary::Less | Binary::LessOrEqual | Binary::Equal => {
                self.cast(&self.two(&format!("{op:?}"), a, b), DOUBLE)
            }
            // Runtimes differ on what their own Min and Max make of a NaN.
            Binary::Min | Binary::Max => {
                let keeps_a = if op == Binary::Min { self.two("Less", a, b) } else { self.two("Less", b, a) };
                self.choose(&self.two("Equal", a, a), &self.choose(&keeps_a, a, b), a)
            }
            Binary::Rem => self.node("Mod", &[a, b], Some(Attribute::integer("fmod", 1))),
            Binary::Atan2 => self.atan2(a, b),
            Binary::Hypot => self.one("Sqrt", &self.two("Add", &self.two("Mul", a, a), &self.two("Mul", b, b))),
            _ => self.two(&format!("{op:?}"), a, b),
        }
    }

    /// A single-precision guess, plus the tangent of the angle from there to (x, y).
    fn atan2(&self, y: &str, x: &str) -> String {
        let slope = self.cast(&self.two("Div", y, &self.one("Abs", x)), FLOAT);
        let right = self.cast(&self.one("Atan", &slope), DOUBLE);
        // 1 / y has the sign of y even where y is zero.
        let is_below = self.with("Less", &self.two("Div", &self.number(1.0), y), 0.0);
        let half_turn = self.choose(&is_below, &self.number(-PI), &self.number(PI));
        let guess = self.choose(&self.with("Less", x, 0.0), &self.two("Sub", &half_turn, &right), &right);
        let (sin, cos) = (self.unary(Unary::Sin, &guess), self.unary(Unary::Cos, &guess));
        let across = self.two("Sub", &self.two("Mul", y, &cos), &self.two("Mul", x, &sin));
        let along = self.two("Add", &self.two("Mul", x, &cos), &self.two("Mul", y, &sin));
        let size = self.two("Add", &self.one("Abs", x), &self.one("Abs", y));
        self.select(&size, &self.two("Add", &guess, &self.two("Div", &across, &along)), &size)
    }
}
