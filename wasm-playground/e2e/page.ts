import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { address, PHONE, scenario } from "./browser";

/** What WebAssembly lacks, and the tests for the other run mode. */
const REASONS_TO_SKIP =
  /: (this system has no (threads|files|pipes)|the run mode is (host|device))$/;

scenario("the self-test runs every case as natively, and the contract", async (it) => {
  const { cases } = JSON.parse(readFileSync("generated/cases.data", "utf8"));
  await it.click("#show-self-test");
  await it.page.locator("#test-again:enabled").waitFor();
  assert.deepEqual(await it.texts(".failures"), []);
  await it.shows("#test-status", "none failed");
  const passed = (await it.texts("td.passed")).map((count) => Number(count.replace(",", "")));
  const [contract = 0, skips] = [passed.pop(), await it.texts(".skips li")];
  assert.equal(
    passed.reduce((sum, count) => sum + count),
    cases.length,
  );
  assert.deepEqual(
    skips.filter((skip) => !REASONS_TO_SKIP.test(skip)),
    [],
  );
  assert(contract > 4 * skips.length);
  console.log(
    `in WASM: ${cases.length} programs as natively; contract: ${contract} passed, ${skips.length} skipped`,
  );
  for (const skip of skips) console.log(`  skipped ${skip}`);
});

scenario("the self-test fails on a report that differs", async (it) => {
  const cases = [{ name: "cases/a.acl", text: "aclrtSetDevice(0);", report: "a.acl: all is well" }];
  await it.page.route("**/cases-*.data", (route) => route.fulfill({ json: { files: {}, cases } }));
  await it.click("#show-self-test");
  await it.shows("#test-status", "1 failed");
  await it.shows(".failures", /cases\/a\.acl.*init-missing.*all is well/s);
});

scenario("the first load holds only what the build counts", async (it) => {
  await it.shows(".finding .rule", "race-streams");
  const names = it.requests.map((url) => url.slice(address.length).replace(/-\w+\./, "."));
  assert.deepEqual([...new Set(names)].sort(), [
    "",
    "checker.js",
    "chunk.js",
    "icon.svg",
    "main.js",
    "starter_bg.wasm",
    "style.css",
  ]);
});

scenario("Python is coloured once its grammar has come", async (it) => {
  await it.paste("import acl\n\nstart = lambda: acl.init()\n");
  await it.shows(".cm-line span", /^lambda$/);
});

scenario("a download that fails is reported, and tried again", async (it) => {
  await it.page.context().route("**/whole_bg-*", (route) => route.abort());
  await it.example("one-stream");
  await it.shows("#findings", /checker failed.*could not be loaded/s);
  await it.page.context().unroute("**/whole_bg-*");
  await it.click("#fixed");
  await it.shows("#verdict", "No misuse found");
});

scenario("the keyboard reaches everything, and is not trapped in the editor", async (it) => {
  const reached = new Set<string>();
  for (let press = 0; press < 45; press++) {
    await it.page.keyboard.press("Tab");
    reached.add(
      await it.page.evaluate(
        () => document.activeElement?.id || `${document.activeElement?.ariaLabel}`,
      ),
    );
  }
  const wanted = [
    "show-gallery",
    "share",
    "theme",
    "fixed",
    "chip",
    "Program",
    "findings-tab",
    "step-on",
    "lanes",
  ];
  assert.deepEqual(
    wanted.filter((name) => !reached.has(name)),
    [],
  );

  await it.page.locator("#findings-tab").press("ArrowLeft");
  assert(await it.page.isVisible("#log-text"));
  await it.page.locator("#show-gallery").press("Enter");
  for (const key of ["Tab", "Tab", "Enter"]) await it.page.keyboard.press(key);
  await it.shows(".finding .rule", "free-in-flight");
});

scenario(
  "the theme follows the system until it is switched",
  async (it) => {
    const isDark = () =>
      it.page.evaluate(
        () => Number(/\d+/.exec(getComputedStyle(document.body).backgroundColor)) < 128,
      );
    assert(await isDark());
    await it.click("#theme");
    await it.open();
    assert(!(await isDark()));
  },
  { colorScheme: "dark" },
);

scenario(
  "nothing overflows a phone's width",
  async (it) => {
    const overflow = () =>
      it.page.evaluate(() => {
        const boxes = [
          document.documentElement,
          ...document.querySelectorAll(".top, .bar, .panel, dialog[open] .body"),
        ];
        return boxes
          .filter((box) => box.scrollWidth > box.clientWidth)
          .map((box) => box.id || box.className || box.tagName);
      });
    await it.page.setInputFiles("#folder-picker", "e2e/inputs/project");
    await it.shows("#files", "main.cpp");
    await it.settled();
    assert.deepEqual(await overflow(), []);
    await it.example("weights-freed");
    await it.page.locator(".notice").waitFor({ state: "detached" });
    for (const control of [
      ".finding .rule",
      "#step-on",
      "#log-tab",
      "#log-sample",
      "#show-gallery",
      "#show-rules",
    ]) {
      await it.page.tap(control.startsWith(".") ? `${control} >> nth=0` : control);
      await it.settled();
      assert.deepEqual(await overflow(), [], control);
      await it.page.keyboard.press("Escape");
    }
  },
  PHONE,
);
