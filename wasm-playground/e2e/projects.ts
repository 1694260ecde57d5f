import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { resolve } from "node:path";
import { input, mainPath, type Playground, SETUP, scenario } from "./browser";

const FOLDER = "e2e/inputs/project";
const [HEADER, MAIN] = [input("project/include/common.h"), input("project/src/main.cpp")];

async function assertProject(it: Playground, header: string, main: string): Promise<void> {
  await it.shows("#files", header);
  await it.settled();
  assert.deepEqual(await it.rules(), ["free-in-flight"]);
  await it.click(".finding .own");
  await it.shows('#files [aria-current="true"]', header);
  await it.shows(".cm-chosen", "aclrtFree(buffer)");
  assert.deepEqual(await it.texts(".cm-lintRange-error"), ["aclrtFree"]);
  await it.click(".finding .related >> nth=0");
  await it.shows('#files [aria-current="true"]', main);
  await it.shows(".cm-chosen", "aclrtMemsetAsync");
  assert.deepEqual(await it.texts(".cm-lintRange-error"), []);
}

mainPath("several files are one program, and findings lead to their file", async (it) => {
  await it.page.setInputFiles("#file-picker", [
    `${FOLDER}/include/common.h`,
    `${FOLDER}/src/main.cpp`,
  ]);
  await assertProject(it, "common.h", "main.cpp");
  await it.click('#files [data-file="common.h"]');
  await it.append("// mine");
  await it.click(".finding .apply");
  await it.shows(".cm-fixed", "aclrtSynchronizeStream(stream)");
  assert.deepEqual(await it.rules(), []);
  await it.reload();
  await it.shows('#files [aria-current="true"]', "main.cpp");
  await it.click('#files [data-file="common.h"]');
  assert.equal(await it.code(), `${HEADER}// mine`);
});

scenario("a folder is picked or dropped, and what is left out is named", async (it) => {
  const drop = async () => {
    const devtools = await it.page.context().newCDPSession(it.page);
    const data = { items: [], files: [resolve(FOLDER)], dragOperationsMask: 1 };
    for (const type of ["dragEnter", "dragOver", "drop"] as const) {
      await devtools.send("Input.dispatchDragEvent", { type, x: 300, y: 300, data });
    }
  };
  for (const give of [drop, () => it.page.setInputFiles("#folder-picker", FOLDER)]) {
    await it.click("#new");
    await give();
    await it.shows(".notice", /Left out.*: CMakeLists\.txt\./);
    await assertProject(it, "include/common.h", "src/main.cpp");
    assert.deepEqual(await it.texts("#title, #attached li"), ["project", "acl.json×"]);
  }
});

scenario("a header that the open program lacks joins it", async (it) => {
  await it.paste(MAIN);
  await it.shows(".skipped", "common.h was not found");
  await it.pick({ "common.h": HEADER });
  await assertProject(it, "common.h", "main.cpp");
});

scenario("Python modules and notebooks are one program, and .acl files are not", async (it) => {
  const cells = [{ cell_type: "code", source: ["from helper import drop\n", "drop(0)\n"] }];
  await it.pick({
    "helper.py": "import acl\ndef drop(event):\n    acl.rt.destroy_event(event)\n",
    "run.ipynb": JSON.stringify({ cells }, null, 1),
  });
  await it.shows(".finding", /null-argument.*helper\.py.*run\.ipynb/s);
  await it.pick({ "a.acl": SETUP, "b.acl": SETUP });
  await it.shows(".notice", /Left out.*b\.acl/);
  assert.deepEqual(await it.texts("#title, #files li"), ["a.acl"]);
});

scenario("a link holds all files and small attachments, and names the others", async (it) => {
  await it.pick({
    "common.h": HEADER,
    "main.cpp": MAIN,
    "acl.json": "{",
    "big.om": randomBytes(200_000),
  });
  await it.shows(".notice.problem", "big.om is attached, but");
  await it.settled();
  const rules = await it.rules();
  assert(
    rules.some((rule) => rule.startsWith("init-config")),
    `${rules}`,
  );
  const fragment = await it.share();
  await it.shows(".notice", "It leaves out big.om");

  await it.example("deadlock");
  await it.open(fragment);
  await it.shows(".notice", "This link does not hold big.om");
  await it.settled();
  assert.deepEqual(await it.rules(), rules);
  assert.deepEqual(await it.texts("#attached li"), ["acl.json×", "big.omnot kept: open it again×"]);
  assert.equal(await it.page.locator("#files li").count(), 2);
});
