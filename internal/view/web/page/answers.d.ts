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
  /** Whether the other choice of `--frames` shows something else, and which one this is. */
  frames: string;
  frameChoices: string[];
  warnings: string[];
  notes: string[];
  /** Those from `own` on ran only in the profile that this one is compared with. */
  functions: { name: string[]; file: number[]; line: number[]; kind: string[]; own: number };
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
  /** How many events this one stands for on the timeline. */
  count: number;
}

export interface Events {
  count: number;
  rows: Event[];
}

export interface Overview {
  weight: number;
  waiting: number;
  samples: number;
  quality: { lost: number; truncated: number; unresolved: number };
  functions: Row[];
  lines: Line[];
  packages: Part[];
  categories: Part[];
  tiers: number[];
  deopts: Deopt[];
  deoptCount: number;
  stalls: Events;
}

export interface Timeline {
  /** Each series has a height from 0 to 100 for each column. */
  tracks: { category: number; heights: number[] }[][];
  events: Event[];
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
  /** The percentage that was inlined. */
  inlined: number[];
}

export interface Details extends Row {
  weight: number;
  callers: Row[];
  callees: Row[];
  lines: Line[];
  deopts: Deopt[];
  history: { from: number; to: number; heights: number[][]; tiers: number[]; inlined: number; osr: number; deopts: number[] };
}

export interface Files {
  weight: number;
  rows: { file: number; self: number; total: number }[];
}

export interface Heat {
  weight: number;
  /** 0 if the profile has no text for the file. */
  rowCount: number;
  pageRows: number;
  marks: (Row & { row: number; line: number })[];
  deopts: (Deopt & { row: number })[];
  /** The row on which each function starts. */
  starts: Record<number, number>;
}

export interface SourceRow {
  line: number;
  /** Set on the later rows of a long line. */
  continues: boolean;
  /** Class names alternate with the text that they colour. */
  tokens: string[];
}

export interface Change {
  fn: number;
  before: number;
  after: number;
  significant: boolean;
  undecided: boolean;
}

export interface Changes {
  before: number;
  after: number;
  notes: string[];
  rows: Change[];
}
