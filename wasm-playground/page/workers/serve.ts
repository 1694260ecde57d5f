// The worker's side of a remote call.

export interface Request {
  method: string;
  args: unknown[];
}

/** `began` comes once nothing is left to download. After a crash, the module cannot be trusted. */
export type Reply = { began: true } | { value: unknown } | { error: string; crashed: boolean };

export function serve(methods: object, prepare: (request: Request) => Promise<unknown>): void {
  const reply = (message: Reply) => postMessage(message);
  addEventListener("message", async ({ data: request }: MessageEvent<Request>) => {
    try {
      await prepare(request);
      reply({ began: true });
      reply({
        value: Reflect.apply(Reflect.get(methods, request.method), undefined, request.args),
      });
    } catch (error) {
      // The module refuses bad input with a plain string.
      const crashed = typeof error !== "string";
      reply({ error: error instanceof Error ? error.message : String(error), crashed });
    }
  });
}

/** Starts a module. A download that failed is tried again at the next call. */
export function loader(
  start: (options: { module_or_path: URL }) => Promise<unknown>,
  address: string,
  started: () => void = () => undefined,
): () => Promise<void> {
  let loading: Promise<void> | undefined;
  return () => {
    loading ??= start({ module_or_path: new URL(address, import.meta.url) }).then(started, () => {
      loading = undefined;
      return Promise.reject("its WebAssembly module could not be loaded");
    });
    return loading;
  };
}
