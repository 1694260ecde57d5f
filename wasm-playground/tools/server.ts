// Serves `dist` on localhost, as any static host would.

import { readFile } from "node:fs/promises";
import { createServer, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { extname } from "node:path";

const TYPES = new Map([
  [".html", "text/html; charset=utf-8"],
  [".js", "text/javascript"],
  [".css", "text/css"],
  [".svg", "image/svg+xml"],
  [".wasm", "application/wasm"],
]);

/** `folder` is the path under which the site appears, with a slash at both ends. */
export function serve(port: number, folder: string): Promise<{ server: Server; address: string }> {
  const server = createServer(async (request, response) => {
    const path = (request.url ?? "").split("?")[0] ?? "";
    const name = path.startsWith(folder) ? path.slice(folder.length) || "index.html" : "";
    // The site is flat, so no name with a slash is one of its files.
    const body = /^[\w.-]+$/.test(name) && (await readFile(`dist/${name}`).catch(() => undefined));
    const type = TYPES.get(extname(name)) ?? "application/octet-stream";
    if (body) response.writeHead(200, { "content-type": type }).end(body);
    else response.writeHead(404).end("not found");
  });
  return new Promise((resolve, reject) => {
    server.once("error", reject).listen(port, "127.0.0.1", () => {
      resolve({
        server,
        address: `http://127.0.0.1:${(server.address() as AddressInfo).port}${folder}`,
      });
    });
  });
}
