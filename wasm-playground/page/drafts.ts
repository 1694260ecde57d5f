// The user's own texts, kept in this browser until the user deletes them.
//
// Each has a key of its own, so that saving one can never harm another.

import { fieldsOf, readProgram, storable } from "./program";
import type { Program } from "./protocol";
import { readStored, store, storedKeys } from "./storage";

const PREFIX = "aclguard.draft.v2.";
/** Format 1 has all drafts in one list. */
const LIST_KEY = "aclguard.drafts.v1";

export type Variant = "broken" | "fixed";

/** A program, and where it came from. */
export interface Work {
  title: string;
  program: Program;
  example?: { id: string; variant: Variant };
}

/** The revision changes with each save, so a tab can tell that another has saved since. */
export interface Version {
  id: string;
  revision: string;
}

export interface Draft extends Work, Version {
  /** Milliseconds since 1970. */
  saved: number;
}

/** Those that the browser refused to store. They last as long as the page. */
const refused = new Map<string, Draft>();

function randomId(): string {
  return crypto.getRandomValues(new Uint32Array(2)).join("-");
}

export function readWork(value: unknown): Work | undefined {
  const fields = fieldsOf(value);
  const program = readProgram(fields.program ?? value);
  const { id, variant } = fieldsOf(fields.example);
  const isExample = typeof id === "string" && (variant === "broken" || variant === "fixed");
  const title = typeof fields.title === "string" ? fields.title : "";
  return program && { title, program, example: isExample ? { id, variant } : undefined };
}

export function readVersion(value: unknown): Version | undefined {
  const { id, revision = "" } = fieldsOf(value);
  return typeof id === "string" && typeof revision === "string" ? { id, revision } : undefined;
}

function readDraft(value: unknown): Draft | undefined {
  const [work, version, { saved }] = [readWork(value), readVersion(value), fieldsOf(value)];
  return work && version && typeof saved === "number" ? { ...work, ...version, saved } : undefined;
}

function listed(): unknown[] {
  const list = readStored("localStorage", LIST_KEY);
  return Array.isArray(list) ? list : [];
}

function stored(id: string): Draft | undefined {
  const own = readStored("localStorage", PREFIX + id);
  return readDraft(own ?? listed().find((it) => fieldsOf(it).id === id));
}

/** The latest first. */
export function drafts(): Draft[] {
  const keys = storedKeys("localStorage").filter((key) => key.startsWith(PREFIX));
  const values = [...listed(), ...keys.map((key) => readStored("localStorage", key))];
  const all = [...values.flatMap((it) => readDraft(it) ?? []), ...refused.values()];
  return [...new Map(all.map((it) => [it.id, it])).values()].sort((a, b) => b.saved - a.saved);
}

export function isRefused(id: string): boolean {
  return refused.has(id);
}

export function isAnyRefused(): boolean {
  return refused.size > 0;
}

/** Whether the browser holds this very version. */
export function isStored({ id, revision }: Version): boolean {
  return !refused.has(id) && stored(id)?.revision === revision;
}

/** Replaces `base`, unless another tab has changed that. The work then becomes a new draft. */
export function saveDraft(work: Work, base: Version | undefined): Version {
  const isOwn = base && (stored(base.id) ?? base).revision === base.revision;
  if (base) refused.delete(base.id);
  const version = isOwn ? base : { id: randomId(), revision: "" };
  const [id, revision, saved] = [version.id, randomId(), Date.now()];
  const draft = { ...work, program: storable(work.program), id, revision, saved };
  if (store("localStorage", PREFIX + id, draft)) return { id, revision };
  refused.set(id, { ...work, ...version, saved });
  return version;
}

/** Leaves a draft that another tab has changed since. */
export function deleteDraft({ id, revision }: Version): void {
  refused.delete(id);
  if (stored(id)?.revision !== revision) return;
  store("localStorage", PREFIX + id, undefined);
  const list = listed();
  const others = list.filter((it) => fieldsOf(it).id !== id);
  if (others.length < list.length) store("localStorage", LIST_KEY, others);
}
