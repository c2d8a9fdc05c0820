//! Text files as people save them.

use atg::data::{Cell, CsvWriter, Missing};

use super::*;

fn read_fixture(name: &str, change: impl FnOnce(&mut ReadOptions)) -> Result<Reading> {
    data::read(&[fixture("logs").join(name)], &options(change))
}

fn clean_text() -> String {
    std::fs::read_to_string(fixture("logs/clean.csv")).unwrap()
}

fn each_line(change: impl Fn(usize, &str) -> String) -> String {
    clean_text().lines().enumerate().map(|(index, line)| change(index, line) + "\n").collect()
}

#[track_caller]
fn assert_follows_the_recording(log: &Log) {
    let (u, y) = (column(log, "u"), column(log, "y"));
    for k in log.episodes().flat_map(|rows| rows.skip(2)) {
        assert!((y[k] - 1.5 * y[k - 1] + 0.7 * y[k - 2] - 0.25 * u[k - 1]).abs() < 1e-8, "row {k}");
    }
}

#[test]
fn one_recording_saved_many_ways() {
    assert_follows_the_recording(&clean());
    let cases = [
        ("spreadsheet_de.csv", named("Stellgröße / V", "Weg")),
        ("title_rows.csv", vec![]),
        ("scope.csv", named("1", "2")),
        ("scope.csv", numbered(1, 2)),
        ("numpy_savetxt.txt", vec![]),
        ("ros_topic.csv", named("field.effort0", "field.position0")),
        ("sparse_topics.csv", named("/cmd/effort", "/joint/position")),
    ];
    for (name, columns) in cases {
        let reading = read_fixture(name, |options| options.columns = columns).unwrap();
        assert_is_clean(&reading.log, name);
        assert_eq!(reading.notes, [""; 0], "{name}");
    }
    let bare = read_fixture("whitespace.dat", |options| (options.columns, options.dt) = (numbered(0, 1), Some(0.02)));
    assert_is_clean(&bare.unwrap().log, "whitespace.dat");
    assert_eq!(read_fixture("whitespace.dat", |_| {}).unwrap().log.dt(), None);
    assert_eq!(read_fixture("scope.csv", |_| {}).unwrap().log.time(0), -1.0);
}

#[test]
fn microseconds_need_their_unit() {
    assert_says(read_fixture("autopilot.csv", |_| {}).unwrap_err(), &["20000", "time_unit:", "dt:"]);
    for (time_unit, dt) in [(Some("us".into()), None), (None, Some(0.02))] {
        let columns = named("control[0]", "xyz[0]");
        let log = read_fixture("autopilot.csv", |o| (o.columns, o.time_unit, o.dt) = (columns, time_unit, dt));
        assert_is_clean(&log.unwrap().log, "autopilot.csv");
    }
}

#[test]
fn a_gap_is_reported_and_parts_episodes() {
    let Reading { log, notes } = read_fixture("dropout_gap.csv", |_| {}).unwrap();
    assert_eq!((log.dt(), log.rows(), log.episodes().len()), (Some(0.02), 109, 2));
    assert_follows_the_recording(&log);
    assert_says(&notes[0], &["1 gap", "11 samples lost", "line"]);
    assert!((log.time(108) - 2.38).abs() < 1e-12);
}

#[test]
fn faults_are_placed() {
    assert_says(read_fixture("bad_cell.csv", |_| {}).unwrap_err(), &["bad_cell.csv", "line 42", "`y`", "OVLD"]);
    assert_says(read_fixture("time_backwards.csv", |_| {}).unwrap_err(), &["line 72", "backwards"]);
    assert_says(clean().column("x").unwrap_err(), &["`u` and `y`"]);
    assert_says(read_fixture("clean.csv", |o| o.columns = named("u", "z")).unwrap_err(), &["`z`", "`t`, `u` and `y`"]);
    assert_says(read_fixture("clean.csv", |o| o.columns = numbered(1, 3)).unwrap_err(), &["no column 3", "from 0"]);
    for ending in ["\r\n", "\r"] {
        let text = std::fs::read_to_string(fixture("logs/bad_cell.csv")).unwrap().replace('\n', ending);
        assert_says(read_text(&text).unwrap_err(), &["line 42"]);
        assert_says(read_text(&text.replace("OVLD", "\"OVLD\"")).unwrap_err(), &["line 42"]);
    }
    let at = |at: usize, text: &'static str| each_line(move |index, line| if index == at { text } else { line }.into());
    for (text, words) in [
        (at(1, "x,1.220,0.0"), ["line 2", "`t`"]),
        (at(1, "0.00,OVLD,0.0"), ["line 2", "`u`"]),
        (at(2, "#DIV/0!,1.220,0.0"), ["line 3", "#DIV/0!"]),
        (at(1, ",1.220,0.0"), ["line 2", "missing"]),
        (at(9, "0.16,1,2,3"), ["line 10", "4 cells"]),
        (at(9, "0.16,1"), ["line 10", "2 cells"]),
        (at(9, "t,u,y"), ["line 10", "text"]),
        (at(9, "0.16,1,\"2"), ["line 10", "quote"]),
        (at(0, "t,y"), ["line 1", "2 names"]),
        (String::new(), ["empty", "log.csv"]),
        ("t,u,y\n".into(), ["no rows", "log.csv"]),
        (at(120, "2.38s,1,2"), ["line 121", "2.38s"]),
        ("t;y\n0,5;0.25\n1,5;0.75\n".into(), ["line 2", "decimal mark"]),
    ] {
        assert_says(read_text(&text).unwrap_err(), &words);
    }
}

