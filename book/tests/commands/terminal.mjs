// One block, running in a shell of its own.
import { spawn } from "node:child_process";
import { closeSync, existsSync, mkdtempSync, openSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { stripVTControlCharacters } from "node:util";

const PRELUDE = fileURLToPath(new URL("prelude.bash", import.meta.url));

export class Terminal {
  #folder = mkdtempSync(join(tmpdir(), "block-"));
  #file = (name) => join(this.#folder, name);
  #shell;
  /** The shell's exit status or the name of its signal, once it has ended. */
  status;

  constructor(script, { cwd, env }) {
    writeFileSync(this.#file("block"), script);
    writeFileSync(this.#file("failures"), "");
    const output = openSync(this.#file("output"), "a");
    this.#shell = spawn("bash", [this.#file("block")], {
      cwd,
      env: { ...env, BASH_ENV: PRELUDE, BLOCK_FAILURES: this.#file("failures") },
      // A process group of its own, so that Ctrl-C reaches all that the block started.
      detached: true,
      stdio: ["pipe", output, output],
    });
    closeSync(output);
    this.#shell.on("exit", (code, signal) => (this.status = code ?? signal));
  }

  get group() {
    return this.#shell.pid;
  }

  get hasEnded() {
    return this.status !== undefined;
  }

  /** Whether the last command is over. Jobs in the background may not be. */
  get isAllTyped() {
    return this.hasEnded || existsSync(this.#file("failures.typed"));
  }

  get printed() {
    return stripVTControlCharacters(readFileSync(this.#file("output"), "utf8"));
  }

  /** What the prelude has noted, earliest first. */
  get failures() {
    const lines = readFileSync(this.#file("failures"), "utf8").matchAll(/^(\d+) (\d+) (.*)$/gm);
    return [...lines].map(([, line, status, command]) => ({ line: Number(line), status: Number(status), command }));
  }

  /** Waits for a condition, or throws `complaint`. */
  async until(condition, seconds, complaint) {
    for (const deadline = Date.now() + seconds * 1000; !(await condition()); await sleep(20)) {
      if (Date.now() > deadline) throw new Error(`${complaint} within ${seconds} s`);
    }
  }

  signal(name) {
    try {
      process.kill(-this.group, name);
    } catch (error) {
      if (error.code !== "ESRCH") throw error;
    }
  }

  close() {
    this.signal("SIGKILL");
    this.#shell.stdin.destroy();
    rmSync(this.#folder, { recursive: true, force: true });
  }
}
