// One family of tests as a table, with axes of the reader's choice nested down and across.
const MOST_MARKS = 8; // A cell with more tests gives counts.
const MOST_CELLS = 20000;
const MOST_FIRST_COLUMNS = 12;
const SIDES = ["Rows", "Columns"];

class Grid {
  // `narrow(axes, outcome)` is called to filter the page down to a cell.
  constructor(family, narrow) {
    this.values = new Map(family.axes);
    this.axes = [...this.values.keys()];
    this.tests = family.tests.map((index) => run.tests[index]);
    this.narrow = narrow;
    this.matches = () => true;
    this.chosen = family.layout ?? this.firstChoice(family.presetAxes);
    this.fixed = Object.entries(family.fixed).map((pair) => pair.join("="));
    this.metrics = METRICS.filter((metric) => this.tests.some((test) => measured(test, metric) !== null));
    this.metric = this.metrics.includes(run.shown) ? run.shown : null;
    this.title = element("h2");
    this.body = element("div", { class: "scroll", onkeydown: (event) => this.move(event) });
    this.controls = element("div", { class: "controls" });
    const heading = element("div", { class: "bar" }, this.title,
      element("div", { class: "controls" }, this.axes.length > 1 && this.controls, this.valueMenu()));
    this.node = element("section", { class: "grid" }, heading, this.body);
    this.draw();
  }

  valueMenu() {
    if (this.metrics.length < 2 && !this.metric) return null;
    const choices = [[NO_VALUE, null], ...this.metrics.map((metric) => [metric, metric])];
    return menu("Values", choices, this.metric, (metric) => {
      this.metric = metric;
      this.draw();
    }).node;
  }

  // Presets run down. A large matrix shows the axes that explain the failures, else the first two.
  firstChoice(presetAxes) {
    const size = (axis) => this.values.get(axis)?.length ?? 1;
    const own = this.axes.filter((axis) => !presetAxes.includes(axis));
    const blamed = own.filter((axis) => run.blamed.includes(axis));
    if (presetAxes.length) {
      if (own.length === 1 && size(own[0]) > MOST_FIRST_COLUMNS) return [own, presetAxes];
      return [presetAxes, [...blamed, ...own].filter((axis) => size(axis) <= MOST_FIRST_COLUMNS).slice(0, 1)];
    }
    const [first, second] = new Set(own.length > 3 ? [...blamed, ...own] : own);
    const [down, across] = size(second) > Math.max(size(first), 6) ? [second, first] : [first, second];
    const further = own.length > 3 ? blamed.slice(2, 3) : [];
    return [[down, ...further], across === undefined ? [] : [across]];
  }

  // An axis that is already in use changes places with the one that it replaces.
  choose(side, level, axis) {
    const replaced = this.chosen[side][level] ?? null;
    this.chosen = this.chosen.map((axes) => axes.map((other) => (other === axis ? replaced : other)));
    this.chosen[side][level] = axis;
    this.chosen = this.chosen.map((axes) => axes.filter((other) => other !== null));
    this.draw();
    const menus = this.controls.children[side].querySelectorAll("select");
    menus[Math.min(level, menus.length - 1)].focus();
  }

  // A menu for each axis of a side, and one more while there is an axis to add.
  drawControls(canAdd) {
    const choices = [...this.axes.map((axis) => [axis, axis]), [NO_VALUE, null]];
    this.controls.replaceChildren(...this.chosen.map((axes, side) => {
      const levels = canAdd || !axes.length ? [...axes, null] : axes;
      return element("span", { class: "side" }, levels.map((axis, level) => {
        const label = level ? `${SIDES[side].slice(0, -1)} axis ${level + 1}` : SIDES[side];
        return menu(label, choices, axis, (picked) => this.choose(side, level, picked)).node;
      }));
    }));
  }

  // The combinations of one side's values that occur, in order, each with its tests.
  // The entry of a whole preset is wherever one of its tests might have been.
  groups(axes) {
    const keyOf = (test) => axes.map((axis) => valueOf(test, axis));
    const found = groupBy(this.tests.filter((test) => !test.wholePreset), (test) => JSON.stringify(keyOf(test)));
    const keys = found.size ? [...found.keys()].map((text) => JSON.parse(text)) : [[]];
    for (const whole of this.tests.filter((test) => test.wholePreset)) {
      const places = keys.map((key) => JSON.stringify(keyOf(whole).map((own, n) => own ?? key[n] ?? null)));
      for (const place of new Set(places)) found.set(place, [...(found.get(place) ?? []), whole]);
    }
    const orders = axes.map((axis) => new Map([...this.values.get(axis), null].map((value, n) => [value, n])));
    const compare = (a, b) => orders.reduce((sign, order, n) => sign || order.get(a.key[n]) - order.get(b.key[n]), 0);
    return [...found].map(([text, tests]) => ({ key: JSON.parse(text), tests })).sort(compare);
  }

