import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { input, mainPath, SETUP, scenario } from "./browser";

scenario("calls on a handle from elsewhere are read as part of a C function", async (it) => {
  await it.paste(`${SETUP}aclmdlRICaptureBegin(stream, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL);
aclrtSynchronizeStream(stream);
aclmdlRICaptureEnd(stream, &graph);`);
  await it.shows(".finding", /capture-sync-stream.*107027/s);
});

scenario("a misspelt event or stream does not turn a race green", async (it) => {
  await it.click("#fixed");
  const fixed = await it.code();
  await it.paste(fixed.replace("(compute, uploaded)", "(compute, uplaoded)"));
  await it.shows("#verdict.warning", /Partly checked.*not checked in full: line 15$/);
  await it.shows(".skipped", "did you mean uploaded?");
  await it.paste(fixed.replace("(uploaded, upload)", "(uploaded, uplaod)"));
  await it.shows("#verdict:not(.clean)", "not checked in full: line 14");
  await it.paste(fixed.replace("(compute, uploaded)", "(compute, ready)"));
  assert.deepEqual(await it.rules(), ["race-streams"]);
});

scenario("Auto reads C++ that names its chip, or that prints", async (it) => {
  await it.paste(`//@ soc Ascend310B1
int main() {
${SETUP}aclrtStream s;
aclrtCreateStream(&s);
aclmdlRICaptureBegin(s, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL);
}`);
  assert.deepEqual(await it.rules(), ["capture-unsupported"]);
  await it.paste(`${SETUP}printf("ready\\n");\naclrtDestroyEvent(NULL);`);
  assert.deepEqual([await it.rules(), await it.texts(".problem")], [["null-argument"], []]);
});

scenario("a verdict names the lines that were skipped, and is green only with none", async (it) => {
  const program = (body: string) =>
    `int main() {\n${SETUP}aclrtStream s;\naclrtCreateStream(&s);\n${body}\n}`;
  await it.paste(program(""));
  await it.shows("#verdict.clean", /in 3 calls$/);
  const reasons = {
    "Launch(s);": "out of sight",
    '#include "mine.h"': "mine.h was not found",
    "return 0; aclrtSynchronizeStream(s);": "not reached",
    'uint32_t id; aclmdlLoadFromFile("net.om", &id);': "a file is unknown",
    "aclblasSomethingNew(1);": "not modelled",
  };
  for (const [body, reason] of Object.entries(reasons)) {
    await it.paste(program(body));
    await it.shows("#verdict.warning", /not checked in full: line 6$/);
    await it.shows(".skipped .place", reason);
  }
});

mainPath("a fix is applied with its button, and can be undone", async (it) => {
  const broken = await it.code();
  await it.click(".finding .apply");
  await it.shows("#verdict.clean", "No misuse found");
  await it.shows(".cm-fixed", "aclrtStreamWaitEvent(compute, done");
  await it.page.locator(".cm-content").press("ControlOrMeta+z");
  await it.shows(".finding .rule", "race-streams");
  assert.equal(await it.code(), broken);

  await it.paste(input("loop.py"));
  await it.click(".finding .apply");
  assert.deepEqual(await it.rules(), []);
});

scenario("the wrong program of a rule's page comes with the files that it names", async (it) => {
  const { files, cases } = JSON.parse(readFileSync("generated/cases.data", "utf8"));
  const rules = (cases as { name: string; text: string }[])
    .filter(({ text }) => Object.keys(files).some((name) => text.includes(`"${name}"`)))
    .flatMap(({ name }) => /^rules\/(.+)\/wrong/.exec(name)?.[1] ?? []);
  assert(rules.includes("gear-unknown"));
  for (const rule of rules) {
    await it.page.click("#show-rules");
    await it.page.fill("#rules-search", rule);
    await it.page.locator(".entry > code", { hasText: new RegExp(`^${rule}$`) }).click();
    await it.page.click("#rules-body figure button >> nth=0");
    await it.shows("#title", rule);
    await it.settled();
    assert((await it.rules()).includes(rule), rule);
  }
});
