import assert from "node:assert/strict";
import { readGallery } from "../tools/gallery";
import { mainPath, Playground, SETUP, scenario } from "./browser";

/** As the first release stored them. Never change these. */
const FORMAT_1 = `[{"text":"import acl\\n# 草稿 😀\\nacl.rt.destroy_event(0)\\n","language":"python","chip":"Ascend310P3","id":"1-2","saved":1790000000000},{"text":"// older","language":"auto","chip":"","id":"3-4","saved":1780000000000}]`;

async function newTab(it: Playground): Promise<Playground> {
  const tab = new Playground(await it.page.context().newPage());
  await tab.open();
  return tab;
}

scenario("drafts of format 1 open whole, and can be edited and deleted", async (first) => {
  await first.page.evaluate((list) => localStorage.setItem("aclguard.drafts.v1", list), FORMAT_1);
  const it = await newTab(first);
  const { text } = JSON.parse(FORMAT_1)[0];
  assert.deepEqual(
    [await it.code(), await it.page.inputValue("#language"), await it.page.inputValue("#chip")],
    [text, "python", "Ascend310P3"],
  );
  await it.append("# more");
  assert.deepEqual(await it.drafts(), ["import acl", "// older"]);
  await it.page.close();

  assert.deepEqual(await first.drafts(), ["import acl", "// older"]);
  for (const answer of ["dismiss", "accept"] as const) {
    first.onDialog = (dialog) => dialog[answer]();
    await first.page.click('[aria-label="Delete // older"]');
  }
  await first.reload();
  assert.deepEqual(await first.drafts(), ["import acl"]);
  await first.click('.tile[data-id="draft"]');
  assert.equal(await first.code(), `${text}# more`);
});

scenario("two tabs never overwrite each other's text", async (one) => {
  await one.paste("// start");
  await one.reload();
  const two = await newTab(one);
  assert.equal(await two.code(), "// start");
  await two.paste("// two");
  await one.shows(".notice", "Both texts are kept");
  await one.append(" one");
  for (const [tab, text] of [
    [one, "// start one"],
    [two, "// two"],
  ] as const) {
    await tab.reload();
    assert.equal(await tab.code(), text);
  }
  assert.deepEqual((await two.drafts()).sort(), ["// start one", "// two"]);
});

scenario("no number of edited examples pushes out the user's own", async (it) => {
  await it.paste("// my own");
  for (const { id } of readGallery().slice(1, 14)) {
    await it.example(id);
    await it.append("\n");
  }
  const drafts = await it.drafts();
  assert.deepEqual([drafts.length, drafts.at(-1)], [14, "// my own"]);
});

mainPath("a reload shows what was open", async (it) => {
  await it.paste("// my own");
  await it.reload();
  assert.equal(await it.code(), "// my own");
  await it.example("deadlock");
  await it.click("#fixed");
  const fixed = await it.code();
  await it.reload();
  assert.equal(await it.code(), fixed);
  await it.shows('#variants [aria-pressed="true"]', "Fixed");
  await it.click("#new");
  await it.reload();
  await it.shows("#verdict", "No AscendCL call found");
  assert.deepEqual(await it.drafts(), ["// my own"]);
});

scenario(
  "with storage refused, a draft outlasts opened files, and leaving asks first",
  async (it) => {
    await it.page.addInitScript(() => {
      for (const area of ["localStorage", "sessionStorage"]) {
        Object.defineProperty(window, area, {
          get() {
            throw new DOMException("refused", "SecurityError");
          },
        });
      }
    });
    await it.reload();
    await it.paste("// mine");
    await it.page.locator("#unsaved").waitFor();
    for (const name of ["a.acl", "b.acl"]) {
      await it.pick({ [name]: SETUP });
      await it.shows("#title", name);
    }
    const asked = new Promise((resolve) => {
      it.onDialog = (dialog) => dialog.dismiss().then(() => resolve(dialog.type()));
    });
    await it.page.close({ runBeforeUnload: true });
    assert.equal(await asked, "beforeunload");
    assert.deepEqual(await it.drafts(), ["// mine"]);
    await it.click('.tile[data-id="draft"]');
    assert.equal(await it.code(), "// mine");
  },
);

scenario("damaged storage is ignored", async (it) => {
  await it.page.addInitScript(() => {
    localStorage.setItem("aclguard.drafts.v1", '[{"text":7},null');
    localStorage.setItem("aclguard.draft.v2.1", '{"id":"1","saved":1,"program":{"files":[null]}}');
    sessionStorage.setItem("aclguard.open", '{"work":7,"draft":[]}');
  });
  await it.reload();
  assert.deepEqual([await it.rules(), await it.drafts()], [["race-streams"], []]);
});
