//! The tape against the interpreter on generated scripts. `PROPTEST_CASES` sets how many.

use atg::math::{Random, Stream};
use atg::plant::standard_plants;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{bits, load, run, script};

/// Writes a function's body at random, from the constructs that are lowered.
struct Writer {
    random: Random,
    /// The numeric variables in scope that may be assigned, and the loop counters.
    variables: Vec<String>,
    counters: Vec<String>,
    in_helper: bool,
}

impl Writer {
    fn pick(&mut self, choices: &str) -> String {
        let choices: Vec<&str> = choices.split(' ').collect();
        choices[self.random.below(choices.len())].into()
    }

    fn place(&mut self) -> String {
        let counted = self.counters.iter().map(|counter| format!(" x[{counter}%2]")).collect::<String>();
        self.pick(&format!("{} x[0] x[-1] m.f m.g[1][0]{counted}", self.variables.join(" ")))
    }

    fn number(&mut self, depth: usize) -> String {
        let inner = |this: &mut Self| this.number(depth - 1);
        match self.random.below(if depth == 0 { 4 } else { 13 }) {
            0 => self.pick("0 1 2 (-1) 3 0.5 (-0.0) 1e-3 2.75 G p.k p.n p.gains[1]"),
            1 => self.pick(&[&self.counters[..], &["u[0]".into(), "x[1]".into()]].concat().join(" ")),
            2 | 3 => self.place(),
            4..=6 => format!("({} {} {})", inner(self), self.pick("+ - * + - *"), inner(self)),
            7 => format!("({} {} (1 + abs({})))", inner(self), self.pick("/ / %"), inner(self)),
            8 => format!(
                "{}({})",
                self.pick("sin cos tanh atan abs sign floor ceil round to_int wrap cbrt - +"),
                inner(self)
            ),
            9 => format!("({}).{}({})", inner(self), self.pick("min max hypot atan2"), inner(self)),
            10 => format!("(if {} {{ {} }} else {{ {} }})", self.truth(depth - 1), inner(self), inner(self)),
            11 if !self.in_helper => format!("helper({}, x, u, p)", inner(self)),
            _ if self.random.below(12) == 0 => format!("{}({}, 2)", self.pick("uniform normal"), inner(self)),
            _ => format!("(tanh({}) ** {})", inner(self), self.pick("2 3 0")),
        }
    }

    fn truth(&mut self, depth: usize) -> String {
        match self.random.below(if depth == 0 { 1 } else { 4 }) {
            0 | 1 => format!("({} {} {})", self.number(depth), self.pick("< <= > >= < > == !="), self.number(depth)),
            2 => format!("({} {} {})", self.truth(depth - 1), self.pick("&& || && || == !="), self.truth(depth - 1)),
            _ => format!("(!{})", self.truth(depth - 1)),
        }
    }

    fn result(&mut self) -> String {
        let (a, b) = (self.number(2), self.number(2));
        let all = format!("{} + x[0] + x[1] + m.f + m.g[1][0]", self.variables.join(" + "));
        if self.in_helper { format!("({a} + {all})") } else { format!("[3 * sin({a} + {all}), atan2({b}, -1)]") }
    }

    fn jump(&mut self) -> String {
        match self.random.below(12) {
            0 => "throw \"stop\";".into(),
            1..=8 if !self.counters.is_empty() => self.pick("break; continue;"),
            _ => format!("return {};", self.result()),
        }
    }

    fn block(&mut self, depth: usize) -> String {
        let outer = self.variables.len();
        let statements: Vec<String> = (0..=self.random.below(3)).map(|_| self.statement(depth)).collect();
        self.variables.truncate(outer);
        statements.join("\n")
    }

