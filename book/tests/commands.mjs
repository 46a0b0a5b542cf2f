// Runs the command blocks of the README and the book: of every page, or of those whose path
// contains one of the arguments. With SHOW_OUTPUT=1 it also prints what the blocks that pass print.
import { blocksOfPage, pages } from "./commands/blocks.mjs";
import { Checkout } from "./commands/checkout.mjs";
import { Reader } from "./commands/reader.mjs";

const names = process.argv.slice(2);
const unknown = names.find((name) => !pages().some((page) => page.includes(name)));
if (unknown) {
  console.error(`No page is called ${unknown}.`);
  process.exit(2);
}

const checkout = new Checkout();
const reader = new Reader(checkout);
process.on("exit", () => {
  reader.leave();
  checkout.stopDatabase();
});
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => process.exit(130));

const counts = { ok: 0, FAILED: 0, skipped: 0 };
for (const page of pages().filter((page) => names.length === 0 || names.some((name) => page.includes(name)))) {
  const blocks = blocksOfPage(page);
  if (blocks.length > 0) checkout.reset();
  for await (const { block, seconds = 0, printed = "", problem } of reader.follow(blocks)) {
    const word = problem ? "FAILED" : block.is("skip") ? "skipped" : "ok";
    counts[word]++;
    console.log(`${word.padEnd(7)} ${seconds.toFixed(0).padStart(3)} s  ${page}:${block.line}  ${block.skip ?? block.script.split("\n")[0]}`);
    if (problem || process.env.SHOW_OUTPUT) console.log(`${printed.slice(-10_000)}\n${problem ?? ""}`.replaceAll(/^/gm, "    "));
  }
}
console.log(`${counts.ok} passed, ${counts.FAILED} failed, ${counts.skipped} skipped`);
process.exitCode = counts.FAILED > 0 ? 1 : 0;
