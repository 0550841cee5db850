// What a user has chosen in a log. trainer/ui/log/clicks.py turns it into SQL.

import { clock } from "./chart.js";

export const NO_SUMMARY = { measure: "count", of: null, by: null, top: 0, select: "" };
export const NO_FILTERS = { where: "", find: "", since: null, until: null, patterns: [], values: [] };
export const NO_CLICKS = { ...NO_FILTERS, ...NO_SUMMARY, whole_words: true };

// Choosing the same again takes it back.
export function withPattern({ patterns }, pattern, keep) {
  const others = patterns.filter((one) => one.pattern !== pattern);
  const isChosen = patterns.some((one) => one.pattern === pattern && one.keep === keep);
  return { patterns: isChosen ? others : [...others, { pattern, keep }] };
}

export function withValue({ values }, column, test, value) {
  return { values: [...values.filter((one) => one.column.sql !== column.sql || one.value !== value), { column, test, value }] };
}

// Each filter but the find box, in words, with the change that removes it.
export function filtersOf({ where, since, until, patterns, values }) {
  const without = (list, item) => list.filter((one) => one !== item);
  return [
    ...(where ? [["Written SQL", { where: "" }]] : []),
    ...(since === null ? [] : [[`From ${clock(since)} until ${clock(until)}`, { since: null, until: null }]]),
    ...patterns.map((one) => [`${one.keep ? "" : "Not: "}${one.pattern}`, { patterns: without(patterns, one) }]),
    ...values.map((one) => [`${one.column.name} ${one.test} ${one.value}`, { values: without(values, one) }]),
  ];
}
