import { once } from "node:events";

const [input] = await once(process, "message");
const { default: runMeasurement } = await import(process.argv[2]);
process.send(await runMeasurement(input), () => process.exit());
