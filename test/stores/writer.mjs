// Usage: node writer.mjs LOCATION CONVERSATION_ID WRITE_COUNT
// Prints a line before it opens the store, for each acknowledged write, and for each lease that it acquires.
import { writeSync } from "node:fs";
import { openStore } from "../../src/stores/open.ts";

const [location, id, writeCount] = process.argv.slice(2);
writeSync(1, "opening\n");
const store = await openStore(location);

for (let n = 0; n < Number(writeCount); n++) {
  const value = `${n} `.repeat(1 + ((n * 7919) % 20_000));
  const records = ["a", "b", "c"].map((part) => ({ key: `${id}:${n}:${part}`, value, bytes: value.length }));
  try {
    if (await store.note(`lease:${n}`, id, { ttlMs: 600_000, ifAbsent: true })) writeSync(1, `acquired ${n}\n`);
    await store.put(id, records);
    writeSync(1, `put ${n}\n`);
    await store.put(`${id}-temporary`, [{ key: `${id}-temporary`, value, bytes: value.length }]);
    await store.delete(`${id}-temporary`);
  } catch (error) {
    writeSync(1, `${error.name} ${n} ${error.message}\n`);
  }
}
await store.close();
