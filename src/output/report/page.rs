//! The page and its tables.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::{graph, learning, pictures};
use crate::graph::{Assertion, Outcome};
use crate::lang::{Program, Severity, Source};
use crate::output::diagnostics;
use crate::output::text::{self, Digits, inline, printable};
use crate::words;

const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; img-src data:";

/// The page for a run, whether it finished, failed or waits. It holds no clock time, so the same run gives the same
/// page.
pub fn html(program: &Program, outcome: &Outcome, seed: u64) -> String {
    let name = &program.sources[0].name;
    let figures = pictures::all(outcome);
    let bindings = outcome.reports.iter().chain(&outcome.kept);
    let runs: Vec<Markup> = bindings.filter_map(|(_, name, value)| learning::section(name, value)).collect();
    let sections = [
        ("Messages", messages(program, outcome)),
        ("Results", results(outcome)),
        ("Assertions", assertions(program, &outcome.assertions)),
        ("Figures", (!figures.is_empty()).then(|| html! { div.gallery { @for figure in &figures { (figure) } } })),
        ("Learning", (!runs.is_empty()).then(|| html! { @for run in &runs { (run) } })),
        ("Source", Some(sources(program))),
        ("Graph", Some(drawing(program, outcome))),
        ("Provenance", Some(provenance(program, outcome, seed))),
    ];
    let sections: Vec<(&str, Markup)> = sections.into_iter().filter_map(|(title, body)| Some((title, body?))).collect();
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                link rel="icon" href="data:,";
                title { (name) " · atg" }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body {
                header {
                    h1 { (name) }
                    (verdict(outcome))
                    nav { @for (title, _) in &sections { a href=(format!("#{}", title.to_lowercase())) { (title) } " " } }
                }
                main { @for (title, body) in &sections { section id=(title.to_lowercase()) { h2 { (title) } (body) } } }
            }
        }
    };
    page.into_string()
}

fn verdict(outcome: &Outcome) -> Markup {
    let failed = outcome.assertions.iter().filter(|assertion| !assertion.passed).count();
    let total = words::count(outcome.assertions.len(), "assertion");
    html! {
        @if outcome.errors().count() > outcome.waiting().count() { p.verdict.failed { "The run failed." } }
        @else if outcome.waiting().next().is_some() { p.verdict.warning { "The run waits for a recording." } }
        @else if failed > 0 { p.verdict.failed { (failed) " of " (total) " failed." } }
        @else if outcome.assertions.is_empty() { p.verdict.passed { "The run finished." } }
        @else { p.verdict.passed { "The run finished, and " (total) " held." } }
    }
}

fn messages(program: &Program, outcome: &Outcome) -> Option<Markup> {
    let shown: Vec<_> =
        outcome.diagnostics.iter().filter(|diagnostic| diagnostic.severity != Severity::Status).collect();
    (!shown.is_empty()).then(|| {
        html! {
            @for diagnostic in shown {
                pre.message.failed[diagnostic.severity == Severity::Error].warning[diagnostic.severity == Severity::Warning] {
                    (diagnostics::render(program, diagnostic, false).trim_end())
                }
            }
        }
    })
}

fn results(outcome: &Outcome) -> Option<Markup> {
    let rows = text::rows(outcome.reports.iter().map(|(_, name, value)| (name.as_str(), value)), Digits::Short);
    (!rows.is_empty()).then(|| table(&rows))
}

fn table(rows: &[[String; 2]]) -> Markup {
    html! { table { @for [name, value] in rows { tr { th scope="row" { (name) } td { code { (value) } } } } } }
}

fn assertions(program: &Program, assertions: &[Assertion]) -> Option<Markup> {
    let row = |assertion: &Assertion| {
        let source = &program.sources[assertion.span.source()];
        html! {
            tr {
                @if assertion.passed { th.passed scope="row" { "holds" } } @else { th.failed scope="row" { "fails" } }
                td {
                    code { (printable(&source.text[assertion.span.range()])) }
                    @if let Some((relation, [left, right])) = &assertion.compared {
                        p.aside { code { (inline(left, Digits::Short)) " " (relation) " " (inline(right, Digits::Short)) } }
                    }
                }
            }
        }
    };
    (!assertions.is_empty()).then(|| html! { table { @for assertion in assertions { (row(assertion)) } } })
}

fn own_files(program: &Program) -> impl Iterator<Item = &Source> {
    program
        .sources
        .iter()
        .enumerate()
        .filter(|(index, source)| *index == 0 || source.path.is_some())
        .map(|(_, source)| source)
}

fn sources(program: &Program) -> Markup {
    html! {
        @for source in own_files(program) {
            h3 { code { (source.name) } }
            pre.source tabindex="0" { @for line in source.text.lines() { span { (printable(line)) "\n" } } }
        }
    }
}

fn drawing(program: &Program, outcome: &Outcome) -> Markup {
    html! {
        @if let Some(svg) = graph::svg(program, outcome) {
            p.aside { "Each box is a statement, with the nodes that ran for it." }
            div.scroll.graph role="img" aria-label="The graph of the statements" tabindex="0" { (PreEscaped(svg)) }
        }
        details { summary { "Every node, in Graphviz's language" } pre tabindex="0" { (outcome.drawing) } }
    }
}

fn provenance(program: &Program, outcome: &Outcome, seed: u64) -> Markup {
    let mut rows = vec![["atg".into(), env!("CARGO_PKG_VERSION").into()], ["seed".into(), seed.to_string()]];
    // A value from the command line is a source of its own, with no file.
    let overrides = program.sources.iter().skip(1).filter(|source| source.path.is_none() && !source.standard);
    rows.extend(overrides.map(|source| [source.name.clone(), printable(&source.text)]));
    if outcome.errors().next().is_none() {
        rows.push(["digest".into(), outcome.digest().to_string()]);
    }
    rows.extend(
        own_files(program).map(|source| [source.name.clone(), blake3::hash(source.text.as_bytes()).to_string()]),
    );
    let folder = &program.sources[0].folder;
    rows.extend(
        outcome
            .inputs
            .iter()
            .map(|(path, hash)| [path.strip_prefix(folder).unwrap_or(path).display().to_string(), hash.to_string()]),
    );
    html! { (table(&rows)) p.aside { "The digest covers every bit of every result. Each file is given with its BLAKE3 hash." } }
}
