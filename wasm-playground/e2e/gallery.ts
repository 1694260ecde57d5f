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
    const [verdict] = await it.texts("#verdict strong");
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
});
