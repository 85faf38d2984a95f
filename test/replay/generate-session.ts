import { createSeededRandom } from "../../scripts/create-seeded-random.mjs";

const AREAS = ["invoice", "refund", "coupon", "shipment", "ledger", "payout", "basket", "tariff", "credit", "receipt"];
const TOPICS = ["totals", "rounding", "export", "rules"];
const VERBS = ["compute", "apply", "convert", "split", "settle", "format", "verify", "merge", "reverse", "post"];
const FIELDS = ["net", "gross", "tax", "fee", "discount", "balance", "deposit"];
const USER_MESSAGE_TEMPLATES = [
  (area) => `Move the ${area} code from floating-point amounts to whole cents. Keep the public signatures.`,
  (area) => `Next, the ${area} module. Round half to even there, as finance asked.`,
  (area) => `Now ${area}s. Do not touch the migrations, and run the tests after each change.`,
  (area) => `Good. The ${area} totals are off by a cent in yen, which has no minor unit. Fix that too.`,
];

const capitalizeWord = (word) => word[0].toUpperCase() + word.slice(1);

function generateSourceFile(area, topic, random) {
  const functions = VERBS.slice(0, 4 + random(7)).map((verb) => {
    const name = `${verb}${capitalizeWord(area)}${capitalizeWord(topic)}`;
    const amounts = FIELDS.slice(random(4)).map(
      (field) => `  const ${field}Amount = ${area}.${field} * rateFor(${area}.currency, "${verb}-${topic}");`,
    );
    const signature = `export function ${name}(${area}: ${capitalizeWord(area)}): Money {`;
    return {
      name,
      line: amounts[0],
      text: [signature, ...amounts, "  return money(balanceAmount - depositAmount);", "}"],
    };
  });
  return {
    area,
    path: `src/${area}/${area}-${topic}.ts`,
    functions,
    text: functions.flatMap(({ text }) => text).join("\n"),
  };
}

/** Generates a coding session with `requestCount` responses: an agent reads, edits and tests a billing service. */
export function generateSession(requestCount, { model = "gpt-5", seed = 1 } = {}) {
  const random = createSeededRandom(seed);
  const files = AREAS.flatMap((area) => TOPICS.map((topic) => generateSourceFile(area, topic, random)));
  const messages = [{ role: "system", content: "You are a coding agent in the repository of a billing service." }];
  const appendStep = (content, name, input, output) => {
    const id = `call_${messages.length}`;
    const call = { id, type: "function", function: { name, arguments: JSON.stringify(input) } };
    messages.push(
      { role: "assistant", content, tool_calls: [call] },
      { role: "tool", tool_call_id: id, content: output },
    );
  };

  function appendFileSteps({ area, path, functions, text }) {
    appendStep(null, "read_file", { path }, text);
    for (const { name, line } of functions.slice(0, 1 + random(2))) {
      const input = { path, old_string: line, new_string: line.replace(/= (.*);/, "= toCents($1);") };
      appendStep(`${name} multiplies before it rounds, so the error adds up.`, "edit_file", input, `Edited ${path}.`);
    }
    const passes = functions.map(({ name }) => ` ✓ ${name} keeps whole cents (${random(40)} ms)`);
    const failure = `FAIL ${functions[0].name}\nAssertionError: expected ${1000 + random(9000)}.5 to be an integer`;
    const testSummary = random(5) === 0 ? failure : `${passes.length} passed`;
    appendStep(null, "bash", { command: `npm test -- ${area}` }, [...passes, testSummary].join("\n"));
  }

  for (let turn = 0; messages.length < 3 * requestCount; turn++) {
    const area = AREAS[turn % AREAS.length];
    const areaFiles = files.filter((file) => file.area === area);
    messages.push({ role: "user", content: USER_MESSAGE_TEMPLATES[turn % USER_MESSAGE_TEMPLATES.length](area) });
    const matches = areaFiles.flatMap(({ path, functions }) => functions.map(({ line }) => `${path}:${line}`));
    appendStep(
      `I will find where ${area} amounts are multiplied.`,
      "grep",
      { pattern: `${area}.*rateFor` },
      matches.join("\n"),
    );
    areaFiles.forEach(appendFileSteps);
    const earlierFile = files[random(Math.min(files.length, TOPICS.length * (turn + 1)))];
    const caller = earlierFile.functions[random(earlierFile.functions.length)].name;
    appendStep(`${caller} may depend on this.`, "grep", { pattern: caller }, `${earlierFile.path}: ${caller}`);
    messages.push({
      role: "assistant",
      content: `The ${area} module now counts in whole cents, in ${areaFiles.length} files.`,
    });
  }
  const responses = messages.flatMap(({ role }, index) => (role === "assistant" ? index : []));
  const last = responses[requestCount - 1];
  return { model, messages: messages.slice(0, last + (messages[last].tool_calls ? 2 : 1)) };
}

/** A session in which the user interrupts an early call, and one result is too large to send whole. */
export function generateIrregularSession(requestCount, options) {
  const session = generateSession(requestCount, options);
  session.messages[5] = { role: "user", content: "Stop. Leave the exports as they are, and go on." };
  session.messages[13].content = Array.from({ length: 5_000 }, (_, index) => `trace line ${index} ok`).join("\n");
  return session;
}
