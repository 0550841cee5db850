// The view of a model's rules, with the labels that agree and disagree.

import { byId, element, isolated, note } from "./dom.js";
import { knowledge } from "./server.js";

function ruleCard({ wordings, text, sql, record, agreeing, disagreeing, rivals }) {
  const labelled = (one) => [isolated(one.question), " ", element("strong", {}, isolated(one.label))];
  return element(
    "article", {},
    ...wordings.map((wording) => element("h2", { dir: "auto" }, wording)),
    element("p", { dir: "auto" }, text),
    element("details", {}, element("summary", { className: "note" }, "SQL"), element("code", {}, sql)),
    element("details", {}, element("summary", { className: "note" }, `It ${record}`), ...agreeing.map((one) => note(...labelled(one)))),
    ...disagreeing.map((one) =>
      element("p", { className: "note wrong" }, ...labelled(one), ` (${one.where}); the rule gives `, isolated(one.given)),
    ),
    ...rivals.map((rival) => note("Nearly as good: ", isolated(rival))),
  );
}

export async function rules({ model, isStale }) {
  const known = await knowledge(model);
  if (!known.rules.length) return "This model has no rules, so its network answers every question.";
  if (!isStale()) byId("learnt").replaceChildren(...known.rules.map(ruleCard));
}
