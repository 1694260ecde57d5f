import assert from "node:assert/strict";
import { input, mainPath, PHONE, type Playground, scenario } from "./browser";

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

mainPath("the timeline and the code lead to each other", async (it) => {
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

scenario(
  "on a phone, a tap on a race picks its call and shows its code",
  async (it) => {
    await it.paste(input("multi.cpp"));
    // The example's heading goes when the draft is saved, which moves all that is below it.
    await it.shows("#title", "Your draft");
    // Its label, and a finger's width beside that.
    for (const [right, down] of [
      [0, 0],
      [-24, -6],
      [24, 6],
    ] as const) {
      await it.page.locator("#step-slider").fill("6");
      await it.settled();
      const label = it.page.locator(".edge.race rect");
      await it.page.locator("#lanes").evaluate((lanes) => {
        const [race, view] = [lanes.querySelector(".race rect"), lanes].map((it) =>
          it?.getBoundingClientRect(),
        );
        if (race && view) lanes.scrollLeft += race.x - view.x - view.width / 2;
        lanes.scrollIntoView();
      });
      await it.settled();
      const box = await label.boundingBox();
      assert(box);
      await it.page.touchscreen.tap(box.x + box.width / 2 + right, box.y + box.height / 2 + down);
      await it.shows(".cm-chosen", "aclrtMemsetAsync");
      const line = await it.page.locator(".cm-chosen").boundingBox();
      assert(line && line.y >= 0 && line.y + line.height <= PHONE.viewport.height);
    }
  },
  PHONE,
);

scenario("in a loop, a related line is the call that raced, also after an edit", async (it) => {
  await it.paste(input("big.cpp"));
  await it.click(".finding .related");
  await it.shows("#step-label", "Call 1,997 of");
  await it.append("// a remark");
  await it.page.locator(".cm-content").press("ControlOrMeta+Home");
  await it.page.keyboard.type("// another\n");
  await it.settled();
  await it.shows("#step-label", "Call 1,997 of");
  await it.shows(".cm-chosen", "aclrtMemsetAsync(bufs[i]");
  await it.click(".finding .own");
  await it.shows("#step-label", "Call 2,007 of");
});

scenario("the cursor picks a call on any of its lines, and either of two on one", async (it) => {
  await it.paste(input("multi.cpp"));
  const picks = {
    "host, 4096,": "aclrtMemcpyAsync",
    "ACL_MEM_MALLOC_HUGE_FIRST));": "aclrtMalloc",
    "aclError ret =": "aclrtMemcpyAsync",
    "CHECK(aclInit": "aclrtSetDevice",
  };
  for (const [line, call] of Object.entries(picks)) {
    await it.page.locator(".cm-line", { hasText: line }).click();
    await it.shows("#step-label code", new RegExp(`^${call}$`));
  }
  await it.page.keyboard.press("Home");
  await it.shows("#step-label code", "aclInit");
});

scenario("streams that share a variable get lanes that can be told apart", async (it) => {
  await it.paste(input("loop.py"));
  await it.shows(".lane.stream", "stream (4)");
});

scenario("a deadlock is drawn as a wait that never ends", async (it) => {
  await it.example("deadlock");
  await it.shows(".hang", "never returns");
  assert.deepEqual([await edges(it, "sync"), await edges(it, "event")], [[], []]);
  assert.equal(await it.page.locator(".call.unreached").count(), 2);
  await it.click("#fixed");
  assert.equal(await it.page.locator(".hang, .unreached").count(), 0);
  assert.equal((await edges(it, "event")).length, 1);
});
