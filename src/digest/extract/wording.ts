import { hashLine } from "./identifiers.ts";

/** `words` match whole words or, with a trailing `*`, word prefixes. `fragments` are for scripts without spaces. */
function compileWording(words: readonly string[], fragments: string): RegExp {
  const alternatives = words.join("|").replaceAll("*", "\\p{L}{0,12}");
  return new RegExp(`(?<![\\p{L}\\p{M}])(?:${alternatives})(?![\\p{L}\\p{M}])|${fragments}`, "iu");
}

/** Wording only raises the rank of human text. */
export const RULE_WORDING = compileWording(
  [
    // The exceptions narrate: "I've always", "that must have been", "I remember", "how important".
    "(?<!['’](?:m|s|ve|re|ll) |\\b(?:as|was|had) )(?:never|always|make sure)|must(?!['’]ve| have been| feel)",
    "(?<!I )(?:do not|don['’]?t)|(?<!not )only|(?<!\\b(?:I|me|us|still) |n['’]t )remember|important(?=[:!]| that)|this is important",
    "instead|from now on|avoid|forbidden",
    "under no circumstances|nunca|jamás|jamais|siempre|sempre|toujours|prohibido|proibido|interdit*|vietato|non devi|mai",
    "doit|doivent|deben?|devem?|devono|müssen|moet*|musi|долж[ен][наоы]",
    "no debes|não deve*|niemals|nie|immer|darf*|muss|musst|verboten|keinesfalls|nooit|altijd|aldrig|alltid|nigdy|zawsze",
    "nikdy|vždy|asla|her zaman|jangan|selalu|không bao giờ|không được|luôn|ποτέ|πάντα|никогда|всегда|нельзя|запрещ*",
    "обязательно|только|ни в коем|ніколи|завжди|заборон*|أبدا*|دائما*|ممنوع|يجب|هرگز|همیشه|אסור|לעולם|תמיד|कभी|हमेशा|मत",
  ],
  "不要|不得|不能|禁止|必须|必須|务必|切勿|绝不|永远|始终|絶対|必ず|ないで|いけ(?:ない|ません)|決して|절대|반드시|항상|금지|지 마|ห้าม",
);

const REVOCATION_WORDS = [
  "scratch that|never ?mind|disregard|(?<!n['’]t |not |never |I )forget (?:about|what|that|the|my)|you (?:can|may) now",
  "I take (?:that|it) back|(?:is|are|['’]s) (?:fine|ok(?:ay)?|allowed|permitted) (?:now|again)|on second thoughts?",
  "(?:has|have) been lifted|is lifted|changed my mind|(?:no longer|does(?: not|n['’]t)) (?:appl(?:y|ies)|holds?)",
  "(?:ignore|drop|lift|scrap|cancel|withdraw|revoke|waive)(?:p?ing)? (?:that|the|my) (?:\\S{1,30} ){0,3}(?:rule|ban|restriction|instruction|requirement)",
  "ignore (?:what I|my (?:earlier|previous|last|first))|(?<!no )olvida|ya puedes|ya no (?:se )?aplica|vergiss(?! nicht)",
  "gilt nicht mehr|(?<!n['’])oublie|ne s['’]applique plus|(?<!não )esque[cç][ae]|não vale mais|(?<!non )dimentica",
  "non vale più|(?<!не )забудь|больше не действует|отменяю",
];
const REVOCATION_FRAGMENTS = "撤回|作废|不再适用|取り消|철회";

/** The user withdraws an earlier instruction, often without naming it. */
export const REVOCATION_WORDING = compileWording(REVOCATION_WORDS, REVOCATION_FRAGMENTS);

export const CORRECTION_WORDING = compileWording(
  [
    ...REVOCATION_WORDS,
    "actually|correction|I meant|I was wrong|my mistake|no longer|any ?more|instead of|(?:is|are)(?: now| wrong)|after all",
    "changed|change of plans?|moved to|update(?=:)|ya no|ahora es|en realidad|corrección|correção|agora é|na verdade|en fait",
    "désormais|finalement|plutôt|ist jetzt|ab jetzt|nicht mehr|korrektur|stattdessen|doch nicht|geändert|invece|in realtà|correzione",
    "теперь|больше не|на самом деле|поправка|исправление|вместо|измени[лт]*|тепер|jednak|artık",
  ],
  `改成|改为|改為|更正|其实|不再|现在是|訂正|変更|ではなく|やっぱり|정정|변경|아니라|${REVOCATION_FRAGMENTS}`,
);

