// A metric against an axis. Against ranks or threads that is a scaling curve, with its ideal line.
const PLOT = { width: 1000, height: 380, left: 84, right: 30, top: 26, bottom: 48 };
const HUES = ["#3b78e7", "#e07b00", "#1f9d55", "#9b59d0", "#14a3b8", "#d6409f", "#9a9a00", "#7d8794"];
const MOST_SERIES = 24;
const MOST_LABELS = 16;
const COUNTS_WORKERS = /rank|proc|thread|node|core|gpu|^np$/i;

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat());
  return node;
}

// From values to a position between `from` and `to`, with round values to mark.
function scaleOf(values, isLog, from, to) {
  let low = values.reduce((a, b) => Math.min(a, b));
  let high = values.reduce((a, b) => Math.max(a, b));
  let ticks = [];
  if (isLog) {
    [low, high] = [low / 1.15, high * 1.15];
    const first = Math.floor(Math.log10(low));
    const decades = Math.ceil(Math.log10(high)) - first;
    const parts = high / low < 4 ? [1, 1.2, 1.5, 2, 3, 4, 5, 6, 8] : high / low < 1000 ? [1, 2, 5] : [1];
    for (let n = 0; n <= decades; n += Math.ceil(decades / 8)) ticks.push(...parts.map((part) => part * 10 ** (first + n)));
    ticks = ticks.filter((tick) => low <= tick && tick <= high);
  } else {
    [low, high] = [Math.min(low, 0), Math.max(high, 0) || Number(low === 0)];
    const unit = 10 ** Math.floor(Math.log10((high - low) / 5));
    const step = unit * [1, 2, 5, 10].find((part) => (high - low) / (part * unit) <= 6 || part === 10);
    ticks = Array.from({ length: 9 }, (_, n) => (Math.floor(low / step) + n) * step).filter((tick) => tick - step < high);
    [low, high] = [ticks[0], ticks.at(-1)];
  }
  const along = isLog ? Math.log : (value) => value;
  return { ticks, at: (value) => from + ((to - from) * (along(value) - along(low))) / (along(high) - along(low)) };
}

class Plot {
  constructor() {
    this.metrics = METRICS.filter((metric) => this.testsWith(metric).length);
    this.matches = () => true;
    this.title = element("h2");
    this.controls = element("div", { class: "controls" });
    this.body = element("div");
    this.node = element("section", { class: "plot" }, element("div", { class: "bar" }, this.title, this.controls), this.body);
    const speed = this.metrics.find((metric) => run.tests.some((test) => test.metrics.get(metric)?.better));
    if (this.metrics.length) this.chooseMetric(this.metrics.includes(run.shown) ? run.shown : (speed ?? this.metrics[0]));
  }

  testsWith(metric) {
    return run.tests.filter((test) => measured(test, metric) !== null);
  }

  chooseMetric(metric) {
    this.metric = metric;
    this.tests = this.testsWith(metric);
    const stated = metric === "seconds" ? [{ better: "lower" }] : this.tests.map((test) => test.metrics.get(metric));
    this.better = stated[0].better;
    this.unit = [...new Set(stated.map((each) => each.unit).filter(Boolean))].join(", ");
    this.axes = axesAmong(this.tests);
    const scaling = this.axes.find((axis) => COUNTS_WORKERS.test(axis) && this.isNumeric(axis));
    this.chooseAxis(this.axes.includes(this.axis) ? this.axis : (scaling ?? this.axes[0]));
  }

  placesOn(axis, tests = this.tests) {
    return [...new Set(tests.map((test) => placeOf(test, axis)))].filter((place) => place !== null);
  }

  isNumeric(axis) {
    return this.placesOn(axis).every((place) => /^\d+(\.\d+)?(e[-+]?\d\d?)?$/i.test(place) && Number(place) > 0);
  }

  chooseAxis(axis) {
    this.axis = axis;
    const canScale = Boolean(this.better) && this.isNumeric(axis);
    const canLog = this.tests.every((test) => measured(test, this.metric) > 0 && (test.metrics.get(this.metric)?.baseline ?? 1) > 0);
    const countsRanks = this.tests.every((test) => placeOf(test, axis) === String(test.ranks));
    this.ideal = canScale && (countsRanks || COUNTS_WORKERS.test(axis));
    this.log = this.ideal && canLog;
    const choice = (label, names, chosen, choose) => menu(label, names.map((name) => [name, name]), chosen, (name) => {
      choose(name);
      this.controls.querySelector(`[aria-label="${label}"]`).focus();
    }).node;
    const toggle = (label, key) => {
      const onchange = (event) => {
        this[key] = event.target.checked;
        this.draw();
      };
      return element("label", {}, element("input", { type: "checkbox", onchange, ...(this[key] && { checked: "" }) }), label);
    };
    this.controls.replaceChildren(...[
      choice("Metric", this.metrics, this.metric, (name) => this.chooseMetric(name)),
      choice("Against", this.axes, axis, (name) => this.chooseAxis(name)),
      canScale && toggle("Ideal scaling", "ideal"),
      canLog && toggle("Logarithmic", "log"),
    ].filter(Boolean));
    this.draw();
  }

  // The plot shows only the tests that match, which is how to pick some lines of many.
  filter(matches) {
    this.matches = matches;
    this.draw();
  }

