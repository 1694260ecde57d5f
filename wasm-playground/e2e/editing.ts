import assert from "node:assert/strict";
import { mainPath, SETUP, scenario } from "./browser";

const TYPED = [
  {
    language: ".acl",
    text: `${SETUP}aclrtCreateStream(&s);\naclrtDestroyStream(s);\n`,
    wrong: "aclrtDestroyStream(s);",
    call: "aclrtDestroyStream",
  },
  {
    language: "C / C++",
    text: "aclrtStream s;\naclrtCreateStream(&s);\naclrtDestroyStream(s);\n",
    wrong: "aclrtSynchronizeStream(s);",
    call: "aclrtSynchronizeStream",
  },
  {
    language: "Python",
    text: "import acl\ns, ret = acl.rt.create_stream()\nacl.rt.destroy_stream(s)\n",
    wrong: "acl.rt.synchronize_stream(s)",
    call: "synchronize_stream",
  },
];

for (const { language, text, wrong, call } of TYPED) {
  scenario(`typing ${language} draws a finding, and undoing removes it`, async (it) => {
    await it.click("#new");
    await it.shows("#verdict", "No AscendCL call found");
    await it.page.keyboard.type(text);
    await it.settled();
    assert.equal(await it.code(), text);
    assert.deepEqual(await it.texts("#automatic"), [`Auto (${language})`]);
    await it.shows("#verdict", "No misuse found");

    await it.page.keyboard.type(wrong);
    await it.settled();
    assert.deepEqual(await it.rules(), ["handle-stale"]);
    assert((await it.texts(".cm-lintRange-error")).join("").endsWith(call));
    await it.shows(".finding .related", /destroy_?stream/i);
    await it.shows(".finding dl", /returns 107017.*Fix/);

    await it.page.keyboard.press("Shift+Home");
    await it.page.keyboard.press("Backspace");
    await it.shows("#verdict", "No misuse found");
    assert.deepEqual(await it.texts(".cm-lintRange"), []);
  });
}

scenario("a few bare calls are part of a program, unless they are an .acl text", async (it) => {
  const calls = "aclrtCreateStream(&s);\naclrtDestroyStream(s);\n";
  await it.paste(calls);
  await it.shows("#findings", /No misuse found.*in 2 calls.*out of sight/s);
  await it.paste(`${calls}aclrtSynchronizeStream(s);`);
  assert.deepEqual(await it.rules(), ["handle-stale"]);
  await it.paste(`${calls}aclFinalize();`);
  await it.shows(".finding .rule", "init-missing");

  await it.click("#new");
  await it.click("#show-rules");
  await it.page.locator("#rules-body .entry", { hasText: /^init-missing/ }).click();
  await it.click("#rules-body figure button >> nth=0");
  await it.shows(".finding .rule", "init-missing");
});

scenario("an underline stands right after text that is not ASCII", async (it) => {
  await it.paste(`${SETUP}/* 释放 😀 */ aclrtDestroyEvent(NULL);`);
  assert.equal((await it.texts(".cm-lintRange-error")).join(""), "aclrtDestroyEvent");
});

scenario("a mistake in the text is shown with its cause", async (it) => {
  await it.paste(`${SETUP}aclrtCreateStrem(&s);`);
  await it.shows("#verdict", "Checking stopped early");
  await it.shows(".problem", /aclrtCreateStrem.*aclrtCreateStream/);
});

