// The choices of a question: all of a short list, and of a long one those that fit what is typed.

import { button, count, debounced, element, note } from "./dom.js";
import { call } from "./server.js";

const TYPING_MS = 120;

const search = (task, { version, listed }, text) => call("choices", { task, version, listed, text });

// Returns the items of these cells that are not among a record's choices.
export async function outside(task, { choices }, cells) {
  const replies = await Promise.all(choices ? cells.map((cell) => search(task, choices, cell)) : []);
  return replies.flatMap((reply) => reply.outside);
}

// Returns the buttons for a question's `inputs`. `put` replaces the text of the one in use.
export function choicePicker(task, choices, inputs, put) {
  const buttons = element("div", { className: "classes", role: "group", ariaLabel: "Choices" });
  const hint = note();
  const all = `${count(choices.count)} choices`;
  let input = inputs[0];

  function offer(offered, text) {
    buttons.replaceChildren(...offered.map(({ value, cell }) => button(value, () => put(cell), { dir: "auto" })));
    hint.textContent = text;
  }

  function offerFirst() {
    const mentioned = choices.offered.length ? " The story may mention these." : "";
    offer(choices.offered, choices.is_long ? `Type to search the ${all}.${mentioned}` : "The answer is one of these, or none.");
  }

  async function offerFound() {
    const text = input.value;
    if (!text.trim()) return offerFirst();
    const { offered, error } = await search(task, choices, text).catch((error) => ({ offered: [], error }));
    if (text === input.value) offer(offered, error?.message ?? (offered.length ? `The nearest of the ${all}.` : `None of the ${all} is like this.`));
  }

  const offerSoon = debounced(TYPING_MS, offerFound);
  for (const own of inputs) {
    own.addEventListener("input", () => {
      input = own;
      if (choices.is_long) offerSoon();
    });
    own.addEventListener("keydown", (event) => {
      if (event.key !== "ArrowDown" || event.isComposing) return;
      event.preventDefault();
      buttons.firstChild?.focus();
    });
  }
  buttons.onkeydown = (event) => {
    const step = { ArrowDown: "nextSibling", ArrowRight: "nextSibling", ArrowUp: "previousSibling", ArrowLeft: "previousSibling" }[event.key];
    if (!step) return;
    event.preventDefault();
    event.target[step]?.focus();
  };
  offerFirst();
  return element("div", {}, hint, buttons);
}
