// The run, and what all parts of the page use. Users' text only ever becomes text nodes.
const byId = (id) => document.getElementById(id);
const run = JSON.parse(byId("run").textContent);
const outcomes = new Map(run.outcomes.map((kind, urgency) => [kind.name, { ...kind, urgency }]));
for (const test of run.tests) {
  test.axes = new Map(test.axes);
  test.metrics = new Map(test.metrics);
  test.urgency = outcomes.get(test.outcome).urgency;
}

// Any test can be placed by `preset` and `test`, unless it has an axis of that name.
function valueOf(test, axis) {
  if (test.axes.has(axis)) return test.axes.get(axis);
  if (axis === "test" && !test.wholePreset) return test.ownName ?? test.name;
  return axis === "preset" ? (test.preset ?? null) : null;
}
const NO_VALUE = "(none)";

function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else node.setAttribute(name, value);
  }
  for (const child of children.flat()) if (child) node.append(child);
  return node;
}

function mark(outcome) {
  const attributes = { class: "mark", "data-outcome": outcome, role: "img", "aria-label": outcome };
  return element("span", attributes, outcomes.get(outcome).mark);
}

// A labelled menu. `choices` are [text, value] pairs, and a value may be anything.
function menu(label, choices, chosen, onChange) {
  const select = element(
    "select",
    { "aria-label": label, onchange: () => onChange(choices[select.selectedIndex][1]) },
    choices.map(([text]) => element("option", {}, text)),
  );
  const choose = (value) => (select.selectedIndex = choices.findIndex((pair) => pair[1] === value));
  choose(chosen);
  return { node: element("label", {}, `${label} `, select), choose };
}

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

// [outcome, count] pairs, the most urgent first.
function countOutcomes(tests) {
  const groups = groupBy(tests, (test) => test.outcome);
  return [...outcomes.keys()].filter((name) => groups.has(name)).map((name) => [name, groups.get(name).length]);
}

// Each metric's name, and `seconds`, which every test that ran has.
const METRICS = [...new Set(run.tests.flatMap((test) => [...test.metrics.keys()])), "seconds"];

function measured(test, metric) {
  if (metric === "seconds") return test.seconds || null;
  return test.metrics.get(metric)?.value ?? null;
}

function number(value, digits = 6) {
  const rounded = Number(value.toPrecision(digits));
  const size = Math.abs(rounded);
  return size && (size >= 1e7 || size < 1e-4) ? rounded.toExponential() : String(rounded);
}

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

function duration(seconds) {
  if (seconds < 99.95) return `${seconds.toFixed(seconds < 0.995 ? 2 : 1)} s`;
  const whole = Math.round(seconds);
  return `${Math.floor(whole / 60)} min ${whole % 60} s`;
}
