import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { type Playground, SETUP, scenario } from "./browser";

/** Each as the labels of the tasks, or else of the calls, at its two ends. */
function edges({ page }: Playground, kind: string): Promise<string[]> {
  return page.locator(`.edge.${kind}`).evaluateAll((edges) => {
    const label = (call: string | null) =>
      [...document.querySelectorAll(`.box[data-call="${call}"] text`)].at(-1)?.textContent;
    return edges.map(
      (edge) =>
        `${label(edge.getAttribute("data-from"))} > ${label(edge.getAttribute("data-call"))}`,
    );
  });
}

scenario("the timeline draws lanes, a race, and the event that ends it", async (it) => {
  assert.deepEqual(await it.texts(".lane title"), ["thread 1", "upload", "compute"]);
  assert.deepEqual(await edges(it, "race"), ["copy > aclnnRelu"]);
  await it.click("#fixed");
  assert.deepEqual(await edges(it, "race"), []);
  assert.deepEqual(await edges(it, "event"), ["record uploaded > wait uploaded"]);
});

scenario("it draws captures, groups, updates and threads", async (it) => {
  await it.example("update-race");
  assert.deepEqual(await it.texts(".span text"), ["capture", "task group", "update"]);
  assert.deepEqual(await it.texts(".task.captured text"), ["aclnnAdd"]);
  await it.example("stream-per-thread");
  await it.click("#fixed");
  assert.equal((await it.texts(".lane.thread")).length, 3);
});

scenario("the timeline and the code lead to each other", async (it) => {
  await it.click(".task.copy");
  await it.shows(".cm-chosen", "aclrtMemcpyAsync");
  await it.page.locator(".cm-line", { hasText: "aclnnRelu(" }).click();
  await it.shows(".task.chosen", "aclnnRelu");
  await it.page.keyboard.press("ArrowDown");
  await it.shows(".call.chosen", "SynchronizeDevice");
});

scenario("a line in a loop is a call for each round", async (it) => {
  await it.example("double-buffering");
  const [race] = await edges(it, "race");
  assert.equal(race, "aclnnInplaceRelu > copy");
  await it.click("#state-tab");
  await it.shows("#state .flag", "may still be writing it");
});

scenario("code with no main has a timeline for each entry point", async (it) => {
  const body = (name: string) => `{\n  aclrtStream ${name};\n  aclrtCreateStream(&${name});\n}\n`;
  await it.paste(`void First()\n${body("one")}void Second()\n${body("two")}`);
  assert.deepEqual(await it.texts("#runs option"), ["First()", "Second()"]);
  await it.shows(".lane.stream", "one");
  await it.page.selectOption("#runs", { label: "Second()" });
  await it.shows(".lane.stream", "two");
  await it.shows(".cm-chosen", "&two");
});

scenario("stepping shows the state after each call", async (it) => {
  await it.example("update-race");
  await it.click("#step-first");
  await it.shows("#state", /After aclInit.*initialized/);
  await it.click("#step-on");
  await it.shows("#state .changed", /default context.*current on thread 1/);
  for (let step = 0; step < 5; step++) await it.page.keyboard.press("F10");
  await it.shows("#step-label", "Call 7 of 14 aclnnAdd");
  await it.shows("#state li", /decode.*capturing.*in a task group/);
  await it.shows("#state .changed", /open.*1 kernel/);
  await it.page.locator("#lanes").press("End");
  await it.shows("#state li", /graph.*ready/);
  await it.page.locator("#lanes").press("ArrowLeft");
  await it.shows("#state li", /graph.*replaying/);
  await it.page.locator("#state button", { hasText: /^patch$/ }).click();
  await it.shows(".cm-chosen", "aclrtCreateStream(&patch)");

  await it.example("two-streams");
  await it.click("#fixed");
  await it.click(".task.signal >> nth=0");
  await it.click("#state-tab");
  await it.shows("#state li", /uploaded.*pending/);
  await it.shows("#state li", /frame.*in use.*602112 bytes of device memory/);

  await it.example("markers");
  await it.click("#state-tab");
  await it.shows("#state li", /profiler.*collecting/);
});

scenario("10,000 calls are checked, and only what is in view is drawn", async (it) => {
  const round = (index: number) =>
    `aclrtMalloc(&b${index}, 64, ACL_MEM_MALLOC_HUGE_FIRST);\naclrtMemsetAsync(b${index}, 64, 0, 64, one);\naclrtRecordEvent(done, one);\naclrtStreamWaitEvent(two, done);\n`;
  const setup = `${SETUP}aclrtCreateStream(&one);\naclrtCreateStream(&two);\naclrtCreateEvent(&done);\n`;
  await it.paste(
    `${setup}${Array.from({ length: 2499 }, (_, index) => round(index)).join("")}aclrtFree(b7);`,
  );
  await it.shows("#verdict", "1 error in 10,002 calls");
  await it.page.locator("#step-slider").fill("5001");
  await it.shows("#state .changed", /b1249.*idle/);
  for (let step = 0; step < 60; step++) await it.page.keyboard.press("F10");
  await it.shows("#state .changed", /b1264.*idle/);
  await it.shows("#state h3", "Buffers · 60 of 1,265");
  await it.shows(".cm-chosen", "&b1264");
  assert((await it.page.locator("*").count()) < 3000);
});

scenario("the timeline can be saved for Perfetto", async (it) => {
  const [download] = await Promise.all([
    it.page.waitForEvent("download"),
    it.page.click("#export"),
  ]);
  const { traceEvents } = JSON.parse(readFileSync(await download.path(), "utf8"));
  assert(traceEvents.some(({ name, ph }: Record<string, string>) => name === "race" && ph === "s"));
});
