//! Files written by NumPy and SciPy.

use atg::data::TimeColumn;

use super::*;

fn read(name: &str, change: impl FnOnce(&mut ReadOptions)) -> Result<Log> {
    data::read(&[fixture("arrays").join(name)], &options(change)).map(|reading| reading.log)
}

#[test]
fn every_layout_gives_the_recording() {
    for name in ["rows.npy", "wide_big_endian.npy", "fortran.npy"] {
        let log = read(name, |o| (o.time, o.columns) = (TimeColumn::Given(Selector::Index(0)), numbered(1, 2)));
        assert_is_clean(&log.unwrap(), name);
    }
    for name in ["structured.npy", "named.npz", "plain.mat", "compressed.mat"] {
        assert_is_clean(&read(name, |_| {}).unwrap(), name);
    }
    assert_is_clean(&read("compressed.mat", |o| o.columns = named("both_0", "both_1")).unwrap(), "a matrix");
    let (counts, singles) = (read("structured.npy", |_| {}).unwrap(), read("named.npz", |_| {}).unwrap());
    assert_close(column(&counts, "count"), (0..120).map(|k| -f64::from(k)), 0.0);
    assert_close(column(&singles, "single"), column(&singles, "u").iter().map(|&u| f64::from(u as f32)), 0.0);
}

#[test]
fn structures_and_cells_are_unpacked() {
    let log = read("structure.mat", |_| {}).unwrap();
    assert_eq!(log.names().collect::<Vec<_>>(), ["signals_0.values", "signals_1.values", "ticks", "parts_0"]);
    assert_is_clean(&log.select([("u", "parts_0"), ("y", "signals_1.values")]).unwrap(), "a structure");
    assert_close(column(&log, "ticks"), (0..120).map(|k| -f64::from(k)), 0.0);
}

#[test]
fn other_variables_explain_themselves() {
    for (file, name, words) in [
        ("named.npz", "gains", "2 values"),
        ("named.npz", "operator", "type"),
        ("plain.mat", "z", "complex"),
        ("compressed.mat", "info.gain", "1 value"),
        ("structure.mat", "signals_0.label", "is text"),
        ("structured.npy", "mode", "type"),
    ] {
        assert_says(read(file, |_| {}).unwrap().column(name).unwrap_err(), &[words]);
    }
}

#[test]
fn damaged_files_are_refused() {
    let refusal = |name: &str, change: fn(&mut Vec<u8>)| {
        let mut bytes = std::fs::read(fixture("arrays").join(name)).unwrap();
        change(&mut bytes);
        read_bytes(name, &bytes, &ReadOptions::default()).unwrap_err()
    };
    assert_says(refusal("rows.npy", |bytes| bytes.truncate(2000)), &["cut short"]);
    assert_says(refusal("named.npz", |bytes| bytes[300] ^= 1), &["not a whole NumPy file"]);
    assert_says(refusal("plain.mat", |bytes| bytes.truncate(2000)), &["cut short"]);
    assert_says(refusal("structure.mat", |bytes| *bytes.last_mut().unwrap() ^= 1), &["damaged"]);
    assert_says(refusal("plain.mat", |bytes| bytes[125] = 2), &["7.3", "-v7"]);
    let huge = |bytes: &mut Vec<u8>| {
        let at = bytes.windows(4).position(|text| text == b"(120").unwrap();
        bytes[at..at + 22].copy_from_slice(b"(1000000000000, 3), } ");
    };
    assert_says(refusal("rows.npy", huge), &["too many numbers"]);
}
