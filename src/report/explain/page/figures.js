"use strict";
/* exported cyclesOf, placeOf, shareOf, stallBar, mainStalls, describeLine */

/** @param {Line} line */
const cyclesOf = (line) => sum(line.figures?.stalls ?? []);

/** @param {Line} line */
const placeOf = (line) => `${line.file}:${line.number}`;

/**
 * Its share of the kernel's warp-cycles.
 * @param {Line} line
 */
const shareOf = (line) => `${((100 * cyclesOf(line)) / report.warp_cycles).toFixed(1)}%`;

/**
 * @param {Figures} figures
 * @param {number} full The warp-cycles that fill the bar.
 */
function stallBar({ stalls }, full) {
  const bar = make("span", "stack");
  stalls.forEach((cycles, reason) => {
    if (cycles === 0) return;
    const part = bar.appendChild(make("span", ""));
    part.style.width = `${(100 * cycles) / full}%`;
    part.style.background = stallColour(report.stalls[reason]);
  });
  return bar;
}

/**
 * The largest parts of a line's time in words, each after its colour.
 * @param {Figures} figures
 * @param {number} most
 */
function mainStalls({ stalls }, most) {
  const shares = stalls.map((cycles) => Math.round((100 * cycles) / sum(stalls)));
  const reasons = [...stalls.keys()].filter((reason) => shares[reason] > 0).sort((a, b) => stalls[b] - stalls[a]);
  return reasons.slice(0, most).flatMap((reason, at) => [
    at > 0 ? ", " : "",
    make("span", "unbroken", swatch(stallColour(report.stalls[reason])), `${shares[reason]}%`),
    ` ${report.stall_words[reason]}`,
  ]);
}

/** @param {Line} line */
function describeLine(line) {
  if (!line.figures) return [`${placeOf(line)} issues nothing.`];
  return [`${placeOf(line)} takes ${shareOf(line)} of the warps' time: `, ...mainStalls(line.figures, Infinity), "."];
}
