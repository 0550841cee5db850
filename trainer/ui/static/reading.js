// How the text in an answer's box will be read: as one item, a list or a table.

import { button, counted, debounced, element, isolated } from "./dom.js";
import { call } from "./server.js";

const TYPING_MS = 120;

export const asItems = (items) =>
  items.length > 1 ? items.flatMap((item, at) => [at > 0 && " ", element("bdi", { className: "item" }, item)]) : [isolated(items[0])];

// Returns a note that follows the box. `put` replaces the box's text, to have it read the other way.
export function readingNote(input, put) {
  const shown = element("p", { className: "note reading", role: "status" });

  function describe({ items, is_table: isTable }) {
    const other = (text, own) => button(text, () => put(JSON.stringify(own)), { className: "link" });
    if (isTable) return [`Read as a table of ${counted(items.length, "row")}.`];
    if (!items.length) return ["Read as no answer."];
    if (items.length > 1) return [`Read as a list of ${items.length}: `, ...asItems(items), other("Make it one item", [items.join(",")])];
    const pieces = items[0].split(",").map((piece) => piece.trim()).filter(Boolean);
    return ["Read as one item: ", element("bdi", { className: "item" }, items[0]), pieces.length > 1 && other("Make it a list", pieces)];
  }

  async function read() {
    const text = input.value;
    const isPlain = !/[,[{(]/.test(text); // Such a text can only be one item.
    const parts = isPlain ? [] : await call("read", { text }).then(describe, (error) => [error.message]);
    if (text === input.value) shown.replaceChildren(...parts.filter(Boolean));
  }

  const readSoon = debounced(TYPING_MS, read);
  input.addEventListener("input", () => {
    shown.replaceChildren();
    readSoon();
  });
  read();
  return shown;
}
