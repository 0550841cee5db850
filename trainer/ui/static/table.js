// An answer with several columns: a table, under a chart if it is a timeline.

import { COLOURS, timeChart } from "./chart.js";
import { count, element } from "./dom.js";

const MOMENT = /^\d{4}-\d\d-\d\d(?: \d\d:\d\d[\d:.]*)?$/;
const DAY = 86_400_000;

const isAmount = (cell) => typeof cell === "number";
const spelt = (cell) => (cell === null ? "" : typeof cell === "object" ? JSON.stringify(cell) : `${cell}`);

// A timeline has a different time in each row's first column, and an amount in its last.
function timeline({ columns, rows }) {
  const timed = rows.filter((row) => row[0] !== null);
  if (!timed.length || !timed.every((row) => MOMENT.test(row[0]) && isAmount(row.at(-1) ?? 0))) return null;
  const points = timed.map((row) => [Date.parse(row[0].replace(/ (.*)/, "T$1Z")), row.at(-1) ?? 0]).sort((a, b) => a[0] - b[0]);
  const times = points.map(([time]) => time);
  const step = times.length > 1 ? Math.min(...times.slice(1).map((time, at) => time - times[at])) : DAY;
  const series = [{ name: columns.at(-1), values: points.map(([, amount]) => amount), colour: COLOURS.main }];
  return step > 0 && timeChart({ times, step, series, height: 110 });
}

export function tableView(table) {
  // The first column is a key, such as a year or a port, so its digits are not grouped.
  const cell = (tag, value, at) => {
    const isFigure = at > 0 && table.rows.some((row) => isAmount(row[at]));
    return element(tag, { className: isFigure ? "" : "text", dir: "auto" }, isFigure && isAmount(value) ? count(value) : spelt(value));
  };
  const row = (tag, cells) => element("tr", {}, ...cells.map((value, at) => cell(tag, value, at)));
  const whole = element("table", {}, element("thead", {}, row("th", table.columns)), element("tbody", {}, ...table.rows.map((one) => row("td", one))));
  return element("div", { className: "table" }, timeline(table), element("div", { className: "scroll", tabIndex: 0 }, whole));
}
