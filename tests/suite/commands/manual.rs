//! `atg doc`, `--help` and completions.

use crate::common::{atg, project};

#[test]
fn entries_are_found_or_suggested() {
    let doc = |arguments: &[&str]| atg(&project(""), &[&["doc"], arguments].concat());
    let cases: [(&[&str], &[&str]); 5] = [
        (&[], &["spline", "learn_inverse", "std/car"]),
        (&["spline"], &["`minimize`", "default `4`", "```atg"]),
        (&["learn_inverse"], &["episodes: 10"]),
        (&["std/car"], &["`L` = 2.7", "`phi`"]),
        (&["stdlib/learn_inverse.atg"], &["fn learn_inverse("]),
    ];
    for (arguments, parts) in cases {
        let text = doc(arguments).stdout;
        parts.iter().for_each(|part| assert!(text.contains(part), "no `{part}` in {text}"));
    }
    let unknown = doc(&["splin"]);
    assert!(unknown.status == 2 && unknown.stderr.contains("did you mean `spline`?"), "{unknown:?}");
}

#[test]
fn the_reference_page_is_current() {
    let stored = std::fs::read_to_string(project("docs/reference.md")).unwrap();
    assert!(stored == atg::output::manual::page(), "run `atg doc --all > docs/reference.md`");
}

#[test]
fn help_has_examples_and_completions_know_the_options() {
    for command in ["run", "check", "test", "new", "doc", "merge", "graph", "completions"] {
        assert!(atg(&project(""), &[command, "--help"]).stdout.contains("Example"), "{command}");
    }
    for shell in ["bash", "zsh", "fish"] {
        assert!(atg(&project(""), &["completions", shell]).stdout.contains("no-cache"), "{shell}");
    }
}
