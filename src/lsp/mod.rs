//! `atg lsp`: a language server over the checker and the node declarations. It never runs a pipeline.

mod complete;
mod describe;
mod diagnose;
mod document;
mod infer;
mod navigate;
mod places;
mod tree;

use std::collections::BTreeMap;

use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use lsp_types::notification::{self as notice, Notification as _};
use lsp_types::request::{self, Request as _};
use lsp_types::{
    CompletionOptions, CompletionResponse, DocumentSymbolResponse, GotoDefinitionResponse, OneOf,
    PublishDiagnosticsParams, ServerCapabilities, SignatureHelpOptions, TextDocumentPositionParams,
    TextDocumentSyncKind, TextDocumentSyncOptions, Uri,
};

use self::document::Document;
use crate::lang::on_large_stack;
use crate::{Error, Result};

/// Serves one editor on standard input and output, until it says to exit or goes away.
pub fn serve() -> Result<()> {
    let (connection, threads) = Connection::stdio();
    on_large_stack(move || Server { connection, open: BTreeMap::new() }.run())?;
    threads.join().map_err(broken)
}

fn broken(cause: impl std::fmt::Display) -> Error {
    Error::failed(format!("the connection to the editor failed: {cause}"))
        .hint("`atg lsp` is started by an editor, and speaks the Language Server Protocol on its standard input")
}

fn capabilities() -> ServerCapabilities {
    let characters = |list: &str| Some(list.chars().map(String::from).collect());
    let sync = TextDocumentSyncOptions {
        open_close: Some(true),
        change: Some(TextDocumentSyncKind::FULL),
        save: Some(true.into()),
        ..Default::default()
    };
    ServerCapabilities {
        text_document_sync: Some(sync.into()),
        completion_provider: Some(CompletionOptions { trigger_characters: characters("."), ..Default::default() }),
        signature_help_provider: Some(SignatureHelpOptions {
            trigger_characters: characters("(,"),
            ..Default::default()
        }),
        hover_provider: Some(true.into()),
        definition_provider: Some(OneOf::Left(true)),
        references_provider: Some(OneOf::Left(true)),
        document_symbol_provider: Some(OneOf::Left(true)),
        ..Default::default()
    }
}

struct Server {
    connection: Connection,
    /// By the text of their addresses.
    open: BTreeMap<String, Open>,
}

struct Open {
    uri: Uri,
    text: String,
    version: i32,
    /// Whether the editor has the diagnostics of this text.
    is_diagnosed: bool,
}

impl Server {
    fn run(mut self) -> Result<()> {
        let (id, _) = self.connection.initialize_start().map_err(broken)?;
        let about = serde_json::json!({"name": "atg", "version": env!("CARGO_PKG_VERSION")});
        let greeting = serde_json::json!({"capabilities": capabilities(), "serverInfo": about});
        self.connection.initialize_finish(id, greeting).map_err(broken)?;
        loop {
            // Checking waits for a pause, so that fast typing does not queue up checks of texts that are gone.
            let message = match self.connection.receiver.recv_timeout(std::time::Duration::from_millis(30)) {
                Ok(message) => Ok(message),
                Err(_) => self.diagnose().map(|()| self.connection.receiver.recv())?,
            };
            match message {
                Ok(Message::Request(request)) if self.connection.handle_shutdown(&request).map_err(broken)? => {
                    return Ok(());
                }
                Ok(Message::Request(request)) => self.send(self.answer(request))?,
                Ok(Message::Notification(notification)) => self.notice(notification)?,
                Ok(Message::Response(_)) => {}
                Err(_) => return Ok(()),
            }
        }
    }

    fn send(&self, message: impl Into<Message>) -> Result<()> {
        self.connection.sender.send(message.into()).map_err(broken)
    }

    fn publish(&self, uri: Uri, diagnostics: Vec<lsp_types::Diagnostic>, version: Option<i32>) -> Result<()> {
        let parameters = PublishDiagnosticsParams { uri, diagnostics, version };
        self.send(Notification::new(notice::PublishDiagnostics::METHOD.into(), parameters))
    }

