//! Generated programs.

use atg::graph::Settings;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::common::{pipeline, reports, run};

const TOKENS: &str = "let report fn return if else for in assert save to param use true x y f sin len repeat signal \
                      uniform at duration: 0 1 2.5 1e9 \"a\" ( ) [ ] { } , : = == < + - * / ** % .. . | |> && ! // é";

/// An expression with no more brackets than precedence needs: its text, how tightly it binds, and its value.
fn arithmetic() -> impl Strategy<Value = (String, u8, f64)> {
    let leaf = (1..9_u8).prop_map(|number| (number.to_string(), 9, f64::from(number)));
    leaf.prop_recursive(5, 24, 2, |inner| {
        (inner.clone(), inner, 0..5).prop_map(|(a, b, choice)| {
            let operand = |(text, binds, _): &(String, u8, f64), least| {
                if *binds >= least { text.clone() } else { format!("({text})") }
            };
            let infix = |symbol, binds| format!("{} {symbol} {}", operand(&a, binds), operand(&b, binds + 1));
            match choice {
                0 => (infix("+", 1), 1, a.2 + b.2),
                1 => (infix("-", 1), 1, a.2 - b.2),
                2 => (infix("*", 2), 2, a.2 * b.2),
                3 if b.2 != 0.0 => (infix("/", 2), 2, a.2 / b.2),
                _ => (format!("-{}**2", operand(&a, 9)), 3, -(a.2 * a.2)),
            }
        })
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 150, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn arithmetic_agrees_with_rust_both_folded_and_on_the_tape((text, _, value) in arithmetic()) {
        let formula = text.replace('3', "t");
        let found = reports(&format!("report folded = {text} report taped = at(signal(|t| {formula}, duration: 4), 3)"));
        prop_assert_eq!((found["folded"].as_f64(), found["taped"].as_f64()), (Some(value), Some(value)), "{}", text);
    }

    #[test]
    fn any_text_gives_results_or_messages_with_a_remedy(
        tokens in prop::collection::vec(prop::sample::select(TOKENS.split(' ').collect::<Vec<_>>()), 0..14),
    ) {
        let source = format!("let x = [1, 2] fn f(a) {{ return a }} report y = {}", tokens.join(" "));
        let (outcome, messages) = run(&pipeline(&source), &Settings::default());
        prop_assert!(!messages.contains("internal error"), "{}", messages);
        prop_assert!(outcome.errors().all(|diagnostic| diagnostic.error.hint.is_some()), "{}", messages);
        prop_assert!(!outcome.reports.is_empty() || !messages.is_empty(), "{}", source);
    }
}
