// The view that labels one record, or one row of a table, at a time.

import { state } from "./address.js";
import { recordCard, setDraft } from "./card.js";
import { byId, count, isolated, note, say } from "./dom.js";
import { call, knowledge } from "./server.js";

const done = []; // What each save replaced, the latest last.
let [card, status, isUndoing] = [null, [], false];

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

  async function onSaved(saved, changes) {
    done.push({ target, number, records, changes });
    const isRemoved = !changes[0].answers.length;
    const answers = saved.records.flatMap((one, at) => [at > 0 && " · ", isolated(one.saved_cells[0])]);
    status = isRemoved ? [`Removed the label of ${count(number)}.`] : [`Saved ${count(number)}: `, ...answers];
    if (state.view === "label" && !isStale()) await update({}, isRemoved ? "stay" : "next");
  }

  const left = reply.done < total ? "" : ` Give ${file} to relnet train as a further --data.`;
  byId("progress").textContent = `${count(reply.done)} of ${count(total)} are labelled.${left}`;
  byId("number").textContent = `Showing ${count(number)}`;
  byId("last-saved").replaceChildren(note(...status));
  status = [];
  [byId("previous").disabled, byId("next").disabled, byId("undo").disabled] = [number === 1, number === total, !done.length];
  card = recordCard(records, { target, classes, onSaved });
  byId("unlabelled").replaceChildren(card);
  return () => card.querySelector("input").select();
}

async function undo(update) {
  if (isUndoing || !done.length) return;
  const { target, number, records, changes } = done.at(-1);
  isUndoing = true;
  try {
    await call("save", { ...target, changes: records.map(({ index, key, saved_cells: answers }) => ({ index, key, answers })) });
    done.pop();
    records.forEach((record, at) => changes[at].answers.length && setDraft(target, record, changes[at].answers));
    status = [`Undid the last change to ${count(number)}.`];
    await update({ task: target.task, record: number }, "stay");
  } catch (error) {
    say("error", `Not undone: ${error.message}`);
  }
  isUndoing = false;
}

export function setUpLabel(update) {
  byId("previous").onclick = () => update({ record: Math.max(state.record - 1, 1) });
  byId("next").onclick = () => update({ record: state.record + 1 });
  byId("undo").onclick = () => undo(update);
  byId("label").onkeydown = (event) => {
    const control = { PageUp: "previous", PageDown: "next" }[event.key];
    const isUndo = event.key === "z" && (event.ctrlKey || event.metaKey) && !card?.isTouched();
    if (event.target.closest(".story") || !(control || isUndo)) return;
    event.preventDefault();
    if (!event.repeat || control) byId(control ?? "undo").click();
  };
}
