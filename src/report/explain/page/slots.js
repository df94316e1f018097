"use strict";
/* exported SLOTS, intervalAt, describeCycle */

/**
 * All that a warp does, in order of time.
 * @param {number} warp
 */
function intervalsOf(warp) {
  const { issues, drain } = report.timeline.warps[warp];
  /** @type {Interval[]} */
  const intervals = [];
  issues.forEach(([cycle, , , , ...waits], step) => {
    let start = cycle - sum(waits.filter((_, at) => at % 2));
    for (let at = 0; at < waits.length; at += 2) {
      intervals.push({ reason: waits[at], start, end: start + waits[at + 1], warp, step });
      start += waits[at + 1];
    }
    intervals.push({ reason: 0, start: cycle, end: cycle + 1, warp, step });
  });
  if (drain) {
    const [start, end] = drain;
    intervals.push({ reason: report.stalls.indexOf("drain"), start, end, warp, step: issues.length - 1 });
  }
  return intervals;
}

/** The warp slots that are used, lowest first, each with what its warps do in order of time. */
const SLOTS = [...new Set(report.timeline.warps.map((warp) => warp.slot))]
  .sort((a, b) => a - b)
  .map((number) => {
    const intervals = report.timeline.warps.flatMap(({ slot }, warp) => (slot === number ? intervalsOf(warp) : []));
    return { number, intervals: intervals.sort((a, b) => a.start - b.start) };
  });

/**
 * @param {number} row An index in `SLOTS`.
 * @param {number} cycle
 */
function intervalAt(row, cycle) {
  return SLOTS[row].intervals.find(({ start, end }) => start <= cycle && cycle < end);
}

/**
 * @param {number} row
 * @param {number} cycle
 */
function describeCycle(row, cycle) {
  const place = `Cycle ${grouped(cycle)}, slot ${SLOTS[row].number}`;
  const interval = intervalAt(row, cycle);
  if (!interval) return `${place}: empty${report.compacts ? ", or its warp is packed into another" : ""}.`;
  const { reason, start, end, warp, step } = interval;
  const { number, block, issues } = report.timeline.warps[warp];
  const who = `${place}: warp ${number} of block ${block}`;
  const length = end - start === 1 ? "1 cycle" : `${grouped(end - start)} cycles`;
  const waits = `${who} spends ${length} ${report.stall_words[reason]}`;
  if (report.stalls[reason] === "drain") return `${waits}.`;
  const ptx = report.ptx[issues[step][1]];
  const line = ptx ? `${ptx.text.trim()} (${placeOf(report.cuda[ptx.cuda ?? -1] ?? ptx)})` : "an instruction.";
  return reason === 0 ? `${who} issues ${line}` : `${waits}, before ${line}`;
}