scenario("calls are completed, and their signatures shown", async (it) => {
  await it.click("#new");
  await it.page.keyboard.type("aclrtMemsetAs");
  await it.page.locator(".cm-tooltip-autocomplete li", { hasText: /^aclrtMemsetAsync$/ }).click();
  await it.page.keyboard.type('(p, size(1, ","), ');
  assert.match(await it.code(), /^aclrtMemsetAsync\(p/);
  await it.shows(".signature", "aclError aclrtMemsetAsync(void *devPtr, size_t maxCount");
  await it.shows(".signature strong", "int32_t value");

  await it.paste("import acl\n");
  await it.page.keyboard.type("acl.rt.malloc_h");
  await it.page
    .locator(".cm-tooltip-autocomplete li", { hasText: "acl.rt.malloc_host" })
    .first()
    .click();
  await it.page.keyboard.type("(");
  await it.shows(".signature", "acl.rt.malloc_host(size: int) -> tuple[int, int]");
  await it.shows(".signature strong", "size: int");
});

mainPath("at a person's speed, Enter accepts only a completion that was chosen", async (it) => {
  const { keyboard } = it.page;
  const list = it.page.locator(".cm-tooltip-autocomplete");
  await it.click("#new");
  await keyboard.type("import acl\n", { delay: 180 });
  // Python's names are offered once the check has told the language, and its grammar has come.
  await it.shows(".cm-line span", /^import$/);
  await it.settled();
  await keyboard.type("x = acl", { delay: 180 });
  await list.waitFor();
  await it.page.waitForTimeout(180);
  await keyboard.type("\nacl.rt.set_dev", { delay: 180 });
  await it.shows(".cm-tooltip-autocomplete li", "acl.rt.set_device");
  await keyboard.press("ArrowDown", { delay: 180 });
  await keyboard.press("Enter");
  assert.equal(await it.code(), "import acl\nx = acl\nacl.rt.set_device");
});

scenario("operators and types are completed", async (it) => {
  await it.click("#new");
  for (const name of ["aclrtStream", "aclTensor", "aclnnMatmul", "aclnnSoftmaxGetWorkspaceSize"]) {
    await it.page.keyboard.type(`\n${name.slice(0, -1)}`);
    await it.page.locator(".cm-completionLabel", { hasText: new RegExp(`^${name}$`) }).click();
    assert((await it.code()).endsWith(`\n${name}`));
  }
  await it.page.keyboard.type("(x, ");
  await it.shows(".signature strong", "int64_t dim");
});

scenario("the search for rules finds the names of functions and codes", async (it) => {
  await it.click("#show-rules");
  const found = {
    aclmdlSetDynamicBatchSize: "gear-unknown",
    "acl.rt.synchronize_stream": "capture-sync-stream",
    ACL_ERROR_RT_STREAM_UNJOINED: "capture-unjoined",
  };
  for (const [words, rule] of Object.entries(found)) {
    await it.page.fill("#rules-search", words);
    await it.shows("#rules-body .entry", rule);
    assert(!(await it.texts("#rules-body .entry > code")).includes("init-missing"));
  }
});

scenario("the chip and the language can be chosen", async (it) => {
  await it.example("capture-pair");
  await it.click("#fixed");
  await it.page.selectOption("#chip", "Ascend310B1");
  await it.shows(".finding .rule", "capture-unsupported");

  await it.paste("aclrtStream s;\naclrtCreateStream(&s);\n");
  await it.shows("#verdict", "No misuse found");
  await it.page.selectOption("#language", "acl");
  await it.shows("#verdict", "Not checked");
});

mainPath("a finding leads to its rule's page, its code and its lines", async (it) => {
  await it.example("capture-fork");
  await it.click(".finding .related >> nth=0");
  await it.shows(".cm-chosen", "aclrtStreamWaitEvent(side, fork)");
  await it.click(".finding .code");
  await it.shows("#rules-body", /107025.*Rules that lead to it/s);
  await it.page.keyboard.press("Escape");

  await it.click(".finding .rule");
  await it.shows("#rules-body", /capture-unjoined.*Wrong.*Right/s);
  await it.click("#rules-body figure button >> nth=0");
  await it.shows("#title", "capture-unjoined");
  await it.settled();
  assert.deepEqual(await it.rules(), ["capture-unjoined"]);

  await it.click("#show-rules");
  await it.page.fill("#rules-search", "107027");
  await it.shows("#rules-body", "capture-sync-stream");
  await it.page.fill("#rules-search", "budget");
  await it.click("#rules-body .entry");
  await it.shows("#rules-body td", "hardware");
});
