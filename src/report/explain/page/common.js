"use strict";
/* exported report, byId, make, compact, clamp, stallColour, themeColour, prepare */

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

/** @type {(value: number, least: number, most: number) => number} */
const clamp = (value, least, most) => Math.max(least, Math.min(most, value));

/** @param {string} name */
function themeColour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

/**
 * From the colour-blind-safe sets of Okabe and Ito, and of Paul Tol.
 * @type {Record<string, string>}
 */
const STALL_COLOURS = {
  not_selected: "#a3abb5",
  wait: "#44aa99",
  short_scoreboard: "#cc79a7",
  long_scoreboard: "#56b4e9",
  math_pipe_throttle: "#e69f00",
  lg_throttle: "#0072b2",
  mio_throttle: "#a13d75",
  barrier: "#d55e00",
  membar: "#999933",
  branch_resolving: "#ddcc77",
  imc_miss: "#7766cc",
  no_instruction: "#882255",
  sleeping: "#ffaabb",
  drain: "#117733",
};

/**
 * Issuing has the colour of the text, as it must stand out on either background.
 * @param {string} name
 */
function stallColour(name) {
  return name === "selected" ? "var(--ink)" : (STALL_COLOURS[name] ?? "#887766");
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
