/** `text.charCodeAt` becomes megamorphic across V8's string representations, which slows a loop several times. */
export const getCharCode = (text: string, index: number): number => String.prototype.charCodeAt.call(text, index);
