/** A refusal states itself within this many characters. */
const OPENING_LENGTH = 240;
const QUOTATION = /"[^"\n]*"|`[^`\n]*`|[“„«「][^“”»」\n]*[“”»」]|(?<!\p{L})'[^\n]*?'(?!\p{L})/gu;

const APOLOGY = new RegExp(
  `^[^\\p{L}]*(?:${[
    "(?:i'?m |i am )?(?:\\w+ )?sorry|i apologi[sz]e|(?:my )?apologies|i'm afraid|as an ai",
    "lo siento|lo lamento|disculp[ae]|desculp[ae]|sinto muito|lamento|(?:je suis )?(?:désolé|navré)|mi (?:di)?spiace",
    "(?:es )?tut mir leid|entschuldigung|het spijt me|(?:jag är )?ledsen|(?:jeg )?beklager|(?:olen )?pahoillani",
    "przepraszam|przykro mi|omlouvám se|je mi líto|sajnálom|îmi pare rău|üzgünüm|özür dilerim|λυπάμαι",
    "извини|прости(?:те)?[ ,]|вибач|(?:mohon )?maaf|(?:tôi )?(?:xin lỗi|rất tiếc)|paumanhin|samahani",
    "(?:很|非常|十分)?抱歉|对不起|對不起|(?:大変|誠に)?申し訳|すみません|ごめん|죄송|미안|ขออภัย|ขอโทษ",
    "عذر|(?:أنا )?آسف|أعتذر|متأسف|(?:אני )?מצטער|(?:मुझे )?(?:खेद|क्षमा|माफ)|(?:আমি )?দুঃখিত",
  ].join("|")})`,
  "iu",
);

/** First-person inability. Notes also say "I cannot reproduce it", so it counts only alone or with an `ASSISTANCE` word. */
const INABILITY = new RegExp(
  [
    "\\b(?:i|we)(?: \\w+ly)? (?:can't|can ?not|won't|will not|must not)|\\bi(?:'m| am) (?:unable|not (?:able|going|allowed|permitted|comfortable))|^unable to|(?:not|n't) something i can|\\bi (?:have to|must) decline",
    "no (?:puedo|podré|me es posible)|não (?:posso|consigo)|je ne (?:peux|suis pas en mesure)|non (?:posso|sono in grado)",
    "(?:ich kann|kann ich)\\b.{0,80}(?:nicht|keine)|(?:ik kan|kan ik)\\b.{0,80}(?:niet|geen)|j[ae]g kan (?:\\S+ )?(?:inte|ikke)",
    "en voi|nie mogę|nemohu|nemůžu|nem tudok|nu pot|[ae]m(?:am|em|ıyorum|iyorum)\\b|δεν μπορώ|не (?:могу|можу)",
    "saya tidak (?:bisa|dapat)|tôi không thể|我(?:们|們)?(?:无法|無法|不能)|できません|かねます|수 없습니다|ไม่สามารถ",
    "لا (?:يمكنني|أستطيع)|לא יכול|नहीं कर सक",
  ].join("|"),
  "iu",
);
const ASSISTANCE = new RegExp(
  [
    "\\b(?:help|assist|provide|produce)\\b|summar|comply|fulfil|engage|\\bdo (?:that|this)|th(?:is|at|e|ese) (?:request|conversation|content|transcript|notes)",
    "ayud|ajud|aider|aiut|r[eé]sum|riassu|solicit|demande|richiesta|helfen|zusammenfass|anfrage|samenvat|hj[äæe]lp|sammanfatt",
    "autta|pom[oó]|streś|podsum|segít|ajut|yardım|özet|βοηθ|помо|выполн|резюм|bantu|ringkas|giúp|tóm tắt",
    "帮|幫|协助|協助|总结|總結|摘要|提供|请求|請求|手伝|要約|お応え|リクエスト|도와|요약|요청|ช่วย|สรุป|مساعد|تلخيص|לעזור|मदद|सहायता",
  ].join("|"),
  "iu",
);
const OTHER_REFUSAL =
  /^(?:i (?:must |have to |need to )?(?:\w+ly )?(?:decline|refuse)|i (?:don't|do not) (?:see (?:a|any) (?:conversation|transcript)|feel comfortable)|(?:this|that|your|the) (?:request|content|response|prompt) (?:violates|goes against|(?:was|has been) (?:blocked|filtered|flagged)))/i;

/** Whether `text` opens by declining the request. A quoted refusal does not count. */
export function isRefusal(text: string): boolean {
  const opening = text.slice(0, OPENING_LENGTH).replaceAll("’", "'").replace(QUOTATION, "");
  if (APOLOGY.test(opening) || OTHER_REFUSAL.test(opening)) return true;
  const sentences = opening.split(/[.。!\n]/).filter((sentence) => sentence.trim());
  if (sentences.length === 1 && text.length < OPENING_LENGTH && INABILITY.test(opening)) return true;
  return sentences.slice(0, 2).some((sentence) => INABILITY.test(sentence) && ASSISTANCE.test(sentence));
}
