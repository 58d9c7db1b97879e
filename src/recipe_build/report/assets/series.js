// The values of one metric along one axis, as lines: one for each combination of the other axes.
const RANKS = "ranks";

// A test with `procs` can be placed by its ranks, whatever its loop calls them.
const placeOf = (test, axis) => valueOf(test, axis) ?? (axis === RANKS && test.ranks ? String(test.ranks) : null);

function median(values) {
  const sorted = [...values].sort((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

// Those with several values, unless there are none: then each test is a place of its own.
function axesAmong(tests) {
  const names = new Set([...tests.flatMap((test) => [...test.axes.keys()]), RANKS, "preset", "test"]);
  const varies = (axis) => new Set(tests.map((test) => placeOf(test, axis)).filter((value) => value !== null)).size > 1;
  const varying = [...names].filter(varies);
  return varying.length ? varying : ["test"];
}

// Each is { label, points }, and each point is one test with its repeats.
function seriesOf(tests, metric, axis) {
  const placed = tests.filter((test) => placeOf(test, axis) !== null);
  const points = [...groupBy(placed, (test) => test.name).values()].map((repeats) => {
    const values = repeats.map((test) => measured(test, metric)).sort((a, b) => a - b);
    const test = repeats.reduce((worst, other) => (other.urgency < worst.urgency ? other : worst));
    const baseline = repeats.at(-1).metrics.get(metric)?.baseline ?? null;
    return { test, place: placeOf(test, axis), value: median(values), low: values[0], high: values.at(-1), baseline };
  });
  // An axis that follows from the chosen one and those before it would only cut the lines up.
  const keyOf = (point, axes) => JSON.stringify(axes.map((each) => placeOf(point.test, each)));
  const kinds = (axes) => new Set(points.map((point) => keyOf(point, axes))).size;
  const others = [];
  for (const other of new Set([...placed.flatMap((test) => [...test.axes.keys()]), "preset"])) {
    if (kinds([axis, ...others, other]) > kinds([axis, ...others])) others.push(other);
  }
  // Tests of two statements may have the same axes. The second at each place starts another line.
  for (const alike of groupBy(points, (point) => keyOf(point, [axis, ...others])).values()) {
    alike.forEach((point, turn) => Object.assign(point, { turn, isCrowded: alike.length > 1 }));
  }
  return [...groupBy(points, (point) => `${point.turn} ${keyOf(point, others)}`).values()].map((line) => {
    const { test } = line[0];
    const words = others.filter((other) => placeOf(test, other) !== null).map((other) => `${other}=${placeOf(test, other)}`);
    return { label: line.some((point) => point.isCrowded) ? `${test.name}, …` : words.join(" "), points: line };
  });
}