    fn statement(&mut self, depth: usize) -> String {
        match self.random.below(if depth == 0 { 4 } else { 9 }) {
            0 => {
                let (name, value) = (self.pick("v w z"), self.number(2));
                self.variables.push(name.clone());
                format!("let {name} = {value};")
            }
            1 | 2 => format!("{} {} {};", self.place(), self.pick("= += -= *="), self.number(2)),
            3 => format!("if {} {{ {} }}", self.truth(1), self.jump()),
            4 => format!("if {} {{\n{}\n}}", self.truth(1), self.block(depth - 1)),
            5 => {
                format!("if {} {{\n{}\n}} else {{\n{}\n}}", self.truth(1), self.block(depth - 1), self.block(depth - 1))
            }
            6 => format!(
                "if {} {{\n{}\n}} else {{\n{}\n{} }}",
                self.truth(1),
                self.block(depth - 1),
                self.block(0),
                self.jump()
            ),
            kind => {
                let (counter, rounds) = (format!("i{depth}"), self.random.below(4));
                self.counters.push(counter.clone());
                let body = self.block(depth - 1);
                self.counters.pop();
                match kind {
                    7 => format!("for {counter} in 0..{rounds} {{\n{body}\n}}"),
                    _ => format!("let {counter} = 0; while {counter} < {rounds} {{ {counter} += 1;\n{body}\n}}"),
                }
            }
        }
    }
}

fn generate(seed: u64) -> String {
    let body = |in_helper: bool| {
        let random = Stream::new(seed).index(in_helper.into()).random();
        let mut writer = Writer { random, variables: vec!["v".into()], counters: Vec::new(), in_helper };
        let statements = writer.block(if in_helper { 2 } else { 3 });
        format!("let m = #{{ f: 1, g: [[0], [u[0]]] }};\n{statements}\n{}", writer.result())
    };
    let rest = format!("const G = 1.5;\nfn helper(v, x, u, p) {{\n{}\n}}", body(true));
    script(&format!("let v = 1;\n{}", body(false)), &rest)
}

/// Both ways of running give the same bits, or the same error. Returns whether the tape ran to the end.
fn agree(text: &str) -> bool {
    let Ok(plant) = load(text) else { return false };
    let [fast, slow] = [&plant, &plant.interpreted()]
        .map(|plant| run(plant, 12).map(|log| bits(&log)).map_err(|error| error.to_string()));
    assert_eq!(fast, slow, "{text}");
    plant.slow().is_none() && fast.is_ok()
}

fn config() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..ProptestConfig::default() }
}

#[test]
fn most_generated_scripts_are_lowered() {
    let scripts: Vec<String> = (0..100).map(generate).collect();
    scripts.iter().for_each(|text| drop(load(text).unwrap_or_else(|error| panic!("{text}\n{error}"))));
    let lowered = scripts.iter().filter(|text| agree(text)).count();
    assert!(lowered > 60, "only {lowered} of 100 ran on the tape, so the comparison shows little");
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn the_tape_gives_the_bits_of_the_interpreter(seed: u64) {
        agree(&generate(seed));
    }

    #[test]
    fn a_damaged_script_never_panics(seed: u64) {
        const PIECES: [&str; 30] = [
            "", "(", ")", "[", "]", "{", "}", ";", ",", ".", "-", "**", "..", "`${", "\"", "é", "|v|", "switch", "return",
            "1e308", "9223372036854775807", "0", "x", "p", "()", "true", "this", "?.", ".pop()", "[0]",
        ];
        let (mut random, plants) = (Stream::new(seed).child("damage").random(), standard_plants());
        let text = plants.get(random.below(2 * plants.len())).map_or_else(|| generate(seed), |plant| plant.text.into());
        let mut tokens: Vec<&str> = text.split_inclusive([' ', '(', '[', ',', ';']).collect();
        for _ in 0..=random.below(2) {
            let place = random.below(tokens.len());
            let piece = PIECES.get(random.below(2 * PIECES.len())).copied().unwrap_or(tokens[random.below(tokens.len())]);
            tokens.splice(place..place + random.below(2), [piece]);
        }
        agree(&tokens.concat());
    }
}
