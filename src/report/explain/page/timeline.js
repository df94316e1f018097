"use strict";
/* exported TimelineView */

/**
 * An issue and the waits before it, each as its reason, its first cycle and its length.
 * @param {Issue} issue
 */
function intervals([cycle, , , , ...waits]) {
  const found = [[0, cycle, 1]];
  for (let at = waits.length - 2, end = cycle; at >= 0; at -= 2) {
    end -= waits[at + 1];
    found.push([waits[at], end, waits[at + 1]]);
  }
  return found;
}

/** Each warp slot of one SM against time. */
class TimelineView {
  static LEFT = 48;
  static TOP = 34;
  static BOTTOM = 20;
  static FEWEST_CYCLES = 40;

  /** @param {LaneView} lanes */
  constructor(lanes) {
    const { start, end, warps } = report.timeline;
    this.canvas = byId("timeline", HTMLCanvasElement);
    this.slider = byId("pan", HTMLInputElement);
    this.slots = [...new Set(warps.map((warp) => warp.slot))].sort((a, b) => a - b);
    this.row = clamp(Math.floor(400 / this.slots.length), 3, 18);
    this.start = start;
    this.cycles = Math.min(end - start, Math.max(1500, Math.round((end - start) / 8)));

    this.slider.addEventListener("input", () => this.view(this.slider.valueAsNumber, this.cycles));
    byId("zoom-in", HTMLElement).addEventListener("click", () => this.view(this.start + this.cycles / 4, this.cycles / 2));
    byId("zoom-out", HTMLElement).addEventListener("click", () => this.view(this.start - this.cycles / 2, this.cycles * 2));
    this.canvas.addEventListener("pointermove", (event) => {
      const found = this.find(event);
      if (found) byId("hover", HTMLElement).textContent = found.description;
    });
    this.canvas.addEventListener("click", (event) => {
      const found = this.find(event);
      if (!found) return;
      lanes.follow(found.warp, found.step);
      byId("walk", HTMLElement).scrollIntoView({ behavior: "smooth" });
    });
    this.view(start, this.cycles);
  }

  /**
   * @param {number} from
   * @param {number} cycles
   */
  view(from, cycles) {
    const { start, end } = report.timeline;
    this.cycles = Math.min(end - start, Math.max(Math.ceil(cycles), TimelineView.FEWEST_CYCLES));
    this.start = clamp(Math.round(from), start, end - this.cycles);
    Object.assign(this.slider, { min: start, max: end - this.cycles, value: this.start });
    this.slider.disabled = byId("zoom-out", HTMLButtonElement).disabled = this.cycles === end - start;
    byId("zoom-in", HTMLButtonElement).disabled = this.cycles <= TimelineView.FEWEST_CYCLES;
    this.draw();
  }

  /** Pixels a cycle. */
  scale() {
    return (this.canvas.clientWidth - TimelineView.LEFT) / this.cycles;
  }

  /** @param {MouseEvent} event */
  find(event) {
    const slot = this.slots[Math.floor((event.offsetY - TimelineView.TOP) / this.row)];
    const cycle = this.start + Math.floor((event.offsetX - TimelineView.LEFT) / this.scale());
    for (const [warp, { slot: own, number, block, issues }] of report.timeline.warps.entries()) {
      const step = own === slot ? issues.findIndex((issue) => issue[0] >= cycle) : -1;
      const interval = step < 0 ? undefined : intervals(issues[step]).find(([, first]) => first <= cycle);
      if (!interval) continue;
      const [reason, , length] = interval;
      const line = report.ptx[issues[step][1]]?.text.trim() ?? "an instruction";
      const doing = reason === 0 ? "issues" : `spends ${length} cycles in ${report.stalls[reason]} before`;
      return { warp, step, description: `Cycle ${cycle}: warp ${number} of block ${block} ${doing} ${line}` };
    }
    return undefined;
  }

  draw() {
    const { LEFT, TOP, BOTTOM } = TimelineView;
    const bottom = TOP + this.row * this.slots.length;
    const pen = prepare(this.canvas, bottom + BOTTOM);
    const [scale, width] = [this.scale(), this.canvas.clientWidth];
    pen.fillText("issues", 0, TOP / 2);
    pen.fillText("warps", 0, (TOP + bottom) / 2);
    pen.fillText("cycle", 0, bottom + BOTTOM / 2 + 2);
    const decade = 10 ** Math.floor(Math.log10(70 / scale));
    const spacing = Math.max(1, decade * ([1, 2, 5].find((m) => m * decade * scale >= 70) ?? 10));
    for (let cycle = Math.ceil(this.start / spacing) * spacing; cycle < this.start + this.cycles; cycle += spacing) {
      const x = LEFT + (cycle - this.start) * scale;
      pen.fillRect(x, bottom, 1, 6);
      if (x + 3 + pen.measureText(`${cycle}`).width <= width) pen.fillText(`${cycle}`, x + 3, bottom + BOTTOM / 2 + 2);
    }

    pen.beginPath();
    pen.rect(LEFT, 0, width, bottom);
    pen.clip();
    const colours = report.stalls.map((name, reason) => (reason === 0 ? themeColour("ink") : stallColour(name)));
    const bin = Math.ceil(3 / scale);
    const issued = new Array(Math.ceil(this.cycles / bin)).fill(0);
    for (const warp of report.timeline.warps) {
      const y = TOP + this.row * this.slots.indexOf(warp.slot);
      for (const [reason, first, length] of warp.issues.flatMap(intervals).reverse()) {
        if (first + length <= this.start || first >= this.start + this.cycles) continue;
        pen.fillStyle = colours[reason];
        pen.fillRect(LEFT + (first - this.start) * scale, y, length * scale, this.row - 1);
        if (reason === 0) issued[Math.floor((first - this.start) / bin)] += 1;
      }
    }
    // How much the whole SM issued, which shows whether other warps fill a wait.
    const most = Math.max(1, ...issued);
    pen.fillStyle = colours[0];
    issued.forEach((count, at) => {
      pen.fillRect(LEFT + at * bin * scale, TOP - 4, bin * scale, (-(TOP - 6) * count) / most);
    });
  }
}
