// The view that answers a typed question.

import { standingCard } from "./card.js";
import { button, byId, count, element, empty, note, remembered, say } from "./dom.js";
import { call, knowledge } from "./server.js";

const MAX_MIB = 32;
const LONG = 100_000; // Characters. The server keeps a longer story, and the box shows its start.
const MAX_REPLACED = 10;
const [story, question] = [byId("story"), byId("question")];
// `example` has the task, the number and the question of an example, until its story is changed.
const typed = remembered("typed", { context: "", upload: "", question: "", example: null });
const replaced = remembered("stories", []); // The user's own stories that others replaced, the latest last.

function showTyped() {
  const { context, upload, name, lines } = typed.value;
  [story.value, story.readOnly, question.value] = [context, Boolean(upload), typed.value.question];
  byId("upload").hidden = !upload;
  byId("restore").hidden = !replaced.value.length;
  if (upload) byId("upload-name").textContent = `${name ?? "The story"} has ${count(lines)} lines. Only its start is shown.`;
}

// An answer is only ever shown beside the story and question that it is for.
function edited(changes) {
  typed.set({ ...typed.value, ...changes });
  byId("answer").replaceChildren(empty("Give a story and a question, and press Enter. The answer will be marked in the story."));
}

// An example is kept only for a question of the user's own, and never ahead of a story of theirs.
function isWorthKeeping({ context, question: asked, example }) {
  return example ? asked !== example.question && !replaced.value.length : Boolean(context.trim());
}

function replaceStory(changes) {
  if (isWorthKeeping(typed.value)) replaced.set([...replaced.value, typed.value].slice(-MAX_REPLACED));
  edited({ upload: "", name: null, example: null, ...changes });
  showTyped();
}

async function open(file, name) {
  say("error", "");
  say("status", `Opening ${name}…`);
  try {
    if (file.size > MAX_MIB * 2 ** 20) throw new Error(`it is over ${MAX_MIB} MiB; use relnet predict --context-file`);
    replaceStory({ ...(await call("upload", file)), name });
    question.select();
  } catch (error) {
    say("error", `${name} cannot be opened: ${error.message}`);
  }
  say("status", "");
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
    list(rules.length ? "Other questions that it was taught" : "Questions that it was taught", wordings.map((one) => choice(one))),
  ].filter(Boolean);
  byId("known").replaceChildren(...(lists.length ? lists : [note("This version does not record its questions' wordings.")]));
}

// Returns whether there is one. It is not put over what was typed meanwhile.
async function loadExample(model, number, isStale) {
  const before = typed.value;
  const found = await call("example", { ...model, number });
  const isWanted = typed.value === before && !isStale() && (found.question || before.example);
  if (isWanted) replaceStory({ ...found, example: { task: model.task, number, question: found.question } });
  return Boolean(found.question);
}

export async function ask({ model, isStale }, wish) {
  const known = await knowledge(model);
  if (isStale()) return;
  showKnown(known);
  const { example, context } = typed.value;
  if (wish === "example") {
    const isFound = await loadExample(model, example?.task === model.task ? example.number + 1 : 0, isStale);
    if (!isFound) say("notice", "No example was found, since this model's training data is not here. Start relnet ui with --data, or paste a story.");
  } else if (example ? example.task !== model.task : !context && !typed.value.question) {
    await loadExample(model, 0, isStale);
  }
  if (isStale()) return;
  const asked = typed.value;
  if (!asked.context.trim() || !asked.question.trim()) return edited({});
  const target = { ...model, source: "typed", context: asked.upload ? "" : asked.context, upload: asked.upload, question: asked.question };
  const { record } = await call("ask", target);
  if (isStale() || typed.value !== asked) return;
  byId("answer").replaceChildren(standingCard(record, { target, classes: known.classes, storyName: asked.name }));
  if (wish) byId("answer").scrollIntoView({ block: "nearest" });
}

export function setUpAsk(update) {
  showTyped();
  story.oninput = () => edited({ context: story.value, name: null, example: null });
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
    const [latest, earlier] = [replaced.value.at(-1), replaced.value.slice(0, -1)];
    replaced.set(isWorthKeeping(typed.value) ? [typed.value, ...earlier] : earlier); // So each comes round again.
    edited(latest);
    showTyped();
    update({}, "answer");
  };
  byId("forget").onclick = () => {
    replaceStory({ context: "" });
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
