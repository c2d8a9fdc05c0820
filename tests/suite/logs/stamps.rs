//! Time stamps: units, dates, jitter, gaps and topics.

use atg::data::{Missing, TimeColumn};
use atg::math::Stream;

use super::*;

fn stamped(name: &str, rows: usize, stamp: impl Fn(usize) -> String) -> String {
    table(&format!("{name},y"), rows, |k| format!("{},{k}.5", stamp(k)))
}

fn at_seconds(times: impl IntoIterator<Item = f64>) -> String {
    let times: Vec<f64> = times.into_iter().collect();
    stamped("t", times.len(), |k| format!("{:.6}", times[k]))
}

#[test]
fn the_unit_comes_from_the_name_or_the_size() {
    for (name, first, step) in [
        ("time_ms", 0u64, 20),
        ("t [ms]", 0, 20),
        ("Zeit / µs", 0, 20_000),
        ("TimeUS", 98_765_432, 20_000),
        ("millis", 500, 20),
        ("#timestamp [ns]", 5, 20_000_000),
        ("timestamp", 1_767_225_600_123, 20),
        ("stamp", 1_767_225_600_123_456, 20_000),
    ] {
        let reading = read_text(&stamped(name, 50, |k| (first + k as u64 * step).to_string())).unwrap();
        assert_eq!((reading.log.dt(), reading.notes.len()), (Some(0.02), 0), "{name}");
    }
    let whole = |name, first: usize, step: usize| read_text(&stamped(name, 50, |k| (first + k * step).to_string()));
    // Microseconds since boot reach the size of seconds since 1970 in half an hour.
    assert_says(whole("timestamp", 1_767_225_600, 20_000).unwrap_err(), &["time_unit:"]);
    assert_says(whole("time", 0, 20).unwrap_err(), &["time_unit:"]);
    let (own, doubtful, slow) = (whole("t", 0, 4).unwrap(), whole("time", 0, 4).unwrap(), whole("t", 0, 20).unwrap());
    assert_eq!((own.log.dt(), own.notes.len(), doubtful.log.dt(), slow.log.dt()), (Some(4.0), 0, Some(4.0), None));
    assert_says(&doubtful.notes[0], &["time_unit:"]);
    assert_says(&slow.notes[0], &["time_unit:"]);
}

#[test]
fn a_stated_sample_time_must_agree() {
    let text = at_seconds((0..50).map(|k| f64::from(k) * 0.02));
    assert_says(read_with(&text, |o| o.dt = Some(0.05)).unwrap_err(), &["0.05", "0.02", "resample"]);
    let ignored = read_with(&text, |o| (o.dt, o.time) = (Some(0.05), TimeColumn::Absent)).unwrap().log;
    assert_eq!((ignored.dt(), ignored.names().count()), (Some(0.05), 2));
    let counter = read_with(&stamped("t", 9, |k| k.to_string()), |o| o.dt = Some(0.05)).unwrap();
    assert_eq!((counter.log.dt(), counter.notes.len()), (Some(0.05), 0));
}

#[test]
fn the_column_called_t_is_the_time() {
    let columns = vec![("t".into(), Selector::Index(1)), ("y".into(), Selector::Index(0))];
    let log = read_with("7 0.5\n3 1.0\n9 1.5\n", |options| options.columns = columns).unwrap().log;
    assert_eq!((log.dt(), log.time(0), log.names().collect()), (Some(0.5), 0.5, vec!["y"]));
}

#[test]
fn a_temperature_is_not_the_time() {
    let rising = |k: usize| format!("{:.1}", 80.0 - 60.0 * libm::exp(-(k as f64) / 40.0));
    for text in [stamped("T", 100, rising), stamped("T", 100, |k| (20 + k / 10).to_string())] {
        let log = read_text(&text).unwrap().log;
        assert_eq!((log.dt(), column(&log, "T").len()), (None, 100));
    }
}

