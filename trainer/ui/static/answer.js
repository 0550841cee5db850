// One model's answer: its score and doubts, and the story with the answer marked.

import { button, count, element, isolated, note, say, warning } from "./dom.js";

const OPENED = 200; // Unread sentences at a time.

function sentence({ number, parts, weight, is_read: isRead }, before, isByRule) {
  const marked = parts.map((part, at) => (at % 2 ? element("mark", {}, part) : part));
  return element(
    "li", { className: !isRead ? "unread" : weight === null ? "" : "evidence" },
    element("span", { className: "margin" }, number === before?.number ? "" : count(number)),
    element("span", { dir: "auto" }, ...marked),
    element("span", { className: "margin" }, weight === null || isByRule ? "" : `${Math.round(100 * weight)}%`),
  );
}

function gap({ start, unread }, isByRule, fetchLines) {
  const end = start + unread;
  const open = (from, to) => async () => {
    try {
      const opened = rows(await fetchLines(from, to), isByRule, fetchLines);
      const rest = (first, last) => (first < last ? [gap({ start: first, unread: last - first }, isByRule, fetchLines)] : []);
      const story = row.parentElement;
      const height = story.scrollHeight;
      story.dataset.opened = "true";
      row.replaceWith(...rest(start, from), ...opened, ...rest(to, end));
      if (from > start) story.scrollTop += story.scrollHeight - height; // What follows stays in view.
      story.focus({ preventScroll: true });
    } catch (error) {
      say("error", error.message);
    }
  };
  const buttons =
    unread <= OPENED
      ? [button("Show", open(start, end))]
      : [button(`Show the first ${OPENED}`, open(start, start + OPENED)), button(`Show the last ${OPENED}`, open(end - OPENED, end))];
  const text = `${count(unread)} ${unread > 1 ? "sentences" : "sentence"} not ${isByRule ? "shown" : "read"}`;
  const row = element("li", { className: "gap" }, element("span", { className: "margin" }, "⋯"), element("span", {}, element("i", {}, text), ...buttons));
  return row;
}

const rows = (lines, isByRule, fetchLines) =>
  lines.map((line, at) => (line.unread ? gap(line, isByRule, fetchLines) : sentence(line, lines[at - 1], isByRule)));

function storyPanel(lines, isByRule, fetchLines) {
  const story = element("ol", { className: "story", tabIndex: 0, ariaLabel: "Sentences" }, ...rows(lines, isByRule, fetchLines));
  const weights = lines.map((line) => line.weight ?? 0);
  const shown = story.querySelector("mark") ?? story.children[weights.indexOf(Math.max(...weights))];
  // It has no height until it is on the page, and its lines wrap anew at each width.
  let width = 0;
  new ResizeObserver(() => {
    if (!story.clientWidth || story.clientWidth === width || story.dataset.opened) return;
    width = story.clientWidth;
    story.scrollTop = shown.offsetTop - story.clientHeight / 2;
  }).observe(story);
  const heading = element("p", { className: "note heading" }, element("span", {}, "Line"), !isByRule && element("span", {}, "Share of the evidence"));
  return [heading, story];
}

// `fetchLines` takes the places of a first sentence and of the one after the last.
export function answerPanel({ reply, cell, lines, doubts, is_sure: isSure, is_right: isRight }, fetchLines, title) {
  const verdict = isRight === undefined ? "" : isRight ? "right" : "wrong";
  const score = `${isSure ? "sure" : "not sure"}: score ${reply.score.toFixed(2)}`;
  const others = reply.top_k.slice(1).filter((one) => one.score >= 0.005);
  const isByRule = reply.method === "rule";
  if (reply.abstained && reply.taught) {
    return element(
      "div", { className: "answer" },
      title && note(title),
      warning("No answer: the model was not taught this question."),
      note(...reply.taught.flatMap((one, at) => [at ? " · " : "It knows: ", isolated(one)])),
      ...storyPanel(lines, isByRule, fetchLines),
    );
  }
  return element(
    "div", { className: "answer" },
    title && note(title),
    element(
      "p", { className: "given" },
      element("strong", { className: verdict }, isolated(cell)),
      verdict && element("span", { className: `note ${verdict}` }, verdict),
      element("span", { className: `score ${isSure ? "sure" : "unsure"}` }, score),
    ),
    !isSure && warning(`${reply.abstained ? "The model abstains" : "Check this answer"}: ${doubts.join("; ") || "its score is low"}.`),
    others.length > 0 && note(...others.flatMap((one, at) => [at ? " · " : "Runners-up: ", isolated(one.answer), ` ${one.score.toFixed(2)}`])),
    isByRule && note("By rule: ", isolated(reply.rule), ` It took ${count(reply.matches)} ${reply.matches === 1 ? "entry" : "entries"}.`),
    ...storyPanel(lines, isByRule, fetchLines),
    reply.unknown_words.length > 0 && note("New to the model: ", isolated(reply.unknown_words.slice(0, 12).join(", "))),
  );
}
