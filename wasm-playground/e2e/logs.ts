import assert from "node:assert/strict";
import { mainPath, type Playground, SETUP, scenario } from "./browser";

const FAILURE = "[ERROR] aclrtMemcpy failed, error code is 107002\n";
const CHATTER = "[INFO] RUNTIME(7,app):2026-01-01-10:00:00.000.000 [api.cc:1] a task was queued\n";

mainPath("the log box finds the cause, and says so when it finds nothing", async (it) => {
  await it.click("#log-tab");
  await it.click("#log-sample");
  await it.shows(".failure >> nth=0", /likely cause.*107027/s);
  await it.page.locator(".failure .rule", { hasText: "capture-sync-stream" }).first().click();
  await it.shows("#rules-body h3", "capture-sync-stream");
  await it.page.keyboard.press("Escape");

  await it.page.fill("#log-text", "107002");
  await it.shows("#log-result", "ACL_ERROR_RT_CONTEXT_NULL");
  await it.page.fill("#log-text", "all is well");
  await it.shows("#log-result", "no AscendCL return code");
});

scenario("a bare code is a card, however it is written", async (it) => {
  await it.click("#log-tab");
  for (const code of ["107002", "0x1A1FA", "ACL_ERROR_RT_CONTEXT_NULL"]) {
    await it.page.fill("#log-text", code);
    await it.shows(".failure .quote", code);
    await it.shows(".failure", /107002.*Means.*Fix.*Rules/s);
  }
  await it.page.fill("#log-text", "aclrtMemcpy");
  await it.shows("#log-result", "aclguard checks this function");
});

scenario("a file is a log by its content, also with NUL bytes or in UTF-16", async (it) => {
  const program = await it.code();
  const files = {
    "console.txt": `${CHATTER}${"\0".repeat(5000)}${FAILURE}`,
    "plog.log.1": Buffer.from(`\ufeff${CHATTER}${FAILURE}`, "utf16le"),
  };
  for (const [name, content] of Object.entries(files)) {
    await it.page.locator("#log-tab").click();
    await it.page.fill("#log-text", "");
    await it.page.locator(".failure").waitFor({ state: "detached" });
    await it.pick({ [name]: content });
    await it.shows(".failure", /line 2.*aclrtMemcpy.*107002/s);
    assert.equal(await it.code(), program);
  }
  await it.pick({ "calls.txt": `${SETUP}aclrtDestroyEvent(NULL); // error code is 100000` });
  await it.shows(".finding .rule", "null-argument");
});

scenario("a log that is pasted into the editor is explained, and the text stays", async (it) => {
  const mine = `${SETUP}printf("aclrtMemcpy failed, error code is 107002");\n`;
  await it.paste(mine);
  assert.equal(await it.code(), mine);
  await it.paste(CHATTER + FAILURE);
  await it.shows(".failure:visible", "107002");
  assert.equal(await it.code(), mine);
  await it.click(".notice .link");
  assert.equal(await it.code(), CHATTER + FAILURE);

  await it.paste(SETUP);
  await it.append("// ");
  await it.pasteInto(".cm-content", "107002");
  assert.equal(await it.code(), `${SETUP}// 107002`);
});

scenario("a log of 10 MB is read whole, and only its start is laid out", async (it) => {
  const rounds = Math.ceil(10_000_000 / CHATTER.length);
  const log = CHATTER.repeat(rounds) + FAILURE;
  const ways: ((it: Playground) => Promise<void>)[] = [
    (it) => it.pick({ "large.txt": log }),
    (it) => it.pasteInto("#log-text", log),
    (it) => it.paste(log),
  ];
  const program = await it.code();
  for (const give of ways) {
    await give(it);
    await it.shows(".failure", `line ${rounds + 1}`);
    assert((await it.page.inputValue("#log-text")).length < 100_000);
    await it.click("#log-clear");
    await it.page.locator(".failure").waitFor({ state: "detached" });
  }
  assert.equal(await it.code(), program);
});
