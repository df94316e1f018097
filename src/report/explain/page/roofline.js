"use strict";
/* exported drawRoofline */

/**
 * Throughput against operations a byte, on log scales, with a roof for each level of memory.
 * @param {Roofline | null} roofline
 */
function drawRoofline(roofline) {
  const canvas = byId("roofline", HTMLCanvasElement);
  if (!roofline) {
    prepare(canvas, 30).fillText("The kernel does no arithmetic.", 0, 10);
    return;
  }
  const { operation, precision, peak, achieved, levels } = roofline;
  const pen = prepare(canvas, 256);
  const [left, top, right, bottom] = [56, 22, canvas.clientWidth - 16, 220];
  const marks = levels.flatMap(({ gbps, intensity }) => [peak / gbps, intensity ?? 1]).map(Math.log10);
  const across = [Math.floor(Math.min(...marks) - 0.3), Math.ceil(Math.max(...marks) + 0.3)];
  const up = [Math.floor(Math.log10(Math.min(achieved / 2, peak / 50))), Math.log10(peak) + 0.1];
  /** @type {(value: number, range: number[]) => number} */
  const share = (value, [least, most]) => (Math.log10(value) - least) / (most - least);
  const x = (/** @type {number} */ intensity) => left + (right - left) * share(intensity, across);
  const y = (/** @type {number} */ rate) => bottom + (top - bottom) * share(rate, up);
  const whole = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 }).format;
  const [muted, rule] = ["muted", "rule"].map(themeColour);
  /** @type {(text: string, x: number, y: number, align: CanvasTextAlign) => void} */
  const write = (text, atX, atY, align) => {
    Object.assign(pen, { textAlign: align, fillStyle: muted }).fillText(text, atX, atY);
  };
  /** @type {(colour: string, width: number, ...points: number[][]) => void} */
  const line = (colour, width, ...points) => {
    Object.assign(pen, { strokeStyle: colour, lineWidth: width }).beginPath();
    points.forEach(([atX, atY]) => pen.lineTo(atX, atY));
    pen.stroke();
  };

  const decadesPerLabel = Math.ceil(36 / (x(10) - x(1)));
  for (let power = across[0]; power <= across[1]; power++) {
    line(rule, 1, [x(10 ** power), top], [x(10 ** power), bottom]);
    if (power % decadesPerLabel === 0) write(compact(10 ** power), x(10 ** power), bottom + 10, "center");
  }
  for (let power = up[0]; power <= up[1]; power++) {
    line(rule, 1, [left, y(10 ** power)], [right, y(10 ** power)]);
    write(compact(10 ** power), left - 6, y(10 ** power), "right");
  }
  write(`${operation} a byte`, (left + right) / 2, bottom + 26, "center");
  write(`G${operation}/s`, 0, 8, "left");
  const key = byId("roofline-key", HTMLElement);
  key.replaceChildren();
  levels.forEach(({ name, gbps, intensity }, index) => {
    const colour = themeColour(index === 0 ? "accent" : "cursor");
    const first = Math.max(10 ** across[0], 10 ** up[0] / gbps);
    line(colour, 2, [x(first), y(first * gbps)], [x(peak / gbps), y(peak)], [right, y(peak)]);
    key.append(make("li", "", swatch(colour, "stroke"), `The most that ${name} allows, at ${whole(gbps)} GB/s`));
    if (!intensity) {
      key.append(make("li", "", swatch("none"), `No dot: this kernel has no ${name} traffic`));
      return;
    }
    pen.fillStyle = colour;
    pen.beginPath();
    pen.arc(x(intensity), y(achieved), 6 - 2.5 * index, 0, 2 * Math.PI);
    pen.fill();
    const place = `This kernel, at ${whole(intensity)} ${operation} a byte of ${name} traffic`;
    key.append(make("li", "", swatch(colour, "dot"), place));
  });
  const reach = `It reaches ${whole(achieved)} G${operation}/s. The flat roof is the ${precision} peak, ${whole(peak)}.`;
  byId("roofline-reach", HTMLElement).textContent = reach;
}
