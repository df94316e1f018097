"use strict";
/* exported TimelineView */

/** Each warp slot of one SM against time. */
class TimelineView {
  static LEFT = 48;
  static TOP = 34;
  static BOTTOM = 20;
  static FEWEST_CYCLES = 40;
  /** The height that a row's label needs. */
  static LABEL = 10;
  /** How many presses of an arrow key cross the picture. */
  static KEY_STEPS = 20;

  /** @param {LaneView} lanes */
  constructor(lanes) {
    const { start, end } = report.timeline;
    this.lanes = lanes;
    this.canvas = byId("timeline", HTMLCanvasElement);
    this.slider = byId("pan", HTMLInputElement);
    this.rowHeight = clamp(Math.floor(640 / SLOTS.length), 4, 18);
    /** The cycles in view. They are not whole, so that small drags add up. */
    this.start = start;
    this.cycles = Math.max(1500, (end - start) / 8);
    /** @type {{ row: number, cycle: number } | undefined} What the reader points at. */
    this.probe = undefined;

    byId("history", HTMLElement).hidden = SLOTS.length === 0;
    if (SLOTS.length === 0) return;
    const middle = () => this.xOf(this.start + this.cycles / 2);
    this.slider.addEventListener("input", () => this.view(this.slider.valueAsNumber, this.cycles));
    byId("zoom-in", HTMLElement).addEventListener("click", () => this.zoom(2, middle()));
    byId("zoom-out", HTMLElement).addEventListener("click", () => this.zoom(1 / 2, middle()));
    new Gestures(this.canvas, this);
    this.canvas.addEventListener("keydown", (event) => this.press(event));
    this.canvas.addEventListener("blur", () => this.point());
    lanes.addEventListener("move", () => this.reveal(lanes.issues[lanes.step]?.[0] ?? this.start));
    this.view(start, this.cycles);
  }

  /** Pixels a cycle. */
  scale() {
    return (this.canvas.clientWidth - TimelineView.LEFT) / this.cycles;
  }

  /** @param {number} cycle */
  xOf(cycle) {
    return TimelineView.LEFT + (cycle - this.start) * this.scale();
  }

  /** @param {number} x */
  cycleAt(x) {
    return this.start + (x - TimelineView.LEFT) / this.scale();
  }

  /** @param {number} row */
  yOf(row) {
    return TimelineView.TOP + row * this.rowHeight;
  }

  /**
   * The nearest to `cycles` that can be in view.
   * @param {number} cycles
   */
  possible(cycles) {
    return Math.min(report.timeline.end - report.timeline.start, Math.max(cycles, TimelineView.FEWEST_CYCLES));
  }

  /**
   * @param {number} from
   * @param {number} cycles
   */
  view(from, cycles) {
    const { start, end } = report.timeline;
    this.cycles = this.possible(cycles);
    this.start = clamp(from, start, end - this.cycles);
    Object.assign(this.slider, { min: start, max: Math.ceil(end - this.cycles), value: Math.round(this.start) });
    this.slider.disabled = this.cycles === end - start;
    byId("zoom-out", HTMLButtonElement).disabled = this.slider.disabled;
    byId("zoom-in", HTMLButtonElement).disabled = this.cycles <= TimelineView.FEWEST_CYCLES;
    if (this.probe && !this.shows(this.probe.cycle)) this.probe = undefined;
    this.draw();
  }

  /** @param {number} cycle */
  shows(cycle) {
    return cycle + 1 > this.start && cycle < this.start + this.cycles;
  }

  /**
   * Pans to `cycle` if it is out of view, unless it ends the wait that is pointed at.
   * @param {number} cycle
   */
  reveal(cycle) {
    const pointed = this.probe && intervalAt(this.probe.row, this.probe.cycle);
    const isPointedAt = pointed?.warp === this.lanes.warp && pointed.step === this.lanes.step;
    this.view(this.shows(cycle) || isPointedAt ? this.start : cycle - this.cycles / 4, this.cycles);
  }

  /** @param {number} pixels */
  slide(pixels) {
    this.view(this.start - pixels / this.scale(), this.cycles);
  }

  /**
   * @param {number} factor
   * @param {number} x
   */
  zoom(factor, x) {
    const cycles = this.possible(this.cycles / factor);
    if (cycles === this.cycles) return false;
    const fixed = this.cycleAt(x);
    this.view(fixed - ((fixed - this.start) * cycles) / this.cycles, cycles);
    return true;
  }

  /** @param {{ x: number, y: number }} [point] */
  point(point = { x: 0, y: 0 }) {
    const row = Math.floor((point.y - TimelineView.TOP) / this.rowHeight);
    const cycle = Math.floor(this.cycleAt(point.x));
    const isInside = row in SLOTS && point.x >= TimelineView.LEFT && this.shows(cycle);
    this.probe = isInside ? { row, cycle } : undefined;
    this.mark();
  }

  pick() {
    const interval = this.probe && intervalAt(this.probe.row, this.probe.cycle);
    if (interval) this.lanes.follow(interval.warp, interval.step);
  }

  followedRow() {
    return SLOTS.findIndex((slot) => slot.number === report.timeline.warps[this.lanes.warp].slot);
  }

