//! Past a limit the refusal is clear and needs little memory; below one, a large job runs.

use std::process::Command;

use crate::common::{finish, folder, reports};

/// Runs `main.atg` in 2 GB of address space, and returns its message.
#[track_caller]
fn refusal(files: &[(&str, &str)]) -> String {
    let folder = folder(files);
    let script = "ulimit -v 2000000 2>/dev/null; exec \"$0\" run main.atg --no-cache --jobs 2";
    let ran = finish(Command::new("sh").args(["-c", script, env!("CARGO_BIN_EXE_atg")]).current_dir(folder.path()));
    assert_eq!(ran.status, 2, "{}", ran.stderr);
    assert!(ran.stderr.len() < 5000 && ran.stderr.contains("help:"), "{}", ran.stderr);
    ran.stderr
}

#[cfg(unix)]
#[test]
fn requests_past_a_limit_are_refused() {
    let log = "let log = record(plant(\"std/delay_chain\"), white_noise(sd: 1, duration: 50))\n";
    let cases = [
        "report x = len(0..1e12)".into(),
        "report x = linspace(0, 1, 1e15)".into(),
        "report x = len([for a in 0..1e5, b in 0..1e5: [a, b]])".into(),
        "report x = repeat(1e12, 0, |last, k| last + 1)[-1]".into(),
        "report x = repeat(100, [1], |last, k| concat(last, last))[-1]".into(),
        "report x = repeat(100, [1], |last, k| [last, last])[-1]".into(),
        "report x = repeat(100, \"ab\", |last, k| last + last)[-1]".into(),
        "report x = record(plant(\"std/car\"), signal(|t| [1, 0], duration: 1e15))".into(),
        format!("{log}report x = fit(log, narx([\"u\"], [\"y\"], nu: 2, ny: 2), mlp(hidden: [1e6, 1e6]))"),
        format!("report x = {}1{}", "(".repeat(10_000), ")".repeat(10_000)),
        format!("report x = {}1", "-".repeat(100_000)),
        format!("report x = 1{}", " + 1".repeat(1_000_000)),
        "fn f(x) { return f(x) + 1 }\nreport x = f(1)".into(),
        "fn f(n) { return if n > 60 { 1 } else { f(n + 1) + f(n + 1) } }\nreport x = f(1)".into(),
        "fn f(t, n) { return if n > 60 { t } else { f(sin(t), n + 1) + f(cos(t), n + 1) } }\nreport x = at(signal(|t| f(t, 0), duration: 1), 0)".into(),
        format!("// {}", "x".repeat(9 << 20)),
    ];
    for source in cases {
        let message = refusal(&[("main.atg", &source)]);
        assert!(message.contains("limit is"), "{source:.100}\n{message}");
    }
    let circle = refusal(&[("main.atg", "use \"other.atg\""), ("other.atg", "use \"main.atg\"")]);
    assert!(circle.contains("use each other"), "{circle}");
}

#[test]
fn a_long_chain_of_statements_runs() {
    let chain: String = (1..=20_000).rev().map(|index| format!("let x{index} = x{} + 1\n", index - 1)).collect();
    assert_eq!(reports(&format!("report last = x20000\n{chain}let x0 = 0"))["last"], 20_000);
}
