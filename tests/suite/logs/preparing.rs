//! Joining, slicing, resampling and aligning logs.

use super::*;

fn log(dt: f64, name: &str, values: impl IntoIterator<Item = f64>) -> Log {
    Log::new(Some(dt), [(name.into(), values.into_iter().collect())]).unwrap()
}

#[test]
fn joining_keeps_episodes_and_checks_rates() {
    let (a, b) = (log(0.1, "y", [1.0, 2.0]), log(0.1, "y", [3.0]).with_column("u".into(), vec![0.0]).unwrap());
    let joined = Log::join([&a, &Log::default(), &b]).unwrap();
    assert_eq!((column(&joined, "y"), lengths(&joined)), (&[1.0, 2.0, 3.0][..], vec![2, 1]));
    assert_says(joined.column("u").unwrap_err(), &["log 1", "`u`"]);
    assert_says(Log::join([&a, &log(0.2, "y", [1.0])]).unwrap_err(), &["0.1 s", "0.2 s", "resample"]);
    assert_says(Log::join([&a, &log(0.1, "x", [1.0])]).unwrap_err(), &["in common"]);
}

#[test]
fn slices_keep_the_clock_and_the_edges() {
    let whole = log(0.1, "y", (0..10).map(f64::from)).cut_at([5]);
    let part = whole.take(whole.rows_between(0.3, 0.7)).unwrap();
    assert_eq!((column(&part, "y"), lengths(&part)), (&[3.0, 4.0, 5.0, 6.0][..], vec![2, 2]));
    assert_close(&part.times().collect::<Vec<_>>(), [0.3, 0.4, 0.5, 0.6], 1e-15);
}

#[test]
fn resampling_stays_inside_episodes() {
    let steps = log(0.01, "y", (0..200).map(|k| f64::from(k / 100))).cut_at([100]);
    let slow = steps.resample(0.04, &[]).unwrap();
    assert_eq!((slow.dt(), lengths(&slow)), (Some(0.04), vec![25, 25]));
    assert_close(column(&slow, "y"), (0..50).map(|k| f64::from(k / 25)), 1e-15);
    assert_says(steps.resample(100.0, &[]).unwrap_err(), &["not a rate"]);
    assert_says(steps.resample(1e-12, &[]).unwrap_err(), &["too many"]);
}

#[test]
fn logs_align_by_their_stamps() {
    let recorded = |name: &str, first: f64, dt: f64, rows: usize, lost: std::ops::Range<usize>| {
        let time = |k: usize| first + dt * (k + if k < lost.start { 0 } else { lost.len() }) as f64;
        let row = |k| format!("{:.4},{}", 1_767_225_600.0 + time(k), libm::sin(time(k)));
        read_text(&table(&format!("time,{name}"), rows, row)).unwrap().log
    };
    let (fast, slow) = (recorded("u", 0.003, 0.004, 2000, 1000..1250), recorded("y", 1.0, 0.02, 500, 0..0));
    let both = data::align(&[&fast, &slow], None, &[], &[]).unwrap();
    assert_eq!((both.dt(), lengths(&both)), (Some(0.02), vec![150, 199]));
    assert_eq!(column(&both, "y")[..150], column(&slow, "y")[..150]);
    assert_close(column(&both, "u"), column(&both, "y").iter().copied(), 1e-4);
    assert_says(data::align(&[&fast, &slow], None, &[0.0, 60.0], &[]).unwrap_err(), &["overlap", "offsets:"]);
    assert_says(data::align(&[&slow, &slow], None, &[], &[]).unwrap_err(), &["`y`", "select"]);
}
