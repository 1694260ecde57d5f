// The shapes that the Rust side (`src/`, and the checker's timeline and log reader) gives as JSON.

export const LANGUAGES = ["cpp", "python", "acl"] as const;
export type Language = (typeof LANGUAGES)[number];
export type Severity = "error" | "warning";

/** All that decides a check. An empty chip leaves the choice to the text. */
export interface Program {
  text: string;
  language: Language | "auto";
  chip: string;
}

/** A stretch of a line. Lines count from 1, and columns in UTF-16 units from 0. */
export interface Spot {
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
}

export interface Problem {
  spot: Spot | null;
  message: string;
  help: string | null;
}

export interface Outcome {
  findings: Finding[];
  problems: Problem[];
  calls: number;
  errors: number;
  warnings: number;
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
  line: number;
  lane: number;
  task?: Task;
  code?: number;
  returned?: number;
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
}

export interface Section {
  title: string;
  rows: Row[];
  more: number;
}

export interface Row {
  name: string;
  call: number | null;
  status: string;
  mood: "quiet" | "busy" | "recording" | "troubled";
  details: string[];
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
}

export interface Reference {
  chips: string[];
  defaultChip: string;
  functions: Signature[];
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
