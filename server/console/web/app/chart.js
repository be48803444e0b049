// Charts, drawn by uPlot. A series is { name, colour, values }, where colour names a CSS variable.
import uPlot from "../vendor/uplot.js";
import { day, timeOfDay } from "./format.js";
import { useEvent } from "./hooks.js";
import { html, useLayoutEffect, useRef, useState } from "./view.js";

const darkScheme = matchMedia("(prefers-color-scheme: dark)");
const FONT = "11px Inter, system-ui, sans-serif";
const DAY = 86400; // seconds

/** Kinds of x axis: how a value is written, the steps between ticks, and the range for some data. */
export const CLOCK = { format: timeOfDay, steps: [1, 2, 5, 10, 15, 30, 60, 120, 300], range: (min, max) => [Math.min(min, max - 1), max] };
export const CALENDAR = {
  format: day,
  steps: [1, 2, 7, 14, 28].map((days) => days * DAY),
  range: (min, max) => [Math.min(min, max - 6 * DAY) - DAY / 2, max + DAY / 2],
};

/** Turns series into their running sums, the top one first, so that each is painted over the last. */
function stack(series) {
  let below = [];
  return series.map((one) => ({ ...one, values: (below = one.values.map((value, i) => value + (below[i] ?? 0))) })).reverse();
}

function options({ xAxis, format, kind, bare }, lines, styles, onHover) {
  const colour = (name, alpha = "") => styles.getPropertyValue(name) + alpha;
  const axis = { show: !bare, font: FONT, stroke: colour("--muted"), ticks: { show: false }, grid: { stroke: colour("--line"), width: 1 } };
  const bars = kind && xAxis === CALENDAR;
  const solid = bars || kind === "stacked";
  return {
    width: 0,
    height: 0,
    pxAlign: false,
    legend: { show: false },
    padding: bare ? [0, 0, 0, 0] : [8, 16, 0, format ? 0 : 16],
    cursor: { show: !bare, y: false, drag: { x: false }, points: { show: false } },
    hooks: { setCursor: [(plot) => onHover(plot.cursor.idx)] },
    scales: {
      x: { time: false, range: xAxis.range && (({ data: [x] }) => xAxis.range(x[0], x.at(-1))) },
      y: { range: kind === "stacked" ? [0, 1] : (_, min, max) => uPlot.rangeNum(Math.min(0, min), Math.max(max, 0) || 1, 0.1, true) },
    },
    axes: [
      { ...axis, size: 26, space: 80, grid: { show: false }, incrs: xAxis.steps, values: (_, ticks) => ticks.map(xAxis.format) },
      { ...axis, show: !bare && !!format, size: 48, values: (_, ticks) => ticks.map(format) },
    ],
    series: [
      {},
      ...lines.map((line) => ({
        stroke: colour(line.colour),
        fill: kind && colour(line.colour, solid ? "" : "24"),
        width: solid || line.edge ? 0 : 2,
        paths: bars ? uPlot.paths.bars({ size: [0.8, 36] }) : uPlot.paths.linear(),
        points: { show: !kind && xAxis === CALENDAR, size: 6, fill: colour(line.colour) },
      })),
    ],
    bands: lines[0]?.edge ? [{ series: [1, 2], fill: colour(lines[0].colour, "24") }] : [],
  };
}

/**
 * It draws lines, unless its kind is "area" or "stacked", which over days are bars.
 * A band, { colour, low, high }, is shaded behind the lines.
 * Without `format` it has no y axis, and if `bare`, no axes or legend at all. The legend gives the
 * values under the pointer, or else the last.
 */
export function Chart({ label, x, series, band, ...look }) {
  const [box, plot] = [useRef(), useRef()];
  const [hovered, setHovered] = useState(null);
  const [dark, setDark] = useState(darkScheme.matches);
  useEvent(darkScheme, "change", (event) => setDark(event.matches));

  const edges = band ? [band.high, band.low].map((values) => ({ values, colour: band.colour, edge: true })) : [];
  const lines = look.kind === "stacked" ? stack(series) : [...edges, ...series];
  const data = [x, ...lines.map((line) => line.values)];

  useLayoutEffect(() => {
    const chart = (plot.current = new uPlot(options(look, lines, getComputedStyle(box.current), setHovered), data, box.current));
    const sizes = new ResizeObserver(([{ contentRect }]) => chart.setSize({ width: contentRect.width, height: contentRect.height }));
    sizes.observe(box.current);
    return () => {
      sizes.disconnect();
      chart.destroy();
    };
  }, [dark, look.xAxis, look.format, lines.map((line) => line.colour).join()]);
  useLayoutEffect(() => plot.current.setData(data), [x]);

  const at = Math.min(hovered ?? Infinity, x.length - 1);
  const reading = ({ values }) => look.format && values[at] != null && html`<b>${look.format(values[at])}</b>`;
  return html`<figure class="chart ${look.bare ? "bare" : ""}">
    <div ref=${box} role="img" aria-label=${label}></div>
    ${
      !look.bare &&
      html`<figcaption>
      ${series.map((one) => html`<span><i class="dot" style=${{ "--colour": `var(${one.colour})` }}></i>${one.name}${reading(one)}</span>`)}
      ${hovered != null && html`<span>${look.xAxis.format(x[at])}</span>`}
    </figcaption>`
    }
  </figure>`;
}

/** Stands in for a chart that has nothing to draw yet. */
export const NoChart = ({ children }) => html`<p class="no-chart muted">${children}</p>`;
