// What several screens need to know about a product's creatives.
import { path } from "./api.js";
import { CLOCK, Chart } from "./chart.js";
import { percent, sum } from "./format.js";
import { extend } from "./trail.js";
import { html } from "./view.js";

export const productLink = (id) => path`#/catalogue/${id}`;
export const nameOf = (product) => product.title || product.id;
export const impressionsOf = (product) => sum(product.creatives, (creative) => creative.impressions);

/** Returns the active creative that is most likely to be best, if there is one. */
export const leaderOf = (product) => product.creatives.filter((c) => !c.paused).sort((a, b) => b.prob_best - a.prob_best)[0];

export const COLOURS = 8;

/** Returns up to n creatives, the most shown, in the product's order and each with its colour. */
export function featured({ creatives }, n = COLOURS) {
  const ranked = creatives.toSorted((a, b) => b.impressions - a.impressions).slice(0, COLOURS);
  const coloured = creatives.filter((c) => ranked.includes(c));
  return coloured.flatMap((c, i) => (ranked.indexOf(c) < n ? { ...c, colour: `--series-${i + 1}` } : []));
}

/** Notes a product's present shares, and returns it with the trail of them so far. */
export function withTrail(product) {
  const shares = new Map(product.creatives.map((creative) => [creative.id, creative.share]));
  return { ...product, trail: extend(`product ${product.id}`, shares) };
}

/** Stacks creatives' shares over points, [{ time, value }], where a value maps ids to shares. */
export function ShareChart({ product, points = product.trail, xAxis = CLOCK, bare }) {
  // One reading alone would have no width.
  if (xAxis === CLOCK && points.length === 1) points = [{ ...points[0], time: points[0].time - 1 }, ...points];
  const series = featured(product).map(({ id, colour }) => ({ name: id, colour, values: points.map(({ value }) => value.get(id) ?? 0) }));
  return html`<${Chart} label="Each creative's share of the traffic over time" kind="stacked" bare=${bare}
    x=${points.map((point) => point.time)} xAxis=${xAxis} series=${series} format=${percent} />`;
}
