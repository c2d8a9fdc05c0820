//! The cache saves work and never changes a result.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use serde_json::Value as Json;

use super::{LAG, SETTLED};
use crate::common::{atg, command, finish, folder};

const STUDY: &str = "param episodes = 10
    param title = \"error\"
    let robot = linear_plant(a: [[0.5]], b: [[1]], c: [[1]], dt: 0.1)
    let task = signal(|t| 1 - cos(t), duration: 5)
    let run = learn_inverse(robot, task, limits(value: 3, velocity: 5), duration: 5, episodes: episodes,
      structure: inverse(relative_degree: 1), learner: mlp(hidden: [4], training: adam(steps: 200)),
      design: informative_points())
    report rms = [for episode in run.episodes: track(robot, task, episode.model).rms]
    save plot(rms, title: title) to \"error.svg\"";

/// The output of `p.atg`, and how many nodes of one kind it computed.
fn computed(folder: &Path, node: &str, options: &[&str]) -> (Json, usize) {
    let ran = atg(folder, &[&["run", "p.atg", "--json", "--profile"], options].concat());
    let rows = ran.stderr.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
    let counts = rows.filter(|cells| cells.get(2) == Some(&node)).map(|cells| {
        let [calls, cached] = [3, 4].map(|column| cells[column].parse::<usize>().unwrap());
        calls - cached
    });
    (ran.json(), counts.sum())
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let listing = fs::read_dir(folder.join(".cache")).into_iter().flatten();
    let mut entries: Vec<_> = listing.map(|entry| entry.unwrap().path()).collect();
    entries.sort();
    entries
}

#[test]
fn only_what_changed_is_computed() {
    let files = folder(&[("p.atg", STUDY)]);
    let (first, fits) = computed(files.path(), "fit", &[]);
    assert_eq!(fits, 10);
    assert_eq!(computed(files.path(), "fit", &["--set", "title=other"]), (first, 0));
    let (longer, fits) = computed(files.path(), "fit", &["--set", "episodes=12"]);
    assert_eq!(fits, 2);
    assert_eq!(computed(files.path(), "fit", &["--set", "episodes=12", "--no-cache"]), (longer, 12));
}

#[test]
fn an_edited_script_data_file_or_function_is_noticed() {
    let source = format!(
        "{SETTLED}
         report gain = fit(read(\"d.csv\", dt: 1), features(from: |s| {{u: scale(s.u)}}, to: |s| {{y: s.y}}), linear()).coefficients.y.u
         fn scale(u) {{ return 1 * u }}"
    );
    let files = folder(&[("p.atg", &source), ("lag.rhai", LAG), ("d.csv", "u,y\n1,3\n2,6\n3,9\n")]);
    let expect = |y: f64, gain: f64| {
        let found = &computed(files.path(), "", &[]).0["reports"];
        let error = (found["y"].as_f64().unwrap() - y).abs() + (found["gain"].as_f64().unwrap() - gain).abs();
        assert!(error < 1e-9, "{found}");
    };
    expect(2.0, 3.0);
    // Each edit keeps the file's size and time stamp.
    let edit = |name: &str, text: &str| {
        let path = files.path().join(name);
        let modified = path.metadata().unwrap().modified().unwrap();
        fs::write(&path, text).and_then(|()| fs::File::open(&path)?.set_modified(modified)).unwrap();
    };
    edit("lag.rhai", &LAG.replace("0.5", "0.0"));
    expect(1.0, 3.0);
    edit("d.csv", "u,y\n1,2\n2,4\n3,6\n");
    expect(1.0, 2.0);
    edit("p.atg", &source.replace("1 * u", "4 * u"));
    expect(1.0, 0.5);
}

#[test]
fn damaged_entries_are_computed_again() {
    let files = folder(&[("p.atg", STUDY)]);
    let first = computed(files.path(), "fit", &[]);
    let paths = entries(files.path());
    let contents: Vec<Vec<u8>> = paths.iter().map(|path| fs::read(path).unwrap()).collect();
    for (index, path) in paths.iter().enumerate() {
        let mut bytes = contents[index].clone();
        let middle = bytes.len() / 2;
        match index % 4 {
            0 => bytes.truncate(middle),
            1 => bytes[middle] ^= 1,
            2 => bytes.clear(),
            _ => bytes.clone_from(&contents[index - 1]),
        }
        fs::write(path, bytes).unwrap();
    }
    assert_eq!(computed(files.path(), "fit", &[]), first);
}

#[test]
fn a_killed_run_resumes() {
    let files = folder(&[("p.atg", &STUDY.replace("steps: 200", "steps: 4000"))]);
    let mut child =
        command(files.path(), &["run", "p.atg"]).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    while entries(files.path()).len() < 25 && child.try_wait().unwrap().is_none() {
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    child.kill().and_then(|()| child.wait()).unwrap();
    let (resumed, fits) = computed(files.path(), "fit", &[]);
    assert!(fits < 10, "{fits}");
    assert_eq!(resumed, computed(files.path(), "fit", &["--no-cache"]).0);
}

#[test]
fn runs_may_share_a_cache_or_have_none_that_works() {
    let files = folder(&[("p.atg", STUDY)]);
    let arguments = ["run", "p.atg", "--json"];
    let alone = finish(command(files.path(), &arguments).env("ATG_CACHE_DIR", "p.atg/not-a-folder")).json();
    std::thread::scope(|scope| {
        (0..3).for_each(|_| _ = scope.spawn(|| assert_eq!(atg(files.path(), &arguments).json(), alone)));
    });
}

#[test]
fn its_size_is_bounded() {
    let source = "report ys = [for i in 0..40: record(plant(\"lag.rhai\"), white_noise(sd: 1, duration: 500)).y[-1]]";
    let files = folder(&[("p.atg", source), ("lag.rhai", LAG), (".cache/mine.atg-node", "kept")]);
    finish(command(files.path(), &["run", "p.atg", "--json"]).env("ATG_CACHE_MB", "1")).json();
    let bytes: u64 = entries(files.path()).iter().map(|path| path.metadata().unwrap().len()).sum();
    assert!((1 << 19..=1 << 20).contains(&bytes), "{bytes}");
    assert!(files.path().join(".cache/mine.atg-node").exists());
}
