// A log's find box, chart, patterns and entries. The Log view and a long story share it.

import { COLOURS, timeChart } from "./chart.js";
import { filtersOf, withPattern } from "./clicks.js";
import { button, count, counted, debounced, element, note } from "./dom.js";

const TYPING_MS = 250;

function withFound(text, terms) {
  const words = terms.flatMap((term) => term.split(/\s+/)).filter(Boolean);
  if (!words.length) return [text];
  const any = new RegExp(`(${words.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("|")})`, "i");
  return text.split(any).map((piece, at) => (at % 2 ? element("b", { className: "found" }, piece) : piece));
}

function entryRow(entry, terms, onValue) {
  const parts = entry.parts.flatMap((text, at) => {
    if (!onValue || at % 2 === 0) return withFound(text, terms);
    const onclick = () => getSelection().isCollapsed && onValue(value, entry.position, (at - 1) / 2);
    const onkeydown = (event) => event.key === "Enter" && value.click();
    // A real button would not wrap with its line.
    const value = element("span", { className: "value", role: "button", tabIndex: 0, onclick, onkeydown }, ...withFound(text, terms));
    return [value];
  });
  return element(
    "li", { className: entry.is_taken ? "evidence" : "" },
    element("span", { className: "margin" }, entry.file && `${entry.file}:`, count(entry.line)),
    element("span", { dir: "auto" }, ...parts),
  );
}

function patternRow([pattern, entries], most, clicks, change) {
  const keep = clicks.patterns.find((one) => one.pattern === pattern)?.keep;
  const choice = (text, kept, more) => button(text, () => change(withPattern(clicks, pattern, kept)), { ariaPressed: `${keep === kept}`, ...more });
  const figure = element("span", { className: "margin share" }, count(entries));
  figure.style.setProperty("--share", `${(100 * entries) / most}%`);
  return element(
    "li", { className: keep === false ? "left-out" : "" },
    figure,
    choice(pattern, true, { className: "pattern", title: `Keep: ${pattern}`, dir: "auto" }),
    choice("Leave out", false, { className: "link" }),
  );
}

// `fetchView` takes a listing. `onChange` gets the new clicks, and should end by calling `show`.
// With `onValue`, values can be clicked. With `hasRule`, the entries that a rule took are marked.
export function logViewer({ fetchView, onChange, onError, onValue, hasRule = false, isCompact = false }) {
  let [clicks, listing, latest] = [null, { start: 0, only: "all" }, 0];
  let isTyping = false; // The find box has text that has not been sent yet.
  const change = (changes) => onChange({ ...clicks, find: find.value, ...changes });
  const search = debounced(TYPING_MS, () => {
    isTyping = false;
    if (find.value !== clicks.find) change({});
  });
  const oninput = () => {
    isTyping = true;
    search();
  };
  const find = element("input", { type: "search", ariaLabel: "Find", placeholder: 'Find words, "a phrase", or -without', dir: "auto", oninput });
  const whole = element("input", { type: "checkbox", onchange: () => change({ whole_words: whole.checked }) });
  const title = element("h2", { dir: "auto" });
  const [chips, chart, bar] = ["chips", "timeline", "row bar"].map((className) => element("div", { className }));
  const [patternsTitle, patterns] = [element("summary", {}), element("ul", { className: "patterns" })];
  const entries = element("ol", { className: "story entries", tabIndex: 0, ariaLabel: "Entries" });
  const root = element(
    "div", { className: "viewer" },
    element("div", { className: "row" }, title, find, element("label", { className: "note" }, whole, "Whole words")),
    chips, chart, element("details", { open: !isCompact }, patternsTitle, patterns), bar, entries,
  );

  function showChart({ chart: own }) {
    const all = { name: "entries", values: own?.counts, colour: hasRule ? COLOURS.faint : COLOURS.main };
    const series = hasRule ? [all, { name: "taken", values: own?.taken, colour: COLOURS.main }] : [all];
    const onRange = (since, until) => change({ since, until });
    chart.replaceChildren(own ? timeChart({ ...own, series, height: isCompact ? 80 : 105, onRange }) : "");
  }

  function showBar({ size, matches, events, taken, listed, start, page }) {
    const folded = events === matches ? "" : `, for ${count(events)} events`;
    const found = `${matches === size ? "" : `${count(matches)} of `}${counted(size, "entry", "entries")}${folded}`;
    const only = (name, text) => button(text, () => turn({ only: name, start: 0 }), { ariaPressed: `${listing.only === name}`, className: "link" });
    const to = (text, first, disabled) => button(text, () => turn({ start: first }), { disabled, className: "link" });
    const [isFirst, isLast] = [start === 0, start + page >= listed];
    const pages = [
      element("span", { className: "note" }, `${count(start + 1)} to ${count(Math.min(start + page, listed))}`),
      to("First", 0, isFirst), to("Earlier", Math.max(start - page, 0), isFirst), to("Later", start + page, isLast), to("Last", listed, isLast),
    ];
    bar.replaceChildren(
      hasRule
        ? element("span", { className: "matches" }, only("all", found), only("taken", `${count(taken)} taken by the rule`), only("others", `${count(matches - taken)} not taken`))
        : element("strong", { className: "matches", role: "status" }, found),
      element("span", { className: "pages" }, ...(isFirst && isLast ? [] : pages)),
    );
  }

  function nothingFound() {
    const mayBePart = clicks.find.trim() && clicks.whole_words && listing.only === "all";
    const advice = mayBePart && button("Find parts of words too", () => change({ whole_words: false }), { className: "link" });
    return element("li", { className: "none" }, note("No entry matches. ", advice));
  }

  // Drawing replaces the buttons, so the focus goes to the one in the same place.
  function draw(view) {
    const focused = [...root.querySelectorAll("button")].indexOf(document.activeElement) - chips.children.length;
    chips.replaceChildren(...filtersOf(clicks).map(([text, removal]) => button(element("bdi", {}, text), () => change(removal), { title: `Remove: ${text}` })));
    showChart(view);
    const cut = view.pattern_count > view.patterns.length ? `, of which the commonest ${view.patterns.length} are listed` : "";
    patternsTitle.replaceChildren(counted(view.pattern_count, "pattern"), element("span", { className: "note" }, `${cut}. Click one to keep its entries.`));
    patterns.replaceChildren(...view.patterns.map((one) => patternRow(one, view.patterns[0][1], clicks, change)));
    showBar(view);
    entries.replaceChildren(...(view.entries.length ? view.entries.map((one) => entryRow(one, view.terms, onValue)) : [nothingFound()]));
    entries.scrollTop = 0;
    if (focused >= 0) root.querySelectorAll("button")[focused + chips.children.length]?.focus({ preventScroll: true });
  }

  async function turn(changes) {
    const number = ++latest;
    listing = { ...listing, line: 0, ...changes };
    root.ariaBusy = "true";
    try {
      const view = await fetchView({ ...listing, clicks });
      if (number === latest) draw(view);
    } catch (error) {
      if (number === latest) onError(error);
    }
    if (number === latest) root.ariaBusy = "false";
  }

  // `from` may have the `line` to start at, and `only`: all, taken or others.
  root.show = (name, chosen, from = {}) => {
    [title.textContent, title.title] = [name.split("/").findLast(Boolean), name];
    [clicks, whole.checked] = [chosen, chosen.whole_words];
    if (!isTyping) find.value = chosen.find;
    return turn({ start: 0, ...from });
  };
  return root;
}
