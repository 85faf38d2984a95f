declare const redactedBrand: unique symbol;

/** Text that has passed through `redactSecrets`. */
export type RedactedText = string & { readonly [redactedBrand]: true };

const PLACEHOLDER = "[REDACTED]";

/** A word boundary, which may also be an escaped line break or a percent-encoded delimiter. */
const START = String.raw`(?<=^|[^A-Za-z0-9]|\\[nrt]|%[23][0-9A-F])`;
/** A quote at any depth of JSON escaping. */
const QUOTE = String.raw`\\{0,7}["'\x60]`;
const LINE_BREAK = String.raw`(?:\s|\\{1,4}[nr])`;

const VENDOR_KEYS = [
  /[sr]k[-_](?:ant|proj|svcacct|admin|or|live|test)[-_][\w-]{16,}/,
  /sk[-_](?=[\w-]{0,24}[A-Za-z0-9]{20})[\w-]{20,}/,
  /(?:gh[pousr]|gsk|hf|npm|r8|whsec|shp(?:at|ss|ca|pa)|do[opr]_v1|lin_api|sbp|ntn|dckr_pat)_[A-Za-z0-9]{20}[\w-]*/,
  /(?:xai|pplx|tvly|csk)-(?:dev-)?[A-Za-z0-9]{20,}/,
  /(?:github_pat_|lsv2_(?:pt|sk)_|sb_secret_|gl(?:pat|rt|dt|ptt)-|glsa_|nvapi-|GOCSPX-|pypi-AgE|AIza|ATATT)[\w-]{20,}/,
  /(?:xox[abceprs]|xapp)-\d[\w-]{10,}/,
  /(?:AKIA|ASIA)[A-Z0-9]{16}\b/,
  /(?:ya29|hv[sb]|dp\.(?:pt|st))\.[\w.-]{20,}/,
  /SG\.[\w-]{16,64}\.[\w-]{16,}/,
  /dapi[a-f0-9]{32}/,
  /AGE-SECRET-KEY-1[A-Z0-9]{20,}/,
  /(?<!-)eyJ[\w-]{8,8000}\.[\w-]{2,}(?:\.[\w-]*){1,3}/,
];

