// The shapes of the module's results. They become part of its type declarations.

export type Language = "cpp" | "python" | "acl";
export type Severity = "error" | "warning";

/** A stretch of a line. Lines count from 1, and columns in UTF-16 units from 0. */
export interface Spot {
  /** Absent in a program of one file. */
  file?: string;
  line: number;
  from: number;
  to: number;
}

export interface Finding {
  rule: string;
  severity: Severity;
  code: number | null;
  spot: Spot;
  message: string;
  label: string;
  note: string | null;
  help: string;
  related: { spot: Spot; message: string }[];
  callers: { spot: Spot; message: string }[];
  /** Places in other files, such as the source of a traced program. */
  elsewhere: { place: string; message: string }[];
  fix: Fix | null;
}

/** Lines whose insertion ends a finding. `before` may be the line after the last. */
export interface Fix {
  title: string;
  before: Spot;
  lines: string[];
}

/** Something that was not checked, or not in full. */
export interface Skipped {
  spot: Spot | null;
  reason: string;
}

/** A mistake in the text itself. */
export interface Problem {
  spot: Spot | null;
  message: string;
  help: string | null;
}

export interface Outcome {
  language: Language;
  /** The first 1,000. */
  findings: Finding[];
  problems: Problem[];
  calls: number;
  errors: number;
  warnings: number;
  skipped: Skipped[];
  notes: string[];
  timeline: Timeline;
}

export interface Timeline {
  runs: { name: string | null; first: number }[];
  lanes: Lane[];
  calls: Call[];
  edges: Edge[];
  spans: Span[];
  marks: Mark[];
  omitted: number;
}

export interface Lane {
  name: string;
  kind: "thread" | "stream";
  run: number;
}

export interface Call {
  name: string;
  file?: string;
  line: number;
  /** The column where its name starts. */
  from: number;
  lane: number;
  task?: Task;
  code?: number;
  returned?: number;
  /** It never returns. The calls after it are checked as if it had. */
  hangs?: true;
}

export interface Task {
  lane: number;
  kind: "copy" | "compute" | "signal" | "callback";
  label: string;
  uses: string[];
  captured: boolean;
  over: number | null;
}

export interface Edge {
  kind: "event" | "sync" | "callback" | "race";
  from: number;
  to: number;
}

export interface Span {
  kind: "capture" | "group" | "update";
  lane: number;
  from: number;
  to: number;
}

export interface Mark {
  call: number;
  rule: string;
  severity: Severity;
  message: string;
  /** The earlier calls that it involves. */
  related: number[];
}

export interface Section {
  title: string;
  rows: Row[];
  /** How many are alive, which may be more than there are rows. */
  count: number;
}

export interface Row {
  name: string;
  call: number | null;
  status: string;
  mood: "quiet" | "busy" | "recording" | "troubled";
  details: string[];
  change: "changed" | "removed" | null;
}

export interface Signature {
  name: string;
  python: string | null;
  returns: string;
  parameters: { name: string; type: string }[];
  isChecked: boolean;
}

export interface Rule {
  name: string;
  area: string;
  severity: Severity;
  summary: string;
  codes: number[];
  /** The functions and constants on its page, and the names of its codes. */
  names: string[];
}

export interface Reference {
  chips: string[];
  defaultChip: string;
  functions: Signature[];
  types: string[];
  constants: [name: string, value: string][];
  rules: Rule[];
}

export interface Analysis {
  failures: Failure[];
  notes: string[];
}

export interface Failure {
  role: "cause" | "later" | "stale" | "noise";
  title: string;
  line: number;
  quote: string;
  meaning: string | null;
  advice: string | null;
  notes: string[];
  rules: { name: string; summary: string }[];
}
