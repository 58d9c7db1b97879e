// When each test ran. Tests that ran at the same time lie in different lanes.
const MOST_BARS = 3000;

function drawTimeline() {
  const timed = run.tests.filter((test) => test.seconds > 0 && !run.merged); // Each run had its own clock.
  byId("timeline-section").hidden = !timed.length;
  const laneEnds = [];
  for (const test of timed.sort((a, b) => a.started - b.started)) {
    const free = laneEnds.findIndex((end) => end <= test.started + 0.002); // Times are rounded.
    test.lane = free < 0 ? laneEnds.length : free;
    laneEnds[test.lane] = test.started + test.seconds;
  }
  const total = Math.max(run.seconds, ...laneEnds);
  const pitch = laneEnds.length > 16 ? 8 : 25;
  const notable = (test) => test.outcome !== "passed";
  const drawn = timed.sort((a, b) => notable(b) - notable(a) || b.seconds - a.seconds).slice(0, MOST_BARS);
  const bars = new Map();
  for (const test of drawn) {
    const title = `${test.name}: ${test.outcome}, ${duration(test.seconds)}`;
    const roomy = pitch > 8 && test.seconds / total > 0.04;
    const attributes = { "data-outcome": test.outcome, title, onclick: () => showDetails(test) };
    const bar = element("div", attributes, roomy && test.name);
    Object.assign(bar.style, {
      left: `${(100 * test.started) / total}%`,
      width: `calc(${(100 * test.seconds) / total}% - 1px)`,
      top: `${test.lane * pitch}px`,
      height: `${pitch - 3}px`,
    });
    bars.set(bar, test);
  }
  const lanes = element("div", { id: "lanes", "aria-hidden": "true" }, [...bars.keys()]);
  lanes.style.height = `${laneEnds.length * pitch}px`;
  const ticks = [0, 1, 2, 3, 4].map((n) => element("span", {}, n ? duration((total * n) / 4) : "0"));
  byId("timeline").replaceChildren(lanes, element("div", { id: "ticks" }, ticks));
  const part = drawn.length < timed.length ? `; ${counted(timed.length - drawn.length, "short test")} not drawn` : "";
  byId("timeline-note").textContent = `up to ${counted(laneEnds.length, "test")} at once${part}`;
  return {
    filter(matches) {
      for (const [bar, test] of bars) bar.classList.toggle("faded", !matches(test));
    },
  };
}
