// A record, or all the fields of a table's row: the question, the label's form, and the answers.

import { answerPanel } from "./answer.js";
import { choicePicker, outside } from "./choices.js";
import { button, element, isolated, note, remembered, warning } from "./dom.js";
import { asItems, readingNote } from "./reading.js";
import { call } from "./server.js";

const NONE = "[]";
const LOOKS_LIKE_A_LIST = /,(?!\s)|^[[{(]/;

// What was typed and not saved, by record. It is still there when the record is shown again.
const drafts = remembered("drafts", {});
const draftName = (target, record) => `${target.task} ${target.source} ${record.key}`;

export function setDraft(target, record, cells) {
  drafts.set({ ...drafts.value, [draftName(target, record)]: cells });
}

// Replaces a box's text as typing would, so that Ctrl+Z brings the old text back.
function replaceText(input, text) {
  input.focus({ preventScroll: true });
  input.select();
  document.execCommand("insertText", false, text);
}

const either = (cells) => cells.flatMap((cell, at) => [at > 0 && " or ", isolated(cell)]);

function notesOn(record, source) {
  const { label, labelled_by: model, set_aside: aside, saved_cells: saved } = record;
  const origin = model ? ["Proposed by the language model ", isolated(model), ": "] : ["Label: "];
  return [
    label.length > 0 && element("p", { className: model ? "proposal" : "note" }, ...origin, ...either(label)),
    aside && element(
      "p", { className: "proposal" }, "The language model ", isolated(aside.by), " proposed ",
      isolated(String(aside.text ?? "").slice(0, 200)), `, which was set aside as ${String(aside.reason).replaceAll("_", " ")}.`,
    ),
    saved.length > 0 && element("p", { className: "note right" }, source === "data" ? "Corrected to: " : "Saved: ", ...record.saved_items.flatMap((items, at) => [at > 0 && " or ", ...asItems(items)])),
    record.is_test && warning("This is also a record of --data. A model that trains on its label will score too well there."),
  ];
}

// One question's inputs: for its answer, and for each other answer that counts.
function question(record, target, isAlone) {
  const first = [record.saved_cells, record.label, [record.answers.at(-1).cell]].find((cells) => cells.length);
  const draft = drafts.value[draftName(target, record)];
  const isFirst = (cells) => JSON.stringify(cells) === JSON.stringify(first);
  const unsaved = element("p", { className: "note", hidden: isFirst(draft ?? first) }, "Typed, and not saved yet.");
  let isTouched = false;
  const inputs = (draft ?? first).map((value, at) => {
    const ariaLabel = at ? "Also right" : isAlone ? "Right answer" : record.field;
    return element("input", { value, ariaLabel, dir: "auto", autocomplete: "off", required: isAlone && !at });
  });
  const typed = () => inputs.map((input) => input.value);
  const keep = () => {
    unsaved.hidden = isFirst(typed());
    isTouched = !unsaved.hidden;
    setDraft(target, record, unsaved.hidden ? undefined : typed());
  };
  const lines = inputs.flatMap((input) => [
    element("div", { className: "row" }, element("span", { ariaHidden: "true", dir: "auto", className: "name" }, input.ariaLabel), input),
    readingNote(input, (text) => replaceText(input, text)),
  ]);
  const { is_sure: isSure, cell } = record.answers.at(-1);
  const isDoubted = !isAlone && !isSure && inputs[0].value === cell;
  const part = element("div", { className: isDoubted ? "question doubted" : "question", oninput: keep }, ...lines, isDoubted && note("The model is not sure."), ...notesOn(record, target.source), unsaved);
  // As in a table, an empty cell means that the story has no answer.
  const cells = () => typed().flatMap((text, at) => (text.trim() ? [text] : at ? [] : [NONE]));
  return { record, inputs, part, cells, isTouched: () => isTouched, isChanged: () => !unsaved.hidden };
}

// `target` names the model and the records' source. `onSaved` gets the reply and the changes.
// `titles` name the versions, where a record has two answers, and `storyName` an opened file.
// The card is busy while it saves.
export function recordCard(records, { target, classes, titles = [], storyName, status = [], onSaved }) {
  const isAlone = records.length === 1;
  const questions = records.map((record) => question(record, target, isAlone));
  const heading = element("h2", { dir: "auto" });
  const panels = element("div", { className: "columns" });
  const message = element("div", { role: "status" }, ...status);
  const pickers = new Map(questions.map((own) => [own, own.record.choices && choicePicker(target.task, own.record.choices, own.inputs, put)]));
  const offered = element("div", {});
  const known = element("div", { className: "classes", role: "group", ariaLabel: "Known classes" }, ...classes.map((one) => button(one, () => put(one))));
  let [active, input, isSaving] = [null, null, false];
  const chosen = new Set(); // Texts that were put in a box by a click or a selection, and not typed.

  function show(own, field = own.inputs[0]) {
    input = field;
    if (own === active) return;
    active = own;
    const { index, key, answers } = own.record;
    const logFor = ({ version }) => ({
      name: own.record.log || storyName || "the story",
      fetchView: (listing) => call("story", { ...target, version, place: { index, key }, listing }),
      isOpen: target.source !== "data", // The mistakes are shown ten at a time.
    });
    const { reply, cell } = answers.at(-1);
    known.hidden = !classes.length || (reply.method === "rule" && !classes.includes(cell));
    offered.replaceChildren(pickers.get(own) ?? known);
    heading.textContent = own.record.question;
    panels.replaceChildren(...answers.map((one, at) => answerPanel(one, logFor(one.reply), titles[at])));
  }

  function put(text) {
    chosen.add(text);
    message.replaceChildren();
    replaceText(input, text);
  }

  // A list may lack a value, so a label outside it can be saved, but only on purpose.
  async function unlistedWarning(changes, saveAnyway) {
    const items = await Promise.all(records.map((record, at) => outside(target.task, record, changes[at].answers)));
    const faults = records.flatMap((record, at) => items[at].flatMap((item) => ["“", isolated(item), "” is not among the choices", ...(isAlone ? [] : [" of ", isolated(record.field)]), ". "]));
    const advice = "Choose one, or save it and add it to the list before you train. ";
    return faults.length > 0 && warning("Not saved: ", ...faults, advice, button("Save it anyway", saveAnyway, { className: "link" }));
  }

  async function save(answersOf, mayBeUnlisted = false) {
    if (isSaving) return;
    const changes = questions.map((own) => {
      const { index, key, saved_cells: replaces } = own.record;
      return { index, key, replaces, answers: answersOf(own) };
    });
    const lock = (isLocked) => {
      [isSaving, card.ariaBusy] = [isLocked, `${isLocked}`];
      for (const field of card.querySelectorAll("input")) field.readOnly = isLocked;
    };
    lock(true);
    message.replaceChildren(note("Saving…"));
    try {
      const unlisted = !mayBeUnlisted && (await unlistedWarning(changes, () => save(answersOf, true)));
      if (unlisted) message.replaceChildren(unlisted);
      else {
        const reply = await call("save", { ...target, changes });
        for (const record of records) setDraft(target, record, undefined);
        await onSaved(reply, changes);
      }
    } catch (error) {
      message.replaceChildren(element("p", { className: "note wrong" }, `Not saved: ${error.message}`));
    }
    lock(false);
  }

  function onsubmit(event) {
    event.preventDefault();
    save((own) => own.cells());
  }

  function onkeydown(event) {
    if (event.repeat && event.key === "Enter") event.preventDefault(); // Held down, it would label unseen records.
  }

  function takeSelection() {
    const selection = getSelection();
    const story = selection.anchorNode?.parentElement?.closest(".story");
    if (isSaving || !panels.contains(story ?? null) || !story.contains(selection.focusNode)) return;
    const text = selection.toString().replace(/\s+/g, " ").trim();
    const cell = LOOKS_LIKE_A_LIST.test(text) ? JSON.stringify([text]) : text;
    const isTyped = active.isChanged() && input.value.trim() && !chosen.has(input.value);
    if (text && isTyped) message.replaceChildren(note("What you typed stays. ", button(`Use “${text}” instead`, () => put(cell), { className: "link" })));
    else if (text) put(cell);
  }

  for (const own of questions) own.part.addEventListener("focusin", (event) => show(own, event.target));
  const form = element(
    "form", { onsubmit, onkeydown, oninput: () => message.querySelector(".warning:has(button)")?.remove() },
    ...questions.map((own) => own.part),
    offered,
    element(
      "div", { className: "row" },
      element("button", { className: "primary" }, isAlone ? "Save label" : "Save row"),
      button("Story has none", isAlone ? () => save(() => [NONE]) : () => put(NONE)),
      records.some((one) => one.saved_cells.length) && button(isAlone ? "Remove label" : "Remove labels", () => save(() => [])),
      element("span", { className: "note" }, records[0].place),
    ),
    message,
  );
  const card = element("article", {}, heading, element("div", { className: "card" }, form, panels));
  // The drag may end anywhere.
  panels.onmousedown = ({ target: pressed }) => pressed.closest(".story") && addEventListener("mouseup", takeSelection, { once: true });
  card.activeInput = () => input;
  card.isTouched = () => questions.some((own) => own.isTouched());
  show(questions[0]);
  return card;
}

// A card that stays where it is once it is saved.
export function standingCard(record, options, status) {
  function onSaved({ records: [now], file, count }) {
    const where = note(`${file} has ${count} ${count === 1 ? "label" : "labels"}.`);
    const apart = options.target.source === "data" && now.saved_cells.length > 0 &&
      warning(`Corrections of test records are kept apart from training's labels. For the figures to count this one, correct ${now.place} too.`);
    const next = standingCard(now, options, [where, apart]);
    card.replaceWith(next);
    next.querySelector("input").focus({ preventScroll: true });
  }
  const card = recordCard([record], { ...options, status, onSaved });
  return card;
}
