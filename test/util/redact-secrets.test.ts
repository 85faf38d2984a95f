import { expect, test } from "vitest";
import { redactSecrets, redactSecretsAsync } from "../../src/util/redact-secrets.ts";

const RANDOM = "Not4Real".repeat(5);
const PASSWORD = ["not", "4", "Real"].join("");
const WORD = ["not", "real"].join("");
const PEM_LABEL = ["RSA", "PRIVATE", "KEY"].join(" ");
const encodeJson = (text) => JSON.stringify({ content: text });

const VENDOR_PREFIXES = [
  "sk-",
  "sk-ant-",
  "sk_live_",
  "ghs_",
  "github_pat_",
  "glpat-",
  "xoxb-1",
  "AIza",
  "hf_",
  "npm_",
];
const SAMPLES = [
  ...VENDOR_PREFIXES.map((prefix) => `${prefix}${RANDOM}`),
  `AKIA${"NOT4REAL".repeat(2)}`,
  `eyJ${RANDOM}.${RANDOM}.${RANDOM}`,
  `export DB_PASSWORD=${WORD}`,
  `define( 'DB_PASSWORD', '${PASSWORD}' );`,
  `SMTP_PASS='${WORD} ${WORD}'`,
  `DB_PASSWORD=a(${PASSWORD}#;&${WORD}`,
  `aws_secret_access_key = ${RANDOM}/+${RANDOM}`,
  `DB_PASSWORD_REPLICA=${WORD}`,
  `API key: ${RANDOM}`,
  `**Password:** ${PASSWORD}`,
  `secret: |\n  ${RANDOM}`,
  `password: ${WORD} # comment`,
  `postgres://app:a/${PASSWORD}@db.test/app`,
  `The password for the replica is ${PASSWORD}`,
  `MAPS_KEY=${RANDOM}`,
  `SERVICE_TOKEN=${RANDOM.repeat(20)}`,
  `{"clientSecret": "${WORD}", "port": 1}`,
  `{"password":"a\\"${WORD}"}`,
  `  password: ${WORD}`,
  `db:\n  passphrase: ${WORD} ${WORD} ${WORD}\n  port: 1`,
  `{"password":\n  "${WORD}"}`,
  `{"api_keys": [\n  "${WORD}",\n  "${PASSWORD}"\n]}`,
  `- name: DB_PASSWORD\n  value: ${PASSWORD}`,
  `<password>${WORD}</password>`,
  `deploy --token ${RANDOM} --password=${WORD}`,
  `Server=db;Pwd=${PASSWORD};Timeout=3`,
  `redis://:${PASSWORD}@cache.test`,
  `amqp://guest:a@${PASSWORD}@queue.test/`,
  `https://files.test/a?access_token=${PASSWORD}&sig=${RANDOM}`,
  `curl -u me:${WORD} -H "Authorization: Basic ${RANDOM}==" -H 'X-Api-Key: ${PASSWORD}'`,
  `mysql -u root -p${WORD}`,
  `Authorization: ${RANDOM}`,
  `Cookie: theme=dark; sid=${PASSWORD}`,
  `My password is ${PASSWORD}.`,
  `Passwort: ${PASSWORD}`,
  `{"contraseña": "${PASSWORD}"}`,
  `Mot de passe : ${PASSWORD}`,
  `Mein Passwort ist ${PASSWORD}`,
  `Пароль=${PASSWORD}`,
  `密码：${PASSWORD}，谢谢`,
  `パスワードは「${PASSWORD}」です`,
  `-----BEGIN ${PEM_LABEL}-----\n${RANDOM}\n${RANDOM}\n${WORD}==\n-----END ${PEM_LABEL}-----`,
  `1\t-----BEGIN ${PEM_LABEL}-----\n2\t${RANDOM}\n3\t${RANDOM}`,
];

test.each(SAMPLES.map((sample, index) => [index, sample]))("redacts sample %i at each escaping depth", (_, sample) => {
  const plainText = `before\n${sample}\nafter`;
  for (const text of [plainText, encodeJson(plainText), encodeJson(encodeJson(plainText))]) {
    const redacted = redactSecrets(text);
    expect(redacted).not.toMatch(/not4?real/i);
    expect(redacted).toMatch(/before.*after/s);
    expect(redactSecrets(redacted)).toBe(redacted);
  }
});

test.each([
  "function logIn(user: string, password: string, apiKey?: string) {}",
  "PASSWORD_FILE=db.txt TOKEN_LIMIT=4096",
  "const token = await readToken(path);",
  "password = os.environ['DB_PASSWORD']",
  "{ apiKey: process.env.API_KEY, secret: options.secret, password: input }",
  "API_KEY=$API_KEY DB_PASSWORD=$(cat file) PWD=/srv/app",
  `{"key": "${RANDOM}", "nextPageToken": "${RANDOM}", "max_tokens": 4096}`,
  `commit ${"0a1b".repeat(10)} sha512-${RANDOM} 123e4567-e89b-42d3-a456-426614174000`,
  "http://localhost:8080/@scope/name git@host.test:team/repo.git",
  "task-runner-with-a-very-long-name sk-learn-is-a-library-for-python",
  "Passwort: mindestens 8 Zeichen. 密码：至少8位 パスワードは8文字以上 contraseña: $clave1",
  "The password is required. --- PASS: TestLoginReturns401OnExpiry",
])("leaves %s unchanged", (text) => {
  expect(redactSecrets(text)).toBe(text);
});

test("asynchronous redaction gives the same text, and yields within one message", async () => {
  const text = "DB_PASSWORD=hunter2hunter2\nplain text\n".repeat(100);
  let yieldCount = 0;
  expect(await redactSecretsAsync(text, () => void yieldCount++)).toBe(redactSecrets(text));
  expect(yieldCount).toBeGreaterThan(100);
});
