// What package web answers. Weights are in the profile's unit, and times in nanoseconds
// since its start. `fn` indexes Profile.functions, and `track` Profile.tracks.

export interface Profile {
  name: string;
  /** The name of the profile that this one is compared with. */
  before: string;
  program: string;
  sampler: string;
  start: string;
  duration: number;
  period: number;
  measure: string;
  unit: string;
  timed: boolean;
  traced: boolean;
  tiered: boolean;
  /** Whether modules were seen loading. */
  loads: boolean;
  /** This profile's `--frames` and `--value`, and the others that would show something else. */
  frames: string;
  value: string;
  choices: { frames: string[]; values: string[] };
  routes: string[];
  /** Sentences that say which filters the profile has been through. */
  filters: string[];
  warnings: string[];
  notes: string[];
  /** Those from `own` on ran only in the profile that this one is compared with. */
  functions: { name: string[]; file: number[]; line: number[]; column: number[]; kind: string[]; own: number };
  files: { path: string; package: number; script: boolean }[];
  packages: { name: string; hue: number }[];
  categories: string[];
  tiers: string[];
  tracks: { name: string; process: string; pid: number; tid: number; weight: number }[];
}

export interface Row {
  fn: number;
  self: number;
  total: number;
  calls: number;
  tiers: number[];
  wentTo?: { name: string; weight: number }[];
}

export interface Line extends Row {
  line: number;
  text: string;
}

export interface Functions {
  weight: number;
  rows: Row[];
}

export interface Part {
  id: number;
  weight: number;
}

export interface Deopt {
  fn: number;
  line: number;
  column: number;
  reason: string;
  explanation: string;
  count: number;
  inlinedInto: string[];
}

export interface Event {
  kind: string;
  name: string;
  detail: string;
  time: number;
  duration: number;
  track: number;
  fn: number;
  line: number;
  column: number;
  /** How many events this one stands for on the timeline. */
  count: number;
}

/** The first rows of `count`. */
export interface List<T> {
  count: number;
  rows: T[];
}

export interface Overview {
  weight: number;
  waiting: number;
  samples: number;
  quality: { lost: number; truncated: number; unresolved: number };
  diagnosis: string;
  health: string[];
  /** The user's functions, each with all that is charged to it. */
  own: Row[];
  routes: { name: string; weight: number }[];
  functions: Row[];
  lines: Line[];
  packages: Part[];
  categories: Part[];
  tiers: number[];
  deopts: Deopt[];
  deoptCount: number;
  stalls: List<Event>;
}

export interface Timeline {
  /** Each series has a height from 0 to 100 for each column. */
  tracks: { category: number; heights: number[] }[][];
  events: Event[];
  counters: Counter[];
}

export interface Counter {
  name: string;
  unit: string;
  track: number;
  /** Minor counters are hidden at first, with the quiet threads. */
  minor: boolean;
  /** The highest reading in each column, and -1 where there is none. */
  values: number[];
}

/** Boxes as columns, ordered by depth and then from left to right. */
export interface Layout {
  width: number;
  /** The weight of the whole selection. */
  weight: number;
  /** The depth of the graph. Boxes are given for as many rows as were asked for. */
  rows: number;
  partial: boolean;
  x: number[];
  size: number[];
  self: number[];
  other: number[];
  depth: number[];
  /** -1 stands for siblings that are too narrow to draw. */
  fn: number[];
  tier: number[];
  category: number[];
  /** The percentages that were inlined, awaiting and estimated. A column that would hold only zeros may be empty. */
  inlined: number[];
  awaiting: number[];
  estimated: number[];
  /** In a comparison, the change that lies in functions which changed by more than noise. */
  growth: number[];
  /** If any box stands for a chain of calls: those by their box, and each box's depth before folding. */
  chains: Record<number, { frames: number; fns: number[] }>;
  level?: number[];
}

export interface Match {
  fn: number;
  level: number;
  x: number;
  size: number;
}

/** The widest of the outermost boxes that a search finds. */
export interface Matches {
  weight: number;
  /** What the weight is a share of, if not of the layout's. */
  of?: number;
  count: number;
  boxes: Match[];
}

export interface History {
  from: number;
  to: number;
  heights: number[][];
  tiers: number[];
  inlined: number;
  osr: number;
  deopts: number[];
}

export interface Details extends Row {
  weight: number;
  callers: List<Row>;
  callees: List<Row>;
  lines: List<Line>;
  deopts: Deopt[];
  /** An exported page has this, and lines and deopts, for its hottest functions only. */
  history: History | null;
}

export interface Files {
  weight: number;
  rows: { file: number; self: number; total: number }[];
}

export interface Module {
  path: string;
  /** 0 for one that only the estimates know of. */
  file: number;
  depth: number;
  self: number;
  total: number;
  /** The parts of `self`: resolving, reading, compiling and evaluating. */
  phases: number[];
  estimated: boolean;
}

export interface Modules {
  weight: number;
  rows: Module[];
}

export interface Heat {
  weight: number;
  /** 0 if the profile has no text for the file. */
  rowCount: number;
  pageRows: number;
  /** Their columns are those at which their rows start. */
  marks: (Row & { row: number; line: number; column: number })[];
  deopts: (Deopt & { row: number })[];
  /** The row on which each function starts. */
  starts: Record<number, number>;
}

export interface SourceRow {
  line: number;
  /** Set on the later rows of a long line. */
  continues: boolean;
  indent?: number;
  /** Class names alternate with the text that they colour. */
  tokens: string[];
}

export interface Change {
  fn: number;
  before: number;
  after: number;
  significant: boolean;
  moved: boolean;
  undecided: boolean;
}

export interface Changes {
  before: number;
  after: number;
  /** The factor by which unchanged functions grew. */
  drift: number;
  notes: string[];
  rows: Change[];
}

/** Sizes are bytes. */
export interface HeapClass {
  name: string;
  count: number;
  self: number;
  retained: number;
  countChange: number;
  retainedChange: number;
  /** The way from a root to most of its objects, or to those that grew most. */
  path: string[];
}

export interface Heap {
  name: string;
  used: number;
  external: number;
  objects: number;
  stopped: number;
  compared: boolean;
  usedChange: number;
  verdict: string;
  notes: string[];
  rows: HeapClass[];
}
