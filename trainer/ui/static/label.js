// The view that labels one record, or one row of a table, at a time.

import { state } from "./address.js";
import { recordCard, setDraft } from "./card.js";
import { byId, count, note, say } from "./dom.js";
import { asItems } from "./reading.js";
import { call, knowledge } from "./server.js";

const done = []; // What each save replaced, the latest last.
let [card, status, isUndoing] = [null, [], false];
let typedAhead = [""]; // While the next record was on its way. Enter ends each answer.

const isWriting = () => isUndoing || card?.ariaBusy === "true";
const isBusy = () => isWriting() || document.body.ariaBusy === "true";

export async function label({ model, models, isStale, update }, wish) {
  if (!models.has_to_label) return "To label the records that relnet pick chose, start relnet ui with --to-label FILE.";
  // `record` counts from 1, so as a place it is that of the one after.
  const isNext = wish === "next" || !state.record;
  const asked = isNext ? { start: state.record, only: "unlabelled" } : { start: state.record - 1, only: "this" };
  const [reply, { classes }] = await Promise.all([call("to_label", { ...model, ...asked }), knowledge(model)]);
  if (isStale()) return;
  const { records, total, file } = reply;
  const number = (state.record = reply.start + 1);
  const target = { ...model, source: "to_label" };

  async function onSaved(saved) {
    done.push({ target, number, before: records, after: saved.records });
    const isRemoved = !saved.records[0].saved_cells.length;
    const answers = saved.records.flatMap((one, at) => [at > 0 && " · ", ...asItems(one.saved_items[0] ?? [])]);
    status = isRemoved ? [`Removed the label of ${count(number)}.`] : [`Saved ${count(number)}: `, ...answers];
    if (state.view === "label") await update({}, isRemoved || isStale() ? "stay" : "next");
  }

  byId("progress").textContent = `${count(reply.done)} of ${count(total)} are labelled.`;
  byId("labels-file").textContent = reply.done < total ? `Labels go to ${file}.` : `Give ${file} to relnet train as a further --data.`;
  byId("number").textContent = `Showing ${count(number)}`;
  byId("last-saved").replaceChildren(note(...status));
  status = [];
  [byId("previous").disabled, byId("next").disabled, byId("undo").disabled] = [number === 1, number === total, !done.length];
  card = recordCard(records, { target, classes, onSaved });
  byId("unlabelled").replaceChildren(card);
  return focusAnswer;
}

function focusAnswer() {
  const input = card.activeInput();
  input.focus({ preventScroll: true });
  input.select();
  const [first, ...later] = typedAhead.filter(Boolean);
  if (first) {
    input.value = first;
    input.dispatchEvent(new Event("input", { bubbles: true }));
  }
  if (typedAhead.length > 1) {
    input.select(); // It is a whole answer, so further keys must not be added to it.
    const rest = later.length ? ` These came after it, and were not used: ${later.join(" · ")}` : "";
    say("notice", `You typed ${first} before this record was shown. Press Enter to save it.${rest}`);
  }
  typedAhead = [""];
  requestAnimationFrame(() => card.scrollIntoView({ block: card.offsetHeight > innerHeight ? "start" : "nearest" }));
}

async function undo(update) {
  if (isBusy() || !done.length) return;
  const { target, number, before, after } = done.at(-1);
  const changes = before.map(({ index, key, saved_cells: answers }, at) => ({ index, key, answers, replaces: after[at].saved_cells }));
  isUndoing = true;
  try {
    await call("save", { ...target, changes });
    done.pop();
    for (const record of after) if (record.saved_cells.length) setDraft(target, record, record.saved_cells);
    status = [`Undid the last change to ${count(number)}.`];
    await update({ task: target.task, record: number }, "stay");
  } catch (error) {
    if (error.isRefused) done.pop(); // Trying again would not help.
    say("error", `Not undone: ${error.message}`);
  }
  isUndoing = false;
}

// The keys work wherever they have no other use. None acts on a record that is being saved or replaced.
function onKey(event) {
  const isPlain = !event.ctrlKey && !event.metaKey && !event.altKey;
  const isText = isPlain && event.key.length === 1;
  const control = { PageUp: "previous", PageDown: "next" }[event.key];
  if (byId("label").hidden || !card?.isConnected || event.target.closest("header, .viewer input")) return;
  if (control) {
    if (event.target.closest(".story, .viewer")) return; // There it scrolls.
    event.preventDefault();
    if (!isWriting()) byId(control).click();
  } else if (event.key === "z" && (event.ctrlKey || event.metaKey) && !card.isTouched()) {
    event.preventDefault();
    if (!event.repeat) byId("undo").click();
  } else if (isBusy() && (isText || event.key === "Enter" || event.key === "Backspace")) {
    event.preventDefault();
    const last = typedAhead.pop();
    if (event.key === "Enter") typedAhead.push(...(last ? [last, ""] : [""]));
    else typedAhead.push(isText ? last + event.key : last.slice(0, -1));
  } else if (!isBusy()) {
    typedAhead = [""];
    if (!event.target.closest("input, button, summary") && (event.key === "Enter" || (isText && event.key !== " "))) focusAnswer();
  }
}

export function setUpLabel(update) {
  byId("previous").onclick = () => update({ record: Math.max(state.record - 1, 1) });
  byId("next").onclick = () => update({ record: state.record + 1 });
  byId("undo").onclick = () => undo(update);
  addEventListener("keydown", onKey);
}
