"use strict";
/* exported LaneView */

/** Each mask as a flag for each lane. */
const MASKS = report.timeline.masks.map((hex) => {
  const bits = [...BigInt(`0x${hex}`).toString(2).padStart(report.warp_size, "0")];
  return bits.reverse().map((bit) => bit === "1");
});

/**
 * The line that labels an issue: its CUDA line, or its PTX line in a kernel that has none.
 * @param {Issue} issue
 * @returns {Line | undefined}
 */
function labelOf([, index]) {
  return report.cuda.length > 0 ? report.cuda[report.ptx[index]?.cuda ?? -1] : report.ptx[index];
}

/** One warp's lanes against the instructions that it issued. It sends `move` when its cursor does. */
class LaneView extends EventTarget {
  static LEFT = 48;
  static TOP = 2;
  static BOTTOM = 18;
  static COLUMN = 10;
  /** The widest that a digit of a line's number may be. */
  static DIGIT = 7;

  constructor() {
    super();
    this.canvas = byId("lanes", HTMLCanvasElement);
    this.menu = byId("warp", HTMLSelectElement);
    this.slider = byId("step", HTMLInputElement);
    /** @type {Issue[]} */
    this.issues = [];
    this.warp = 0;
    this.step = 0;
    /** The step in the leftmost column. */
    this.first = 0;

    const { warps } = report.timeline;
    this.menu.append(...warps.map((warp) => new Option(`${warp.number} of block ${warp.block}`)));
    this.menu.addEventListener("change", () => this.follow(this.menu.selectedIndex, 0));
    this.slider.addEventListener("input", () => this.go(this.slider.valueAsNumber));
    byId("previous", HTMLElement).addEventListener("click", () => this.go(this.step - 1));
    byId("next", HTMLElement).addEventListener("click", () => this.go(this.step + 1));
    byId("change", HTMLElement).addEventListener("click", () => this.go(this.nextChange()));
    byId("lane-picture", HTMLElement).addEventListener("click", (event) => {
      const column = Math.floor((pointIn(this.canvas, event).x - LaneView.LEFT) / this.columnWidth());
      if (column >= 0) this.go(this.first + column);
    });
    this.canvas.addEventListener("keydown", (event) => {
      const step = { ArrowLeft: this.step - 1, ArrowRight: this.step + 1, Home: 0, End: Infinity }[event.key];
      if (step === undefined) return;
      event.preventDefault();
      this.go(step);
    });

    // The warp that splits most is the one worth seeing first.
    const variety = warps.map((warp) => new Set(warp.issues.map((issue) => issue[2])).size);
    this.follow(variety.indexOf(Math.max(...variety)), 0);
  }

  /**
   * @param {number} warp
   * @param {number} step
   */
  follow(warp, step) {
    this.warp = warp;
    this.menu.selectedIndex = warp;
    this.issues = report.timeline.warps[warp]?.issues ?? [];
    this.slider.max = `${this.issues.length - 1}`;
    this.go(step);
  }

  /**
   * Goes to where `line` next starts to run, in this warp or else in the first that runs it.
   * Returns whether any does.
   * @param {Line} line
   */
  seek(line) {
    /** @type {(issue: Issue | undefined) => boolean} */
    const runs = (issue) => issue !== undefined && (report.ptx[issue[1]] === line || labelOf(issue) === line);
    const { warps } = report.timeline;
    const warp = this.issues.some(runs) ? this.warp : warps.findIndex(({ issues }) => issues.some(runs));
    if (warp < 0) return false;
    const { issues } = warps[warp];
    const passed = warp === this.warp ? this.step : -1;
    const next = issues.findIndex((issue, step) => step > passed && runs(issue) && !runs(issues[step - 1]));
    this.follow(warp, next < 0 ? issues.findIndex(runs) : next);
    return true;
  }

  /** The next step with another mask, or -1. */
  nextChange() {
    return this.issues.findIndex((issue, step) => step > this.step && issue[2] !== this.issues[this.step][2]);
  }

  /** @param {number} step */
  go(step) {
    this.step = clamp(step, 0, this.issues.length - 1);
    this.slider.value = `${this.step}`;
    byId("previous", HTMLButtonElement).disabled = this.step === 0;
    byId("next", HTMLButtonElement).disabled = this.step + 1 >= this.issues.length;
    byId("change", HTMLButtonElement).disabled = this.nextChange() < 0;
    byId("position", HTMLElement).textContent = this.describe();
    this.draw();
    this.dispatchEvent(new Event("move"));
  }