  draw() {
    const shown = this.chosen.flat();
    this.inner = this.axes.filter((axis) => !shown.includes(axis));
    const notes = [counted(this.tests.length, "test"), ...this.fixed];
    if (this.inner.length) notes.unshift(`${this.inner.join(", ")} within cells`);
    this.title.replaceChildren(shown.join(" × "), element("span", { class: "muted" }, ` ${notes.join(" · ")}`));
    this.drawControls(this.inner.length > 0 && this.axes.length > 3);

    this.cells = [];
    this.buttons = new WeakMap();
    const [rows, columns] = this.chosen.map((axes) => this.groups(axes));
    if (rows.length * columns.length > MOST_CELLS) {
      this.body.replaceChildren("These axes have too many values for one table.");
      return;
    }
    const columnsOf = groupBy(columns.flatMap(({ tests }, n) => tests.map((test) => [test, n])), ([test]) => test);
    const labels = this.rowLabels(rows);
    const lines = rows.map((row, index) => {
      const cells = columns.map((column) => ({ node: element("td"), tests: [], key: [...row.key, ...column.key] }));
      for (const test of row.tests) for (const [, n] of columnsOf.get(test)) cells[n].tests.push(test);
      this.cells.push(...cells);
      const heading = element("th", { scope: "row", class: "labels" }, labels(row.key, rows[index - 1]?.key));
      return element("tr", {}, heading, cells.map((cell) => cell.node));
    });
    const head = this.chosen[1].map((axis, level) => this.columnHeadings(columns, axis, level));
    const names = element("th", { class: "labels" }, labels(this.chosen[0]));
    if (this.chosen[0].length) head.push(element("tr", {}, names, element("th", { colspan: columns.length })));
    this.body.replaceChildren(element("table", {}, element("thead", {}, head), element("tbody", {}, lines)));
    for (const cell of this.cells) if (cell.tests.length <= MOST_MARKS) this.fill(cell, cell.tests);
    this.filter(this.matches);
  }

  // A row's values are in one heading, which stays in view while the cells scroll.
  rowLabels(rows) {
    const widths = this.chosen[0].map((axis, n) =>
      rows.reduce((most, row) => Math.max(most, (row.key[n] ?? NO_VALUE).length), axis.length));
    this.body.style.setProperty("--labels", `${widths.reduce((sum, width) => sum + width + 2, 2)}ch`);
    return (key, above = []) => key.map((value, level) => {
      const repeated = key.slice(0, level + 1).every((each, n) => each === above[n]);
      const label = element("span", repeated ? { class: "repeated" } : {}, value ?? NO_VALUE);
      label.style.minWidth = `${widths[level]}ch`;
      return label;
    });
  }

  columnHeadings(columns, axis, level) {
    const spans = groupBy(columns, (column) => JSON.stringify(column.key.slice(0, level + 1)));
    const isOuter = level < this.chosen[1].length - 1;
    return element("tr", {}, element("th", { class: "labels" }, `${axis} →`), [...spans.values()].map((span) =>
      element("th", { scope: "col", colspan: span.length, class: isOuter ? "outer" : "" },
        element("span", {}, span[0].key[level] ?? NO_VALUE))));
  }

  fill(cell, tests) {
    const single = (test) => {
      const place = this.inner.map((axis) => valueOf(test, axis) ?? "").join(" ").trim();
      const text = [place, this.range([test])].filter(Boolean).join(": ");
      return this.button([test], text, `${test.name}: ${test.outcome}`, () => showDetails(test));
    };
    const place = this.chosen.flat().map((axis, n) => [axis, cell.key[n]]).filter(([, value]) => value !== null);
    const several = ([outcome, count]) => {
      const members = tests.filter((test) => test.outcome === outcome);
      const label = `${place.map((pair) => pair.join("=")).join(" ")}: ${count} ${outcome}`;
      return this.button(members, [counted(count, "test"), this.range(members)].filter(Boolean).join(": "), label, () => this.narrow(place, outcome));
    };
    const isFew = tests.length <= (cell.tests.length <= MOST_MARKS ? MOST_MARKS : 1);
    cell.node.replaceChildren(...(isFew ? tests.map(single) : countOutcomes(tests).map(several)));
  }

  // Of the metric that is shown, if any is.
  range(tests) {
    const values = tests.map((test) => measured(test, this.metric)).filter((value) => value !== null).sort((a, b) => a - b);
    return values.length ? [...new Set([values[0], values.at(-1)].map((value) => number(value)))].join(" to ") : "";
  }

  button(tests, text, label, onclick) {
    const { outcome } = tests[0];
    const attributes = { class: "mark", "data-outcome": outcome, title: label, "aria-label": label };
    const node = element("button", { ...attributes, type: "button", tabindex: -1, onclick },
      element("span", {}, outcomes.get(outcome).mark), text && element("small", {}, text));
    this.buttons.set(node, tests);
    return node;
  }

  // Filtered tests fade and keep their place, so the table's shape stays familiar.
  // A cell that gives counts counts only the tests that match, unless none does.
  filter(matches) {
    this.matches = matches;
    for (const cell of this.cells) {
      if (cell.tests.length > MOST_MARKS) {
        const matching = cell.tests.filter(matches);
        this.fill(cell, matching.length ? matching : cell.tests);
      }
      for (const node of cell.node.children) node.classList.toggle("faded", !this.buttons.get(node).some(matches));
    }
    const stop = this.body.querySelector("[tabindex='0']") ?? this.body.querySelector("button");
    if (stop) stop.tabIndex = 0;
  }

  // The table is one stop for Tab; the arrow keys move within it.
  move(event) {
    const from = event.target;
    const step = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 }[event.key];
    if (!step || !this.buttons.has(from)) return;
    event.preventDefault();
    const cell = from.parentElement;
    let to;
    if (event.key === "ArrowLeft" || event.key === "ArrowRight") {
      const inRow = [...cell.parentElement.querySelectorAll("button")];
      to = inRow[inRow.indexOf(from) + step];
    } else {
      const column = [...from.closest("tbody").rows].map((row) => row.cells[cell.cellIndex]);
      const filled = column.filter((other) => other.children.length);
      const next = filled[filled.indexOf(cell) + step];
      to = next?.children[[...cell.children].indexOf(from)] ?? next?.lastChild;
    }
    if (!to) return;
    for (const stop of this.body.querySelectorAll("[tabindex='0']")) stop.tabIndex = -1;
    to.tabIndex = 0;
    to.focus();
  }
}
