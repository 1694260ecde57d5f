import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { SETUP, scenario } from "./browser";

scenario("a file opens however it was saved, and a binary one is refused", async (it) => {
  const text = `${SETUP}// 设备\naclrtDestroyEvent(NULL);\n`;
  const [before = "", behind = ""] = text.split("设备");
  const saved = {
    "utf-16.acl": Buffer.from(`\ufeff${text.replaceAll("\n", "\r\n")}`, "utf16le"),
    "bom.acl": Buffer.from(`\ufeff${text}`),
    "gbk.acl": Buffer.concat([
      Buffer.from(before),
      Buffer.from("c9e8b1b8", "hex"),
      Buffer.from(behind),
    ]),
  };
  for (const [name, bytes] of Object.entries(saved)) {
    await it.pick({ [name]: bytes });
    await it.shows("#title", name);
    await it.settled();
    assert.deepEqual([await it.code(), await it.rules()], [text, ["null-argument"]]);
  }
  await it.pick({ "a.so": Buffer.from("7f454c4602010100", "hex") });
  await it.shows(".notice.problem", /a\.so cannot be opened.*binary file/);
  assert.equal(await it.code(), text);
});

scenario("a dropped program replaces the text, and a dropped log is explained", async (it) => {
  const drop = async (name: string, text: string) => {
    const dataTransfer = await it.page.evaluateHandle(
      ({ name, text }) => {
        const transfer = new DataTransfer();
        transfer.items.add(new File([text], name));
        return transfer;
      },
      { name, text },
    );
    await it.page.dispatchEvent(".cm-content", "drop", { dataTransfer });
  };
  const script = "import acl\nacl.rt.destroy_event(0)\n";
  await drop("tool.py", script);
  await it.shows(".finding .rule", "null-argument");
  await drop("run.log", "aclrtMemcpy failed, error code is 107002");
  await it.shows(".failure", "107002");
  assert.equal(await it.code(), script);
});

scenario("an attached model is the one that the program loads", async (it) => {
  const { files } = JSON.parse(readFileSync("generated/cases.data", "utf8"));
  await it.paste(`${SETUP}aclmdlLoadFromFile("models/net.om", &model);`);
  await it.shows("#verdict", /Partly checked.*line 3/);
  await it.pick({ "net.om": Buffer.from(files["for-310p.om"]) });
  await it.shows(".finding .rule", "load-wrong-soc");
  await it.click("#attached button");
  await it.shows("#verdict", /Partly checked.*line 3/);
});

/** As `aclguard run --trace` writes it, with two threads and a program that was killed. */
const TRACE = `//@ aclguard 1
//@ trace
//@ soc Ascend910B1
//@ devices 2
//@ run-mode host
//@ site "src/app.c" 3  // in main
aclInit(NULL);  //= 0
aclrtSetDevice(0);  //= 0
aclrtCreateStream(&stream1);  //= 0
aclrtCreateStream(&stream2);  //= 0
aclrtMalloc(&memory1, 64, 0);  //= 0
aclrtMallocHost(&pinned1, 64);  //= 0
aclrtMemcpyAsync(memory1, 64, pinned1, 64, ACL_MEMCPY_HOST_TO_DEVICE, stream1);  //= ?
//@ thread 2
aclrtSetDevice(0);  //= 0
//@ thread 1
//@ return 0
//@ site "src/<b>fill.c" 83  // in fill
aclrtMemsetAsync(memory1, 64, 0, 64, stream2);  //= 0
aclrtSynchronizeStre`;

scenario("a trace opens, and its findings name the program's own source", async (it) => {
  await it.pick({ "run.acl": TRACE });
  await it.shows("#verdict", "1 error in 9 calls");
  await it.settled();
  assert.deepEqual(await it.texts(".finding .elsewhere"), ["src/<b>fill.c:83"]);
  assert.deepEqual(await it.texts(".finding .place .number"), ["13", "19"]);
  assert.deepEqual(await it.texts(".lane title"), ["thread 1", "thread 2", "stream1", "stream2"]);
  assert.equal(await it.page.locator(".edge.race").count(), 1);
});
