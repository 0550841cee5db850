// What can be done with a value that was clicked in a log.

import { withValue } from "./clicks.js";
import { button, byId, count, counted, element, isolated, note } from "./dom.js";

const MARGIN = 8; // Pixels.

// `change` takes the changes to the clicks.
export function openMenu(anchor, { column, value, commonest, different, entries }, clicks, change) {
  const menu = byId("menu");
  const action = (text, changes, properties) =>
    button(text, () => {
      menu.hidePopover();
      change(changes);
    }, properties);
  const filter = (text, test, own, properties) => action(text, withValue(clicks, column, test, own), properties);
  const measure = (text, name) => action(text, { measure: name, of: column, select: "" });
  const rows = commonest.map(([own, times]) =>
    element(
      "tr", { className: own === value ? "clicked" : "" },
      element("td", {}, isolated(own)),
      element("td", {}, count(times)),
      element("td", {}, filter("Keep", "is", own, { ariaLabel: `Keep ${own}` }), filter("Leave out", "is not", own, { ariaLabel: `Leave out ${own}` })),
    ),
  );
  const numeric = [measure("Add up", "total"), measure("Mean", "mean"), measure("Greatest", "greatest"), filter(`At least ${value}`, "is at least", value)];
  menu.replaceChildren(
    element("h2", { dir: "auto" }, column.name),
    note(`${counted(different, "different value")} in ${counted(entries, "entry", "entries")}`),
    element("table", {}, ...rows),
    element(
      "div", { className: "row" },
      action("Break down by this", { by: column, select: "" }, { className: "primary" }),
      measure("Count different values", "different"),
      ...(column.numeric ? numeric : []),
    ),
  );
  menu.showPopover();
  const { left, top, bottom } = anchor.getBoundingClientRect();
  const fitsBelow = bottom + menu.offsetHeight + MARGIN < innerHeight;
  menu.style.left = `${Math.max(Math.min(left, innerWidth - menu.offsetWidth - MARGIN), MARGIN)}px`;
  menu.style.top = `${Math.max(fitsBelow ? bottom + 2 : top - menu.offsetHeight - 2, MARGIN)}px`;
  (menu.querySelector(".clicked button") ?? menu.querySelector("button")).focus();
}