#[test]
fn dates_are_stamps() {
    let clock = |k: usize| match 59_000 + 20 * k {
        early @ ..60_000 => (4, format!("23:59:{}.{:03}", early / 1000, early % 1000)),
        late => (5, format!("00:00:{:02}.{:03}", late / 1000 - 60, late % 1000)),
    };
    let dated =
        |form: &str| stamped("when", 100, |k| form.replace('D', &clock(k).0.to_string()).replace('@', &clock(k).1));
    for form in
        ["2026-03-0DT@Z", "2026-03-0D @+02:00", "2026-03-0D @", "2026/03/0D @", "0D.03.2026 @", "0D-Mar-2026 @", "@"]
    {
        let log = read_text(&dated(form)).unwrap_or_else(|error| panic!("{form}: {error}")).log;
        assert_eq!((log.dt(), lengths(&log), log.time(0)), (Some(0.02), vec![100], 0.0), "{form}");
    }
    assert_eq!(read_text(&dated("03/04/2026 @")[..1200]).unwrap().log.dt(), Some(0.02));
    assert_says(read_text(&dated("0D/03/2026 @")).unwrap_err(), &["line 52", "time_format:"]);
    let stated = read_with(&dated("0D/03/2026 @"), |o| o.time_format = Some("%d/%m/%Y %H:%M:%S%.f".into()));
    assert_eq!(lengths(&stated.unwrap().log), [100]);
    let daily = read_text(&stamped("date", 20, |k| format!("2026-03-{:02}", k + 1))).unwrap().log;
    assert_eq!(daily.dt(), Some(86_400.0));
}

#[test]
fn jitter_changes_no_value_and_hides_no_gap() {
    for seed in 0..20 {
        let mut random = Stream::new(seed).random();
        let lost = 10 + random.below(180);
        let times: Vec<f64> = (0..200).map(|k| 5.0 + (f64::from(k) + random.uniform(-0.2, 0.2)) / 30.0).collect();
        let log = read_text(&at_seconds(times.clone())).unwrap().log;
        assert_eq!((log.dt(), lengths(&log)), (Some(1.0 / 30.0), vec![200]));
        assert_close(column(&log, "y"), (0..200).map(|k| f64::from(k) + 0.5), 0.0);
        let log = read_text(&at_seconds([&times[..lost], &times[lost + 1..]].concat())).unwrap().log;
        assert_eq!(lengths(&log), [lost, 199 - lost], "seed {seed}");
    }
    let one_late = (0..50).map(|k| 0.01 * (f64::from(k) + if k == 20 { 0.9 } else { 0.0 }));
    assert_eq!(lengths(&read_text(&at_seconds(one_late)).unwrap().log), [50]);
    let rounded = read_text(&stamped("t", 300, |k| format!("{:.2}", k as f64 / 30.0))).unwrap().log;
    assert_eq!((rounded.dt(), lengths(&rounded)), (Some(1.0 / 30.0), vec![300]));
}

#[test]
fn uneven_stamps_are_refused_or_interpolated() {
    let two_rates = (0..120).map(|k| 0.02 * f64::from(k) + 0.005 * f64::from((k - 60).max(0)));
    assert_says(read_text(&at_seconds(two_rates)).unwrap_err(), &["uneven", "line", "missing:"]);
    assert_says(read_text(&stamped("t", 50, |k| (k / 10).to_string())).unwrap_err(), &["line 3", "time: false"]);
    let variable = table("t,y", 101, |k| format!("{},{}", (k * k) as f64 / 1e4, (3 * k * k) as f64 / 1e4));
    assert_says(read_text(&variable).unwrap_err(), &["uneven"]);
    let log = read_with(&variable, |o| (o.missing, o.dt) = (Missing::Linear, Some(0.1))).unwrap().log;
    assert_close(column(&log, "y"), (0..=10).map(|k| 0.3 * f64::from(k)), 1e-12);
}

#[test]
fn topics_with_their_own_stamps_are_paired() {
    for delay in [0.001, 0.008] {
        let mut random = Stream::new(1).random();
        let jitter: Vec<f64> = (0..100).map(|_| random.uniform(0.0, 0.0009)).collect();
        let rows = |k: usize| format!("{},{k},\n{},,{k}", 0.02 * k as f64 + jitter[k], 0.02 * k as f64 + delay);
        let log = read_text(&table("t,u,y", 100, rows)).unwrap().log;
        assert_eq!((log.dt(), lengths(&log), column(&log, "u")), (Some(0.02), vec![100], column(&log, "y")));
    }
    let slow =
        |k: usize| if k.is_multiple_of(10) { format!("\n{},,{k}.5", 0.01 * (k as f64 + 0.5)) } else { String::new() };
    let text = table("t,u,y", 100, |k| format!("{},{k},{}", 0.01 * k as f64, slow(k)));
    let log = read_text(&text).unwrap().log;
    assert_eq!((log.dt(), lengths(&log)), (Some(0.01), vec![100]));
    assert_says(log.column("y").unwrap_err(), &["missing:"]);
    let log = read_with(&text, |options| options.missing = Missing::Linear).unwrap().log;
    assert_close(column(&log, "y"), (1..=90).map(f64::from), 1e-9);
}
