// The dialog with all that is known of one test.
const NODES = {
  real: "on real nodes",
  simulated: "on simulated nodes",
  unavailable: "on one node: several were not to be had",
};

function showDetails(test) {
  const dialog = byId("details");
  const processes = [
    test.ranks && counted(test.ranks, "rank"),
    test.ppn < test.ranks && `${test.ppn} a node`,
    NODES[test.nodes],
  ];
  const facts = [
    ["Outcome", test.seconds ? `${test.outcome} (${duration(test.seconds)})` : test.outcome],
    ["Results", test.whereabouts],
    ...[...test.metrics].map(([name, metric]) => [name, describeMetric(metric, test.lacking?.includes(name))]),
    ["Compared with", test.partner],
    ["Updated", test.updated?.join(", ")],
    ["Preset", test.preset],
    ["Axes", [...test.axes].map((pair) => pair.join("=")).join(", ")],
    ["Target", test.target],
    ["Processes", processes.filter(Boolean).join(", ")],
    ["GPUs", test.gpus?.join(", ")],
    ["Labels", test.labels?.join(", ")],
    ["Environment", test.env?.join(" ")],
    ...(test.locations ?? []).map((place) => ["At", place]),
    ["Whole log", test.logPath],
  ].filter(([, value]) => value);
  const title = element("h2", { id: "details-title" }, mark(test.outcome), test.name);
  const close = element("button", { type: "button", onclick: () => dialog.close() }, "Close");
  dialog.replaceChildren(element("div", { "data-outcome": test.outcome },
    element("div", { class: "bar" }, title, close),
    test.reason && element("p", { class: "reason" }, test.reason),
    element("dl", {}, facts.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)])),
    test.findings && element("pre", { id: "findings" }, test.findings),
    test.log && element("pre", { id: "log", tabindex: 0, role: "region", "aria-label": "Log" }, test.log),
    test.rerun && commandToCopy(test.rerun, "rerun"),
    test.debug && commandToCopy(test.debug, "debug"),
  ));
  dialog.showModal();
}

function describeMetric({ value, unit, baseline }, isLacking) {
  const withUnit = (amount) => [amount, unit].filter((part) => part !== null).join(" ");
  if (value === null) return "no value";
  if (baseline === null) return withUnit(value) + (isLacking ? " (not in the baseline)" : "");
  return `${withUnit(value)} (baseline ${withUnit(baseline)})`;
}

function commandToCopy(text, id) {
  const command = element("pre", { id }, text);
  const button = element("button", { type: "button", "aria-live": "polite", onclick: copy }, "Copy");
  async function copy() {
    getSelection().selectAllChildren(command);
    try {
      await navigator.clipboard.writeText(text);
      button.textContent = "Copied";
    } catch {
      button.textContent = "Selected"; // Pages served over plain HTTP have no clipboard.
    }
  }
  return element("div", { class: "bar" }, command, button);
}

byId("details").addEventListener("click", (event) => {
  if (event.target === event.currentTarget) event.target.close();
});
