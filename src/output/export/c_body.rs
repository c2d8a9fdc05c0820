//! Prints a tick's program as C statements.

use std::fmt::Write;

use indexmap::IndexSet;

use super::c_maths;
use super::program::{Op, Program, Reduction, Value};
use super::tick::Tick;
use crate::script::{Binary, Unary};

pub(super) struct Body<'a> {
    pub code: String,
    pub needs_libm: bool,
    /// The definitions of the file's own functions that it calls.
    pub functions: IndexSet<&'static str>,
    program: &'a Program,
    name: &'a str,
}

/// Numbers for an initialiser list, which parse back to the same bits. A long list is wrapped.
pub(super) fn numbers(values: &[f64], indent: &str) -> String {
    wrapped(values.iter().map(|&value| literal(value)).collect(), 4, indent)
}

pub(super) fn wrapped(items: Vec<String>, across: usize, indent: &str) -> String {
    if items.len() <= across {
        return items.join(", ");
    }
    let lines: String = items.chunks(across).map(|line| format!("\n{indent}{},", line.join(", "))).collect();
    format!("{lines}\n{}", &indent[4..])
}

fn literal(value: f64) -> String {
    match value {
        _ if value.is_nan() => "NAN".into(),
        f64::INFINITY => "HUGE_VAL".into(),
        f64::NEG_INFINITY => "-HUGE_VAL".into(),
        _ => format!("{value:?}"),
    }
}

impl<'a> Body<'a> {
    pub fn new(tick: &'a Tick, name: &'a str) -> Self {
        let program = &tick.program;
        let mut body = Self { code: String::new(), needs_libm: false, functions: IndexSet::new(), program, name };
        if tick.given.is_empty() {
            body.line("(void)inputs;");
        }
        for value in program.needed(&[tick.outputs, tick.status, tick.next_state]) {
            body.define(value);
        }
        for (array, value) in [("outputs", tick.outputs), ("state->history", tick.next_state)] {
            body.each(program.length(value), &format!("{array}[i] = {};", body.element(value, "i")));
        }
        body.line(&format!("return (int){};", body.element(tick.status, "0")));
        body
    }

    fn line(&mut self, text: &str) {
        writeln!(self.code, "    {text}").expect("a string takes any text");
    }

    fn each(&mut self, count: usize, statement: &str) {
        self.line(&format!("for (int i = 0; i < {count}; i++) {statement}"));
    }

    /// The expression for one element. A slice has no storage of its own, and a single number ignores the index.
    fn element(&self, value: Value, index: &str) -> String {
        let is_single = self.program.length(value) == 1;
        match self.program.op(value) {
            Op::Inputs => format!("inputs[{}]", if is_single { "0" } else { index }),
            Op::State => format!("state->history[{index}]"),
            Op::Constant(values) if is_single && values[0].is_sign_negative() => format!("({})", literal(values[0])),
            Op::Constant(values) if is_single => literal(values[0]),
            Op::Gather(x, places) if is_single => self.element(*x, &places[0].to_string()),
            Op::Gather(x, places) if is_run(places) && places[0] == 0 => self.element(*x, index),
            Op::Gather(x, places) if is_run(places) => self.element(*x, &format!("{} + {index}", places[0])),
            Op::Gather(x, _) if self.program.length(*x) == 1 && !matches!(self.program.op(*x), Op::State) => {
                self.element(*x, "0")
            }
            Op::Slide(x, start) => self
                .element(*x, &format!("(int){} + {}", self.element(*start, "0"), if is_single { "0" } else { index })),
            Op::Gather(x, _) => self.element(*x, &format!("places{}[{index}]", value.0)),
            _ if is_single => format!("v{}", value.0),
            _ => format!("v{}[{index}]", value.0),
        }
    }

