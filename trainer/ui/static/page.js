// The page's state and its requests. The state is kept in the address, so a reload restores it.

import { answerPanel, count, element, empty, groupTable, labelForm, pager, percent, recordCard, ruleCard } from "./cards.js";

const byId = (id) => document.getElementById(id);
const FRESH = { against: "", by: "", group: null, show: "mistakes", search: "", start: 0 };
const state = { view: "ask", task: "", version: "", ...FRESH };
let models;
let latest = 0; // Of the updates begun. An older one's reply is dropped.
let example = ""; // The story that the page itself filled in, and so may replace.

async function call(route, body) {
  const { task, version } = state;
  const request = { method: "POST", body: JSON.stringify({ task, version, ...body }) };
  const response = await fetch(`/api/${route}`, request).catch(() => {
    throw new Error("relnet ui does not answer. Is it still running?");
  });
  const reply = await response.json().catch(() => ({ message: `The server said ${response.status}.` }));
  if (!response.ok) throw new Error(reply.message);
  return reply;
}

function say(id, text) {
  byId(id).textContent = text;
  byId(id).hidden = !text && id !== "status";
}

function fill(id, options) {
  byId(id).replaceChildren(...options.map(([value, text]) => new Option(text, value)));
  byId(id).value = state[id];
}

function showControls() {
  const task = models.tasks.find((one) => one.name === state.task) ?? models.tasks[0];
  state.task = task.name;
  if (!task.versions.includes(state.version)) state.version = task.current ?? task.versions[0];
  const versions = task.versions.map((one) => [one, one === task.current ? `${one} (current)` : one]);
  const others = versions.filter(([one]) => one !== state.version);
  if (!others.some(([one]) => one === state.against)) state.against = "";
  if (!state.against && state.show !== "all") state.show = "mistakes";
  fill("task", models.tasks.map((one) => [one.name, one.name]));
  fill("version", versions);
  fill("against", [["", "no other version"], ...others]);
  for (const option of byId("show").options) option.disabled = !state.against && /fixed|broken/.test(option.value);
  byId("show").value = state.show;
  byId("search").value = state.search;
  for (const button of document.querySelectorAll("nav button")) {
    button.ariaCurrent = button.dataset.view === state.view ? "page" : null;
    byId(button.dataset.view).hidden = button.dataset.view !== state.view;
  }
  const set = Object.entries(state).filter(([name, value]) => value !== FRESH[name]);
  history.replaceState(null, "", `#${new URLSearchParams(set)}`);
}

function showNothing(text) {
  byId(state.view).hidden = true;
  say("empty", text);
}

// Each view fetches what it needs, and returns a function that shows it.
async function ask(isStale, isTyped) {
  const [story, question] = [byId("story"), byId("question")];
  if (story.value === example && !isTyped) {
    const found = await call("example");
    if (isStale() || story.value !== example) return () => {};
    [story.value, question.value] = [found.context, found.question];
    example = story.value;
  }
  if (!story.value.trim() || !question.value.trim()) {
    return () => byId("answer").replaceChildren(empty("Give a story and a question. The answer will be marked in the story."));
  }
  const asked = { context: story.value, question: question.value };
  const view = await call("ask", asked);
  const save = (answer) => call("label", { ...asked, answer, source: "typed" });
  const heading = element("h2", { dir: "auto" }, asked.question);
  return () =>
    byId("answer").replaceChildren(element("article", {}, heading, answerPanel(view), labelForm(view.reply.answer, null, save)));
}

function recordList(reply, source, onSaved = () => {}) {
  if (!reply.records.length) return [empty("No record matches.")];
  const saver = (record) => async (answer) => {
    const saved = await call("label", { answer, source, index: record.index });
    onSaved(record);
    return saved;
  };
  const cards = reply.records.map((record) => recordCard(record, saver(record)));
  return [pager(state.start, reply, (start) => update({ start })), ...cards];
}

function summary(one) {
  if (!("fixed" in one)) return `${percent(one.accuracy)} of ${count(one.questions)} questions are right.`;
  const change = `From ${percent(one.before_accuracy)} to ${percent(one.after_accuracy)} of ${count(one.questions)} questions`;
  const verdict = one.significant ? "That is more than chance." : "That could be chance.";
  return `${change}: ${count(one.fixed)} fixed, ${count(one.broken)} broken. ${verdict}`;
}

