"use strict";

/** Colours the stall breakdown, and lists its reasons under the pictures that use them. */
function showStallColours() {
  for (const row of byId("stalls", HTMLTableElement).rows) {
    const name = row.cells[0].firstChild?.textContent ?? "";
    const bar = row.querySelector("span");
    if (bar) bar.style.background = stallColour(name);
    const words = report.stall_words[report.stalls.indexOf(name)];
    for (const legend of document.querySelectorAll(".stall-legend")) {
      legend.append(make("li", "", swatch(stallColour(name)), `${words} `, make("span", "muted", `(${name})`)));
    }
  }
}

function main() {
  const theme = document.documentElement.classList;
  const dark = matchMedia("(prefers-color-scheme: dark)");
  theme.toggle("dark", dark.matches);
  showStallColours();
  const lanes = new LaneView();
  listCostliest(new SourceView(lanes));
  const timeline = new TimelineView(lanes);
  drawRoofline(report.roofline);

  const redraw = () => {
    lanes.draw();
    timeline.draw();
    drawRoofline(report.roofline);
  };
  const setDark = (/** @type {boolean} */ isDark) => {
    theme.toggle("dark", isDark);
    redraw();
  };
  addEventListener("resize", redraw);
  dark.addEventListener("change", () => setDark(dark.matches));
  byId("theme", HTMLElement).addEventListener("click", () => setDark(!theme.contains("dark")));
}

main();
