// The view of a model's mistakes, or of what changed between two versions.

import { state } from "./address.js";
import { standingCard } from "./card.js";
import { button, byId, count, element, empty, fill, isolated, note, percent } from "./dom.js";
import { call, knowledge } from "./server.js";

function summary(one, [older, newer]) {
  if (!newer) return `${percent(one.accuracy)} of ${count(one.questions)} questions are right.`;
  const change = `From ${percent(one.before_accuracy)} (older, ${older}) to ${percent(one.after_accuracy)} (newer, ${newer})`;
  const verdict = one.significant ? "That is more than chance." : "That could be chance.";
  return `${change} of ${count(one.questions)} questions: ${count(one.fixed)} fixed, ${count(one.broken)} broken. ${verdict}`;
}

function groupTable({ groups, group: chosen, group_count: all }, update) {
  const isComparison = "fixed" in groups[0];
  const header = isComparison ? ["Older", "Newer", "Fixed", "Broken"] : ["Right", "Wrong", "Of"];
  const figures = (group) =>
    isComparison
      ? [percent(group.before_accuracy), percent(group.after_accuracy), group.fixed, group.broken]
      : [percent(group.accuracy), count(group.mistakes), count(group.questions)];
  const rows = groups.map((group, at) => {
    const isChosen = group.name === chosen;
    const choose = () => update({ group: isChosen ? null : group.name, start: 0 });
    const name = button(isolated(group.name), choose, { id: `group-${at}`, ariaPressed: `${isChosen}` });
    return element("tr", {}, ...[name, ...figures(group)].map((cell) => element("td", {}, cell)));
  });
  const head = element("tr", {}, ...["Group", ...header].map((name) => element("th", {}, name)));
  const rest = all > groups.length && note(`The first ${groups.length} of ${count(all)} groups.`);
  return element("div", {}, element("table", {}, head, ...rows), rest);
}

function pager({ start, total, page }, update) {
  const end = Math.min(start + page, total);
  const to = (text, first, disabled) => button(text, () => update({ start: first }), { id: `page-${text}`, disabled });
  return element(
    "div", { className: "row" },
    element("span", { className: "note" }, `${count(start + 1)} to ${count(end)} of ${count(total)}`),
    to("Previous", Math.max(start - page, 0), !start),
    to("Next", end, end >= total),
  );
}

export async function review({ model, models, isStale, update }) {
  if (!models.has_data) return "To see a model's mistakes, start relnet ui with --data PATH.";
  const [reply, { classes }] = await Promise.all([call("review", { ...state, ...model, in_stories: Boolean(state.stories) }), knowledge(model)]);
  if (isStale()) return;
  const { by, group, start, versions } = reply;
  Object.assign(state, { by, group, start });
  const titles = versions.length > 1 ? [`Older: ${versions[0]}`, `Newer: ${versions[1]}`] : [];
  const options = { target: { ...model, against: state.against, source: "data" }, classes, titles };
  const cards = reply.records.map((record) => standingCard(record, options));
  const hint = state.show === "all" ? "" : ` Show is set to "${state.show}".`;
  fill("by", [["", "wording"], ...reply.fields.map((name) => [name, name])], by);
  byId("summary").textContent = summary(reply.summary, versions);
  byId("groups").replaceChildren(groupTable(reply, update));
  byId("records").replaceChildren(...(cards.length ? [pager(reply, update), ...cards] : [empty(`No record matches.${hint}`)]));
}

export function setUpReview(update) {
  byId("filters").onsubmit = (event) => event.preventDefault();
  byId("stories").onchange = ({ target }) => update({ stories: target.checked ? "yes" : "", start: 0 });
  for (const id of ["against", "by", "show", "search"]) {
    byId(id).onchange = ({ target }) => update({ [id]: target.value, group: id === "by" ? null : state.group, start: 0 });
  }
}