/** Each pattern matches a credential. Its first group is the context to retain. */
const CREDENTIAL_PATTERNS: readonly RegExp[] = [
  // The END line may be truncated, and each line may have a line number or a diff marker.
  new RegExp(
    `(-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----)(?:(?=[^]{0,200}?[A-Za-z0-9+/]{16})(?:(?!-----)[^]){16,16000}(?=-----END )|(?:[^A-Za-z]{0,16}?${LINE_BREAK}[^A-Za-z]{0,16}?[A-Za-z0-9+/=]{16,}){1,400})`,
    "g",
  ),
  new RegExp(`${START}()(?:${VENDOR_KEYS.map(({ source }) => source).join("|")})`, "g"),
  /(:\\?\/\\?\/[^\s:/"'\\]{0,128}:)(?![$<{]|\d{1,5}[/?#,])(?:[^\s/"'\\]{1,256}|[^\s"'\\@:,]{1,64})(?=@[\w[$])/g,
  /(https?:\/\/)[\w-]{20,256}(?=@\w)/g,
  /(hooks\.slack\.com\/services\/|discord(?:app)?\.com\/api\/webhooks\/|api\.telegram\.org\/bot)[\w/:-]{20,}/g,
  /([?&](?:sig|signature|x-amz-signature|x-goog-signature|key)=)[\w%+/=-]{20,}/gi,
  new RegExp(
    String.raw`(authorization(?:${QUOTE}\]?)? ?[:=,] {0,8}(?:${QUOTE})?(?:bearer|basic|token|bot|api-?key|negotiate|ntlm) {1,8})(?!token\b)[\w.~+/=:|-]{4,}`,
    "gi",
  ),
  /(\b[Bb]earer )(?=[\w.~+/-]{0,64}\d)[\w.~+/=|-]{16,}/g,
  new RegExp(
    String.raw`((?:cookie(?:${QUOTE})?: {0,8}\[?|(?:--cookie| -b)[ =])(?:${QUOTE})?)[\w.-]{1,64}=(?:[^\r\n"'\x60\\=]|=(?:\\?"[\w%+/=.:-]{1,999}\\?")?){1,8192}`,
    "gi",
  ),
  /(curl\b[^\n]{0,300}? (?:-u|--user)[ =]?\\?["']?[^\s:"']{1,128}:)(?!\$)[^\s"'\\]+/g,
  /((?:mysql|mysqldump|mariadb) [^\n|;&]{0,200}?(?<= )-p\\?["']?|(?:sshpass|docker login[^\n|;&]{0,200}?) -p ?\\?["']?)(?!\$)[^\s"'\\]+/g,
  /(redis-cli [^\n|;&]{0,200}?(?<= )-a \\?["']?|identified by \\?["'])(?!\$)[^\s"'\\]+/gi,
  // A name and its value as the arguments of a call.
  /((?:define|setenv|putenv|setdefault|setProperty)\( ?\\?["'][\w.]{0,64}(?:password|passwd|secret|token|_key|_salt)\\?["'], ?\\?["'])[^\n"']{3,256}?(?=\\?["'])/gi,
  /(\blogin \S{1,128}\s{1,16}password )\S+/g,
  // A passphrase on a line of YAML or INI. A parameter's description starts with an article or names the password.
  /((?:^|\\n)[ \t\d→+-]{0,32}[\w.-]{0,64}pass(?:word|wd|phrase) ?[:=] {1,8})(?!(?:the|an?|your|str|string|await|new)\b|[^\n\\]{0,200}password)[\p{L}\d][\p{L}\d!@%*_-]{0,40}(?: [\p{L}\d!@%*_-]{1,40}){1,12}(?=$|\\{1,4}[nr]| +#)/gimu,
  // The word for password in other languages. The value must have a digit, unlike the prose of a translated label.
  new RegExp(
    String.raw`((?:passwort|kennwort|wachtwoord|contrase[ñn]a|senha|mot[ _]de[ _]passe|пароль|密[码碼]|パスワード|비밀번호)(?:${QUOTE}|\*\*)?\s?(?:[:：=是为は]|(?<= )(?:ist|lautet|es|est|é) )(?:\*\*)?[:： ]{0,8}(?:${QUOTE}|「)?)(?![$<{[])(?=[!#-&(-[\]-_a-~]{0,64}\d)[!#-&(-[\]-_a-~]{6,}`,
    "gi",
  ),
  // A list of strings.
  new RegExp(
    String.raw`((?:pass(?:word|phrase)|secret|api[_-]?key|(?:api|access|auth|refresh)[_-]?token)s?(?:${QUOTE})? ?[:=]${LINE_BREAK}{0,40}\[${LINE_BREAK}{0,40}(?=${QUOTE}))[^[\]]{5,4096}(?=\])`,
    "gi",
  ),
];

/** The last word of a name that may denote a secret, and the operator that precedes its value. */
const ASSIGNMENT = new RegExp(
  String.raw`(?<keyword>pass(?:word|wd|phrase)?|pwd|secret|token|key|credentials?|auth(?:orization)?|_pat|_pw)(?<suffix>(?:[_-][a-z\d]{1,12}){0,2}?)` +
    String.raw`(?<operator>(?:${QUOTE})?,?${LINE_BREAK}{1,40}(?:${QUOTE})?value(?:${QUOTE})?: ?|(?:${QUOTE}\]?|\*\*)?[ \t]{0,32}(?::(?:\*\*| ?(?:str|string) =| [|>]-?${LINE_BREAK}{1,40}|(?<=["']:)${LINE_BREAK}{1,40}(?=${QUOTE}))?(?![:=])|:=|=>|=(?!=))[ \t]{0,32}|>|(?: (?:for|to|of)(?: [\w.-]{1,32}){1,3}?)? is:? | )`,
  "gi",
);
const QUOTED_VALUE = new RegExp(String.raw`(${QUOTE})([^\n]{0,4096}?)(?<!\\)\1`, "y");
const UNQUOTED_VALUE = new RegExp(String.raw`(${QUOTE})?((?:[^\s"'\x60\\]|\\(?![\\nrt"'])){1,256})`, "y");
const VALUE_REMAINDER = /[^\s"'`\\]*/y;

const PASSWORD_NAME = /(?:password|passwd|passphrase|[_.-](?:pass|pwd|pw))$/i;
const SECRET_NAME =
  /(?:secret|(?:api|access|secret|private|signing|encryption|master|account|license|subscription|auth)[_.-]?key|(?:api|access|auth|refresh|session|bearer|bot|private|security)[_.-]?token)$/i;
const PUBLIC_NAME =
  /(?:(?:public|publishable|cache|primary|foreign|sort|partition|idempotency|storage|object|s3|page|next|continuation|sync|max|eos|bos|pad)[_.-]?(?:key|token)|bypass|^(?:old)?pwd)$/i;
/** The variable describes a secret instead of containing it. */
const METADATA_SUFFIX =
  /[_-](?:id|name|file|path|dir|url|uri|endpoint|host|port|user|username|type|mode|method|provider|env|var|variable|header|prefix|hash|fingerprint|arn|ref|count|limit|length|size|ttl|at|in|timeout|expiry|field|label|policy|stdin|enabled|version|region|store|backend)$/i;
/** A variable reference, a template, a mask, a path, a keyword or a type. */
const NON_SECRET_VALUE =
  /^(?:\$(?:[{(]|[a-z_]+\d?$|(?-i:[A-Z_][A-Z_\d]*)$)|\{|\[REDACTED|<.*>$|%\w+%$|[.~]{0,2}\/[a-z.][\w.-]*\/[\w./-]*$|(?:[*.x…]+|true|false|null|none|nil|undefined|str|string|number|bool|boolean|any|unknown|required|optional|await|new)$)/i;
const CODE_EXPRESSION = /^(?:[[(|>]|[!&*]?[A-Za-z_][\w.:?]*[([<]|[A-Za-z_]+(?:(?:\??\.|::|->)[A-Za-z_]\w{0,30})+!?$)/;

interface Assignment {
  readonly name: string;
  /** The part of the name after its keyword, such as `_PROD`. It is not included in `name`. */
  readonly suffix: string;
  /** The text before `name`, up to a limit. */
  readonly prefix: string;
  readonly operator: string;
  readonly value: string;
  readonly isQuoted: boolean;
  /** The characters after `value`. */
  readonly terminator: string;
}

/** Replaces each recognized credential in `text` with a placeholder. Redact before truncating: a fragment is not recognized. */
export function redactSecrets(text: string): RedactedText {
  const steps = redactInSteps(text);
  for (let step = steps.next(); ; step = steps.next()) if (step.done) return step.value;
}

/** `redactSecrets` for a text of any size. `yieldIfDue` is awaited after each pattern and each assignment. */
export async function redactSecretsAsync(
  text: string,
  yieldIfDue: () => Promise<void> | undefined,
): Promise<RedactedText> {
  const steps = redactInSteps(text);
  for (let step = steps.next(); ; step = steps.next()) {
    if (step.done) return step.value;
    await yieldIfDue();
  }
}

/** The text is not split instead, because a credential may span lines. */
function* redactInSteps(text: string): Generator<void, RedactedText> {
  let redacted = text;
  for (const pattern of CREDENTIAL_PATTERNS) {
    redacted = redacted.replace(pattern, `$1${PLACEHOLDER}`);
    yield;
  }
  return (yield* redactAssignments(redacted)) as RedactedText;
}

function* redactAssignments(text: string): Generator<void, string> {
  let result = "";
  let copiedIndex = 0;
  for (const { 0: match, index, groups: { keyword = "", suffix = "", operator = "" } = {} } of text.matchAll(
    ASSIGNMENT,
  )) {
    yield;
    if (index < copiedIndex) continue;
    const context = text.slice(Math.max(0, index - 64), index).replace(/\\+[nr]/g, "\n");
    const nameIndex = context.split("").findLastIndex((character) => !/[\w.-]/.test(character)) + 1;
    const [prefix, name] = [context.slice(0, nameIndex), context.slice(nameIndex) + keyword];
    if (operator === " " && !name.startsWith("--") && !/(?:ENV|set|setenv) $/.test(prefix)) continue;
    if (operator === ">" && !prefix.endsWith("<")) continue;
    const quoted = matchAtIndex(QUOTED_VALUE, text, index + match.length);
    const [, quote = "", rawValue = ""] = quoted ?? matchAtIndex(UNQUOTED_VALUE, text, index + match.length) ?? [];
    const value = quoted ? rawValue : trimUnquotedValue(rawValue, prefix);
    const startIndex = index + match.length + quote.length;
    const endIndex = startIndex + value.length;
    const terminator = text.slice(endIndex, endIndex + 4);
    if (!isSecretAssignment({ name, suffix, prefix, operator, value, isQuoted: quote !== "", terminator })) continue;
    result += text.slice(copiedIndex, startIndex) + PLACEHOLDER;
    const remainder = value === rawValue ? matchAtIndex(VALUE_REMAINDER, text, endIndex)?.[0] : undefined;
    copiedIndex = endIndex + (remainder?.length ?? 0);
  }
  return result + text.slice(copiedIndex);
}

function matchAtIndex(stickyPattern: RegExp, text: string, index: number): RegExpExecArray | null {
  stickyPattern.lastIndex = index;
  return stickyPattern.exec(text);
}

/** The delimiter before the name shows whether the value is in a query, a connection string or an XML element. */
function trimUnquotedValue(value: string, prefix: string): string {
  const endPattern = /[?&]$/.test(prefix) ? /&/ : /;$/.test(prefix) ? /;/ : /<\/|[,;.)}\]]{1,4}$/;
  return value.split(endPattern, 1)[0] ?? "";
}

function isSecretAssignment({ name, suffix, prefix, operator, value, isQuoted, terminator }: Assignment): boolean {
  if (value.length < 3 || NON_SECRET_VALUE.test(value) || METADATA_SUFFIX.test(suffix)) return false;
  // Leading whitespace or `+` means that the quote ends a string literal instead of starting the value.
  if (isQuoted && /^(?:\s|\+\w+(?:\+|$))/.test(value)) return false;
  const isPassword = PASSWORD_NAME.test(name) || (/^(?:pwd|pass)$/i.test(name) && operator === "=");
  if (!isPassword && (PUBLIC_NAME.test(name) || /\s|^https?:/.test(value))) return false;
  const isEnvironmentName = /^[A-Z][A-Z\d_]*$/.test(name);
  const isShellSyntax = name.startsWith("--") || (operator === "=" && (isEnvironmentName || /[?&;]$/.test(prefix)));
  if (name.startsWith("--") && value.startsWith("-")) return false;
  if (!isQuoted && !(isShellSyntax && (isPassword || /SECRET$/.test(name))) && CODE_EXPRESSION.test(value))
    return false;
  const hasLettersAndDigits = /\d/.test(value) && /[A-Za-z]/.test(value);
  if (operator.includes(" is")) return hasLettersAndDigits && value.length >= (isPassword ? 6 : 20);
  const isSecretName =
    isPassword || SECRET_NAME.test(prefix.slice(-8).replace(/ $/, "_") + name) || /(?:TOKEN|_PAT)$/.test(name);
  if (!isSecretName || (suffix && !isEnvironmentName)) {
    // `key` and `token` have other meanings, so the value must look random. In code, a key is rarely a credential.
    const isGenericKey = /key$/i.test(name) && !isEnvironmentName && !/[_-]key$/.test(name);
    const isTestVerdict = name === "PASS" && operator !== "=";
    return (
      !isGenericKey &&
      !isTestVerdict &&
      hasLettersAndDigits &&
      value.length >= (/key$/i.test(name) ? 16 : 10) &&
      /[A-Za-z\d]{10}/.test(value)
    );
  }
  if (/^[A-Z]+(?:_[A-Z]+)+$/.test(value)) return false;
  if (isQuoted || isShellSyntax || operator === ">" || !/^[A-Za-z_]+$/.test(value)) return true;
  // A bare word is a value on a line of YAML or INI, and otherwise an identifier or prose.
  const isWholeLine = /(?:^|\n)[\s\d→:+-]*$/.test(prefix) && /^(?:[\r\n\\"]| +#|$)/.test(terminator);
  return isWholeLine && !/(?:password|secret|token|key)$/i.test(value);
}
