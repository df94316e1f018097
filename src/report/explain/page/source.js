"use strict";
/* exported SourceView */

/**
 * The columns after the warp-cycles. The unit follows the figure where there is no room for columns.
 * @type {{ title: string, unit: string, of: (figures: Figures) => number }[]}
 */
const COUNTS = [
  { title: "Issues", unit: "issues", of: ({ issues }) => issues },
  { title: "Active lanes", unit: "lanes", of: ({ lanes, issues }) => lanes / issues },
  { title: "Sectors /request", unit: "sectors/request", of: ({ sectors, requests }) => sectors / requests },
  { title: "Bank conflicts", unit: "bank conflicts", of: ({ conflicts }) => conflicts },
];

/** The CUDA lines beside the PTX, each with its figures. They follow the lane picture, and move it. */
class SourceView {
  /** @param {LaneView} lanes */
  constructor(lanes) {
    this.lanes = lanes;
    this.caption = byId("line", HTMLElement);
    this.cuda = this.list(byId("cuda", HTMLElement), report.cuda, "CUDA");
    this.ptx = this.list(byId("ptx", HTMLElement), report.ptx, "PTX");
    lanes.addEventListener("move", () => this.showCursor());
    this.showCursor();
  }

  /**
   * @param {HTMLElement} pane
   * @param {Line[]} lines
   * @param {string} title
   */
  list(pane, lines, title) {
    pane.hidden = lines.length === 0;
    const head = make("tr", "", make("th", "number", "Line"), make("th", "code", title));
    head.append(make("th", "cost", "Warp-cycles"), ...COUNTS.map((count) => make("th", "count", count.title)));
    const costliest = Math.max(1, ...lines.map(cyclesOf));
    const body = make("tbody", "");
    const rows = lines.map((line, index) => {
      const row = make("tr", line.figures ? "" : "idle", make("td", "number", `${line.number}`));
      row.append(make("td", "code", line.text), ...this.cells(line, costliest));
      row.addEventListener("click", () => this.choose(line));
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
    pane.addEventListener("keydown", (event) => {
      const at = rows.findIndex((row) => row.classList.contains("current"));
      const onward = { ArrowDown: lines.slice(at + 1), ArrowUp: lines.slice(0, Math.max(at, 0)).reverse() }[event.key];
      const next = onward?.find((line) => line.figures);
      if (!next) return;
      event.preventDefault();
      this.choose(next);
    });
    return rows;
  }

  /**
   * @param {Line} line
   * @param {number} costliest
   */
  cells(line, costliest) {
    const { figures } = line;
    if (!figures) return Array.from({ length: 1 + COUNTS.length }, () => make("td", ""));
    const counts = COUNTS.map(({ unit, of }) => {
      const cell = make("td", "count");
      cell.textContent = of(figures) ? compact(of(figures)) : "";
      cell.dataset.unit = unit;
      return cell;
    });
    return [make("td", "cost", stallBar(figures, costliest), shareOf(line)), ...counts];
  }

  /**
   * Marks a line of either pane, and takes the lane picture there.
   * @param {Line} line
   */
  choose(line) {
    const isFound = this.lanes.seek(line);
    if (!isFound) {
      const cuda = report.cuda.indexOf(line);
      const ptx = report.ptx.findIndex((other) => other === line || other.cuda === cuda);
      this.show(ptx, line.cuda ?? cuda);
    }
    this.caption.replaceChildren(...describeLine(line));
    if (!isFound && line.figures) {
      this.caption.append(" No warp runs it in the recorded span; choose another with --sm and --cycles.");
    }
  }

  showCursor() {
    const ptx = this.lanes.issues[this.lanes.step]?.[1] ?? -1;
    const cuda = report.ptx[ptx]?.cuda ?? -1;
    this.show(ptx, cuda);
    const line = report.cuda[cuda] ?? report.ptx[ptx];
    this.caption.replaceChildren(...(line ? describeLine(line) : []));
  }

  /**
   * Marks a PTX line, a CUDA line and the other PTX lines of that. An index of -1 marks none.
   * @param {number} ptx
   * @param {number} cuda
   */
  show(ptx, cuda) {
    this.ptx.forEach((row, at) => row.classList.toggle("related", report.ptx[at].cuda === cuda));
    this.mark(this.ptx, ptx);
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
    const { offsetTop, offsetHeight } = rows[index];
    const offset = offsetTop - pane.scrollTop;
    const isInView = offset >= 30 && offset + offsetHeight <= pane.clientHeight;
    if (!isInView) pane.scrollTop += offset - (pane.clientHeight - offsetHeight) / 2;
  }
}
