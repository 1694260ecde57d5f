// The page's side of a worker. Calls run one at a time, and one that crashes or never ends fails
// alone: the next gets a new worker.

import type { CheckerMethods } from "./workers/checker";
import type { ContractMethods } from "./workers/contract";
import type { Reply, Request } from "./workers/serve";

/** Downloads do not count. */
const PATIENCE_SECONDS = 30;

type Method = (...args: never[]) => unknown;

export class Remote<Methods extends Record<keyof Methods, Method>> {
  /** What a new worker must be told before anything else. */
  prepare: () => Promise<Request[]> = async () => [];
  #worker: Worker | undefined;
  #queue: Promise<unknown> = Promise.resolve();

  constructor(private readonly script: string) {}

  call<Name extends keyof Methods & string>(
    method: Name,
    ...args: Parameters<Methods[Name]>
  ): Promise<ReturnType<Methods[Name]>> {
    const result = this.#queue.then(async () => this.#ask(await this.#start(), { method, args }));
    this.#queue = result.catch(() => undefined);
    return result as Promise<ReturnType<Methods[Name]>>;
  }

  stop(): void {
    this.#worker?.terminate();
    this.#worker = undefined;
  }

  async #start(): Promise<Worker> {
    if (this.#worker) return this.#worker;
    const requests = await this.prepare();
    const worker = new Worker(new URL(this.script, import.meta.url), { type: "module" });
    this.#worker = worker;
    for (const request of requests) await this.#ask(worker, request);
    return worker;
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