#[test]
fn spellings_of_one_table() {
    let text = clean_text();
    let quoted = |line: &str| format!("\"{}\"", line.replace(',', "\",\""));
    let header = |header: &str| text.replacen("t,u,y", header, 1);
    let cases = [
        ("tabs", text.replace(',', "\t")),
        ("aligned by tabs", each_line(|index, line| line.replace(',', &"\t".repeat(1 + index % 2)))),
        ("spaces", text.replace(',', "   ")),
        ("bars", text.replace(',', " | ")),
        ("CRLF", text.replace('\n', "\r\n")),
        ("CR", text.replace('\n', "\r")),
        ("no last line end", text.trim_end().into()),
        ("quotes", each_line(|_, line| quoted(line))),
        ("quoted decimal commas", each_line(|_, line| quoted(line).replace('.', ","))),
        ("decimal commas and tabs", text.replace(',', "\t").replace('.', ",")),
        ("decimal commas and spaces", text.replace(',', " ").replace('.', ",")),
        ("typographic minus", text.replace('-', "−")),
        ("capitals", header("T,U,Y")),
        ("units in names", header("Time (s),u [V],Y / mm")),
        ("units in names and spaces", header("Time (s),u [V],Y / mm").replace(',', " ")),
        ("units below", header("t,u,y\ns,V,mm")),
        ("groups above", header("clock,sent,measured\nt,u,y")),
        ("settings above", header("Model,DSO 7,\nRate,50,\nPoints,120,\n,,\nt,u,y")),
        ("comment header", header("# saved by a script\n# t,u,y").replace(",", " ").replacen("t u y", "t,u,y", 1)),
        ("comments within", text.replace("\n1.00,", "\n# gain changed\n\n1.00,")),
        (
            "row numbers",
            each_line(|index, line| if index == 0 { format!(",{line}") } else { format!("{index},{line}") }),
        ),
        ("names of two lines", header("\"Time\n(s)\",\"u\n[V]\",y")),
        (
            "a first note of two lines",
            each_line(|index, line| line.replacen(',', [",note,", ",\"a\nb\",", ",c\0,", ",d,"][index.min(3)], 1)),
        ),
        ("totals", format!("{text}Total,5.5,14.2\nMean,0.1,#DIV/0!\n")),
        ("a note filled down too far", each_line(|_, line| format!("{line},x")) + ",,,x\n,,,x\n"),
        (
            "pandas durations",
            each_line(|index, line| if index == 0 { line.into() } else { format!("0 days 00:00:0{line}") }),
        ),
        ("fence", format!("```csv\n{text}```\n")),
        ("unfinished last line", format!("{text}2.40,-1.")),
        (
            "notes",
            each_line(|index, line| {
                format!("{line},{}", ["note", "\"a, \"\"b\"\"\nc\"", "5\" pipe", ""][index.min(3)])
            }),
        ),
    ];
    for (name, text) in cases {
        assert_is_clean(&read_text(&text).unwrap_or_else(|error| panic!("{name}: {error}")).log, name);
    }
    let wide: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_is_clean(&read_bytes("a.txt", &wide, &ReadOptions::default()).unwrap().log, "UTF-16");
    let latin = read_bytes("a.csv", b"Gr\xf6\xdfe,y\n1.5,2\n", &options(|o| o.encoding = Some("latin1".into())));
    assert_eq!(column(&latin.unwrap().log, "Größe"), [1.5]);
    assert_eq!(read_text("0,1\n0.5,1.5\n0.25,2.5\n").unwrap().log.rows(), 2);
}

#[test]
fn rows_that_are_left_out_are_reported() {
    let text = clean_text().replacen("t,u,y", "t,u,y\n220,0.5", 1) + "Total,5.5,14.2\n";
    let Reading { log, notes } = read_text(&text).unwrap();
    assert_is_clean(&log, "between a torn row and a total");
    assert_says(notes.concat(), &["line 2 is not", "before line 123"]);
}

