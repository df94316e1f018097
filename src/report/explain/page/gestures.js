"use strict";
/* exported Gestures */

/**
 * @typedef {object} Steered A picture that moves sideways. Places are in its pixels.
 * @property {(pixels: number) => void} slide Moves the content to the right.
 * @property {(factor: number, x: number) => boolean} zoom Magnifies it about `x`, and says if it could.
 * @property {(point?: { x: number, y: number }) => void} point The reader points here, or nowhere.
 * @property {() => void} pick The reader chooses what is pointed at.
 */

/** Turns the mouse, the wheel and fingers into pans, zooms and picks. */
class Gestures {
  /** A press that moves further is a drag. */
  static SLACK = 5;
  static WHEEL_PIXELS_PER_DOUBLING = 300;
  /** The wheel is left to a page that scrolled this lately. */
  static SCROLL_MS = 250;

  /**
   * @param {HTMLElement} element
   * @param {Steered} picture
   */
  constructor(element, picture) {
    this.element = element;
    this.picture = picture;
    /** @type {Map<number, number>} Where each pressed pointer last moved the picture from. */
    this.pressed = new Map();
    this.isDrag = false;
    this.scrolledAt = -Infinity;

    element.addEventListener("pointerdown", (event) => this.press(event));
    element.addEventListener("pointermove", (event) => this.move(event));
    element.addEventListener("pointerup", (event) => this.release(event));
    element.addEventListener("pointercancel", (event) => this.release(event));
    // A finger leaves whenever it lifts, and what it tapped is still to be read.
    element.addEventListener("pointerleave", (event) => event.pointerType === "touch" || picture.point());
    element.addEventListener("wheel", (event) => this.turn(event), { passive: false });
    addEventListener("scroll", (event) => (this.scrolledAt = event.timeStamp));
  }

  /** @param {PointerEvent} event */
  press(event) {
    if (event.button !== 0) return;
    this.element.setPointerCapture(event.pointerId);
    this.pressed.set(event.pointerId, pointIn(this.element, event).x);
    this.isDrag = this.pressed.size > 1;
  }

  /** @param {PointerEvent} event */
  move(event) {
    const point = pointIn(this.element, event);
    const from = this.pressed.get(event.pointerId);
    if (from === undefined) {
      this.picture.point(point);
      return;
    }
    this.isDrag ||= Math.abs(point.x - from) > Gestures.SLACK;
    if (!this.isDrag) return;
    this.element.classList.add("dragged");
    this.pressed.set(event.pointerId, point.x);
    const other = [...this.pressed].find(([id]) => id !== event.pointerId)?.[1];
    /** @type {(a: number, b: number) => number} */
    const spread = (a, b) => Math.max(Math.abs(a - b), 4 * Gestures.SLACK);
    if (other === undefined) this.picture.slide(point.x - from);
    else this.picture.zoom(spread(point.x, other) / spread(from, other), other);
  }

  /** @param {PointerEvent} event */
  release(event) {
    const wasPressed = this.pressed.delete(event.pointerId);
    this.element.classList.remove("dragged");
    if (!wasPressed || this.isDrag || event.type !== "pointerup") return;
    this.picture.point(pointIn(this.element, event));
    this.picture.pick();
  }

  /** @param {WheelEvent} event */
  turn(event) {
    if (event.timeStamp - this.scrolledAt < Gestures.SCROLL_MS) return;
    const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
    const point = pointIn(this.element, event);
    if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
      this.picture.slide(-event.deltaX * pixels);
    } else {
      // A touchpad's pinch comes as small turns with Ctrl.
      const turned = event.deltaY * pixels * (event.ctrlKey ? 3 : 1);
      const zoomed = this.picture.zoom(2 ** (-turned / Gestures.WHEEL_PIXELS_PER_DOUBLING), point.x);
      // At its limit the picture lets the page scroll on.
      if (!zoomed && !event.ctrlKey) return;
    }
    event.preventDefault();
    this.picture.point(point);
  }
}