/** What follows an ordinal, a letter or a number that does not qualify a noun of its own, as in "the first test". */
const CHOICE_END =
  "(?=$|[.,;:)!?](?!\\w)| (?:option|approach|way|idea|please|and|but|then|for|is|sounds|seems|looks|works)\\b)";

/** A reply selects an option by its ordinal, letter or number. */
export const CHOICE_WORDING = compileWording(
  [
    `(?:^|(?<!in )the )(?:first|second|third|fourth|fifth|last|middle|\\d(?:st|nd|rd|th))(?<!^first(?=,))(?: one)?${CHOICE_END}`,
    // A number that starts a sentence with a period or a colon starts the user's own list.
    `(?:^(?!\\d[.:)] )|(?:with|do|take|pick|use) )(?:number |plan |[#(])?[a-h\\d]${CHOICE_END}`,
    "the (?:former|latter)|(?:option|opción|opção|opzione|variante?|вариант|choice) #?[a-h\\d]",
    "(?:el|la|lo|le|o|a|il) (?:primer?[oa]?|primeir[oa]|premi(?:er|ère)|segund[oa]|second[oae]?|deuxième|tercer[oa]?|terceir[oa]|terz[oa]|troisième)",
    "(?:der|die|das|den) (?:erste|zweite|dritte|letzte)n?|(?:перв|втор)(?:ый|ой|ое|ая|ую)|трет(?:ий|ье|ья|ью)",
  ],
  "第[一二三四五\\d]|[前后後]者|[一二三\\d](?:つ目|番目)|[첫두세] ?번째",
);

/** The assistant withdraws an earlier claim. */
export const RETRACTION_WORDING = compileWording(
  [
    "I (?:was (?:wrong|mistaken|incorrect)|mis(?:read|spoke|took|understood|diagnosed|stated)|retract|take (?:that|it) back)",
    "I stand corrected|scratch that|my mistake|contrary to what I",
    "(?:my|the) (?:earlier|previous|initial|first) .{0,60} (?:was|is) (?:wrong|incorrect|mistaken|false)",
    "^\\P{L}{0,3}(?:correction|(?:korrektur|corrección|correção|correzione|correctie|rectificatif|korekta|поправка|виправлення|düzeltme|koreksi)(?=\\W{0,3}:))",
    "mich (?:\\p{L}{1,12} ){0,2}(?:geirrt|vertan)|ich lag (?:\\p{L}{1,12} )?falsch|lag ich falsch|mein fehler",
    "me equivoqué|me he equivocado|estaba equivocad[oa]|me enganei|eu errei|estava (?:errad|enganad)[oa]|erro meu|error mío",
    "je me suis trompée?|j['’]avais tort|erreur de ma part|mi (?:sbagliavo|sono sbagliat[oa])|ho sbagliato|ik had het mis",
    "(?:po)?myli[łl][ea]m się|mój błąd|я (?:ошиб(?:ся|лась|ался|алась)|была? не ?права?|помили(?:вся|лася))|моя (?:ошибка|помилка)",
    "yanılmışım|saya keliru|tôi đã nhầm|كنت مخطئ*|أخطأت|טעיתי|मैं गलत था|मेरी गलती",
  ],
  "^\\P{L}{0,3}(?:更正|纠正|訂正|정정)[:：一しで]|我(?:之前|刚才|先前)?.{0,12}(?:[说說搞弄看想][错錯]|有[误誤])|我[错錯]了|(?:先ほど|前回|私)の.{0,40}(?:誤り|間違[いっ])|勘違いして|제가 (?:틀렸|잘못|착각)",
);

export const RELATIVE_DATE_WORDING = compileWording(
  [
    "today|tonight|tomorrow|yesterday|ago|(?:next|last|this) (?:week*|month|year|morning|evening)|\\p{L}{3,6}day",
    "in \\p{N}{1,3} (?:days|weeks|months)|hoy|mañana|ayer|hoje|amanhã|ontem|aujourd|demain|hier|heute|morgen|gestern",
    "oggi|domani|ieri|сегодня|завтра|вчера|сьогодні|jutro|wczoraj|yarın|dün",
  ],
  "今天|明天|昨天|下周|上周|今日|明日|昨日|来週|先週|오늘|내일|어제",
);

const TERM = /[\p{sc=Han}\p{sc=Katakana}\p{sc=Hangul}]{2}|[\p{L}\p{M}]{4,40}/gu;
const STEM_LENGTH = 6;

/** The hashes of the distinct word stems of `text`, in any script. */
export function findTerms(text: string): number[] {
  const words = text.toLowerCase().match(TERM) ?? [];
  return [...new Set(words.map((word) => hashLine(word.slice(0, STEM_LENGTH))))];
}
