// The header's controls, and showing the view that the address names.

import { FRESH, readAddress, state, writeAddress } from "./address.js";
import { ask, setUpAsk } from "./ask.js";
import { byId, fill, percent, say } from "./dom.js";
import { label, setUpLabel } from "./label.js";
import { log, setUpLog } from "./log.js";
import { review, setUpReview } from "./review.js";
import { rules } from "./rules.js";
import { call } from "./server.js";

// A view shows itself. It may return why it has nothing to show, or a function that sets the focus.
const VIEWS = { log, ask, review, label, rules };
const DOING = { log: "Counting…", review: "Scoring…" };
const RESULTS = ["result", "answer", "summary", "groups", "records", "progress", "unlabelled", "learnt"];
let models;
let latest = 0; // Of the updates begun. An older one's reply is dropped.

const currentOf = (task) => task.current ?? task.versions[0];
const chosenTask = () => models.tasks.find((one) => one.name === byId("task").value);

// Returns the task and version to show, once the state has lost whatever the store lacks.
function showControls() {
  const mustChoose = state.view === "label" && models.has_to_label && models.tasks.length > 1; // Labels are kept by task.
  fill("task", models.tasks.map((one) => [one.name, one.name]), state.task || (mustChoose ? "" : models.tasks[0]?.name));
  const task = chosenTask();
  byId("version").disabled = !task;
  if (!task) return null;
  if (state.version && !task.versions.includes(state.version)) {
    say("notice", `${task.name} has no version ${state.version}, so this is the current one.`);
    state.version = "";
  }
  const version = state.version || currentOf(task);
  const name = (one) => {
    const { accuracy, data } = task.validation[one];
    const questions = data === task.validation[currentOf(task)]?.data ? "validation" : "other validation data";
    return `${one}${one === task.current ? " (current)" : ""}: ${accuracy === null ? "unchecked" : `${percent(accuracy)} on ${questions}`}`;
  };
  const others = task.versions.filter((one) => one !== version);
  if (!others.includes(state.against)) state.against = "";
  const shows = [...byId("show").options];
  for (const option of shows) option.disabled = !state.against && /fixed|broken/.test(option.value);
  if (!shows.some((one) => one.value === state.show && !one.disabled)) state.show = FRESH.show;
  fill("version", task.versions.map((one) => [one, name(one)]), version);
  fill("against", [["", "no other version"], ...others.map((one) => [one, name(one)])], state.against);
  [byId("show").value, byId("search").value] = [state.show, state.search];
  byId("stories").checked = Boolean(state.stories);
  return { task: task.name, version };
}

function showSection(name) {
  for (const button of document.querySelectorAll("nav button")) {
    button.ariaCurrent = button.dataset.view === state.view ? "page" : null;
    byId(button.dataset.view).hidden = button.dataset.view !== name;
  }
}

function lackOfModel() {
  if (!models.tasks.length) return `There is no model in ${models.store}. Run relnet train or relnet demo, or give another --store.`;
  return state.task ? `${models.store} has no task called ${state.task}. Choose one above.` : "Choose above the task that these records are for.";
}

// A `wish` is passed on to the view. Without one, a change is a step that Back undoes.
async function update(changes = {}, wish = null) {
  const number = ++latest;
  const isStale = () => number !== latest;
  Object.assign(state, changes);
  if (!Object.hasOwn(VIEWS, state.view)) state.view = "ask";
  writeAddress({ isNewEntry: !wish && Object.keys(changes).length > 0 });
  for (const id of ["error", "notice", "empty"]) say(id, "");
  say("status", DOING[state.view] ?? "Answering…");
  document.body.ariaBusy = "true";
  try {
    const needsModel = state.view !== "log";
    if (!models || (needsModel && !models.tasks.length)) models = await call("models");
    const model = showControls();
    byId("model").hidden = !needsModel;
    document.querySelector("[data-view=log]").hidden = !models.has_log;
    const focused = document.activeElement.id;
    showSection(state.view);
    const result = model || !needsModel ? await VIEWS[state.view]({ model, models, isStale, update }, wish) : lackOfModel();
    if (isStale()) return;
    if (typeof result === "string") {
      showSection(null);
      say("empty", result);
    } else if (result) result();
    else if (focused && document.activeElement === document.body) byId(focused)?.focus();
    writeAddress();
  } catch (error) {
    if (isStale()) return;
    say("error", error.message);
    for (const id of RESULTS) byId(id).replaceChildren();
  }
  say("status", "");
  document.body.ariaBusy = "false";
}

for (const button of document.querySelectorAll("nav button")) button.onclick = () => update({ view: button.dataset.view });
byId("task").onchange = ({ target }) => update({ ...FRESH, task: target.value });
byId("version").onchange = ({ target }) => {
  const task = chosenTask();
  update({ task: task.name, version: target.value === currentOf(task) ? "" : target.value, start: 0 });
};
for (const setUp of [setUpLog, setUpAsk, setUpReview, setUpLabel]) setUp(update);
for (const id of ["error", "notice"]) byId(id).onclick = () => getSelection().isCollapsed && say(id, "");
onpopstate = () => {
  readAddress();
  update();
};
onpopstate();
