// The page's side of a worker. Calls run one at a time, and one that crashes or never ends fails
// alone: the next gets a new worker.

import type { CheckerMethods } from "./workers/checker";
import type { ContractMethods } from "./workers/contract";
import type { Reply, Request } from "./workers/serve";

/** Downloads do not count. */
const PATIENCE_SECONDS = 30;
/** The module holds a copy of a model or a log while it reads it, and has 4 GiB in all. */
export const MOST_BYTES = 1024 * 1024 * 1024;

type Method = (...args: never[]) => unknown;

export class Remote<Methods extends Record<keyof Methods, Method>> {
  #worker: Worker | undefined;
  #queue: Promise<unknown> = Promise.resolve();

  constructor(private readonly script: string) {}

  call<Name extends keyof Methods & string>(
    method: Name,
    ...args: Parameters<Methods[Name]>
  ): Promise<ReturnType<Methods[Name]>> {
    const result = this.#queue.then(() => this.#ask(this.#start(), { method, args }));
    this.#queue = result.catch(() => undefined);
    return result as Promise<ReturnType<Methods[Name]>>;
  }

  stop(): void {
    this.#worker?.terminate();
    this.#worker = undefined;
  }

  #start(): Worker {
    this.#worker ??= new Worker(new URL(this.script, import.meta.url), { type: "module" });
    return this.#worker;
  }

  #ask(worker: Worker, request: Request): Promise<unknown> {
    let timer: ReturnType<typeof setTimeout> | undefined;
    const answer = new Promise((resolve, reject) => {
      const lose = (reason: string) => {
        this.stop();
        reject(new Error(reason));
      };
      const giveUp = () => lose(`it was still running after ${PATIENCE_SECONDS} seconds`);
      worker.onerror = () => lose("its script could not be loaded");
      worker.onmessage = ({ data }: MessageEvent<Reply>) => {
        if ("began" in data) timer = setTimeout(giveUp, PATIENCE_SECONDS * 1000);
        else if ("value" in data) resolve(data.value);
        else if (data.crashed) lose(data.error);
        else reject(new Error(data.error));
      };
      worker.postMessage(request);
    });
    return answer.finally(() => clearTimeout(timer));
  }
}

export type Checker = Remote<CheckerMethods>;

export function startChecker(): Checker {
  return new Remote(WORKERS.checker);
}

export function startContract(): Remote<ContractMethods> {
  return new Remote(WORKERS.contract);
}

export function reasonOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Runs `job` again if it was asked for meanwhile, but never twice at once. */
export function coalesced(job: () => Promise<void>): () => Promise<void> {
  let [isRunning, isWanted] = [false, false];
  return async () => {
    isWanted = true;
    if (isRunning) return;
    isRunning = true;
    try {
      while (isWanted) {
        isWanted = false;
        await job();
      }
    } finally {
      isRunning = false;
    }
  };
}

/** `address` is that of a file which the build put beside the page. */
export async function fetchJson<Value>(address: string): Promise<Value> {
  const response = await fetch(new URL(address, import.meta.url));
  if (!response.ok) throw new Error(`a file could not be fetched (${response.status})`);
  return response.json();
}

export function requireAtMost({ size }: { size: number }, most: number): void {
  if (size <= most) return;
  throw new Error(`it is larger than ${most / 1024 / 1024} MiB; the aclguard command can read it`);
}

export async function bytesOf(content: Blob, most = MOST_BYTES): Promise<Uint8Array> {
  requireAtMost(content, most);
  return new Uint8Array(await content.arrayBuffer());
}
