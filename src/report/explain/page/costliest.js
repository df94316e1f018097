"use strict";
/* exported listCostliest */

const COSTLIEST_LINES = 6;
const LEAST_SHARE = 0.005;
const STALLS_PER_LINE = 2;

/**
 * CUDA lines where the PTX has them, each a link to its place in `source`.
 * @param {SourceView} source
 */
function listCostliest(source) {
  const lines = [...report.cuda, ...report.ptx.filter((line) => line.cuda === undefined)];
  lines.sort((a, b) => cyclesOf(b) - cyclesOf(a));
  for (const line of lines.slice(0, COSTLIEST_LINES)) {
    const isTrifling = line !== lines[0] && cyclesOf(line) < LEAST_SHARE * report.warp_cycles;
    if (!line.figures || isTrifling) break;
    const link = make("a", "", placeOf(line));
    link.setAttribute("href", "#walk");
    link.addEventListener("click", () => source.choose(line));
    const row = make("li", "", link, make("span", "figure", shareOf(line)), stallBar(line.figures, cyclesOf(lines[0])));
    row.append(make("code", "", line.text.trim()), make("small", "", ...mainStalls(line.figures, STALLS_PER_LINE)));
    byId("costliest", HTMLElement).append(row);
  }
}
