//! `atg lsp`, driven as an editor drives it. `.ci/checks/editors` does the same with Neovim.

use std::io::BufReader;
use std::process::{Child, ChildStdout, Stdio};

use lsp_server::{Message, Notification, Request};
use serde_json::{Value as Json, json};

use crate::common::{command, folder};

struct Editor {
    server: Child,
    output: BufReader<ChildStdout>,
    folder: tempfile::TempDir,
    cursor: Json,
}

impl Editor {
    fn new() -> Self {
        let folder = folder(&[
            ("helpers.atg", "/// Twice the value.\nfn double(x, gain = 2) { return {value: gain * x} }"),
            ("broken.atg", "\nfn f() { return nothing_here }"),
            ("run.csv", "t,force,angle\n0,1,2\n0.1,2,3\n"),
        ]);
        let mut command = command(folder.path(), &["lsp"]);
        command.env("XDG_CACHE_HOME", folder.path()).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut server = command.spawn().unwrap();
        let output = BufReader::new(server.stdout.take().unwrap());
        let mut editor = Self { server, output, folder, cursor: Json::Null };
        assert!(editor.request("initialize", json!({"capabilities": {}})).unwrap()["capabilities"].is_object());
        editor.send(Notification::new("initialized".into(), json!({})));
        editor
    }

    fn send(&mut self, message: impl Into<Message>) {
        message.into().write(self.server.stdin.as_mut().unwrap()).unwrap();
    }

    fn request(&mut self, method: &str, parameters: Json) -> Result<Json, i32> {
        self.send(Request::new(1.into(), method.into(), parameters));
        loop {
            if let Message::Response(response) = Message::read(&mut self.output).unwrap().unwrap() {
                return response.response_result.map_err(|error| error.code);
            }
        }
    }

    fn uri(&self) -> String {
        format!("file://{}/main.atg", self.folder.path().display())
    }

    /// Opens a text in which `$` marks the cursor.
    fn open(&mut self, text: &str) -> &mut Self {
        let before = text.split('$').next().unwrap();
        let column = before.rsplit('\n').next().unwrap().encode_utf16().count();
        self.cursor = json!({"line": before.matches('\n').count(), "character": column});
        let document = json!({"uri": self.uri(), "languageId": "atg", "version": 1, "text": text.replace('$', "")});
        self.send(Notification::new("textDocument/didOpen".into(), json!({"textDocument": document})));
        self
    }

    fn diagnostics(&mut self) -> Json {
        let Some(Message::Notification(published)) = Message::read(&mut self.output).unwrap() else { panic!() };
        published.params["diagnostics"].clone()
    }

    fn ask(&mut self, method: &str) -> Json {
        let place = json!({"textDocument": {"uri": self.uri()}, "position": self.cursor, "context": {"includeDeclaration": true, "triggerKind": 1, "isRetrigger": false}});
        self.request(&format!("textDocument/{method}"), place).unwrap()
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        drop(self.server.stdin.take());
        self.server.wait().unwrap();
    }
}

fn start(located: &Json) -> [u64; 2] {
    ["line", "character"].map(|part| located["range"]["start"][part].as_u64().unwrap())
}

#[test]
fn diagnostics_are_the_checkers() {
    let mut editor = Editor::new();
    for (text, place, words) in [
        ("let x = 1\r\nreport y = [\"😀\", sine(x)]", [1, 18], "`sin`"),
        ("report y = read(\"run.csv\").angel", [0, 27], "`angle`"),
        ("let a = 1\nuse \"broken.atg\"", [1, 5], "broken.atg:2: "),
        ("save 1 to \"a.xyz\"", [0, 10], "extension"),
    ] {
        let found = editor.open(text).diagnostics();
        assert_eq!((found.as_array().unwrap().len(), start(&found[0])[0]), (1, place[0]), "{found}");
        assert!(found[0]["message"].as_str().unwrap().contains(words), "{found}");
        assert_eq!(start(&found[0]), place, "{found}");
    }
    assert_eq!(editor.open("report y = 1").diagnostics(), json!([]));
}

