//! No command replaces anything of the user's, and each replaces its own earlier results.
#![cfg(unix)]

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use crate::common::{atg, folder, project};

const LOG: &str = "y\n1.0\n2.0\n";
const BENCH: &str = "let robot = manual_plant(\"bench\", inputs: [\"u\"], outputs: [\"y\"], dt: 0.1)\n";

/// The bytes of every file below a folder, or the target of a link.
fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let expand = |path: PathBuf| match path.read_link() {
        Ok(target) => [(path, target.into_os_string().into_encoded_bytes())].into(),
        Err(_) if path.is_dir() => contents(&path),
        Err(_) => [(path.clone(), fs::read(path).unwrap())].into(),
    };
    paths.filter(|path| !path.ends_with(".cache")).flat_map(expand).collect()
}

/// The command is refused for this reason, and every file is as it was. Returns whether it added none.
#[track_caller]
fn spares(folder: &Path, command: &str, reason: &str) -> bool {
    let before = contents(folder);
    let ran = atg(folder, &command.split(' ').collect::<Vec<_>>());
    let message = ran.stderr.replace('│', " ").split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(ran.status == 2 && message.contains(reason), "{command}: {ran:?}");
    let after = contents(folder);
    assert!(before.iter().all(|(path, bytes)| after.get(path) == Some(bytes)), "{command} changed a file");
    before == after
}

#[track_caller]
fn succeeds(folder: &Path, command: &str) {
    let ran = atg(folder, &command.split(' ').collect::<Vec<_>>());
    assert_eq!(ran.status, 0, "{command}: {}", ran.stderr);
}

/// Copies the files of a folder among the fixtures.
fn copy(fixture: &str, to: &Path) {
    let from = project("tests/fixtures").join(fixture);
    for (path, bytes) in contents(&from) {
        atg::files::write(&to.join(path.strip_prefix(&from).unwrap()), &bytes).unwrap();
    }
}

#[test]
fn an_input_is_spared_however_it_is_spelt_and_whenever_it_is_read() {
    let computed =
        "if record(plant(\"std/delay_chain\"), signal(|t| 0, duration: 3)).rows > 0 { \"data/t.csv\" } else { \"\" }";
    for (reading, is_foreseen) in [
        ("report n = read(\"data/t.csv\", dt: 1).rows", true),
        ("report n = read([\"alias/../alias/./t.csv\"], dt: 1).rows", true),
        ("report n = read(\"link.csv\", dt: 1).rows", true),
        ("let raw = read(\"data/t.csv\", dt: 1) report n = if false { raw.rows } else { 0 }", true),
        ("let robot = process_plant(\"python3 robot.py data/t.csv\")", true),
        ("let robot = process_plant([\"python3\", \"robot.py\", \"--table=data/t.csv\"])", true),
        (&format!("report n = read({computed}, dt: 1).rows"), false),
    ] {
        let source = format!("{reading} save [0] to \"new.csv\" save [1] to \"t.csv\"");
        let files = folder(&[("p.atg", &source), ("data/t.csv", LOG)]);
        symlink("data", files.path().join("alias")).unwrap();
        symlink("data/t.csv", files.path().join("link.csv")).unwrap();
        for out in ["data", "alias", "absent/../data/."] {
            let added_none = spares(files.path(), &format!("run p.atg --out {out}"), "an input of the pipeline");
            assert!(added_none || !is_foreseen, "{reading}");
        }
    }
}

#[test]
fn sources_are_spared() {
    let files = folder(&[("p.txt", "use \"f.txt\" param to = \"\" save \"\" to to"), ("f.txt", "fn f() { return 1 }")]);
    for name in ["p.txt", "f.txt"] {
        assert!(spares(files.path(), &format!("run p.txt --out . --set to={name}"), "an input"));
    }
    let files = folder(&[("p.atg", "report n = read(\"snapshots/p.snap\", dt: 1).rows"), ("snapshots/p.snap", LOG)]);
    assert!(spares(files.path(), "test --update", "an input"));
}

#[test]
fn save_follows_no_link_out_of_its_folder() {
    let files = folder(&[("p.atg", "param to = \"t.csv\" save [1] to to"), ("t.csv", LOG), ("out/other", "")]);
    symlink("..", files.path().join("out/away")).unwrap();
    symlink("../t.csv", files.path().join("out/t.csv")).unwrap();
    assert!(spares(files.path(), "run p.atg --set to=away/t.csv", "outside the output folder"));
    succeeds(files.path(), "run p.atg");
    assert_eq!(fs::read_to_string(files.path().join("t.csv")).unwrap(), LOG);
}

