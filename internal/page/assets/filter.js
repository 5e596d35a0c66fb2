// Decides what the filter lets through.

// templateOf gives app@.service for app@1.service, and any other name as it is.
export const templateOf = (unit) => unit.replace(/@.*(\.\w+)$/, "@$1");
export const namesOf = (unit) => `${unit} ${templateOf(unit)}`;

// Every word must match. Only one with a "=" looks at metadata, since keys and values often repeat units' names.
export function filterOf(typed, onlyProblems) {
  const words = typed.toLowerCase().split(/\s+/).filter(Boolean);
  const matches = (text, metadata = []) =>
    words.every((word) => text.toLowerCase().includes(word) || (word.includes("=") && metadata.some((pair) => isPair(pair.toLowerCase(), word))));
  return { matches, onlyProblems };
}

// A word names a pair by its whole key, or by none, and by any part of its value.
function isPair(pair, word) {
  const split = (text) => [text.slice(0, text.indexOf("=")), text.slice(text.indexOf("=") + 1)];
  const [[key, value], [wantedKey, wantedValue]] = [split(pair), split(word)];
  return (!wantedKey || key === wantedKey) && value.includes(wantedValue);
}
