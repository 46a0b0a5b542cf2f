// Follows a page's blocks as a reader would, and judges each by its mark.
import { isServing } from "./listening.mjs";
import { Terminal } from "./terminal.mjs";

export class Reader {
  #open = new Set();

  /** `patience` is the seconds that a block may take, and `grace` those that it gets to stop in. */
  constructor({ cwd, env, patience = 900, grace = 30 }) {
    Object.assign(this, { cwd, env, patience, grace });
  }

  /** Yields `{ block, seconds, printed, problem }` for each block. A server's comes when it has stopped. */
  async *follow(blocks) {
    let server;
    for (const [index, block] of blocks.entries()) {
      if (block.is("skip")) {
        yield { block };
      } else if (block.is("server")) {
        server = await this.#begin(block);
      } else if (block.is("client") && server.problem) {
        yield { block, problem: "its server did not start" };
      } else {
        yield await this.#end(await this.#begin(block));
      }
      const next = blocks.slice(index + 1).find((later) => later.is("client") || later.is("server"));
      if (server && !next?.is("client")) {
        yield await this.#end(server);
        server = undefined;
      }
    }
  }

  /** Ends whatever is still running. */
  leave() {
    this.#open.forEach((terminal) => terminal.close());
  }

  /** Returns when the block has ended or, if it is one that runs on, has started. */
  async #begin(block) {
    const [start, terminal] = [Date.now(), new Terminal(block.script, this)];
    this.#open.add(terminal);
    const problem = await problemOf(runsOn(block) ? this.#awaitStart(block, terminal) : this.#awaitEnd(block, terminal));
    return { block, terminal, problem, seconds: (Date.now() - start) / 1000 };
  }

  async #end({ block, terminal, problem, seconds }) {
    if (runsOn(block)) problem ??= await problemOf(this.#pressCtrlC(terminal));
    const { printed } = terminal;
    terminal.close();
    this.#open.delete(terminal);
    return { block, seconds, printed, problem };
  }

  async #awaitEnd(block, terminal) {
    await terminal.until(() => terminal.isAllTyped, this.patience, "it did not end");
    await terminal.until(() => terminal.hasEnded, this.grace, "a job in the background did not end");
    if (block.is("fails")) expectLastToFail(block, terminal);
    else expectSuccess(terminal);
    if (!hasPrinted(block, terminal)) throw new Error(`it did not print: ${block.prints}`);
  }

  async #awaitStart(block, terminal) {
    const hasStarted = async () => hasPrinted(block, terminal) && (block.is("watch") || (await isServing(terminal)));
    const complaint = block.is("watch") ? `it did not print "${block.prints}"` : "no URL that it printed answered";
    await terminal.until(async () => terminal.isAllTyped || (await hasStarted()), this.patience, complaint);
    expectRunning(terminal);
  }

  async #pressCtrlC(terminal) {
    expectRunning(terminal);
    terminal.signal("SIGINT");
    await terminal.until(() => terminal.hasEnded, this.grace, "Ctrl-C did not end it");
    expectSuccess(terminal, [0, 130, "SIGINT"]);
  }
}

const runsOn = (block) => block.is("server") || block.is("watch");
const hasPrinted = (block, terminal) => terminal.printed.includes(block.prints ?? "");
const problemOf = (attempt) => attempt.then(() => undefined, (error) => error.message);

function expectSuccess(terminal, statuses = [0]) {
  const failure = terminal.failures.find(({ status }) => !statuses.includes(status));
  if (failure) throw new Error(`status ${failure.status} from ${failure.command}`);
  // The prelude lets a broken pipe pass, but as the last command's status it is the shell's too.
  if (![...statuses, 141].includes(terminal.status)) throw new Error(`status ${terminal.status}`);
}

function expectRunning(terminal) {
  if (!terminal.isAllTyped && terminal.failures.length === 0) return;
  expectSuccess(terminal, [0, undefined]);
  throw new Error("it ended before Ctrl-C");
}

function expectLastToFail(block, terminal) {
  const lines = block.script.trimEnd().split("\n");
  // Counted from 1. The lines of one command end in a backslash or a pipe.
  const lastBegins = lines.slice(0, -1).findLastIndex((line) => !/[\\|]$/.test(line)) + 2;
  const [failure] = terminal.failures;
  if (!failure) throw new Error("nothing failed");
  // 126 and 127 mean that the command could not even be run.
  if (failure.line < lastBegins || [126, 127].includes(failure.status)) expectSuccess(terminal);
}
