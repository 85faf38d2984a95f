import type { Writable } from "node:stream";
import { Command, Redis, type RedisValue } from "ioredis";

/** ioredis copies a command's arguments into one buffer, which blocks the event loop for a large fold. This does not. */
class UnbufferedCommand extends Command {
  /** Writes all but the end of the command to `socket`. ioredis writes the returned text directly afterwards. */
  override toWritable(socket: Writable): string {
    const args = [this.name, ...this.args] as (string | Buffer)[];
    let text = `*${args.length}\r\n`;
    socket.cork();
    for (const arg of args) {
      text += `$${Buffer.byteLength(arg)}\r\n`;
      if (typeof arg === "string") text += `${arg}\r\n`;
      else {
        socket.write(text);
        socket.write(arg);
        text = "\r\n";
      }
    }
    process.nextTick(() => socket.uncork());
    return text;
  }
}

export async function runRedisScript(
  client: Redis,
  script: string,
  keys: string[],
  args: RedisValue[],
): Promise<unknown> {
  const commandArgs = [script, keys.length, ...keys, ...args];
  // The caller's client may be from another installation of ioredis, which has an incompatible `Command`.
  if (!((client as unknown) instanceof Redis)) return client.call("eval", commandArgs);
  const options = { keyPrefix: client.options.keyPrefix ?? "", replyEncoding: "utf8" } as const;
  return client.sendCommand(new UnbufferedCommand("eval", commandArgs, options));
}
