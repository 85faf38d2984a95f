// Usage: node reopening-writer.mjs DIRECTORY CONVERSATION_ID OPEN_COUNT WRITES_PER_OPEN
// Opens the disk store, writes and closes it in a loop. Any error ends the process with a nonzero exit code.
import { createDiskStore } from "../../src/stores/disk.ts";

const [path, id, openCount, writesPerOpen] = process.argv.slice(2);

for (let openIndex = 0; openIndex < Number(openCount); openIndex++) {
  const store = createDiskStore({ path, isReopening: openIndex > 0 });
  for (let writeIndex = 0; writeIndex < Number(writesPerOpen); writeIndex++)
    await store.put(id, [{ key: `${id}:${openIndex}:${writeIndex}`, value: id, bytes: id.length }]);
  await store.close();
}
