//! Seeded properties of the reader and the writer. `PROPTEST_CASES` runs more cases.

use atg::data::Missing;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};

use super::*;

fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::default() }
}

fn samples() -> Vec<PathBuf> {
    let files = ["logs", "arrays"].into_iter().flat_map(|folder| std::fs::read_dir(fixture(folder)).unwrap());
    let mut paths: Vec<PathBuf> = files.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_written_log_reads_back_to_the_same_bits(
        rows in prop::collection::vec((prop::num::f64::NORMAL | prop::num::f64::SUBNORMAL, -1e3..1e3), 4..30),
        dt in select(vec![0.001, 0.015, 1.0 / 30.0, 1.0, 4.0]),
        cut in 2..40usize,
    ) {
        let (u, y) = rows.into_iter().unzip();
        let log = Log::new(Some(dt), [("u".into(), u), ("y".into(), y)]).unwrap().cut_at([cut]);
        let back = read_bytes("a.csv", &data::to_csv(&log), &ReadOptions::default()).unwrap().log;
        prop_assert_eq!((back.dt(), lengths(&back)), (log.dt(), lengths(&log)));
        prop_assert!(back.columns().eq(log.columns()));
    }

    #[test]
    fn a_table_is_read_right_or_refused(
        cells in prop::collection::vec(prop::array::uniform2("-?(0|[1-9][0-9]{0,8})(\\.[0-9]{1,12})?"), 1..12),
        (separator, mark) in select(vec![(",", "."), (";", "."), (";", ","), ("\t", ","), ("  ", "."), (" ", ",")]),
        title in select(vec!["", "Run 7\n\n", "# rate 50, gain 2\n"]),
    ) {
        let text = table(&format!("{title}u{separator}y"), cells.len(), |k| cells[k].join(separator).replace('.', mark));
        match read_text(&text) {
            Ok(Reading { log, .. }) => for (index, name) in ["u", "y"].into_iter().enumerate() {
                let expected: Vec<f64> = cells.iter().map(|row| row[index].parse().unwrap()).collect();
                prop_assert_eq!(column(&log, name), expected, "{}", text);
            },
            Err(error) => prop_assert!(error.to_string().contains("decimal:"), "{error}\n{text}"),
        }
    }

    #[test]
    fn a_damaged_file_gives_a_log_or_an_error(
        path in select(samples()),
        edits in prop::collection::vec((any::<Index>(), any::<bool>(), 0..3usize, "[-0-9.,;:\"#eE \t\r\n\\x00\\xff]{0,3}"), 1..6),
        missing in select(vec![Missing::Refuse, Missing::Split, Missing::Linear, Missing::Hold]),
    ) {
        let mut bytes = std::fs::read(&path).unwrap();
        for (at, in_head, removed, added) in edits {
            let at = at.index(if in_head { 200 } else { bytes.len() - 3 });
            bytes.splice(at..at + removed, added.chars().map(|c| c as u8));
        }
        match read_bytes(path.file_name().unwrap().to_str().unwrap(), &bytes, &options(|o| o.missing = missing)) {
            Ok(Reading { log, .. }) => {
                prop_assert!(log.rows() > 0 && log.times().all(f64::is_finite));
                prop_assert!(log.columns().all(|(_, values)| values.len() == log.rows()));
            }
            Err(error) => prop_assert!(error.hint.is_some(), "{error}"),
        }
    }
}
