// The view of the log that `relnet ui` was given, and of the rule that the clicks in it make.

import { state } from "./address.js";
import { NO_CLICKS, NO_FILTERS, NO_SUMMARY } from "./clicks.js";
import { byId, element, fill, isolated, note, say, warning } from "./dom.js";
import { openMenu } from "./menu.js";
import { call } from "./server.js";
import { tableView } from "./table.js";
import { logViewer } from "./viewer.js";

const MEASURES = { total: "Add up", mean: "Mean of", greatest: "Greatest", different: "Count different" };
const PERIODS = ["minute", "hour", "day", "month"];
const BOXES = ["where", "select"];
let about, viewer;
let clicks = NO_CLICKS;
let shown = { where: "", select: "" }; // The SQL that the answer is for.

const isEdited = () => BOXES.some((id) => byId(id).value !== shown[id]);

function readClicks() {
  try {
    return { ...NO_CLICKS, ...JSON.parse(state.clicks) };
  } catch {
    return NO_CLICKS;
  }
}

function showChoices({ measure, of, by, top, select }) {
  const measures = of ? Object.entries(MEASURES).filter(([name]) => of.numeric || name === "different") : [];
  const written = select ? [["written", "As the SQL says"]] : [];
  fill("measure", [["count", "Count the entries"], ...measures.map(([name, text]) => [name, `${text}: ${of.name}`]), ...written], select ? "written" : measure);
  const column = by?.name ? [["column", `by “${by.name}”`]] : [];
  fill("group", [["", "in all"], ...PERIODS.map((name) => [name, `by ${name}`]), ...column], by?.name ? "column" : (by ?? ""));
  [byId("top").value, byId("top").hidden, byId("group").hidden] = [top, !by?.name || Boolean(select), Boolean(select)];
}

function showAnswer(reply) {
  const { items, table, written_by_model: model } = reply;
  const list = { columns: ["value"], rows: items.map((item) => [item]) };
  const parts = [
    table || items.length > 1 ? tableView(table ?? list) : element("p", { className: "figure" }, isolated(items[0])),
    reply.is_cut && warning(`Only the first ${items.length} are given.`),
    reply.reads_pattern && warning("This rule reads a pattern's text, which may differ in another log or once this one grows."),
    model && element("p", { className: "proposal" }, "The language model ", isolated(model), " wrote this. Check the entries and the SQL."),
  ];
  byId("result").replaceChildren(...parts.filter(Boolean));
  for (const id of BOXES) if (byId(id).value === shown[id]) byId(id).value = reply[id]; // An edit stays until it is run.
  shown = reply;
  showEdited();
}

function showEdited() {
  byId("run").disabled = byId("discard").hidden = !isEdited();
}

function discardEdits() {
  for (const id of BOXES) byId(id).value = shown[id];
  say("sql-error", "");
  showEdited();
}

function showSaved({ file, wordings, command, wording }) {
  const list = element("ul", {}, ...wordings.map((one) => element("li", { dir: "auto" }, one)));
  byId("saved").replaceChildren(
    wording ? element("p", { className: "note right" }, "Saved: ", isolated(wording)) : "",
    ...(wordings.length ? [note(`Rules in ${file}:`), list, note("To serve them:"), element("pre", {}, `${command}\nrelnet serve`)] : [note(`Rules go to ${file}.`)]),
  );
}

export async function log({ models, isStale }) {
  if (!models.has_log) return "To explore a log and make its rules, start relnet ui with the log's path.";
  if (!about) {
    showSaved(await call("log/saved"));
    about = await call("log/about");
    byId("write").hidden = !about.language_model;
    byId("log-warnings").replaceChildren(...about.warnings.map((one) => warning(one)));
  }
  if (isStale()) return;
  clicks = readClicks();
  showChoices(clicks);
  byId("saved").querySelector(".right")?.remove(); // That was said of another rule.
  for (const id of ["sql-error", "write-error", "save-error"]) say(id, "");
  await viewer.show(about.name, clicks);
  if (isStale()) return;
  const reply = await call("log/answer", { clicks });
  if (!isStale()) showAnswer(reply);
}

// An error is shown beside its form, and what was typed there stays.
function onSubmit(form, errorId, doing, act) {
  byId(form).onsubmit = async (event) => {
    event.preventDefault();
    if (byId(form).ariaBusy === "true") return;
    byId(form).ariaBusy = "true";
    say(errorId, "");
    say("status", doing);
    await act().catch((error) => say(errorId, error.message));
    say("status", "");
    byId(form).ariaBusy = "false";
  };
}

export function setUpLog(update) {
  // Typing on in the find box is one step for Back, and not one for each letter.
  function choose(chosen) {
    const changed = Object.entries(chosen).filter(([name, value]) => JSON.stringify(value) !== JSON.stringify(NO_CLICKS[name]));
    const isTyping = clicks.find && chosen.find && clicks.find !== chosen.find;
    return update({ clicks: changed.length ? JSON.stringify(Object.fromEntries(changed)) : "" }, isTyping ? "typing" : null);
  }
  const change = (changes) => choose({ ...clicks, ...changes });
  const onError = (error) => say("error", error.message);
  const onValue = (anchor, position, number) =>
    call("log/value", { clicks, position, number }).then((reply) => anchor.isConnected && openMenu(anchor, reply, clicks, change), onError);

  viewer = logViewer({ fetchView: (listing) => call("log/entries", listing), onChange: choose, onError, onValue });
  byId("log-viewer").append(viewer);
  byId("reset").onclick = () => {
    discardEdits();
    choose(NO_CLICKS);
  };
  byId("discard").onclick = discardEdits;
  byId("measure").onchange = ({ target: { value } }) => change({ measure: value, of: value === "count" ? null : clicks.of, select: "" });
  byId("group").onchange = ({ target: { value } }) => change({ by: value || null, top: 0 });
  byId("top").onchange = ({ target: { value } }) => change({ top: Number(value) });
  byId("sql").oninput = showEdited;
  byId("sql").onkeydown = (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && byId("sql").requestSubmit();

  // An edited part takes the place of the clicks that made it. Later clicks add to it.
  async function runEdited() {
    const [where, select] = [byId("where").value, byId("select").value];
    const edited = { ...clicks, ...(where !== shown.where && { ...NO_FILTERS, where }), ...(select !== shown.select && { ...NO_SUMMARY, select }) };
    if (select !== shown.select && where === shown.where && (clicks.of || clicks.by?.name)) Object.assign(edited, NO_FILTERS, { where });
    await call("log/answer", { clicks: edited }); // SQL that fails must not replace what works.
    shown = { where, select };
    await choose(edited);
  }
  onSubmit("sql", "sql-error", "Running…", runEdited);
  onSubmit("write", "write-error", "The language model is writing a rule…", async () => {
    const question = byId("asked").value;
    const written = await call("log/write", { clicks: NO_CLICKS, question });
    discardEdits();
    await choose({ ...NO_CLICKS, ...written });
    byId("wording").value = question;
  });
  onSubmit("save", "save-error", "Saving…", async () => {
    if (isEdited()) await runEdited();
    showSaved(await call("log/save", { clicks, question: byId("wording").value }));
    byId("wording").value = "";
    byId("saved").scrollIntoView({ block: "nearest" });
  });
}
