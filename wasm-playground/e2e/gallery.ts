import assert from "node:assert/strict";
import { readGallery } from "../tools/gallery";
import { scenario } from "./browser";

const NAMES = { cpp: "C / C++", python: "Python", acl: ".acl" };

scenario("every example breaks its rule, and its fix draws nothing", async (it) => {
  const [found, wanted] = [[] as string[], [] as string[]];
  for (const { id, rule, language } of readGallery()) {
    await it.example(id);
    const [rules, [detected]] = [await it.rules(), await it.texts("#automatic")];
    await it.click("#fixed");
    // Some examples load a model, or take a value, that they do not show.
    const verdict = /No misuse found/.exec((await it.texts("#verdict")).join());
    found.push(
      `${id}: ${detected}, ${rules.includes(rule) ? rule : rules}; fixed: ${verdict}${await it.rules()}`,
    );
    wanted.push(`${id}: Auto (${NAMES[language]}), ${rule}; fixed: No misuse found`);
  }
  assert(found.length > 0);
  assert.deepEqual(found, wanted);
});

scenario("the fixed version shows what changed", async (it) => {
  await it.click("#fixed");
  assert.deepEqual(await it.texts(".cm-fixed"), [
    "aclrtCreateEvent(&uploaded);",
    "aclrtRecordEvent(uploaded, upload);",
    "aclrtStreamWaitEvent(compute, uploaded);",
    "aclrtDestroyEvent(uploaded);",
  ]);
  await it.shows("#verdict.clean", "No misuse found");
});

scenario("an edited example keeps its switch, and each version its edits", async (it) => {
  await it.example("capture-pair");
  const broken = await it.code();
  await it.append("// mine");
  await it.shows("#title", "(edited)");
  await it.click("#fixed");
  assert.deepEqual(await it.rules(), []);
  await it.click("#broken");
  assert.equal(await it.code(), `${broken}// mine`);
  await it.click("#broken");
  assert.equal(await it.code(), broken);
  await it.click(".notice .link");
  assert.equal(await it.code(), `${broken}// mine`);

  await it.paste("// another program");
  await it.shows("#title", "Your draft");
  assert(await it.page.isHidden("#variants"));
});
