// The page's state. It is kept in the address, so that a reload, a link and Back all work.

// With no version, the page shows the current one. With no record, it shows the first unlabelled.
export const FRESH = { version: "", against: "", by: "", group: null, show: "mistakes", search: "", stories: "", start: 0, record: 0 };
const FIRST = { view: "ask", task: "", clicks: "", ...FRESH };
export const state = { ...FIRST };

export function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  for (const [name, first] of Object.entries(FIRST)) state[name] = given.get(name) ?? first;
  for (const name of ["start", "record"]) state[name] = Math.min(Math.max(parseInt(state[name], 10) || 0, 0), 1e9);
}

export function writeAddress({ isNewEntry = false } = {}) {
  const address = `#${new URLSearchParams(Object.entries(state).filter(([name, value]) => value !== FIRST[name]))}`;
  if (address !== location.hash) history[isNewEntry ? "pushState" : "replaceState"](null, "", address);
}