#[test]
fn nothing_is_written_into_a_bench() {
    let saving = "param to = \"001.log.csv\" report x = 1 save [1] to to";
    let recording = format!("{BENCH} report y = record(robot, signal(|t| 0, duration: 1), limits: limits(value: 1)).y");
    let own = format!("{BENCH} {saving}");
    let files = folder(&[("other.atg", saving), ("own.atg", &own), ("record.atg", &recording), ("raw/1.csv", LOG)]);
    let (at, reason) = (files.path(), "a folder of experiments");
    assert!(spares(at, "run record.atg --out bench", reason), "before the folder exists, and before the experiment");
    assert_eq!(atg(at, &["run", "record.atg"]).status, 3);
    symlink("../raw/1.csv", at.join("bench/001.log.csv")).unwrap();
    symlink("bench", at.join("alias")).unwrap();
    copy("bench", &at.join("earlier"));
    for options in [
        "--out bench",
        "--out earlier",
        "--out alias --set to=002.log.csv",
        "--out . --set to=bench/notes/mine.csv",
        "--out bench --seeds 0..2",
        "--out bench --seeds 0..2 --shard 0/2",
    ] {
        assert!(spares(at, &format!("run other.atg {options}"), reason));
    }
    assert!(spares(at, "run own.atg --out raw --set to=1.csv", "an input"));
    for command in ["run own.atg --out bench/results", "run other.atg --set to=bench.json"].repeat(2) {
        succeeds(at, command);
    }
}

#[test]
fn a_file_that_only_has_the_name_of_a_result_is_spared() {
    for name in ["report.html", "runs.csv", "summary.csv", "sweep.json"] {
        let files = folder(&[("p.atg", "report x = 1"), (name, LOG)]);
        if name == "report.html" {
            assert!(spares(files.path(), "run p.atg --out .", "another file has that name"));
            continue;
        }
        assert!(spares(files.path(), "run p.atg --out . --seeds 0..2", "another file has that name"));
        succeeds(files.path(), "run p.atg --out . --seeds 0..2 --shard 0/1");
        assert!(spares(files.path(), "merge .", "another file has that name"));
    }
}

#[test]
fn a_sweep_spares_an_earlier_table_that_it_reads() {
    let reading = "report n = read(\"o/runs.csv\", dt: 1, columns: [\"value\"]).rows";
    let files = folder(&[("first.atg", "report x = uniform()"), ("p.atg", reading)]);
    succeeds(files.path(), "run first.atg --out o --seeds 0..3");
    assert!(spares(files.path(), "run p.atg --out o --seeds 0..2", "an input"));
    succeeds(files.path(), "run p.atg --out o --seeds 0..2 --shard 0/1");
    assert!(spares(files.path(), "merge o", "an input"));
}

#[test]
fn a_run_spares_what_a_later_run_of_its_sweep_reads() {
    let source = "param k = 0 param late = true
        let known = if late { record(plant(\"std/delay_chain\"), signal(|t| 0, duration: 3)).rows > 0 } else { true }
        report n = if known && k == 1 { read(\"o/set-0/seed-0/t.csv\", dt: 1).y[0] } else { 0 }
        save [k] to \"t.csv\"";
    let files = folder(&[("p.atg", source), ("o/set-0/seed-0/t.csv", LOG)]);
    assert!(spares(files.path(), "run p.atg --sweep k=0,1 --out o --set late=false --shard 0/2", "an input"));
    spares(files.path(), "run p.atg --sweep k=0,1 --out o --jobs 1", "an input");
    assert_eq!(fs::read_to_string(files.path().join("o/set-1/seed-0/t.csv")).unwrap(), "value\n1\n");
}

#[test]
fn earlier_results_are_replaced_even_those_of_the_first_release() {
    let files = folder(&[]);
    copy("released/results", files.path());
    succeeds(files.path(), "merge out");
    copy("released/results", files.path());
    let mut before = contents(&files.path().join("out"));
    for gain in [2, 3] {
        for options in ["", " --seeds 0..2", " --seeds 0..2 --shard 0/1"] {
            succeeds(files.path(), &format!("run study.atg --set gain={gain} --out out{options}"));
        }
        let after = contents(&files.path().join("out"));
        assert!(after.keys().eq(before.keys()) && after.len() == 8, "{:?}", after.keys());
        assert!(after.iter().all(|(path, bytes)| before[path] != *bytes));
        assert_eq!(after[&files.path().join("out/seed-1/gain.csv")], format!("value\n{gain}\n").as_bytes());
        before = after;
    }
}
