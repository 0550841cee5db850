// The view that answers a typed question.

import { standingCard } from "./card.js";
import { button, byId, count, element, empty, note, remembered, say } from "./dom.js";
import { call, knowledge } from "./server.js";

const MAX_MIB = 32;
const LONG = 100_000; // Characters. The server keeps a longer story, and the box shows its start.
const [story, question] = [byId("story"), byId("question")];
// `example` is the task and number of the example in the boxes, until they are changed.
const typed = remembered("typed", { context: "", upload: "", question: "", example: null });
const replaced = remembered("replaced", null); // What was typed before an example took its place.

function showTyped() {
  const { context, upload, name, lines } = typed.value;
  [story.value, story.readOnly, question.value] = [context, Boolean(upload), typed.value.question];
  byId("upload").hidden = !upload;
  byId("restore").hidden = !replaced.value;
  if (upload) byId("upload-name").textContent = `${name ?? "The story"} has ${count(lines)} lines. Only its start is shown.`;
}

// An answer is only ever shown beside the story and question that it is for.
function edited(changes) {
  typed.set({ ...typed.value, example: null, ...changes });
  byId("answer").replaceChildren(empty("Give a story and a question, and press Enter. The answer will be marked in the story."));
}

async function open(file, name) {
  try {
    if (file.size > MAX_MIB * 2 ** 20) throw new Error(`it is over ${MAX_MIB} MiB; use relnet predict --context-file`);
    edited({ ...(await call("upload", file)), name });
    showTyped();
    say("error", "");
    question.select();
  } catch (error) {
    say("error", `${name} cannot be opened: ${error.message}`);
  }
}

function useWording(wording) {
  edited({ question: wording });
  question.value = wording;
  question.focus();
  selectBlank(0);
}

// Returns whether the question has a blank such as <id> from there on.
function selectBlank(from) {
  const blank = /<\w+>/.exec(question.value.slice(from));
  if (blank) question.setSelectionRange(from + blank.index, from + blank.index + blank[0].length);
  return Boolean(blank);
}

function showKnown({ wordings, rules }) {
  const choice = (wording, ...more) => element("li", {}, button(wording, () => useWording(wording), { dir: "auto" }), ...more);
  const list = (title, items) =>
    items.length > 0 && element("details", { open: true }, element("summary", {}, title), element("ul", {}, ...items));
  const lists = [
    list("Questions that it has rules for", rules.flatMap((rule) => rule.wordings.map((one) => choice(one, note(rule.text))))),
    list("Questions that it was taught", wordings.map((one) => choice(one))),
  ].filter(Boolean);
  byId("known").replaceChildren(...(lists.length ? lists : [note("This version does not record its questions' wordings.")]));
}

async function loadExample(model, number) {
  const before = typed.value;
  const found = await call("example", { ...model, number });
  if (typed.value !== before || !(found.question || before.example)) return false;
  if (!before.example && before.context) replaced.set(before);
  edited({ ...found, name: null, example: { task: model.task, number } });
  showTyped();
  return Boolean(found.question);
}

export async function ask({ model, isStale }, wish) {
  const known = await knowledge(model);
  if (isStale()) return;
  showKnown(known);
  const { example, context } = typed.value;
  if (wish === "example") {
    const isLoaded = await loadExample(model, example?.task === model.task ? example.number + 1 : 0);
    if (!isLoaded) say("notice", "No example was found, since this model's training data is not here. Start relnet ui with --data, or paste a story.");
  } else if (example ? example.task !== model.task : !context && !typed.value.question) {
    await loadExample(model, 0);
  }
  const asked = typed.value;
  if (!asked.context.trim() || !asked.question.trim()) return edited({ example: asked.example });
  const target = { ...model, source: "typed", context: asked.upload ? "" : asked.context, upload: asked.upload, question: asked.question };
  const { record } = await call("ask", target);
  if (isStale() || typed.value !== asked) return;
  byId("answer").replaceChildren(standingCard(record, { target, classes: known.classes }));
  if (wish) byId("answer").scrollIntoView({ block: "nearest" });
}

export function setUpAsk(update) {
  showTyped();
  story.oninput = () => edited({ context: story.value });
  question.oninput = () => edited({ question: question.value });
  question.onkeydown = (event) => {
    if (event.key === "Tab" && !event.shiftKey && selectBlank(question.selectionEnd)) event.preventDefault();
  };
  story.onpaste = (event) => {
    const pasted = event.clipboardData.getData("text");
    const before = story.readOnly ? ["", ""] : [story.value.slice(0, story.selectionStart), story.value.slice(story.selectionEnd)];
    const whole = before.join(pasted.replaceAll("\r\n", "\n"));
    if (whole.length <= LONG && !story.readOnly) return;
    event.preventDefault();
    open(new Blob([whole]), "The pasted text");
  };
  story.onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) byId("ask-form").requestSubmit();
  };
  byId("ask-form").onsubmit = (event) => {
    event.preventDefault();
    update({}, "answer");
  };
  byId("example").onclick = () => update({}, "example");
  byId("restore").onclick = () => {
    edited(replaced.value);
    replaced.set(null);
    showTyped();
    update({}, "answer");
  };
  byId("forget").onclick = () => {
    edited({ context: "", upload: "" });
    showTyped();
    story.focus();
  };
  byId("file").onchange = ({ target }) => {
    const [file] = target.files;
    target.value = ""; // Or choosing the same file again would be no change.
    if (file) open(file, file.name);
  };
  document.ondragover = (event) => {
    if (event.dataTransfer.types.includes("Files")) event.preventDefault();
  };
  document.ondrop = (event) => {
    const [file] = event.dataTransfer.files;
    if (!file) return;
    event.preventDefault(); // Or the browser would leave the page for the file.
    if (!byId("ask").hidden) open(file, file.name);
  };
}
