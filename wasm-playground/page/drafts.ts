// The user's own texts, kept in this browser. Opening something else starts a new draft, so that
// no example, file or link overwrites one.

import type { Program } from "./protocol";
import { isProgram } from "./share";

const KEY = "aclguard.drafts.v1";
const MOST_DRAFTS = 12;

export interface Draft extends Program {
  id: string;
  /** Milliseconds since 1970. */
  saved: number;
}

function isDraft(value: unknown): value is Draft {
  const { id, saved } = Object(value) as Record<string, unknown>;
  return isProgram(value) && typeof id === "string" && typeof saved === "number";
}

/** The latest first. */
export function drafts(): Draft[] {
  try {
    const stored: unknown = JSON.parse(localStorage.getItem(KEY) ?? "[]");
    return Array.isArray(stored) ? stored.filter(isDraft) : [];
  } catch {
    return [];
  }
}

export function newDraftId(): string {
  return crypto.getRandomValues(new Uint32Array(2)).join("-");
}

/** False if the browser has no room for it, or allows no storage. The other drafts then stay. */
export function saveDraft(id: string, program: Program): boolean {
  const others = drafts().filter((draft) => draft.id !== id);
  const own = program.text.trim() === "" ? [] : [{ ...program, id, saved: Date.now() }];
  try {
    localStorage.setItem(KEY, JSON.stringify([...own, ...others].slice(0, MOST_DRAFTS)));
    return true;
  } catch {
    return false;
  }
}
