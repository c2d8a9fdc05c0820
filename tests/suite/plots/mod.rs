//! Figures and the HTML report, through the binary.

use std::fs;

use tempfile::TempDir;

use crate::common::{atg, failure, folder};

/// The folder into which a pipeline has been run.
#[track_caller]
fn written(source: &str) -> TempDir {
    let files = folder(&[("p.atg", source)]);
    let ran = atg(files.path(), &["run", "p.atg", "--out", "."]);
    assert_eq!(ran.status, 0, "{}", ran.stderr);
    files
}

fn text(files: &TempDir, name: &str) -> String {
    fs::read_to_string(files.path().join(name)).unwrap()
}

#[test]
fn each_kind_of_result_plots_without_options() {
    let files = written(
        "let robot = plant(\"std/pendulum\")
        let task = signal(|t| 1 - cos(t), duration: 10)
        let run = learn_inverse(robot, task, limits(value: 4, velocity: 3), duration: 10, episodes: 2, design: random_splines())
        save plot(run) to \"run.svg\"
        save plot(run.log) to \"log.svg\"
        save plot(task) to \"signal.svg\"
        save plot(score(run.model, run.log)) to \"score.svg\"
        save plot(track(robot, [task, task], run.model, keep: 2), signal: 1) to \"track.svg\"",
    );
    for (file, labels) in [
        ("run.svg", &["limit", "chosen points", "uncertainty", "velocity"][..]),
        ("log.svg", &["angle", "time (s)"]),
        ("signal.svg", &["value"]),
        ("score.svg", &["measured", "predicted, 1 step ahead", "error"]),
        ("track.svg", &["desired", "signal 1: RMS error"]),
    ] {
        labels.iter().for_each(|label| assert!(text(&files, file).contains(label), "no `{label}` in {file}"));
    }
}

#[test]
fn a_million_points_stay_small_and_keep_their_spike() {
    let files = written(
        "let flat = sin(0..1000000)
        save plot(flat) to \"flat.svg\"
        save plot(flat + 700 * ((0..1000000) > 654320) * ((0..1000000) < 654322), y_range: [-9, 800]) to \"spike.svg\"
        save plot(flat, y_range: [-9, 800]) to \"none.svg\"",
    );
    assert!(text(&files, "flat.svg").len() < 100_000);
    assert_ne!(text(&files, "spike.svg"), text(&files, "none.svg"));
}

#[test]
fn a_png_has_the_size_and_the_colour_that_were_asked_for() {
    let files = written("save plot([1, 3, 2], color: \"#ff0000\", width: 300, height: 200) to \"line.png\"");
    let bytes = fs::read(files.path().join("line.png")).unwrap();
    let mut reader = png::Decoder::new(std::io::Cursor::new(bytes)).read_info().unwrap();
    let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
    let frame = reader.next_frame(&mut pixels).unwrap();
    assert_eq!((frame.width, frame.height), (900, 600));
    assert!(pixels.chunks(frame.color_type.samples()).filter(|pixel| pixel[..3] == [255, 0, 0]).count() > 500);
}

#[test]
fn users_text_stays_text_and_the_report_stands_alone() {
    let files = written(
        "// </pre><script>alert(1)</script>
        let hostile = \"</text><script>alert(2)</script>\"
        report words = record_of([hostile], [hostile])
        report curve = [1, 3, 2]
        assert true, \"<script>alert(3)</script>\"
        save plot(record_of([hostile], [curve]), title: hostile, x_label: hostile) to \"figure.svg\"",
    );
    let page = text(&files, "report.html");
    for content in [&page, &text(&files, "figure.svg")] {
        assert!(!content.contains("<script") && content.contains("&lt;script"));
    }
    assert!(!["src=\"http", "href=\"http", "url(http", "@import"].iter().any(|link| page.contains(link)));
    let digest = atg(files.path(), &["run", "p.atg", "--json"]).json()["digest"].clone();
    assert!(page.contains(digest.as_str().unwrap()));
}

#[test]
fn what_cannot_be_drawn_is_refused() {
    for (call, reason) in [
        ("plot([1, 2], [1, 2, 3])", "3"),
        ("plot(\"text\")", "cannot plot"),
        ("plot([1, 2], color: \"bleu\")", "blue"),
        ("plot([1, 2], signal: 1)", "`track`"),
    ] {
        let message = failure(&format!("save {call} to \"a.svg\""));
        assert!(message.contains(reason), "{message}");
    }
}
