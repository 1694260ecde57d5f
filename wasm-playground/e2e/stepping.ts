import assert from "node:assert/strict";
import { input, mainPath, type Playground, SETUP, scenario } from "./browser";

mainPath("stepping shows the state after each call", async (it) => {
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

function focused({ page }: Playground): Promise<string | undefined> {
  return page.evaluate(() => document.activeElement?.id || document.activeElement?.textContent);
}

scenario("among many objects, the row that a step changed or removed is in view", async (it) => {
  await it.paste(input("many.acl"));
  const steps: [call: number, row: string, text: RegExp][] = [
    [72, ".changed", /^b69idle/],
    [73, ".changed", /^b0in use/],
    [75, ".removed", /^b69gone/],
    [76, ".removed", /^b0gone/],
    [77, ".changed", /^xidle/],
  ];
  for (const [call, row, text] of steps) {
    await it.page.locator("#step-slider").fill(String(call));
    await it.shows(`#state ${row}`, text);
    const buffers = it.page
      .locator(".objects", { hasText: "Buffers" })
      .locator(".changed, .removed");
    assert.equal(await buffers.count(), 1);
    const [own, panel] = [
      await buffers.boundingBox(),
      await it.page.locator("#state").boundingBox(),
    ];
    assert(
      own && panel && own.y > panel.y && own.y + own.height < panel.y + panel.height,
      `${call}`,
    );
  }
});

scenario("the focus stays put while the keyboard steps", async (it) => {
  await it.paste(input("combo.acl"));
  await it.page.locator("#step-slider").fill("10");
  await it.page.locator("#state button", { hasText: /^side$/ }).press("F10");
  await it.shows("#state .moment", "aclmdlRICaptureTaskGrpBegin");
  assert.equal(await focused(it), "side");
  await it.page.keyboard.press("Enter");
  await it.shows("#state .moment", "aclrtCreateStream");
  assert.equal(await focused(it), "side");

  await it.example("two-streams");
  await it.page.locator(".finding .rule").press("F10");
  await it.shows("#step-label", "aclrtSynchronizeDevice");
  assert.equal(await focused(it), "race-streams");
});

scenario("findings are marked on the slider, and F8 goes from one to the next", async (it) => {
  const wrong = "aclrtDestroyEvent(NULL);\n";
  await it.paste(`${SETUP}${wrong}aclrtSynchronizeDevice();\n${wrong}`);
  const places = await it.page
    .locator("#slider-marks .error")
    .evaluateAll((all) => all.map((mark) => mark.style.left));
  assert.deepEqual(places, ["50%", "100%"]);
  await it.page.locator("#step-slider").fill("0");
  for (const [key, call] of [
    ["F8", 3],
    ["F8", 5],
    ["F8", 3],
    ["Shift+F8", 5],
  ] as const) {
    await it.page.locator("#step-slider").press(key);
    await it.shows("#step-label", `Call ${call} of 5`);
  }
  assert.equal(await focused(it), "step-slider");
});
