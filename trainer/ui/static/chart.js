// Bars over time, drawn by uPlot. Times are in milliseconds, and are shown as the log has them.

import { count, element } from "./dom.js";

const DAY = 86_400_000;
const LEAST_HEIGHT = 1 / 40; // Of the tallest bar, so that one entry still shows beside thousands.
const WHOLE_TICKS = Array.from({ length: 16 }, (_, power) => [1, 2, 5].map((first) => first * 10 ** power)).flat();
export const COLOURS = { main: "#3b78bd", faint: "#b9c4d1" };

// Leaves off the end of a time, where that is only zeros.
export const clock = (time) =>
  new Date(time).toISOString().replace("T", " ").replace(/( 00:00:00|:00)?\.000Z$|Z$/, "");

const compact = (number) => number.toLocaleString("en", { notation: Math.abs(number) < 1e5 ? "standard" : "compact" });

// The first tick of each day has the date. Bars of whole days need no times.
function tickLabels(ticks, step) {
  return ticks.map((tick, at) => {
    const [date, time] = clock(tick).split(" ");
    if (!time || step >= DAY) return time ? "" : date;
    return at && clock(ticks[at - 1]).startsWith(date) ? time : `${time}\n${date}`;
  });
}

// Each bar covers `step` from one of `times`. Later series are drawn over earlier ones.
// `onRange` gets the start and the end of the bars that are dragged over.
export function timeChart({ times, step, series, height, onRange }) {
  const hint = onRange ? "Drag to narrow the time" : "";
  const caption = element("figcaption", { className: "note" }, hint);
  const figure = element("figure", { className: "chart", ariaLabel: "Chart over time" }, caption);
  const least = LEAST_HEIGHT * Math.max(...series.flatMap((one) => one.values));
  const isWhole = series.every((one) => one.values.every(Number.isInteger));
  const axis = { stroke: "#59626d", font: "11px system-ui, sans-serif", ticks: { show: false } };

  function setCursor({ cursor: { idx } }) {
    const values = () => series.map((one) => `${count(one.values[idx])} ${one.name}`).join(", ");
    caption.textContent = idx === null ? hint : `${clock(times[idx])}: ${values()}`;
  }

  function setSelect(plot) {
    const { left, width } = plot.select;
    const edge = (at, round) => times[0] + step * round((plot.posToVal(at, "x") - times[0]) / step);
    if (width > 2) onRange(edge(left, Math.floor), edge(left + width, Math.ceil));
  }

  const bars = uPlot.paths.bars({ size: [0.85, 80, 1] });
  const options = {
    width: 300, height, ms: 1,
    tzDate: (time) => uPlot.tzDate(new Date(time), "Etc/UTC"),
    padding: [8, 36, 0, 0],
    legend: { show: false },
    cursor: { y: false, points: { show: false }, drag: { x: Boolean(onRange), y: false, setScale: false } },
    scales: {
      x: { range: [times[0], times.at(-1) + step] },
      y: { range: (plot, low, high) => [Math.min(low, 0), Math.max(high, 0) || 1] },
    },
    axes: [
      { ...axis, grid: { show: false }, space: 85, size: times.at(-1) - times[0] > 14 * DAY ? 20 : 32, gap: 3, values: (plot, ticks) => tickLabels(ticks, step) },
      { ...axis, grid: { stroke: "#e6e9ed", width: 1 }, space: 18, ...(isWhole && { incrs: WHOLE_TICKS }), size: 58, values: (plot, ticks) => ticks.map((tick) => (tick ? compact(tick) : "")) },
    ],
    series: [{}, ...series.map((one) => ({ fill: one.colour, width: 0, paths: bars, points: { show: false } }))],
    hooks: { setCursor: [setCursor], setSelect: onRange ? [setSelect] : [] },
  };
  const drawn = series.map((one) => one.values.map((value) => (value > 0 ? Math.max(value, least) : value || null)));
  const plot = new uPlot(options, [times.map((time) => time + step / 2), ...drawn], figure);
  // It has no width until it is on the page, and must be destroyed once it has left.
  const observer = new ResizeObserver(() => {
    if (figure.clientWidth) plot.setSize({ width: figure.clientWidth, height });
    if (figure.isConnected) return;
    observer.disconnect();
    plot.destroy();
  });
  observer.observe(figure);
  return figure;
}
