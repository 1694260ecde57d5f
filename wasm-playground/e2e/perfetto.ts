// Save trace, with Perfetto's own trace processor as the judge.

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import protobuf from "protobufjs";
import { address, input, type Playground, SETUP, scenario } from "./browser";

/** The fields of Perfetto's `trace_processor.proto` that a load and a query take. */
const Stream = protobuf
  .parse(`
    message Stream { repeated Rpc messages = 1; }
    message Rpc {
      optional int32 method = 2;
      optional bytes trace = 101;
      optional Query query = 103;
      optional Result result = 203;
    }
    message Query { optional string sql = 1; }
    message Result { optional string error = 2; repeated Batch batches = 3; }
    message Batch { optional string strings = 5; }`)
  .root.lookupType("Stream");
const [APPEND, FINALIZE, QUERY] = [1, 2, 3];
const LAST = "the last answer";

interface Replies {
  messages: { result?: { error?: string; batches?: { strings?: string }[] } }[];
}

async function saveTrace({ page }: Playground): Promise<Buffer> {
  const [download] = await Promise.all([page.waitForEvent("download"), page.click("#export")]);
  return readFileSync(await download.path());
}

/** Each query gives one column of text. The processor runs as WASM, in a worker of the page. */
async function ask({ page }: Playground, trace: Buffer, queries: string[]): Promise<string[][]> {
  const site = process.env.PERFETTO_UI;
  assert(
    site,
    "PERFETTO_UI names no build of Perfetto's page: run `cargo xtask playground --test`",
  );
  const folder = join(site, readdirSync(site).find((name) => /^v\d/.test(name)) ?? "");
  await page
    .context()
    .route(`${address}perfetto/*`, (route) =>
      route.fulfill({ path: join(folder, basename(route.request().url())) }),
    );
  const asked = [...queries, `select '${LAST}'`].map((sql) => ({ method: QUERY, query: { sql } }));
  const request = Stream.encode({
    messages: [{ method: APPEND, trace }, { method: FINALIZE }, ...asked],
  });
  const reply = await page.evaluate(
    ([request, last]) =>
      new Promise<number[]>((resolve, reject) => {
        const [worker, { port1, port2 }] = [
          new Worker("perfetto/engine_bundle.js"),
          new MessageChannel(),
        ];
        const bytes: number[] = [];
        worker.onerror = ({ message }) => reject(new Error(message));
        port1.onmessage = ({ data }: MessageEvent<Uint8Array>) => {
          bytes.push(...data);
          if (new TextDecoder().decode(data).includes(`${last}\0`)) resolve(bytes);
        };
        worker.postMessage(port2, [port2]);
        port1.postMessage(Uint8Array.from(request));
      }),
    [[...request.finish()], LAST] as const,
  );
  const { messages } = Stream.toObject(Stream.decode(Uint8Array.from(reply))) as Replies;
  return messages
    .flatMap(({ result }) => result ?? [])
    .slice(0, -1)
    .map(({ error, batches = [] }) => {
      assert.equal(error ?? "", "");
      return batches.flatMap(({ strings = "" }) => strings.split("\0").slice(0, -1));
    });
}

scenario("a saved trace loads in Perfetto's trace processor", async (it) => {
  await it.paste(`${input("combo.acl").replace("aclrtFree(ws);\n", "")}
aclrtMemsetAsync(ws, 64, 0, 64, side);
aclrtMemsetAsync(ws, 64, 0, 64, patch);`);
  const [faults, tracks, flows, marks] = await ask(it, await saveTrace(it), [
    "select name from stats where severity in ('error', 'data_loss') and value > 0",
    "select name from thread where name is not null order by tid",
    "select a.name || ' > ' || b.name from flow join slice a on a.id = slice_out join slice b on b.id = slice_in",
    "select name from slice where category in ('finding', 'span') order by name",
  ]);
  assert.deepEqual(faults, []);
  assert.deepEqual(tracks, ["thread 1", "stream origin", "stream side", "stream patch"]);
  assert(flows?.includes("fill > fill") && flows.includes("record fork > wait fork"), `${flows}`);
  assert.deepEqual(marks, [
    "capture on origin",
    "capture on side",
    "error[race-streams]",
    "task group on side",
    "update on patch",
  ]);
});

scenario("Save trace says when it is cut", async (it) => {
  await saveTrace(it);
  assert.deepEqual(await it.texts(".notice"), []);
  await it.paste(`${SETUP}//@ repeat 50001\naclrtGetDevice(&id);`);
  assert((await saveTrace(it)).includes("cut: 3 later calls are left out"));
  await it.shows(".notice", "the first 50,000 of 50,003 calls");
});
