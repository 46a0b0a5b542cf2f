// Whether a block's server is really there.
import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { connect } from "node:net";

/** What `look` returns, or nothing if the process that it looks at has just ended. */
function ifAlive(look) {
  try {
    return look();
  } catch {
    return [];
  }
}

/** The TCP ports on which the processes of a group listen. */
function portsOf(group) {
  const isMember = (id) => readFileSync(`/proc/${id}/stat`, "utf8").split(") ").at(-1).split(" ")[2] === String(group);
  const filesOf = (id) => readdirSync(`/proc/${id}/fd`).flatMap((fd) => ifAlive(() => readlinkSync(`/proc/${id}/fd/${fd}`)));
  const files = readdirSync("/proc").flatMap((id) => ifAlive(() => (isMember(id) ? filesOf(id) : [])));
  const sockets = ["tcp", "tcp6"].flatMap((table) => ifAlive(() => readFileSync(`/proc/net/${table}`, "utf8").split("\n")));
  return sockets
    .map((row) => row.trim().split(/\s+/))
    .filter(({ 3: state, 9: inode }) => state === "0A" && files.includes(`socket:[${inode}]`))
    .map(([, local]) => parseInt(local.split(":")[1], 16));
}

function answers(host, port) {
  const socket = connect({ host, port, timeout: 20_000 });
  socket.write("GET / HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n");
  const answer = new Promise((resolve) => {
    socket.on("data", () => resolve(true));
    for (const event of ["error", "close", "timeout"]) socket.on(event, () => resolve(false));
  });
  return answer.finally(() => socket.end().unref());
}

/** Whether the block has printed a loopback address, listens there itself, and answers. */
export async function isServing(terminal) {
  for (const [, host, port] of terminal.printed.matchAll(/(127\.0\.0\.1|localhost):(\d+)/g)) {
    if (portsOf(terminal.group).includes(Number(port)) && (await answers(host, Number(port)))) return true;
  }
  return false;
}
