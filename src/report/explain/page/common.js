"use strict";
/* exported report, byId, make, compact, grouped, sum, clamp, stallColour, swatch, themeColour, prepare, pointIn */

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} type
 * @returns {T}
 */
function byId(id, type) {
  const element = document.getElementById(id);
  if (!(element instanceof type)) throw new Error(`the page has no #${id}`);
  return element;
}

/** @type {Report} */
const report = JSON.parse(byId("data", HTMLScriptElement).text);

/**
 * Strings become text nodes, so users' text is never read as markup.
 * @param {string} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;

const grouped = new Intl.NumberFormat("en").format;

/** @param {number[]} numbers */
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

/** @type {(value: number, least: number, most: number) => number} */
const clamp = (value, least, most) => Math.max(least, Math.min(most, value));

/** @param {string} name */
function themeColour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

/**
 * Issuing has the colour of the text, as it must stand out on either background.
 * @param {string} name
 */
function stallColour(name) {
  return name === "selected" ? "var(--ink)" : report.stall_colours[report.stalls.indexOf(name)];
}

/**
 * A colour's sample in a key.
 * @param {string} colour
 * @param {"" | "dot" | "stroke"} shape
 */
function swatch(colour, shape = "") {
  const sample = make("i", `swatch ${shape}`);
  sample.style.background = colour;
  return sample;
}

/**
 * @param {HTMLElement} element
 * @param {MouseEvent} event
 */
function pointIn(element, event) {
  const { left, top } = element.getBoundingClientRect();
  return { x: event.clientX - left, y: event.clientY - top };
}

/**
 * Clears a canvas and sizes it for the screen.
 * @param {HTMLCanvasElement} canvas
 * @param {number} height
 */
function prepare(canvas, height) {
  canvas.style.height = `${height}px`;
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "11px system-ui, sans-serif";
  pen.textBaseline = "middle";
  pen.fillStyle = themeColour("muted");
  return pen;
}
