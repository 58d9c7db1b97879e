// Start `recipe lsp`, offer build and test tasks, and run or debug the tests of a code lens.

const fs = require("fs");
const path = require("path");
const vscode = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

// Relative and absolute paths have a matcher each. With "autoDetect", which asks the disk, a short
// task in a remote window showed no problems.
const { problemMatchers } = require("./package.json").contributes;
const MATCHERS = problemMatchers.map(({ name }) => `$${name}`);
const WITH_BUILD_FOLDER = ["build", "test", "run", "debug", "clean", "install", "generate"];
const TASKS = [
  [["build"], vscode.TaskGroup.Build],
  [["test"], vscode.TaskGroup.Test],
  [["test", "--failed"], vscode.TaskGroup.Test],
  [["clean"], vscode.TaskGroup.Clean],
];

let client;
let starting = Promise.resolve();

function program(folder = vscode.workspace.workspaceFolders?.[0]) {
  const name = vscode.workspace.getConfiguration("recipe", folder?.uri).get("path") || "recipe";
  if (path.isAbsolute(name) || path.basename(name) === name) return name;
  // Opening a stranger's folder must not run a program from it.
  return folder && vscode.workspace.isTrusted ? path.resolve(folder.uri.fsPath, name) : "recipe";
}

function task(definition, scope, name = definition.arguments.join(" ")) {
  const folder = scope?.uri ? scope : undefined;
  const cwd = definition.cwd ?? folder?.uri.fsPath;
  const build = vscode.workspace.getConfiguration("recipe", folder?.uri).get("buildFolder");
  const words = [...definition.arguments];
  const usesBuildFolder = WITH_BUILD_FOLDER.includes(words[0]);
  if (usesBuildFolder && build !== "build" && !words.includes("-B")) words.splice(1, 0, "-B", build);
  // A process, not a shell: a filter such as `a|b` stays one argument.
  const execution = new vscode.ProcessExecution(program(folder), words, { cwd });
  const owner = folder ?? vscode.TaskScope.Workspace;
  return new vscode.Task(definition, owner, name, "recipe", execution, MATCHERS);
}

const taskProvider = {
  provideTasks: () =>
    (vscode.workspace.workspaceFolders ?? [])
      .filter((folder) => fs.existsSync(path.join(folder.uri.fsPath, "build.recipe")))
      .flatMap((folder) =>
        TASKS.map(([words, group]) =>
          Object.assign(task({ type: "recipe", arguments: words }, folder), { group }),
        ),
      ),
  resolveTask: (given) => task(given.definition, given.scope, given.name),
};

function runTests({ cwd, arguments: words }) {
  const folder = vscode.workspace.getWorkspaceFolder(vscode.Uri.file(cwd));
  return vscode.tasks.executeTask(task({ type: "recipe", arguments: words, cwd }, folder));
}

async function debugTest({ cwd, arguments: words, tests }) {
  const choice = { placeHolder: "The test to debug" };
  const name = tests.length > 1 ? await vscode.window.showQuickPick(tests, choice) : tests[0];
  if (name === undefined) return undefined;
  const folder = vscode.workspace.getWorkspaceFolder(vscode.Uri.file(cwd));
  const session = task({ type: "recipe", arguments: [...words, "--", name], cwd }, folder);
  session.presentationOptions = { focus: true };
  return vscode.tasks.executeTask(session);
}

function settings() {
  return { preset: vscode.workspace.getConfiguration("recipe").get("preset") };
}

async function choosePreset() {
  await starting;
  const names = client?.isRunning() ? await client.sendRequest("recipe/presets") : [];
  const none = { label: "No preset", description: "the options of the build folder", name: "" };
  const items = [none, ...names.map((name) => ({ label: name, name }))];
  const placeHolder = names.length ? "Show recipes as…" : "No open recipe has a preset";
  const chosen = await vscode.window.showQuickPick(items, { placeHolder });
  const inUserSettings = !vscode.workspace.workspaceFolders;
  if (chosen) {
    await vscode.workspace.getConfiguration("recipe").update("preset", chosen.name, inUserSettings);
  }
}

async function deactivate() {
  const running = client;
  client = undefined;
  if (running?.isRunning()) await running.dispose();
}

// Two causes may come at once, as trust and a setting do, so starts take turns.
function startServer() {
  return (starting = starting.then(replaceServer, replaceServer));
}

async function replaceServer() {
  await deactivate();
  const command = program();
  const documentSelector = [{ scheme: "file", language: "recipe" }];
  const options = { documentSelector, initializationOptions: settings };
  client = new LanguageClient("recipe", "Recipe", { command, args: ["lsp"] }, options);
  try {
    await client.start();
  } catch {
    vscode.window.showErrorMessage(
      `Cannot start "${command} lsp". Install recipe-build, or set recipe.path.`,
    );
  }
}

function activate(context) {
  context.subscriptions.push(
    vscode.tasks.registerTaskProvider("recipe", taskProvider),
    vscode.commands.registerCommand("recipe.runTests", runTests),
    vscode.commands.registerCommand("recipe.debugTest", debugTest),
    vscode.commands.registerCommand("recipe.restartServer", startServer),
    vscode.commands.registerCommand("recipe.choosePreset", choosePreset),
    vscode.workspace.onDidGrantWorkspaceTrust(startServer),
    vscode.workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration("recipe.path")) startServer();
      else if (change.affectsConfiguration("recipe.preset") && client?.isRunning()) {
        const params = { settings: { recipe: settings() } };
        client.sendNotification("workspace/didChangeConfiguration", params);
      }
    }),
  );
  return startServer();
}

module.exports = { activate, deactivate };
