// One family of tests as a table over two axes of the reader's choice.
const MOST_MARKS = 8; // A cell with more tests gives counts.
const MOST_CELLS = 20000;

class Grid {
  // `narrow(axes, outcome)` is called to filter the page down to a cell.
  constructor(family, narrow) {
    this.axes = family.axes;
    this.tests = family.tests.map((index) => run.tests[index]);
    this.narrow = narrow;
    this.matches = () => true;
    this.chosen = this.firstChoice();
    const choices = [...this.axes.map((axis) => [axis, axis]), ["(none)", null]];
    this.menus = ["Rows", "Columns"].map((label, side) =>
      menu(label, choices, this.chosen[side], (axis) => this.choose(side, axis)),
    );
    this.fixed = Object.entries(family.fixed).map((pair) => pair.join("="));
    this.title = element("h2");
    this.body = element("div", { class: "scroll", onkeydown: (event) => this.move(event) });
    const controls = element("div", { class: "controls" }, this.menus.map(({ node }) => node));
    const heading = element("div", { class: "bar" }, this.title, this.axes.length > 1 && controls);
    this.node = element("section", { class: "grid" }, heading, this.body);
    this.draw();
  }

  valuesOf(axis) {
    return [...new Set(this.tests.map((test) => test.axes.get(axis)))];
  }

  // The axes that explain the failures in a large matrix, else the first two. The longer runs down.
  firstChoice() {
    const blamed = this.axes.filter((axis) => run.blamed.includes(axis));
    const preferred = this.axes.length > 3 ? [...blamed, ...this.axes] : this.axes;
    const [first, second = null] = new Set(preferred);
    const [across, down] = [second, first].map((axis) => this.valuesOf(axis).length);
    return across > Math.max(down, 6) ? [second, first] : [first, second];
  }

  choose(side, axis) {
    if (axis === this.chosen[1 - side]) this.chosen[1 - side] = this.chosen[side];
    this.chosen[side] = axis;
    this.menus.forEach((control, index) => control.choose(this.chosen[index]));
    this.draw();
  }

  draw() {
    const [rowAxis, columnAxis] = this.chosen;
    const shown = this.chosen.filter(Boolean);
    const inner = this.axes.filter((axis) => !shown.includes(axis));
    const notes = [counted(this.tests.length, "test"), ...this.fixed];
    if (inner.length) notes.unshift(`${inner.join(", ")} within cells`);
    this.title.replaceChildren(shown.join(" × "), element("span", { class: "muted" }, ` ${notes.join(" · ")}`));

    this.buttons = new Map();
    const columns = this.valuesOf(columnAxis);
    const rows = groupBy(this.tests, (test) => test.axes.get(rowAxis));
    if (rows.size * columns.length > MOST_CELLS) {
      this.body.replaceChildren("These two axes have too many values for one table.");
      return;
    }
    const corner = [rowAxis && `${rowAxis} ↓`, columnAxis && `${columnAxis} →`].filter(Boolean);
    const head = element("tr", {}, element("th", { class: "corner" }, corner.join(" ")),
      columns.map((value) => element("th", { scope: "col" }, value)));
    const lines = [...rows].map(([row, tests]) => {
      const cells = groupBy(tests, (test) => test.axes.get(columnAxis));
      return element("tr", {}, element("th", { scope: "row" }, row),
        columns.map((column) => element("td", {}, this.cell(cells.get(column) ?? [], inner))));
    });
    this.body.replaceChildren(element("table", {}, element("thead", {}, head), element("tbody", {}, lines)));
    this.body.querySelector("button").tabIndex = 0;
    this.filter(this.matches);
  }

  cell(tests, inner) {
    if (tests.length <= MOST_MARKS) {
      return tests.map((test) => {
        const text = inner.map((axis) => test.axes.get(axis)).join(" ");
        return this.button([test], text, `${test.name}: ${test.outcome}`, () => showDetails(test));
      });
    }
    const place = this.chosen.filter(Boolean).map((axis) => [axis, tests[0].axes.get(axis)]);
    return countOutcomes(tests).map(([outcome, count]) => {
      const members = tests.filter((test) => test.outcome === outcome);
      const label = `${place.map((pair) => pair.join("=")).join(" ")}: ${count} ${outcome}`;
      return this.button(members, counted(count, "test"), label, () => this.narrow(place, outcome));
    });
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
  filter(matches) {
    this.matches = matches;
    for (const [node, tests] of this.buttons) node.classList.toggle("faded", !tests.some(matches));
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