    fn define(&mut self, value: Value) {
        let (program, id) = (self.program, value.0);
        let length = program.length(value);
        let formula = match *program.op(value) {
            Op::Inputs | Op::State | Op::Slide(..) => return,
            Op::Constant(ref values) => {
                self.needs_libm |= values.iter().any(|value| !value.is_finite());
                return if length > 1 {
                    self.table(&format!("v{id}"), values)
                };
            }
            Op::Gather(x, ref places) => {
                if !is_run(places) && program.length(x) > 1 {
                    let places = wrapped(places.iter().map(usize::to_string).collect(), 20, "        ");
                    self.line(&format!("static const int places{id}[{length}] = {{{places}}};"));
                }
                return;
            }
            Op::Join(ref parts) => return self.join(value, parts),
            Op::Rows(reduction, ref matrix, x) => return self.rows(value, reduction, matrix, x),
            Op::Unary(op, x) => self.unary(op, self.element(x, "i")),
            // Compilers warn about x == x, which is how C asks whether x is a number.
            Op::Binary(Binary::Equal, a, b) if a == b => format!("{0} >= 0.0 || {0} < 0.0", self.element(a, "i")),
            Op::Binary(op, a, b) => self.binary(op, self.element(a, "i"), self.element(b, "i")),
            Op::Select(test, yes, no) => {
                let [test, yes, no] = [test, yes, no].map(|operand| self.element(operand, "i"));
                format!("{test} != 0.0 ? {yes} : {no}")
            }
        };
        if length == 1 {
            return self.line(&format!("const double v{id} = {formula};"));
        }
        self.line(&format!("double v{id}[{length}];"));
        self.each(length, &format!("v{id}[i] = {formula};"));
    }

    fn table(&mut self, name: &str, values: &[f64]) {
        self.line(&format!("static const double {name}[{}] = {{{}}};", values.len(), numbers(values, "        ")));
    }

    fn join(&mut self, value: Value, parts: &[Value]) {
        let (id, mut start) = (value.0, 0);
        self.line(&format!("double v{id}[{}];", self.program.length(value)));
        for &part in parts {
            match self.program.length(part) {
                1 => self.line(&format!("v{id}[{start}] = {};", self.element(part, "0"))),
                length => self.each(length, &format!("v{id}[{start} + i] = {};", self.element(part, "i"))),
            }
            start += self.program.length(part);
        }
    }

    fn rows(&mut self, value: Value, reduction: Reduction, matrix: &[f64], x: Value) {
        let (id, rows, columns) = (value.0, self.program.length(value), self.program.length(x));
        let (sum, x) = (self.element(value, "i"), self.element(x, "j"));
        let entry = if rows == 1 { format!("m{id}[j]") } else { format!("m{id}[{columns} * i + j]") };
        let is_plain_sum = reduction == Reduction::Dot && rows == 1 && matrix.iter().all(|&weight| weight == 1.0);
        let term = match reduction {
            Reduction::Dot if is_plain_sum => x,
            Reduction::Dot => format!("{entry} * {x}"),
            Reduction::SquaredDistance => format!("({x} - {entry}) * ({x} - {entry})"),
        };
        if !is_plain_sum {
            self.needs_libm |= matrix.iter().any(|value| !value.is_finite());
            self.table(&format!("m{id}"), matrix);
        }
        if rows == 1 {
            self.line(&format!("double v{id} = 0.0;"));
            return self.line(&format!("for (int j = 0; j < {columns}; j++) v{id} += {term};"));
        }
        self.line(&format!("double v{id}[{rows}];"));
        self.each(rows, "{");
        self.line("    double sum = 0.0;");
        self.line(&format!("    for (int j = 0; j < {columns}; j++) sum += {term};"));
        self.line(&format!("    {sum} = sum;"));
        self.line("}");
    }

    fn unary(&mut self, op: Unary, x: String) -> String {
        let function = match op {
            Unary::Neg => return format!("-{x}"),
            Unary::Abs => return format!("{x} < 0.0 ? -{x} : {x}"),
            Unary::Ln => "log".into(),
            _ => format!("{op:?}").to_lowercase(),
        };
        if let Some(definition) = c_maths::definition(op) {
            self.functions.insert(definition);
            return format!("{}_{function}({x})", self.name);
        }
        self.needs_libm = true;
        format!("{function}({x})")
    }

    fn binary(&mut self, op: Binary, a: String, b: String) -> String {
        let sign = match op {
            Binary::Add => "+",
            Binary::Sub => "-",
            Binary::Mul => "*",
            Binary::Div => "/",
            Binary::Less => "<",
            Binary::LessOrEqual => "<=",
            Binary::Equal => "==",
            // A NaN fails both comparisons, and then the sum passes it on.
            Binary::Min => return format!("{a} < {b} ? {a} : {a} >= {b} ? {b} : {a} + {b}"),
            Binary::Max => return format!("{a} > {b} ? {a} : {a} <= {b} ? {b} : {a} + {b}"),
            _ => {
                self.needs_libm = true;
                let function = if op == Binary::Rem { "fmod".into() } else { format!("{op:?}").to_lowercase() };
                return format!("{function}({a}, {b})");
            }
        };
        format!("{a} {sign} {b}")
    }
}

fn is_run(places: &[usize]) -> bool {
    places.windows(2).all(|pair| pair[0] + 1 == pair[1])
}
