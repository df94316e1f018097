"use strict";
// Uses report.html as a reader would. For each step it leaves, in the body's `data-seen`, the lanes
// that the caption names, the lanes that the picture shows and the CUDA line that is marked.
{
  const element = (id) => document.getElementById(id);
  const paintedLanes = (step) => {
    // A copy is read, as the browser warns of many reads from the page's own canvas.
    const pen = new OffscreenCanvas(1200, 300).getContext("2d", { willReadFrequently: true });
    pen.drawImage(element("lanes"), 0, 0);
    const x = LaneView.LEFT + step * LaneView.COLUMN + 4;
    const pixel = (lane) => pen.getImageData(x, LaneView.TOP + lane * 6 + 3, 1, 1).data;
    // Active lanes are blue, and masked ones grey.
    return Array.from({ length: 32 }, (_, lane) => pixel(lane)).filter(([red, , blue]) => blue > red + 30).length;
  };
  // Wide enough for every step to have its own column from the start.
  element("lanes").style.width = "1200px";
  dispatchEvent(new Event("resize"));
  const seen = [];
  for (let step = 0; step < 100; step++) {
    const lanes = /(\d+) of 32 lanes/.exec(element("position").textContent)[1];
    const line = document.querySelector("#cuda .current .number")?.textContent ?? 0;
    seen.push([lanes, paintedLanes(step), line]);
    element("next").click();
  }
  for (const id of ["previous", "change", "zoom-in", "zoom-out", "theme"]) element(id).click();
  const { left, top } = element("timeline").getBoundingClientRect();
  for (const type of ["pointermove", "click"]) {
    element("timeline").dispatchEvent(new MouseEvent(type, { clientX: left + 200, clientY: top + 40 }));
  }
  if (!element("hover").textContent.startsWith("Cycle")) throw new Error("the timeline names no wait");
  document.body.dataset.seen = seen.join(";");
}
