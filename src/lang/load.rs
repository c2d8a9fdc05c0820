//! Gathers a pipeline, the files that it uses and the standard library into one checked program.

use std::path::{Path, PathBuf};

use include_dir::{Dir, include_dir};

use super::parse::{self, Parsed};
use super::program::{Module, Program};
use super::syntax::{Expr, ExprKind, Ident, Statement, StatementKind};
use super::{Diagnostic, Signature, Source, SourceId, Span, check, dependencies};
use crate::caps::Cap;
use crate::{Error, files, words};

static STANDARD_LIBRARY: Dir = include_dir!("$CARGO_MANIFEST_DIR/stdlib");

/// Files reached through `use`.
pub const FILES: Cap = Cap { what: "files in one pipeline", most: 1_000, remedy: "merge some of them" };
inventory::submit!(FILES);

/// Runs `work` on a stack deep enough for the deepest program within the limits.
pub fn on_large_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(128 << 20).spawn_scoped(scope, work);
        thread.expect("a thread can be started").join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

impl Program {
    /// Parses and checks `text`, which is or would be saved at `path`. Each override is a parameter's name and value.
    pub fn load(path: &Path, text: String, overrides: &[(String, String)], builtins: &[&Signature]) -> Self {
        on_large_stack(|| {
            let mut loader = Loader::default();
            loader.add_file(path, text);
            let mut standard: Vec<_> =
                STANDARD_LIBRARY.files().filter(|file| file.path().extension() == Some("atg".as_ref())).collect();
            standard.sort_by_key(|file| file.path());
            for file in standard {
                let text = file.contents_utf8().unwrap_or_default().into();
                let source = loader.add_source(format!("stdlib/{}", file.path().display()), None, text, true);
                loader.add_module(source);
            }
            overrides.iter().for_each(|(name, value)| loader.set(name, value));
            let Loader { mut program, modules, .. } = loader;
            let uses = check::resolve(&mut program, &modules, builtins);
            dependencies::order(&mut program, uses, modules[0].statements.clone());
            program
        })
    }
}

#[derive(Default)]
struct Loader {
    program: Program,
    modules: Vec<Module>,
    /// Each file's true path, and its module.
    loaded: Vec<(PathBuf, usize)>,
    /// The modules whose `use` statements are being followed.
    open: Vec<usize>,
}

impl Loader {
    fn add_source(&mut self, name: String, path: Option<&Path>, text: String, standard: bool) -> SourceId {
        let folder = path.and_then(Path::parent).unwrap_or(Path::new("")).into();
        self.program.sources.push(Source { name, path: path.map(Path::to_owned), folder, text, standard });
        self.program.sources.len() - 1
    }

    /// Parses a source, and returns the files that it uses.
    fn add_module(&mut self, source: SourceId) -> Vec<Ident> {
        let Program { sources, statements, functions, errors, .. } = &mut self.program;
        let Parsed { statements: own, functions, uses, incomplete } =
            parse::file(source, &sources[source].text, functions, errors);
        let range = statements.len()..statements.len() + own.len();
        statements.extend(own);
        self.modules.push(Module { source, statements: range, functions, uses: Vec::new(), incomplete });
        uses
    }

    fn add_file(&mut self, path: &Path, text: String) -> usize {
        let module = self.modules.len();
        self.loaded.push((path.canonicalize().unwrap_or_else(|_| path.into()), module));
        let source = self.add_source(path.display().to_string(), Some(path), text, false);
        self.open.push(module);
        for used in self.add_module(source) {
            match self.follow(&self.program.sources[source].folder.join(&*used.text)) {
                Ok(other) => self.modules[module].uses.push((other, used.span)),
                Err(error) => {
                    self.modules[module].incomplete = true;
                    self.program.errors.push(Diagnostic::new(error, used.span));
                }
            }
        }
        self.open.pop();
        module
    }

    fn follow(&mut self, path: &Path) -> crate::Result<usize> {
        let true_path = path.canonicalize().map_err(|cause| files::unreadable(path, &cause))?;
        let Some(&(_, module)) = self.loaded.iter().find(|(known, _)| *known == true_path) else {
            FILES.check(self.loaded.len() as f64 + 1.0)?;
            return Ok(self.add_file(path, files::read_source(path)?));
        };
        let Some(first) = self.open.iter().position(|&open| open == module) else { return Ok(module) };
        let names: Vec<&str> =
            self.open[first..].iter().map(|&open| &*self.program.sources[self.modules[open].source].name).collect();
        let drawing = dependencies::draw_cycle(&names);
        Err(Error::invalid(format!("these files use each other:\n{drawing}"))
            .hint("move what they share into another file"))
    }

    /// Puts a value from the command line in place of a parameter's default.
    fn set(&mut self, name: &str, value: &str) {
        let source = self.add_source(format!("--set {name}"), None, value.into(), false);
        let span = Span::new(source, 0..value.len());
        let Program { statements, functions, errors, .. } = &mut self.program;
        let own = &mut statements[self.modules[0].statements.clone()];
        let is_parameter = |statement: &Statement| matches!(statement.kind, StatementKind::Param);
        match own.iter_mut().find(|statement| statement.binds() && *statement.name.text == *name) {
            Some(statement) if !is_parameter(statement) => {
                let error = Error::invalid(format!("`{name}` is not a parameter"))
                    .hint(format!("declare it as `param {name} = …`"));
                errors.push(Diagnostic::new(error, statement.name.span));
            }
            Some(statement) if is_text(&statement.value) => {
                statement.value = Expr { kind: ExprKind::Text(value.into()), span }
            }
            Some(statement) => statement.value = parse::expression(source, value, functions, errors),
            None => {
                let known =
                    own.iter().filter(|statement| is_parameter(statement)).map(|statement| &*statement.name.text);
                errors.push(Diagnostic::new(words::unknown("parameter", name, known), span));
            }
        }
    }
}

fn is_text(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Binary(super::syntax::Operator::Plain(crate::script::Binary::Add), parts) => {
            parts.iter().any(is_text)
        }
        kind => matches!(kind, ExprKind::Text(_)),
    }
}