  draw() {
    const all = seriesOf(this.tests.filter(this.matches), this.metric, this.axis);
    const series = all.slice(0, MOST_SERIES);
    const notes = [this.better && `${this.better} is better`, all.length > series.length && `${series.length} of ${all.length} lines`];
    const title = `${this.metric} against ${this.axis}`;
    this.title.replaceChildren(title, element("span", { class: "muted" }, ` ${notes.filter(Boolean).join(" · ")}`));
    if (!series.length) return this.body.replaceChildren("No test that matches has this metric.");
    const points = series.flatMap((line) => line.points);
    const x = this.across(this.placesOn(this.axis, points.map((point) => point.test)));
    for (const line of series) {
      line.points.sort((a, b) => x.at(a.place) - x.at(b.place));
      line.ideal = this.ideal ? this.idealOf(line.points) : [];
    }
    const values = points.flatMap(({ low, high, baseline }) => [low, high, baseline ?? low]);
    values.push(...series.flatMap((line) => line.ideal.map((point) => point.value)));
    const y = scaleOf(values, this.log, PLOT.height - PLOT.bottom, PLOT.top);
    const frame = { viewBox: `0 0 ${PLOT.width} ${PLOT.height}`, role: "img", "aria-label": title };
    this.body.replaceChildren(
      shape("svg", frame, this.rulers(x, y), series.map((line, n) => this.line(line, HUES[n % HUES.length], x, y))),
      this.legend(series, points),
    );
  }

  // Numbers stand at their distances, and other values in the recipe's order.
  across(places) {
    const [from, to] = [PLOT.left + 30, PLOT.width - PLOT.right - 30];
    const isNumeric = this.isNumeric(this.axis);
    if (isNumeric) places.sort((a, b) => a - b);
    const index = new Map(places.map((place, n) => [place, n]));
    const along = (place) => (!isNumeric ? index.get(place) : this.log ? Math.log(place) : Number(place));
    const margin = isNumeric ? 0 : 0.5;
    const [low, high] = [along(places[0]) - margin, along(places.at(-1)) + margin];
    return { places, isNumeric, at: (place) => from + (to - from) * (high > low ? (along(place) - low) / (high - low) : 0.5) };
  }

  // The first point's speed, shared among more workers with no loss.
  idealOf(points) {
    const [first] = points;
    const power = this.better === "higher" ? 1 : -1;
    return points.map(({ place }) => ({ place, value: first.value * (place / first.place) ** power }));
  }

  rulers(x, y) {
    const floor = PLOT.height - PLOT.bottom;
    const text = (content, at, height, anchor) => shape("text", { x: at, y: height, "text-anchor": anchor }, content);
    const room = Math.max(6, Math.floor(120 / Math.min(x.places.length, MOST_LABELS)));
    let last = -Infinity;
    const labelled = x.places.filter((place) => x.at(place) - last >= PLOT.width / (MOST_LABELS + 4) && (last = x.at(place)));
    return [
      ...y.ticks.flatMap((tick) => [
        shape("line", { class: "rule", x1: PLOT.left, x2: PLOT.width - PLOT.right, y1: y.at(tick), y2: y.at(tick) }),
        text(number(tick, 3), PLOT.left - 10, y.at(tick) + 4, "end"),
      ]),
      ...labelled.flatMap((place) => [
        shape("line", { class: "rule", x1: x.at(place), x2: x.at(place), y1: PLOT.top, y2: floor }),
        text(place.length > room ? `…${place.slice(1 - room)}` : place, x.at(place), floor + 20, "middle"),
      ]),
      text(this.axis, (PLOT.left + PLOT.width - PLOT.right) / 2, PLOT.height - 6, "middle"),
      text(this.unit || this.metric, PLOT.left, 12, "start"),
    ];
  }

  line({ points, ideal }, color, x, y) {
    const path = (corners) => corners.map(({ place, value }) => `${x.at(place)},${y.at(value)}`).join(" ");
    const marks = points.flatMap(({ test, place, value, low, high, baseline }) => {
      const cx = x.at(place);
      const label = `${test.name}: ${number(value)} ${this.unit}`.trim();
      const dot = shape("circle", { class: "point", "data-outcome": test.outcome, cx, cy: y.at(value), r: 5.5 }, shape("title", {}, label));
      dot.addEventListener("click", () => showDetails(test));
      return [
        low < high && shape("line", { class: "spread", x1: cx, x2: cx, y1: y.at(low), y2: y.at(high) }),
        baseline !== null && shape("circle", { class: "baseline", cx, cy: y.at(baseline), r: 4 }),
        dot,
      ].filter(Boolean);
    });
    const lines = [shape("polyline", { class: "ideal", points: path(ideal) }), shape("polyline", { points: path(points) })];
    return shape("g", { color }, x.isNumeric ? lines.slice(ideal.length ? 0 : 1) : [], marks);
  }

  legend(series, points) {
    const entries = series.map(({ label }, n) => {
      const swatch = element("span", { "aria-hidden": "true" }, "● ");
      swatch.style.color = HUES[n % HUES.length];
      return label && element("span", {}, swatch, label);
    });
    const keys = [
      this.ideal && "- - ideal",
      points.some((point) => point.baseline !== null) && "○ baseline",
      points.some((point) => point.low < point.high) && "| range of the repeats",
    ];
    return element("div", { class: "controls legend" }, entries, keys.map((key) => key && element("span", { class: "muted" }, key)));
  }
}
