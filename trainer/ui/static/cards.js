// Building the page's parts. Users' text only ever becomes text nodes, never markup.

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter((child) => child || child === 0));
  return made;
}

export const percent = (share) => `${(100 * share).toFixed(1)}%`;
export const count = (number) => number.toLocaleString("en");
export const empty = (text) => element("p", { className: "empty" }, text);
const note = (...parts) => element("p", { className: "note" }, ...parts);
const isolated = (answer) => element("bdi", {}, answer || "(no answer)");

function storyLine(line, isByRule) {
  const cells = (...all) => all.map((cell) => element("span", { dir: "auto" }, ...[cell].flat()));
  if (line.unread) {
    const text = `${count(line.unread)} ${line.unread > 1 ? "sentences" : "sentence"} not ${isByRule ? "shown" : "read"}`;
    return element("li", {}, ...cells("⋯", element("i", {}, text), ""));
  }
  const parts = line.parts.map((part, at) => (at % 2 ? element("mark", {}, part) : part));
  const weight = line.weight === null || isByRule ? "" : `${Math.round(100 * line.weight)}%`;
  return element("li", { className: weight && "evidence" }, ...cells(count(line.number), parts, weight));
}

export function answerPanel({ reply, lines, is_right: isRight }, title) {
  const verdict = isRight === undefined ? "" : isRight ? "right" : "wrong";
  const others = reply.top_k.slice(1).flatMap((one, at) => [
    at ? " · " : "Runners-up: ", isolated(one.answer), ` ${one.score.toFixed(2)}`,
  ]);
  const isByRule = reply.method === "rule";
  const story = element("ol", { className: "story", tabIndex: 0, ariaLabel: isByRule ? "Entries taken" : "Sentences read" });
  story.append(...lines.map((line) => storyLine(line, isByRule)));
  requestAnimationFrame(() => {
    const weights = lines.map((line) => line.weight ?? 0);
    const shown = story.querySelector("mark") ?? story.children[weights.indexOf(Math.max(...weights))];
    story.scrollTop = shown.offsetTop - story.offsetTop - story.clientHeight / 2;
  });
  return element(
    "div", {},
    title && note(title),
    element(
      "p", { className: "given" },
      element("strong", { className: verdict }, isolated(reply.answer)),
      element(
        "span", { className: "note" },
        ` ${verdict && `${verdict}, `}score ${reply.score.toFixed(2)}`,
        reply.abstained && ", too low to trust: the model abstains",
      ),
    ),
    others.length > 0 && note(...others),
    isByRule && note("By rule: ", isolated(reply.rule), ` It took ${count(reply.matches)} ${reply.matches === 1 ? "entry" : "entries"}.`),
    story,
    reply.unknown_words.length > 0 &&
      note("New to the model: ", isolated(reply.unknown_words.slice(0, 12).join(", "))),
  );
}

// `save` takes the answer's text, or null for none, and returns the server's reply.
export function labelForm(suggested, saved, save) {
  const input = element("input", { value: saved ?? suggested, dir: "auto", required: true });
  input.ariaLabel = "Right answer";
  const state = element("p", { className: "note", role: "status" });
  if (typeof saved === "string") state.append("Saved: ", isolated(saved));
  async function submit(answer) {
    state.className = "note";
    state.textContent = "Saving…";
    try {
      const reply = await save(answer);
      state.className = "note right";
      state.replaceChildren("Saved: ", isolated(reply.saved), `. ${reply.file} has ${count(reply.count)}.`);
    } catch (error) {
      state.className = "note wrong";
      state.textContent = `Not saved: ${error.message}`;
    }
  }
  const onsubmit = (event) => {
    event.preventDefault();
    submit(input.value);
  };
  const row = element(
    "div", { className: "row" },
    element("span", { ariaHidden: "true" }, "Right answer"),
    input,
    element("button", {}, "Save label"),
    element("button", { type: "button", onclick: () => submit(null) }, "Story has none"),
  );
  return element("form", { onsubmit }, row, state);
}

export function recordCard(record, save) {
  const { answers, label } = record;
  const titles = answers.length > 1 ? ["Before", "After"] : [];
  return element(
    "article", {},
    element("h2", { dir: "auto" }, record.question),
    note(...(label ?? []).flatMap((one, at) => [at ? " or " : "Label: ", isolated(one)]), label && " · ", record.place),
    element("div", { className: "columns" }, ...answers.map((one, at) => answerPanel(one, titles[at]))),
    labelForm(label?.[0] ?? answers[0].reply.answer, record.saved, save),
  );
}

export function ruleCard({ wordings, text, record, agreeing, disagreeing, rivals }) {
  const labelled = (one) => [isolated(one.question), " ", element("strong", {}, isolated(one.label))];
  return element(
    "article", {},
    ...wordings.map((wording) => element("h2", { dir: "auto" }, wording)),
    element("p", { dir: "auto" }, text),
    element("details", {}, element("summary", { className: "note" }, `It ${record}`), ...agreeing.map((one) => note(...labelled(one)))),
    ...disagreeing.map((one) =>
      element("p", { className: "note wrong" }, ...labelled(one), ` (${one.where}); the rule gives `, isolated(one.given)),
    ),
    ...rivals.map((rival) => note("Nearly as good: ", isolated(rival))),
  );
}

export function pager(start, { total, page }, go) {
  const button = (text, to, disabled) =>
    element("button", { type: "button", id: `page-${text}`, disabled, onclick: () => go(to) }, text);
  const end = Math.min(start + page, total);
  return element(
    "div", { className: "row" },
    element("span", { className: "note" }, `${count(start + 1)} to ${count(end)} of ${count(total)}`),
    button("Previous", Math.max(start - page, 0), !start),
    button("Next", end, end >= total),
  );
}

export function groupTable({ groups, group_count: all }, chosen, choose) {
  const isComparison = "fixed" in groups[0];
  const header = isComparison ? ["Before", "After", "Fixed", "Broken"] : ["Right", "Wrong", "Of"];
  const figures = (group) =>
    isComparison
      ? [percent(group.before_accuracy), percent(group.after_accuracy), group.fixed, group.broken]
      : [percent(group.accuracy), count(group.mistakes), count(group.questions)];
  const rows = groups.map((group, at) => {
    const isChosen = group.name === chosen;
    const onclick = () => choose(isChosen ? null : group.name);
    const name = element("button", { id: `group-${at}`, ariaPressed: `${isChosen}`, onclick }, isolated(group.name));
    return element("tr", {}, ...[name, ...figures(group)].map((cell) => element("td", {}, cell)));
  });
  const head = element("tr", {}, ...["Group", ...header].map((name) => element("th", {}, name)));
  const rest = all > groups.length && note(`The first ${groups.length} of ${count(all)} groups.`);
  return element("div", {}, element("table", {}, head, ...rows), rest);
}
