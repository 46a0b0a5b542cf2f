// The program that runs the book's commands must not let a broken one pass.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { blocksOf, blocksOfPage, pages } from "./commands/blocks.mjs";
import { Reader } from "./commands/reader.mjs";

const fence = (mark, script, prints) => `${prints ? `<!-- prints: ${prints} -->\n` : ""}\`\`\`${mark}\n${script}\n\`\`\`\n`;

/** Serves on a free port, and leaves its URL in the file `url`. */
const SERVER = `node -e 'const server = http.createServer((_, reply) => reply.end("hi")).listen(0, "127.0.0.1", () => {
  const url = "http://127.0.0.1:" + server.address().port;
  fs.writeFileSync("url", url);
  console.log(url);
})'`;
const ASK = `curl -s --noproxy '*' "$(cat url)"`;

/** Each block's problem, or "ok", in the order of the page. */
async function outcomes(page, limits = {}) {
  const cwd = mkdtempSync(join(tmpdir(), "page-"));
  const results = [];
  for await (const result of new Reader({ cwd, env: process.env, ...limits }).follow(blocksOf(page))) results.push(result);
  rmSync(cwd, { recursive: true });
  return results.sort((a, b) => a.block.line - b.block.line).map(({ problem }) => problem ?? "ok");
}

const expect = async (pattern, page, limits) => assert.match((await outcomes(page, limits)).join("; "), pattern, page);

test("every page's blocks are marked rightly", () => {
  for (const page of pages()) assert.doesNotThrow(() => blocksOfPage(page), page);
});

test("a wrong mark is refused", () => {
  const marks = ["sh,manual", "bash", "sh,skip", "sh,watch", "sh,fails", "sh,client"];
  for (const page of [...marks.map((mark) => fence(mark, "true")), "> ```sh\n> true\n> ```\n"]) assert.throws(() => blocksOf(page), page);
});

test("indented and hidden blocks are found", () => {
  const page = `1. Type\n\n   \`\`\`sh\n   one\n   \`\`\`\n\n<!-- By hand\n${fence("sh", "two")}-->\n${fence("text", "three")}`;
  assert.deepEqual(blocksOf(page).map(({ script }) => script), ["one\n", "two\n"]);
});

test("a failure is noticed wherever it hides", async () => {
  for (const script of [
    "false\ntrue",
    "false | cat\ntrue",
    "export A=$(false)",
    "false &",
    "false &\nsleep 0.2\nwait",
    "false & true & wait; true",
    "(false; true) & (true) & wait",
    "(exit 3) & (true) & sleep 0.2",
    "for n in 1 2; do test $n = 2 & done; sleep 0.2",
    "(false & wait)",
    "false & id=$!; wait $id",
    "try() { false; true; }; try",
    "if then",
  ]) {
    await expect(/^status \d/, fence("sh", script));
  }
});

test("what a reader would call success passes", async () => {
  for (const script of [
    "yes | head -1",
    "false || echo expected",
    "if echo a | grep b; then false; fi",
    "sleep 60 & server=$!; sleep 0.1; kill $server; wait",
    "for n in 1 2; do sleep 0.1 & wait; done",
    "sleep 0.1 & id=$!; (true & wait); wait $id; wait",
    "diff <(echo a) <(echo a)",
  ]) {
    await expect(/^ok$/, fence("sh", script));
  }
});

test("a block must end, and so must its jobs", async () => {
  await expect(/^it did not end/, fence("sh", "sleep 60"), { patience: 0.2 });
  await expect(/^a job in the background did not end/, fence("sh", "sleep 60 &"), { grace: 0.2 });
});

test("a block that fails on purpose must fail last, and as it says", async () => {
  await expect(/^ok$/, fence("sh,fails", "echo no\nfalse \\\n  at last", "no"));
  await expect(/^nothing failed/, fence("sh,fails", "echo no", "no"));
  await expect(/^status 1/, fence("sh,fails", "echo no; false\nfalse", "no"));
  await expect(/^status 127/, fence("sh,fails", "no-such-program", "no"));
  await expect(/^it did not print/, fence("sh,fails", "false", "no"));
});

test("a server is up for its clients, and no longer", async () => {
  const page = fence("sh,server", SERVER) + fence("sh", "true") + fence("sh,client", ASK, "hi") + fence("sh", ASK);
  await expect(/^ok; ok; ok; status 7/, page);
});

test("a server must start, and last", async () => {
  await expect(/^status 1.*; its server did not start/, fence("sh,server", "false") + fence("sh,client", "true"));
  await expect(/^it ended before Ctrl-C/, fence("sh,server", "echo http://127.0.0.1:1"));
  const dying = fence("sh,server", `echo $$ >shell\n${SERVER}`) + fence("sh,client", "kill -KILL -- -$(cat shell); sleep 1");
  await expect(/^status SIGKILL/, dying);
});

test("another program's port does not pass for the block's", async (t) => {
  const other = createServer((_, reply) => reply.end()).listen(0, "127.0.0.1");
  t.after(() => other.close());
  await once(other, "listening");
  await expect(/^no URL/, fence("sh,server", `echo http://127.0.0.1:${other.address().port}; sleep 60`), { patience: 1 });
});

test("a watcher must say that it watches, and obey Ctrl-C", async () => {
  await expect(/^ok$/, fence("sh,watch", "sh -c 'echo ready; exec cat'", "ready"));
  await expect(/^it did not print/, fence("sh,watch", "cat", "ready"), { patience: 0.2 });
  await expect(/^Ctrl-C did not end it/, fence("sh,watch", "trap '' INT; echo ready; cat", "ready"), { grace: 0.2 });
});
