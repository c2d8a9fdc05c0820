//! `atg new`.

use crate::common::{atg, folder};

#[test]
fn every_template_passes_its_snapshot() {
    let files = folder(&[]);
    for template in ["simulated", "logs", "bench"] {
        let made = atg(files.path(), &["new", template, "--template", template]);
        assert_eq!(made.status, 0, "{}", made.stderr);
        let tested = atg(&files.path().join(template), &["test"]);
        assert_eq!(tested.stdout, "ok      pipeline.atg\n1 passed, 0 failed\n", "{}", tested.stderr);
    }
    let on_the_bench = atg(&files.path().join("bench"), &["run", "pipeline.atg", "--set", "rehearse=false"]);
    assert_eq!(on_the_bench.status, 3, "{}", on_the_bench.stderr);
}

#[test]
fn nothing_is_overwritten() {
    let files = folder(&[("mine/plant.rhai", "mine")]);
    assert_eq!(["mine", "absent/../mine"].map(|name| atg(files.path(), &["new", name]).status), [2, 2]);
    assert!(!files.path().join("absent").exists());
    assert_eq!(std::fs::read_to_string(files.path().join("mine/plant.rhai")).unwrap(), "mine");
    assert!(!files.path().join("mine/pipeline.atg").exists());
}