  describe() {
    if (this.issues.length === 0) return "Nothing issues here in the recorded span.";
    const [cycle, , active, executed, ...waits] = this.issues[this.step];
    const [lanes, guarded] = [active, executed].map((mask) => MASKS[mask].filter(Boolean).length);
    const guard = guarded < lanes ? `, ${guarded} of them with a true guard` : "";
    const waited = waits.flatMap((cycles, at) => (at % 2 ? [`${grouped(cycles)} ${report.stall_words[waits[at - 1]]}`] : []));
    const after = waited.length > 0 ? ` Cycles before it: ${waited.join(", ")}.` : "";
    const place = `Instruction ${grouped(this.step + 1)} of ${grouped(this.issues.length)}, at cycle ${grouped(cycle)}`;
    return `${place}: ${lanes} of ${report.warp_size} lanes are active${guard}.${after}`;
  }

  columnWidth() {
    return clamp((this.canvas.clientWidth - LaneView.LEFT) / this.issues.length, LaneView.COLUMN, 28);
  }

  draw() {
    const { LEFT, TOP, BOTTOM } = LaneView;
    const row = clamp(Math.floor(192 / report.warp_size), 3, 16);
    const bottom = TOP + row * report.warp_size;
    const pen = prepare(this.canvas, bottom + BOTTOM);
    const width = this.columnWidth();
    const columns = Math.floor((this.canvas.clientWidth - LEFT) / width + 0.01);
    if (this.step < this.first || this.step >= this.first + columns) this.first = this.step - (columns >> 2);
    this.first = clamp(this.first, 0, this.issues.length - columns);

    pen.fillText("lane 0", 0, TOP + 6);
    pen.fillText(`lane ${report.warp_size - 1}`, 0, bottom - 5);
    pen.fillText("cycle", 0, bottom + BOTTOM / 2 + 2);
    const [on, guarded, off, muted] = ["accent", "guarded", "track", "muted"].map(themeColour);
    const shown = this.issues.slice(this.first, this.first + columns);
    let free = 0;
    shown.forEach(([cycle, , active, executed], column) => {
      const x = LEFT + column * width;
      MASKS[active].forEach((isActive, lane) => {
        pen.fillStyle = MASKS[executed][lane] ? on : isActive ? guarded : off;
        pen.fillRect(x, TOP + lane * row, width - 1, row - 1);
      });
      const end = x + 3 + pen.measureText(grouped(cycle)).width;
      if (x < free || end > this.canvas.clientWidth) return;
      pen.fillStyle = muted;
      pen.fillRect(x, bottom, 1, 6);
      pen.fillText(grouped(cycle), x + 3, bottom + BOTTOM / 2 + 2);
      free = end + 28;
    });
    this.labelLines(shown, width);
    if (this.issues.length === 0) return;
    pen.strokeStyle = themeColour("cursor");
    pen.lineWidth = 2;
    pen.strokeRect(LEFT + (this.step - this.first) * width - 1, TOP - 1, width + 1, bottom - TOP + 1);
  }

  /**
   * Puts a box over each run of columns from one line. A number that is too wide stands on end, so
   * none is left out or reaches over another's columns.
   * @param {Issue[]} shown
   * @param {number} width Of a column.
   */
  labelLines(shown, width) {
    const lines = shown.map(labelOf);
    const starts = [...lines.keys()].filter((column) => column === 0 || lines[column] !== lines[column - 1]);
    const boxes = starts.map((start, at) => {
      const end = starts[at + 1] ?? lines.length;
      const number = `${lines[start]?.number ?? ""}`;
      const box = make("span", "", number);
      box.style.left = `${LaneView.LEFT + start * width}px`;
      box.style.width = `${(end - start) * width - 1}px`;
      box.classList.toggle("upright", (end - start) * width < number.length * LaneView.DIGIT + 2);
      box.classList.toggle("current", this.first + start <= this.step && this.step < this.first + end);
      return box;
    });
    const band = byId("lane-lines", HTMLElement);
    const last = Math.max(...(report.cuda.length > 0 ? report.cuda : report.ptx).map((line) => line.number));
    band.style.height = `${`${last}`.length * LaneView.DIGIT + 6}px`;
    band.replaceChildren("line", ...boxes);
  }
}
