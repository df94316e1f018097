/** What `page.rs` puts into the page. */
interface Report {
  warp_size: number;
  /** Whether a warp may be packed into another, and then has no events of its own. */
  compacts: boolean;
  /** The stall reasons; the first is `selected`. */
  stalls: string[];
  /** Their colours, which are those of the plots. */
  stall_colours: string[];
  /** What a warp is doing in each, such as "waiting at a barrier". */
  stall_words: string[];
  /** Of the whole kernel. */
  warp_cycles: number;
  cuda: Line[];
  ptx: Line[];
  timeline: Timeline;
  roofline: Roofline | null;
}

interface Line {
  file: string;
  number: number;
  text: string;
  /** For a PTX line, its index in `Report.cuda`. */
  cuda?: number;
  /** Absent if the line issued nothing. */
  figures?: Figures;
}

interface Figures {
  issues: number;
  lanes: number;
  requests: number;
  sectors: number;
  conflicts: number;
  /** Warp-cycles, by index in `Report.stalls`. */
  stalls: number[];
}

interface Timeline {
  start: number;
  end: number;
  /** Hexadecimal, with lane 0 lowest. */
  masks: string[];
  warps: Warp[];
}

interface Warp {
  block: number;
  number: number;
  slot: number;
  /** The last may be after the span's end, if the warp is waiting for it then. */
  issues: Issue[];
  /** From its exit until it left. */
  drain?: [start: number, end: number];
}

/**
 * The line is an index in `Report.ptx`, or -1 if it is not listed; the masks are indices in
 * `Timeline.masks`; the waits before the issue are pairs of a reason and a number of cycles.
 */
type Issue = [cycle: number, line: number, active: number, executed: number, ...waits: number[]];

/** Cycles in which a warp does one thing. */
interface Interval {
  /** An index in `Report.stalls`. */
  reason: number;
  start: number;
  end: number;
  /** An index in `Timeline.warps`. */
  warp: number;
  /** The warp's issue that it leads to, or its last. */
  step: number;
}

interface Roofline {
  /** Such as "FLOP". */
  operation: string;
  /** Whose peak is the ceiling, such as "FP32" or "f16 mma". */
  precision: string;
  /** In 10^9 operations a second. */
  peak: number;
  achieved: number;
  /** The intensity is in operations a byte, and null where no byte moved. */
  levels: { name: string; gbps: number; intensity: number | null }[];
}
