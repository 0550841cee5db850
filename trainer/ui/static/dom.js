// Small parts of the page. Users' text only ever becomes text nodes, never markup.

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter((child) => child || child === 0));
  return made;
}

export const byId = (id) => document.getElementById(id);
export const percent = (share) => `${(100 * share).toFixed(1)}%`;
export const count = (number) => number.toLocaleString("en", { maximumFractionDigits: 9 });
export const counted = (number, one, many = `${one}s`) => `${count(number)} ${number === 1 ? one : many}`;
export const empty = (text) => element("p", { className: "empty" }, text);
export const note = (...parts) => element("p", { className: "note" }, ...parts);
export const warning = (...parts) => element("p", { className: "warning" }, ...parts);
export const button = (text, onclick, properties) => element("button", { type: "button", onclick, ...properties }, text);
export const isolated = (answer) => element("bdi", {}, answer && answer !== "[]" ? answer : "(no answer)");

export function say(id, text) {
  byId(id).textContent = text;
  byId(id).hidden = !text;
}

export function fill(id, options, chosen) {
  byId(id).replaceChildren(...options.map(([value, text]) => new Option(text, value)));
  byId(id).value = chosen;
}

// Returns a function that calls `act` once it has itself not been called for a while.
export function debounced(milliseconds, act) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(act, milliseconds);
  };
}

// What has been typed outlasts a reload, unless the browser's storage is full or turned off.
export function remembered(name, first) {
  const kept = {
    value: first,
    set(value) {
      kept.value = value;
      try {
        sessionStorage.setItem(name, JSON.stringify(value));
      } catch {}
    },
  };
  try {
    kept.value = JSON.parse(sessionStorage.getItem(name)) ?? first;
  } catch {}
  return kept;
}
