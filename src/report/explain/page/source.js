"use strict";
/* exported SourceView */

/** @param {number[]} numbers */
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

/** The CUDA lines beside the PTX, each with its figures. */
class SourceView {
  constructor() {
    const cycles = sum(report.ptx.map((line) => sum(line.figures?.stalls ?? [])));
    this.cuda = this.list(byId("cuda", HTMLElement), report.cuda, "CUDA", cycles);
    this.ptx = this.list(byId("ptx", HTMLElement), report.ptx, "PTX", cycles);
    this.ptx.forEach((row, line) => row.addEventListener("click", () => this.show(line)));
    this.cuda.forEach((row, index) => {
      row.addEventListener("click", () => this.show(report.ptx.findIndex((line) => line.cuda === index)));
    });
  }

  /**
   * @param {HTMLElement} pane
   * @param {Line[]} lines
   * @param {string} title
   * @param {number} cycles The warp-cycles of all lines.
   */
  list(pane, lines, title, cycles) {
    pane.hidden = lines.length === 0;
    const counts = ["Issues", "Active lanes", "Sectors /request", "Bank conflicts"];
    const head = make("tr", "", make("th", "number", "Line"), make("th", "code", title));
    head.append(make("th", "cost", "Warp-cycles"), ...counts.map((name) => make("th", "count", name)));
    const costliest = Math.max(1, ...lines.map((line) => sum(line.figures?.stalls ?? [])));
    const body = make("tbody", "");
    const rows = lines.map((line, index) => {
      const row = make("tr", line.figures ? "" : "idle", make("td", "number", `${line.number}`));
      row.append(make("td", "code", line.text), ...this.cells(line.figures, cycles, costliest));
      const previous = lines[index - 1];
      if (line.file !== previous?.file) {
        const name = make("td", "", line.file);
        name.setAttribute("colspan", `${head.children.length}`);
        body.append(make("tr", "file", name));
      } else if (title === "CUDA" && line.number !== previous.number + 1) {
        row.classList.add("gap");
      }
      body.append(row);
      return row;
    });
    pane.append(make("table", "", make("thead", "", head), body));
    return rows;
  }

  /**
   * @param {Figures | undefined} figures
   * @param {number} cycles
   * @param {number} costliest
   */
  cells(figures, cycles, costliest) {
    if (!figures) return Array.from({ length: 5 }, () => make("td", ""));
    const stack = make("span", "stack");
    const own = sum(figures.stalls);
    const cost = make("td", "cost", stack, `${((100 * own) / cycles).toFixed(1)}%`);
    figures.stalls.forEach((stalled, reason) => {
      if (stalled === 0) return;
      const part = stack.appendChild(make("span", ""));
      part.style.width = `${(100 * stalled) / costliest}%`;
      part.style.background = stallColour(report.stalls[reason]);
      cost.title += `${report.stalls[reason]}: ${stalled.toLocaleString("en")} warp-cycles\n`;
    });
    const { issues, lanes, requests, sectors, conflicts } = figures;
    const counts = [issues, lanes / issues, sectors / requests, conflicts];
    return [cost, ...counts.map((count) => make("td", "count", count ? compact(count) : ""))];
  }

  /**
   * Marks a PTX line, its CUDA line and the other PTX lines of that.
   * @param {number} index
   */
  show(index) {
    const cuda = report.ptx[index]?.cuda ?? -1;
    this.ptx.forEach((row, at) => row.classList.toggle("related", report.ptx[at].cuda === cuda));
    this.mark(this.ptx, index);
    this.mark(this.cuda, cuda);
  }

  /**
   * Scrolls only the pane, so that the lane picture stays in view.
   * @param {HTMLElement[]} rows
   * @param {number} index
   */
  mark(rows, index) {
    rows.forEach((row, at) => row.classList.toggle("current", at === index));
    const pane = rows[index]?.closest(".pane");
    if (!pane) return;
    const offset = rows[index].offsetTop - pane.scrollTop;
    if (offset < 40 || offset > pane.clientHeight - 40) pane.scrollTop += offset - pane.clientHeight / 2;
  }
}
