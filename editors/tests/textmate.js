// Runs the VS Code grammar in VS Code's own tokenizer.
const assert = require("node:assert");
const { readFileSync } = require("node:fs");
const oniguruma = require("vscode-oniguruma");
const { Registry, INITIAL } = require("vscode-textmate");

async function main() {
  await oniguruma.loadWASM(readFileSync(require.resolve("vscode-oniguruma/release/onig.wasm")));
  const { scopeName, path } = require("../vscode/package.json").contributes.grammars[0];
  const registry = new Registry({
    onigLib: Promise.resolve(oniguruma),
    loadGrammar: async () => require(`../vscode/${path}`),
  });
  const grammar = await registry.loadGrammar(scopeName);
  for (const { line, word, textmate } of require("./highlighting.json")) {
    const start = line.indexOf(word);
    const tokens = grammar.tokenizeLine(line, INITIAL).tokens;
    for (const { scopes } of tokens.filter((token) => token.endIndex > start && token.startIndex < start + word.length)) {
      assert(scopes.at(-1).startsWith(textmate), `${word} in ${line} is ${scopes.at(-1)}, not ${textmate}`);
    }
  }
  console.log("the VS Code grammar highlights every case");
}

main().catch((error) => {
  console.error(error);
  process.exit(1);
});
