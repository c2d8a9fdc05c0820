// Starts `atg lsp` when the first pipeline is opened.
const { workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

exports.activate = () => {
  const server = { command: workspace.getConfiguration("atg").get("path"), args: ["lsp"] };
  client = new LanguageClient("atg", "atg", server, {
    documentSelector: [{ language: "atg" }],
    // A pipeline is checked again when a file that it may name changes.
    synchronize: { fileEvents: workspace.createFileSystemWatcher("**/*.{atg,rhai,csv}") },
  });
  return client.start();
};

exports.deactivate = () => client?.stop();
