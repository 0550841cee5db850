// One model's answer: its score and doubts, and the story with the answer marked.

import { NO_CLICKS } from "./clicks.js";
import { button, count, counted, element, isolated, note, remembered, say, warning } from "./dom.js";
import { tableView } from "./table.js";
import { logViewer } from "./viewer.js";

// The search in a long story stays from one record to the next. Other filters suit only one log.
const search = remembered("search", { find: "", whole_words: true });

function sentence({ number, parts, weight, is_read: isRead }, before, isByRule) {
  const marked = parts.map((part, at) => (at % 2 ? element("mark", {}, part) : part));
  return element(
    "li", { className: !isRead ? "unread" : weight === null ? "" : "evidence" },
    element("span", { className: "margin" }, number === before?.number ? "" : count(number)),
    element("span", { dir: "auto" }, ...marked),
    element("span", { className: "margin" }, weight === null || isByRule ? "" : `${Math.round(100 * weight)}%`),
  );
}

// The lines between two numbers, if there are any.
function gap(before, after, showLine) {
  const text = element("i", {}, `${counted(after - before - 1, "line")} not read`);
  const show = button("Show", () => showLine(before + 1), { className: "link" });
  return after - before > 1 && element("li", { className: "gap" }, element("span", { className: "margin" }, "⋯"), element("span", {}, text, show));
}

// With `showLine`, it says where lines are left out.
function sentences({ lines, line_count: last }, isByRule, showLine) {
  if (!lines.length) return [];
  const rows = lines.flatMap((line, at) => [showLine && gap(lines[at - 1]?.number ?? 0, line.number, showLine), sentence(line, lines[at - 1], isByRule)]);
  const story = element("ol", { className: "story", tabIndex: 0, ariaLabel: "Sentences" }, ...rows, showLine && gap(lines.at(-1).number, last + 1, showLine));
  const weights = lines.map((line) => line.weight ?? 0);
  const shown = story.querySelector("mark") ?? rows[2 * weights.indexOf(Math.max(...weights)) + 1];
  // It has no height until it is on the page, and its lines wrap anew at each width.
  let width = 0;
  new ResizeObserver(() => {
    if (!story.clientWidth || story.clientWidth === width) return;
    width = story.clientWidth;
    story.scrollTop = shown.offsetTop - story.clientHeight / 2;
  }).observe(story);
  const heading = element("p", { className: "note heading" }, element("span", {}, "Line"), !isByRule && element("span", {}, "Share of the evidence"));
  return [heading, story];
}

// Unless it `isOpen`, the story is loaded only when that is asked for.
function longStory(view, isByRule, { name, fetchView, isOpen }) {
  let clicks = { ...NO_CLICKS, ...search.value };
  const show = (from) => {
    [viewer.hidden, opener.hidden] = [false, true];
    return viewer.show(name, clicks, from);
  };
  const start = () => show({ only: isByRule && !clicks.find && view.reply.matches ? "taken" : "all" });
  const showLine = (line) => {
    clicks = NO_CLICKS;
    show({ line, only: "all" }).then(() => viewer.scrollIntoView({ block: "nearest" }));
  };
  function onChange(chosen) {
    const isNewSearch = chosen.find !== clicks.find;
    clicks = chosen;
    search.set({ find: chosen.find, whole_words: chosen.whole_words });
    show(isNewSearch ? { only: "all" } : {});
  }
  const viewer = logViewer({ fetchView, onChange, onError: (error) => say("error", error.message), hasRule: isByRule, isCompact: true });
  const opener = button(`Explore ${name}`, start, { className: "link" });
  viewer.hidden = true;
  if (isOpen) start();
  return [element("div", { className: "read" }, ...sentences(view, isByRule, !isByRule && showLine)), opener, viewer];
}

// `log` is what a long story needs: its `name`, a `fetchView` for its viewer, and `isOpen`.
export function answerPanel(view, log, title) {
  const { reply, doubts, is_sure: isSure, is_right: isRight } = view;
  const verdict = isRight === undefined ? "" : isRight ? "right" : "wrong";
  const score = `${isSure ? "sure" : "not sure"}: score ${reply.score.toFixed(2)}`;
  const others = reply.top_k.slice(1).filter((one) => one.score >= 0.005);
  const isByRule = reply.method === "rule";
  const story = view.is_long ? longStory(view, isByRule, log) : sentences(view, isByRule);
  if (reply.abstained && reply.taught) {
    return element(
      "div", { className: "answer" },
      title && note(title),
      warning("No answer: the model was not taught this question."),
      note(...reply.taught.flatMap((one, at) => [at ? " · " : "It knows: ", isolated(one)])),
      ...story,
    );
  }
  return element(
    "div", { className: "answer" },
    title && note(title),
    element(
      "p", { className: "given" },
      element("strong", { className: verdict }, reply.table ? counted(reply.table.rows.length, "row") : isolated(reply.items.join(" · "))),
      verdict && element("span", { className: `note ${verdict}` }, verdict),
      element("span", { className: `score ${isSure ? "sure" : "unsure"}` }, score),
    ),
    reply.table && tableView(reply.table),
    !isSure && warning(`${reply.abstained ? "The model abstains" : "Check this answer"}: ${doubts.join("; ") || "its score is low"}.`),
    others.length > 0 && note(...others.flatMap((one, at) => [at ? " · " : "Runners-up: ", isolated(one.answer), ` ${one.score.toFixed(2)}`])),
    isByRule && note("By rule: ", isolated(reply.rule), ` It took ${counted(reply.matches, "entry", "entries")}.`),
    ...story,
    reply.unknown_words.length > 0 && note("New to the model: ", isolated(reply.unknown_words.slice(0, 12).join(", "))),
  );
}
