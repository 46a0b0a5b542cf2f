// Finds the command blocks of a page. book/README.md describes their marks.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../../..", import.meta.url));

const FENCE = /^(?: *<!-- (prints|skip): ([^\n]+?) -->\n)?( *)(```+)([^\n`]*)\n(.*?)^\3\4$/gms;
const MARKS = ["sh", "sh,server", "sh,client", "sh,watch", "sh,fails", "sh,client,fails", "sh,skip"];
const SHELL = /^(sh|bash|shell|console|zsh)\b/;

/** Every page whose commands are run, as a path from the top of the repository. */
export function pages() {
  const chapters = readdirSync(join(ROOT, "chapters"), { recursive: true }).filter((name) => name.endsWith(".md"));
  return ["README.md", ...chapters.sort().map((name) => `chapters/${name}`)];
}

export const blocksOfPage = (page) => blocksOf(readFileSync(join(ROOT, page), "utf8"));

/** Throws if a block is marked wrongly, since it would then be left out or run as something else. */
export function blocksOf(markdown) {
  const blocks = [];
  for (const { 1: comment, 2: text, 3: indent, 5: mark, 6: body, index } of markdown.matchAll(FENCE)) {
    if (!SHELL.test(mark)) continue;
    const line = markdown.slice(0, index).split("\n").length + (comment ? 1 : 0);
    const is = (word) => mark.split(",").includes(word);
    const refuse = (problem) => {
      throw new Error(`line ${line}: \`${mark}\` ${problem}; see book/README.md`);
    };
    if (!MARKS.includes(mark)) refuse("is not a mark");
    if (is("skip") !== (comment === "skip")) refuse("and its `skip:` comment do not agree");
    if ((is("watch") || is("fails")) && comment !== "prints") refuse("needs a `prints:` comment");
    if (is("client") && !blocks.some((block) => block.is("server"))) refuse("follows no server");
    blocks.push({ line, is, [comment]: text, script: body.replaceAll(new RegExp(`^${indent}`, "gm"), "") });
  }
  if (/(```|~~~) *(sh|bash)\b/.test(markdown.replace(FENCE, ""))) throw new Error("a block is quoted, or its fences do not match");
  return blocks;
}