  /**
   * The keys move the probe, and the view with it.
   * @param {KeyboardEvent} event
   */
  press(event) {
    const { start, end } = report.timeline;
    const { row, cycle } = this.probe ?? { row: this.followedRow(), cycle: Math.floor(this.start + this.cycles / 2) };
    const stride = event.shiftKey ? 1 : Math.ceil(this.cycles / TimelineView.KEY_STEPS);
    /** @type {(rows: number, cycles: number) => () => void} */
    const move = (rows, cycles) => () => {
      this.probe = { row: clamp(row + rows, 0, SLOTS.length - 1), cycle: clamp(cycle + cycles, start, end - 1) };
      this.view(this.start + cycles, this.cycles);
    };
    const zoom = (/** @type {number} */ factor) => () => this.zoom(factor, this.xOf(cycle + 0.5));
    const action = {
      ArrowLeft: move(0, -stride),
      ArrowRight: move(0, stride),
      ArrowUp: move(-1, 0),
      ArrowDown: move(1, 0),
      Home: move(0, start - end),
      End: move(0, end - start),
      "+": zoom(2),
      "=": zoom(2),
      "-": zoom(1 / 2),
      Enter: () => this.pick(),
    }[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  }

  /**
   * Lays an element over some cycles of a row, or hides it if they are out of view.
   * @param {string} id
   * @param {number} row
   * @param {number} start
   * @param {number} end
   */
  cover(id, row, start, end) {
    const left = Math.max(this.xOf(start), TimelineView.LEFT);
    const right = Math.min(this.xOf(end), this.canvas.clientWidth);
    const element = byId(id, HTMLElement);
    element.hidden = right <= left;
    const box = { left, top: this.yOf(row), width: Math.max(right - left, 2), height: this.rowHeight - 1 };
    for (const [side, pixels] of Object.entries(box)) element.style.setProperty(side, `${pixels}px`);
  }

  /** Marks the followed warp, its instruction in the lane picture, and what is pointed at. */
  mark() {
    const { warp, issues, step } = this.lanes;
    const { number, block, slot } = report.timeline.warps[warp];
    const row = this.followedRow();
    const own = SLOTS[row].intervals.filter((interval) => interval.warp === warp);
    this.cover("followed", row, own[0].start, own[own.length - 1].end);
    const cycle = issues[step]?.[0] ?? -1;
    this.cover("followed-step", row, cycle, cycle + 1);
    byId("following", HTMLElement).textContent = `Following warp ${number} of block ${block}, in slot ${slot}.`;

    const { probe } = this;
    byId("probe", HTMLElement).hidden = !probe;
    if (probe) this.cover("probe", probe.row, probe.cycle, probe.cycle + 1);
    const hint = "Point at a warp, or tap it, to see what it waits for.";
    byId("hover", HTMLElement).textContent = probe ? describeCycle(probe.row, probe.cycle) : hint;
  }

  draw() {
    if (SLOTS.length === 0) return;
    const pen = prepare(this.canvas, this.yOf(SLOTS.length) + TimelineView.BOTTOM);
    this.drawAxes(pen);
    this.drawWarps(pen);
    this.mark();
  }

  /** @param {CanvasRenderingContext2D} pen */
  drawAxes(pen) {
    const { TOP, BOTTOM, LABEL } = TimelineView;
    const bottom = this.yOf(SLOTS.length);
    pen.fillText("issues", 0, TOP / 2);
    pen.fillText("cycle", 0, bottom + BOTTOM / 2 + 2);
    const least = 70 / this.scale();
    const decade = 10 ** Math.floor(Math.log10(least));
    const spacing = Math.max(1, decade * ([1, 2, 5].find((times) => times * decade >= least) ?? 10));
    for (let cycle = Math.ceil(this.start / spacing) * spacing; this.shows(cycle); cycle += spacing) {
      const x = this.xOf(cycle);
      pen.fillRect(x, bottom, 1, 6);
      const fits = x + 3 + pen.measureText(grouped(cycle)).width <= this.canvas.clientWidth;
      if (fits) pen.fillText(grouped(cycle), x + 3, bottom + BOTTOM / 2 + 2);
    }

    const followed = this.followedRow();
    const rowsPerLabel = Math.ceil(LABEL / this.rowHeight);
    const [muted, cursor] = ["muted", "cursor"].map(themeColour);
    pen.font = `${LABEL}px system-ui, sans-serif`;
    SLOTS.forEach(({ number }, row) => {
      if ((row - followed) % rowsPerLabel !== 0) return;
      pen.fillStyle = row === followed ? cursor : muted;
      pen.fillText(`slot ${number}`, 0, this.yOf(row + 0.5));
    });
  }

  /** @param {CanvasRenderingContext2D} pen */
  drawWarps(pen) {
    const { LEFT, TOP } = TimelineView;
    pen.beginPath();
    pen.rect(LEFT, 0, this.canvas.clientWidth, this.yOf(SLOTS.length));
    pen.clip();
    const scale = this.scale();
    const colours = report.stalls.map((name, reason) => (reason === 0 ? themeColour("ink") : stallColour(name)));
    const bin = Math.ceil(3 / scale);
    /** @type {Map<number, number>} By the first cycle of a bin. */
    const issued = new Map();
    SLOTS.forEach(({ intervals }, row) => {
      for (const { reason, start, end } of intervals) {
        if (end <= this.start || start >= this.start + this.cycles) continue;
        pen.fillStyle = colours[reason];
        pen.fillRect(LEFT + (start - this.start) * scale, this.yOf(row), (end - start) * scale, this.rowHeight - 1);
        const first = start - (start % bin);
        if (reason === 0) issued.set(first, (issued.get(first) ?? 0) + 1);
      }
    });
    // How much the whole SM issued, which shows whether other warps fill a wait.
    const most = Math.max(1, ...issued.values());
    pen.fillStyle = colours[0];
    for (const [first, count] of issued) {
      pen.fillRect(this.xOf(first), TOP - 4, bin * scale, (-(TOP - 6) * count) / most);
    }
  }
}