    fn diagnose(&mut self) -> Result<()> {
        for open in self.open.values().filter(|open| !open.is_diagnosed) {
            let diagnostics = diagnose::diagnostics(&Document::new(&open.uri, open.text.clone()));
            self.publish(open.uri.clone(), diagnostics, Some(open.version))?;
        }
        self.open.values_mut().for_each(|open| open.is_diagnosed = true);
        Ok(())
    }

    fn notice(&mut self, notification: Notification) -> Result<()> {
        fn parameters<N: notice::Notification>(notification: &Notification) -> Option<N::Params> {
            (notification.method == N::METHOD).then(|| serde_json::from_value(notification.params.clone()).ok())?
        }
        let mut store = |uri: Uri, text, version| {
            self.open.insert(uri.to_string(), Open { uri, text, version, is_diagnosed: false })
        };
        if let Some(opened) = parameters::<notice::DidOpenTextDocument>(&notification) {
            store(opened.text_document.uri, opened.text_document.text, opened.text_document.version);
        } else if let Some(mut changed) = parameters::<notice::DidChangeTextDocument>(&notification) {
            if let Some(last) = changed.content_changes.pop() {
                store(changed.text_document.uri, last.text, changed.text_document.version);
            }
        } else if let Some(closed) = parameters::<notice::DidCloseTextDocument>(&notification) {
            self.open.remove(closed.text_document.uri.as_str());
            self.publish(closed.text_document.uri, Vec::new(), None)?;
        } else if [notice::DidSaveTextDocument::METHOD, notice::DidChangeWatchedFiles::METHOD]
            .contains(&&*notification.method)
        {
            // Any open pipeline may use the file that changed.
            self.open.values_mut().for_each(|open| open.is_diagnosed = false);
        }
        Ok(())
    }

    fn answer(&self, request: Request) -> Response {
        let at = |place: TextDocumentPositionParams| {
            let document = self.document(&place.text_document.uri)?;
            let offset = document.offset(place.position);
            Some((document, offset))
        };
        match request.method.as_str() {
            request::Completion::METHOD => reply::<request::Completion>(request, |asked| {
                let (document, offset) = at(asked.text_document_position)?;
                Some(CompletionResponse::Array(complete::completions(&document, offset)))
            }),
            request::SignatureHelpRequest::METHOD => reply::<request::SignatureHelpRequest>(request, |asked| {
                let (document, offset) = at(asked.text_document_position_params)?;
                complete::signature(&document, offset)
            }),
            request::HoverRequest::METHOD => reply::<request::HoverRequest>(request, |asked| {
                let (document, offset) = at(asked.text_document_position_params)?;
                navigate::hover(&document, offset)
            }),
            request::GotoDefinition::METHOD => reply::<request::GotoDefinition>(request, |asked| {
                let (document, offset) = at(asked.text_document_position_params)?;
                navigate::definition(&document, offset).map(GotoDefinitionResponse::Scalar)
            }),
            request::References::METHOD => reply::<request::References>(request, |asked| {
                let (document, offset) = at(asked.text_document_position)?;
                navigate::references(&document, offset, asked.context.include_declaration)
            }),
            request::DocumentSymbolRequest::METHOD => reply::<request::DocumentSymbolRequest>(request, |asked| {
                Some(DocumentSymbolResponse::Nested(navigate::symbols(&self.document(&asked.text_document.uri)?)))
            }),
            other => Response::new_err(
                request.id.clone(),
                ErrorCode::MethodNotFound as i32,
                format!("`{other}` is not supported"),
            ),
        }
    }

    fn document(&self, uri: &Uri) -> Option<Document> {
        self.open.get(uri.as_str()).map(|open| Document::new(uri, open.text.clone()))
    }
}

fn reply<R: request::Request>(request: Request, answer: impl FnOnce(R::Params) -> R::Result) -> Response {
    match serde_json::from_value(request.params) {
        Ok(parameters) => Response::new_ok(request.id, answer(parameters)),
        Err(cause) => Response::new_err(request.id, ErrorCode::InvalidParams as i32, cause.to_string()),
    }
}