#[test]
fn completion_fits_the_place() {
    let mut editor = Editor::new();
    let log = "use \"helpers.atg\"\nlet log = read(\"run.csv\")\n";
    for (text, offered, withheld) in [
        ("report a = lo$", "log lowpass double pi if", "let cutoff:"),
        ("report a = log |> lowpass($", "cutoff: order: log", "log:"),
        ("report a = lowpass(log, order: 2, $)", "cutoff: columns:", "order: log: sin"),
        ("report a = lowpass(log, cutoff: $\nreport b = 1", "sin b", "order:"),
        ("report a = [1, double(2, $", "gain:", "x:"),
        ("report a = log.$", "angle force dt episodes", "sin"),
        ("report a = max(slice(log, to: 1).an$gle)", "angle rows", "sin"),
        ("save log.episodes[0].$", "rows", "sin"),
        ("report a = double(1).$", "value", "rows"),
        ("fn f(p) { let q = 1 return [for k in 0..3: |t| $] }", "p q k t f", "x"),
        ("fn f(p) { return p }\nreport a = $", "f", "p"),
        ("$", "let report save", "sin"),
        ("// lo$", "", "log let"),
        ("report a = \"lo$\"", "", "log"),
    ] {
        let items = editor.open(&format!("{log}{text}")).ask("completion");
        let has = |label: &str| items.as_array().unwrap().iter().any(|item| item["label"] == label);
        assert!(offered.split_whitespace().all(has) && !withheld.split(' ').any(has), "{text}: {items:.400}");
    }
}

#[test]
fn hover_and_signatures_show_the_declarations() {
    let mut editor = Editor::new();
    for (text, words) in [
        ("report a = low$pass(1)", "lowpass(log, cutoff, columns = none, order = 4)"),
        ("report a = lowpass(1, cut$off: 2)", "in hertz"),
        ("report a = read(\"run.csv\").d$t", "sample time"),
        ("use \"helpers.atg\"\nreport a = dou$ble(1)", "Twice the value."),
        ("/// The mass.\nparam m = 2\nreport a = m$", "The mass."),
    ] {
        let hover = editor.open(text).ask("hover");
        assert!(hover["contents"]["value"].as_str().is_some_and(|shown| shown.contains(words)), "{text}: {hover}");
    }
    for (text, active) in [("report a = 1 |> lowpass($", 1), ("report a = lowpass(1, order: 1 + $)", 3)] {
        assert_eq!(editor.open(text).ask("signatureHelp")["activeParameter"], active, "{text}");
    }
}

#[test]
fn definitions_and_references_follow_scope() {
    let mut editor = Editor::new();
    for (text, file, place) in [
        ("let x = 1\nfn f(x) { return x$ }", "main.atg", [1, 5]),
        ("report y = x$\nlet x = 1", "main.atg", [1, 4]),
        ("use \"helpers.atg\"\nreport a = dou$ble(1)", "helpers.atg", [1, 3]),
        ("use \"helpers.atg\"\nreport a = double(1, ga$in: 3)", "helpers.atg", [1, 13]),
        ("let r = {a: 1, b: 2}\nreport y = r.b$", "main.atg", [0, 15]),
        ("report a = read(\"run$.csv\")", "run.csv", [0, 0]),
    ] {
        let found = editor.open(text).ask("definition");
        assert!(found["uri"].as_str().is_some_and(|uri| uri.ends_with(file)), "{text}: {found}");
        assert_eq!(start(&found), place, "{text}");
    }
    let uses = editor.open("let x$ = 1\nfn f(x) { return x }\nreport y = x").ask("references");
    assert_eq!(uses.as_array().unwrap().iter().map(start).collect::<Vec<_>>(), [[0, 4], [2, 11]]);
    let outline = editor.ask("documentSymbol");
    assert_eq!(outline.as_array().unwrap().iter().map(|symbol| &symbol["name"]).collect::<Vec<_>>(), ["x", "f", "y"]);
}

#[test]
fn any_place_in_unfinished_text_gets_an_answer() {
    let mut editor = Editor::new();
    let text = "let é = é.a[0] |> f(b: |t| {x: \"😀\" // c\n]) save";
    for (offset, _) in text.char_indices().step_by(3) {
        editor.open(&format!("{}${}", &text[..offset], &text[offset..]));
        assert!(editor.ask("completion").is_array());
        assert!(!editor.ask("hover").is_array());
    }
    assert_eq!(editor.request("textDocument/hover", json!(7)), Err(-32602));
    assert_eq!(editor.request("atg/unheard", json!({})), Err(-32601));
    assert_eq!(editor.request("shutdown", Json::Null), Ok(Json::Null));
    editor.send(Notification::new("exit".into(), Json::Null));
    assert!(editor.server.wait().unwrap().success());
}
