/** Words and phrases that only tell the agent to proceed, or approve what it proposed. */
const CONTINUATION_PHRASES = [
  "continue|go on|go ahead|keep going|keep working|carry on|proceed|resume|next|more|retry|try again|do it|do that",
  "do this|go|yes|yeah|yep|y|ok|okay|sure|please|pls|just|now|and|finish|finish it|the rest|sounds good|lgtm",
  "from where you left off|where you left off|with the task|with the rest|working|if you have next steps",
  "continúa|continua|continuar|continúe|sigue|adelante|prossiga|pode|sí|sim|vale|dale|por favor",
  "continuez|poursuis|vas y|allez y|oui|d accord|s il te plaît|s il vous plaît|prosegui|vai avanti|vai|sì|per favore",
  "weiter|mach|weitermachen|fortfahren|fahre fort|ja|bitte|ga door|ga verder|fortsätt|fortsæt|jatka",
  "kontynuuj|dalej|tak|pokračuj|devam|devam et|evet|lütfen|lanjut|lanjutkan|tiếp tục|συνέχισε",
  "продолжай|продолжайте|продолжи|продолжить|дальше|далее|давай|да|ок|пожалуйста|продовжуй|далі|так",
  "继续|繼續|请|請|吧|好的|好|是的|可以|接着做|続けて|続行|続き|続きを|進めて|ください|お願いします|はい",
  "계속|계속해|계속해줘|계속하세요|진행해|진행해줘|네|استمر|تابع|أكمل|نعم|ادامه بده|המשך|जारी रखें|जारी रखो|ทำต่อ",
  "keep at it|keep it up|go for it|weiter so|진행해 주세요|계속해 주세요",
].flatMap((line) => line.split("|"));

/** These may accompany a continuation, but alone they close a request. */
const COURTESY_PHRASES = [
  "thanks|thank you|thx|great|good|nice|perfect|cool|fine|alright|looks|sounds|that|then|let s|you can",
  "with the remaining|with the others|with the next|with the plan|ones|one|danke|super|gut|merci|parfait|gracias|perfecto",
  "obrigado|obrigada|grazie|спасибо|отлично|хорошо|谢谢|很好|ありがとう|좋아요|감사합니다",
].flatMap((line) => line.split("|"));

const MAX_LENGTH = 60;
const PHRASE = new RegExp(
  [...CONTINUATION_PHRASES, ...COURTESY_PHRASES].sort((a, b) => b.length - a.length).join("|"),
  "g",
);

/** Whether `text` consists only of such phrases, optionally inside one XML element. */
export function isContinuation(text: string): boolean {
  if (text.length > 3 * MAX_LENGTH) return false;
  const words = text
    .replace(/^<(\w+)>([\s\S]*)<\/\1>$/, "$2")
    .toLowerCase()
    .replace(/[^\p{L}\p{M}\p{N}]+/gu, " ");
  if (words.length > MAX_LENGTH || words.replace(PHRASE, "").trim() !== "") return false;
  return !words.match(PHRASE)?.every((phrase) => COURTESY_PHRASES.includes(phrase));
}
