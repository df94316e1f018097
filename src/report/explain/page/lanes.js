"use strict";
/* exported LaneView */

/** Each mask as a flag for each lane. */
const MASKS = report.timeline.masks.map((hex) => {
  const bits = [...BigInt(`0x${hex}`).toString(2).padStart(report.warp_size, "0")];
  return bits.reverse().map((bit) => bit === "1");
});

/** One warp's lanes against the instructions that it issued. */
class LaneView {
  static LEFT = 48;
  static TOP = 16;
  static BOTTOM = 18;
  static COLUMN = 9;

  /** @param {SourceView} source */
  constructor(source) {
    this.source = source;
    this.canvas = byId("lanes", HTMLCanvasElement);
    this.menu = byId("warp", HTMLSelectElement);
    this.slider = byId("step", HTMLInputElement);
    /** @type {Issue[]} */
    this.issues = [];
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
    this.canvas.addEventListener("click", (event) => {
      this.go(this.first + Math.floor((event.offsetX - LaneView.LEFT) / this.columnWidth()));
    });
    this.canvas.addEventListener("keydown", (event) => {
      const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (!move) return;
      event.preventDefault();
      this.go(this.step + move);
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
    this.menu.selectedIndex = warp;
    this.issues = report.timeline.warps[warp]?.issues ?? [];
    this.slider.max = `${this.issues.length - 1}`;
    this.go(step);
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
    this.source.show(this.issues[this.step]?.[1] ?? -1);
    this.draw();
  }

  describe() {
    if (this.issues.length === 0) return "No warp issued in the recorded span.";
    const [cycle, , active, executed, ...waits] = this.issues[this.step];
    const [lanes, guarded] = [active, executed].map((mask) => MASKS[mask].filter(Boolean).length);
    const guard = guarded < lanes ? `, ${guarded} of them with a true guard` : "";
    const waited = waits.flatMap((cycles, at) => (at % 2 ? [`${cycles} in ${report.stalls[waits[at - 1]]}`] : []));
    const after = waited.length > 0 ? ` Cycles waited: ${waited.join(", ")}.` : "";
    const place = `Instruction ${this.step + 1} of ${this.issues.length}, at cycle ${cycle}`;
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

    pen.fillText("line", 0, TOP / 2);
    pen.fillText("lane 0", 0, TOP + 6);
    pen.fillText(`lane ${report.warp_size - 1}`, 0, bottom - 5);
    pen.fillText("cycle", 0, bottom + BOTTOM / 2 + 2);
    const [on, guarded, off, muted] = ["accent", "guarded", "track", "muted"].map(themeColour);
    const free = [0, 0];
    /** @type {(text: string, x: number, side: number) => void} */
    const label = (text, x, side) => {
      const end = x + pen.measureText(text).width;
      if (x < free[side] || end > this.canvas.clientWidth) return;
      pen.fillStyle = muted;
      pen.fillText(text, x, side ? bottom + BOTTOM / 2 + 2 : TOP / 2);
      free[side] = end + (side ? 28 : 3);
    };
    let above = "";
    this.issues.slice(this.first, this.first + columns).forEach(([cycle, index, active, executed], column) => {
      const x = LEFT + column * width;
      MASKS[active].forEach((isActive, lane) => {
        pen.fillStyle = MASKS[executed][lane] ? on : isActive ? guarded : off;
        pen.fillRect(x, TOP + lane * row, width - 1, row - 1);
      });
      const line = report.cuda[report.ptx[index]?.cuda ?? -1] ?? (report.cuda.length ? undefined : report.ptx[index]);
      const number = `${line?.number ?? ""}`;
      if (number !== above) label(number, x, 0);
      above = number;
      label(`${cycle}`, x, 1);
    });
    if (this.issues.length === 0) return;
    pen.strokeStyle = themeColour("cursor");
    pen.lineWidth = 2;
    pen.strokeRect(LEFT + (this.step - this.first) * width - 1, TOP - 1, width + 1, bottom - TOP + 1);
  }
}
