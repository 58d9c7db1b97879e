// The heading, the filters and the list of tests.
const PAGE_LENGTH = 100;
const ORDERS = {
  urgency: (a, b) => a.urgency - b.urgency,
  slowest: (a, b) => b.seconds - a.seconds,
  recipe: () => 0,
};
const counts = new Map(countOutcomes(run.tests));
const wanted = { outcomes: new Set(), axes: new Map(), label: null, file: null, text: "" };
const axisMenus = new Map();
let listed = [];

function drawHeading() {
  const failed = (counts.get("failed") ?? 0) + (counts.get("timeout") ?? 0);
  const passed = (counts.get("passed") ?? 0) + (counts.get("flaky") ?? 0);
  const [, outcome, text] = [
    [failed, "failed", `${failed} failed`],
    [counts.has("not built"), "not built", `${counts.get("not built")} not built`],
    [run.interrupted, "flaky", "interrupted"],
    [run.missing, "failed", run.missing],
    [run.fallsShort, "failed", `${counts.get("not run")} not run`],
    [run.lost, "failed", "nodes lost"],
    [passed, "passed", `${passed} passed`],
    [true, "skipped", "none passed"],
  ].find(([applies]) => applies);
  byId("verdict").dataset.outcome = outcome;
  byId("verdict").textContent = text;
  const remarks = [["alone", "passed alone"], ["updated", "with an updated reference"], ["lacking", "not in the baseline"]];
  byId("about").textContent = [
    `${counted(run.tests.length, "test")} in ${duration(run.seconds)}`,
    run.interrupted && "interrupted",
    run.lost,
    run.startedAt && new Date(run.startedAt * 1000).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" }),
    ...run.notes,
    ...remarks.map(([key, text]) => [run.tests.filter((test) => test[key]).length, text])
      .map(([count, text]) => count && `${counted(count, "test")} ${text}`),
  ].filter(Boolean).join(" · ");
  for (const [name, count] of counts) {
    const part = byId("proportions").appendChild(element("span", { "data-outcome": name }));
    part.style.flexGrow = count;
  }
  byId("common").hidden = !run.common.length;
  byId("common").append(...run.common.map((text) => element("p", {}, text)));
}

function drawFilters() {
  for (const [name, count] of counts) {
    const onclick = () => {
      if (!wanted.outcomes.delete(name)) wanted.outcomes.add(name);
      applyFilters();
    };
    const attributes = { type: "button", "data-outcome": name, "aria-label": `${count} ${name}`, onclick };
    byId("outcomes").append(element("button", attributes, mark(name), `${count} ${name}`));
  }
  const addMenu = (label, values, onChange) => {
    const choices = [["any", null], ...[...new Set(values)].map((value) => [value, value])];
    const control = menu(label, choices, null, (value) => {
      onChange(value);
      applyFilters();
    });
    byId("facets").append(control.node);
    return control;
  };
  for (const [axis, pairs] of groupBy(run.families.flatMap((family) => family.axes), ([name]) => name)) {
    const set = (value) => (value === null ? wanted.axes.delete(axis) : wanted.axes.set(axis, value));
    axisMenus.set(axis, addMenu(axis, pairs.flatMap(([, values]) => values), set));
  }
  const files = new Set(run.tests.flatMap((test) => test.files ?? []));
  if (files.size > 1) addMenu("file", files, (file) => (wanted.file = file));
  const labels = run.tests.flatMap((test) => test.labels ?? []);
  if (labels.length) addMenu("label", labels, (label) => (wanted.label = label));
}

function isWanted(test) {
  return (
    (!wanted.outcomes.size || wanted.outcomes.has(test.outcome)) &&
    (wanted.label === null || test.labels?.includes(wanted.label)) &&
    [...wanted.axes].every(([axis, value]) => valueOf(test, axis) === value) &&
    (wanted.file === null || test.files?.includes(wanted.file)) &&
    (!wanted.text ||
      [test.name, test.reason, test.findings, test.log].some((text) => text?.toLowerCase().includes(wanted.text)))
  );
}

function applyFilters() {
  listed = run.tests.filter(isWanted).sort(ORDERS[byId("order").value]);
  const matching = new Set(listed);
  for (const view of views) view.filter((test) => matching.has(test));
  for (const button of byId("outcomes").children) {
    button.setAttribute("aria-pressed", wanted.outcomes.has(button.dataset.outcome));
  }
  const chosen = [wanted.outcomes.size, wanted.axes.size, wanted.label !== null, wanted.file !== null, wanted.text];
  byId("clear").hidden = !chosen.some(Boolean);
  byId("shown").textContent = `${listed.length} of ${run.tests.length}`;
  byId("tests").replaceChildren();
  listMore();
}

function listMore() {
  const list = byId("tests");
  const rows = listed.slice(list.children.length, list.children.length + PAGE_LENGTH).map((test) =>
    element("button", { type: "button", onclick: () => showDetails(test) },
      mark(test.outcome),
      element("span", { class: "name" }, test.name),
      element("span", { class: "reason muted" }, test.reason),
      element("span", { class: "time muted" }, test.seconds && duration(test.seconds)),
    ),
  );
  list.append(...rows.map((row) => element("li", {}, row)));
  byId("more").hidden = list.children.length >= listed.length;
  return rows;
}

function narrow(place, outcome) {
  wanted.axes = new Map([...wanted.axes, ...place]);
  wanted.outcomes = new Set([outcome]);
  for (const [axis, control] of axisMenus) control.choose(wanted.axes.get(axis) ?? null);
  applyFilters();
  byId("tests").querySelector("button")?.focus();
}

const theme = document.documentElement.dataset;
const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const followSystem = () => (theme.theme = prefersDark.matches ? "dark" : "light");
prefersDark.addEventListener("change", followSystem);
byId("theme").addEventListener("click", () => (theme.theme = theme.theme === "dark" ? "light" : "dark"));
byId("order").addEventListener("change", applyFilters);
byId("more").addEventListener("click", () => listMore()[0].focus());
byId("search").addEventListener("input", (event) => {
  wanted.text = event.target.value.trim().toLowerCase();
  applyFilters();
});
byId("filters").addEventListener("submit", (event) => event.preventDefault());
byId("filters").addEventListener("reset", () => {
  Object.assign(wanted, { outcomes: new Set(), axes: new Map(), label: null, file: null, text: "" });
  applyFilters();
  byId("search").focus();
});
document.addEventListener("keydown", (event) => {
  if (event.key === "/" && !event.target.matches("input, select") && !byId("details").open) {
    event.preventDefault();
    byId("search").focus();
  }
});

byId("no-script").remove();
followSystem();
drawHeading();
drawFilters();
const grids = run.families.map((family) => new Grid(family, narrow));
byId("grids").append(...grids.map((grid) => grid.node));
const plots = METRICS.length > 1 || run.shown ? [new Plot()].filter((plot) => plot.metrics.length) : [];
byId("grids").after(...plots.map((plot) => plot.node));
const views = [...grids, ...plots, drawTimeline()];
applyFilters();
