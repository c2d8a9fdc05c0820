//! What release 0.1 shipped and wrote goes on working.

use std::fs;

use atg::Pipeline;
use atg::graph::Settings;
use atg::output::snapshot::Snapshot;

use super::files_below;
use crate::common::{atg, project};

#[test]
fn every_pipeline_that_it_shipped_passes_the_check() {
    let folders = ["pipelines", "templates", "examples", "starter"];
    let paths = folders.map(|name| files_below(&project("tests/fixtures/released").join(name), "atg")).concat();
    assert_eq!(paths.len(), 33);
    for path in paths {
        // The recordings that these name lie elsewhere, or are public data.
        let (car, log) = ("tests/fixtures/reference/car_noisy.csv", "tests/fixtures/examples/run.csv");
        let recordings = if path.ends_with("2_wheelbase.atg") {
            vec![("file".into(), car.into())]
        } else if path.ends_with("examples/identify.atg") || path.ends_with("templates/logs.atg") {
            vec![("train".into(), log.into()), ("test".into(), log.into())]
        } else {
            Vec::new()
        };
        let pipeline = Pipeline::load(&path, &recordings).unwrap();
        let outcome = pipeline.check(&Settings::default());
        let errors: String = outcome.errors().map(|error| pipeline.render(error, false)).collect();
        assert!(errors.is_empty(), "{errors}");
    }
}

#[test]
fn the_models_that_it_saved_give_the_same_answers() {
    let ran = atg(&project("tests/fixtures/released"), &["run", "case.atg", "--no-cache"]);
    assert_eq!(ran.status, 0, "{}{}", ran.stdout, ran.stderr);
}

#[test]
fn the_snapshot_of_its_starter_opens_whole() {
    let starter = project("tests/fixtures/released/starter");
    let text = fs::read_to_string(starter.join("snapshots/pipeline.snap")).unwrap();
    assert_eq!(Snapshot::parse(&text).unwrap().file("pipeline.atg".as_ref()), text);

    // Another version may give other bits. Then the verdict must be a comparison with the stored results.
    let ran = atg(&starter, &["test", "--jobs", "1"]);
    let compared = ran.status == 1 && ran.stdout.contains("(digest): 44ff0b8d3c57dc66");
    assert!(ran.status == 0 || compared, "{ran:?}");
    assert!(!ran.stdout.contains("(absent)") && !ran.stdout.contains("input file"), "{ran:?}");
}