async function review() {
  if (!models.has_data) return () => showNothing("To see a model's mistakes, start relnet ui with --data PATH.");
  const reply = await call("review", state);
  return () => {
    fill("by", [["", "wording"], ...reply.fields.map((name) => [name, name])]);
    byId("summary").textContent = summary(reply.summary);
    byId("groups").replaceChildren(groupTable(reply, state.group, (group) => update({ group, start: 0 })));
    byId("records").replaceChildren(...recordList(reply, "data"));
  };
}

async function label() {
  if (!models.has_to_label) {
    return () => showNothing("To label the records that relnet pick chose, start relnet ui with --to-label FILE.");
  }
  const reply = await call("to_label", state);
  const showProgress = () => say("progress", `${count(reply.done)} of ${count(reply.total)} are labelled.`);
  const onSaved = (record) => {
    reply.done += record.saved === null;
    record.saved = "";
    showProgress();
  };
  return () => {
    showProgress();
    byId("unlabelled").replaceChildren(...recordList(reply, "to_label", onSaved));
  };
}

async function rules() {
  const reply = await call("rules");
  if (!reply.rules.length) return () => showNothing("This model has no rules, so its network answers every question.");
  return () => byId("learnt").replaceChildren(...reply.rules.map(ruleCard));
}

const views = { ask, review, label, rules };

async function update(changes = {}, { isTyped = false } = {}) {
  const number = ++latest;
  const isStale = () => number !== latest;
  Object.assign(state, changes);
  say("error", "");
  say("empty", "");
  say("status", state.view === "review" ? "Scoring…" : "Answering…");
  document.body.ariaBusy = "true";
  try {
    models ??= await call("models");
    if (!models.tasks.length) {
      say("empty", `There is no model in ${models.store}. Run relnet train or relnet demo, or give another --store.`);
      models = null;
    } else {
      showControls();
      const show = await views[state.view](isStale, isTyped);
      if (isStale()) return;
      const focused = document.activeElement.id;
      show();
      if (focused) byId(focused)?.focus();
    }
  } catch (error) {
    if (isStale()) return;
    say("error", error.message);
    for (const id of ["answer", "summary", "groups", "records", "progress", "unlabelled", "learnt"]) byId(id).replaceChildren();
  }
  say("status", "");
  document.body.ariaBusy = "false";
}

async function open(file) {
  try {
    byId("story").value = new TextDecoder("utf-8", { fatal: true }).decode(await file.arrayBuffer());
    say("error", "");
    byId("question").select();
  } catch {
    say("error", `${file.name} is not UTF-8 text. Save it as that, or paste the story.`);
  }
}

for (const button of document.querySelectorAll("nav button")) {
  button.onclick = () => update({ view: button.dataset.view, start: 0 });
}
byId("task").onchange = ({ target }) => update({ ...FRESH, task: target.value, version: "" });
for (const id of ["version", "against", "by", "show", "search"]) {
  const group = () => (id === "by" ? null : state.group);
  byId(id).onchange = ({ target }) => update({ [id]: target.value, group: group(), start: 0 });
}
byId("filters").onsubmit = (event) => event.preventDefault();
byId("ask-form").onsubmit = (event) => {
  event.preventDefault();
  update({}, { isTyped: true });
};
byId("story").onkeydown = (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) byId("ask-form").requestSubmit();
};
byId("file").onchange = ({ target }) => target.files[0] && open(target.files[0]);
document.ondragover = (event) => {
  if (event.dataTransfer.types.includes("Files")) event.preventDefault();
};
document.ondrop = (event) => {
  if (!event.dataTransfer.files.length) return;
  event.preventDefault(); // Or the browser would leave the page for the file.
  if (state.view === "ask") open(event.dataTransfer.files[0]);
};

const given = new URLSearchParams(location.hash.slice(1));
for (const name of Object.keys(state)) state[name] = given.get(name) ?? state[name];
state.start = Math.max(parseInt(state.start, 10) || 0, 0);
if (!Object.hasOwn(views, state.view)) state.view = "ask";
update();