#[test]
fn a_decimal_mark_is_never_guessed() {
    for (text, mark, first) in [("u;y\n1,220;2\n3,500;4\n", ",", 1.22), ("u;y\n1.220;2\n3.500;4\n", ",", 1220.0)] {
        assert_says(read_text(text).unwrap_err(), &["line 2", "decimal:"]);
        assert_eq!(column(&read_with(text, |o| o.decimal = Some(mark.into())).unwrap().log, "u")[0], first);
    }
    for text in ["1,25\n2,5\n", "y\n1,25\n2,5\n"] {
        assert_says(read_text(text).unwrap_err(), &["decimal:"]);
        let log = read_with(text, |o| o.decimal = Some(",".into())).unwrap().log;
        assert_eq!(**log.columns().next().unwrap().1, [1.25, 2.5]);
    }
    assert_says(read_text("u,y\n1,25,2,5\n3,5,4,5\n").unwrap_err(), &["decimal"]);
    assert_says(read_text("u;y\n0.5;1.5\n1,220;0.25\n0.5;1\n").unwrap_err(), &["line 3", "decimal"]);
    assert_eq!(column(&read_text("u;y\n1.234,5;2\n").unwrap().log, "u"), [1234.5]);
    assert_eq!(column(&read_text("u,y\n1,25\n2,5\n").unwrap().log, "y"), [25.0, 5.0]);
}

#[test]
fn an_unused_column_does_no_harm() {
    let extra = |index: usize| ["mode,hole,void,twin,twin", "idle,NaN,,1,2", "run,1,,1,2"][index.min(2)];
    let Reading { log, notes } = read_text(&each_line(|index, line| format!("{line},{}", extra(index)))).unwrap();
    assert_is_clean(&log, "with unusable columns");
    assert_says(&notes[0], &["line 2", "`hole`"]);
    assert_says(log.column("mode").unwrap_err(), &["line 2", "`idle`"]);
    assert_says(log.column("hole").unwrap_err(), &["line 2", "missing:"]);
    assert_says(log.column("void").unwrap_err(), &["no values"]);
    assert_says(log.column("twin").unwrap_err(), &["columns 6 and 7"]);
    let only_u = read_fixture("bad_cell.csv", |o| o.columns = named("u", "u")).unwrap().log;
    assert_eq!(only_u.rows(), 120);
    let log = read_text("Xa,xA,b\n1.5,2,3\n").unwrap().log;
    assert_says(log.column("xa").unwrap_err(), &["`Xa` and `xA`"]);
}

#[test]
fn bad_cells_are_cut_out_or_filled_on_request() {
    let read = |missing| read_fixture("bad_cell.csv", |options| options.missing = missing).unwrap();
    let (y, split) = (clean().column("y").unwrap().clone(), read(Missing::Split));
    assert_eq!(lengths(&split.log), [40, 79]);
    assert_follows_the_recording(&split.log);
    assert_says(&split.notes[0], &["1 row", "line 42"]);
    assert!((column(&read(Missing::Linear).log, "y")[40] - (y[39] + y[41]) / 2.0).abs() < 1e-12);
    assert_eq!(column(&read(Missing::Hold).log, "y")[40], y[39]);
    let untimed = read_with("u,y\n1,2\n3,\n5,6\n7,8\n", |options| options.missing = Missing::Split).unwrap();
    assert_eq!(lengths(&untimed.log), [1, 2]);
}

#[test]
fn files_in_a_list_are_episodes() {
    let paths = ["clean.csv", "title_rows.csv", "dropout_gap.csv"].map(|name| fixture("logs").join(name));
    let log = data::read(&paths, &ReadOptions::default()).unwrap().log;
    assert_eq!((log.names().collect(), log.episodes().len(), log.rows()), (vec!["u", "y"], 4, 349));
    assert_follows_the_recording(&log);
    assert_eq!(data::read_names(&paths[1], &ReadOptions::default()).unwrap().unwrap(), ["U", "Y"]);
}

#[test]
fn a_long_file_keeps_its_rows_and_lines() {
    let note = |k: usize| if k % 7 == 3 { "\"two\r\nlines\"" } else { "one" };
    let text = table("t,u,note\r", 70_000, |k| format!("{},{k},{}\r", k as f64 / 100.0, note(k)));
    let log = read_text(&text).unwrap().log;
    assert_eq!((log.dt(), lengths(&log)), (Some(0.01), vec![70_000]));
    assert_close(column(&log, "u"), (0..70_000).map(f64::from), 0.0);
    assert_says(read_text(&text.replace(",69993,", ",x,")).unwrap_err(), &["line 79994,"]);
}

#[test]
fn written_text_stays_text() {
    let mut table = CsvWriter::new(["name", "=value"]);
    for text in ["=1+1", " @SUM(A1)", "-2+3", "+x", "\tx", "007", "3/4", "1e5", "a;=1", "say \"hi\"", "e1"] {
        table.row([Cell::Text(text), Cell::Number(-1.5e-7)]);
    }
    let written = String::from_utf8(table.finish()).unwrap().replace(",-1.5e-7\n", "|");
    assert_eq!(written, "name,'=value\n'=1+1|' @SUM(A1)|'-2+3|'+x|'\tx|'007|'3/4|'1e5|\"a;=1\"|\"say \"\"hi\"\"\"|e1|");
    let log = Log::new(Some(0.1), [("=y".into(), vec![1.0, 2.5, -3.0, 0.0])]).unwrap();
    assert_eq!(data::to_csv(&log), b"t,'=y\n0,1\n0.1,2.5\n0.2,-3\n0.3,0\n");
    assert_eq!(read_bytes("a.csv", &data::to_csv(&log), &ReadOptions::default()).unwrap().log, log);
}
