import { get, path, put } from "../app/api.js";
import { CALENDAR, Chart, NoChart } from "../app/chart.js";
import { COLOURS, ShareChart, featured, impressionsOf, leaderOf, nameOf, withTrail } from "../app/creatives.js";
import { Embed } from "../app/embed.js";
import { chance, count, moment, price, rate, secondsOf, shortPercent } from "../app/format.js";
import { LIVE, useLoad } from "../app/hooks.js";
import { Icon } from "../app/icons.js";
import { Action, Badge, Bar, Card, Facts, Heading, Loaded, Picture, Switch, toast } from "../app/parts.js";
import { html, useState } from "../app/view.js";
import { TryImages, isStarterScore } from "./product-images.js";

const SURE = 0.95; // the probability of being best at which a winner is called
const HOPELESS = 0.02; // and below which a creative is worth replacing
const ENOUGH = 50; // impressions, before a creative is judged at all

export function Product({ id, status }) {
  const loaded = useLoad(async () => withTrail(await get(path`v1/products/${id}`)), [], LIVE);
  const product = loaded.data;
  const admin = status.scope === "admin";
  const facts = product && [id, product.category, (product.sale_price || product.price) && price(product.sale_price || product.price)];

  return html`<${Heading} title=${product ? nameOf(product) : id} note=${facts?.filter(Boolean).join(" · ")}
      above=${html`<a class="small" href="#/catalogue">Catalogue</a>`}>
      ${
        product?.creatives.some((creative) => creative.image_url) &&
        html`<${Embed} status=${status} route=${path`ads/products/${id}`} width="300" height="300" />`
      }
      ${product && admin && html`<${Pause} what="product" paused=${product.paused} route=${path`v1/products/${id}`} done=${loaded.reload} />`}
    <//>
    <${Loaded} from=${loaded}>
      ${() => html`<div class="notice advice"><${Icon} name="advice" /><p>${advice(product)}</p></div>
        ${
          product.creatives.length > 0 &&
          html`<${Creatives} product=${product} admin=${admin} reload=${loaded.reload} />
          <div class="columns"><${Posteriors} product=${product} /><${Shares} product=${product} /></div>`
        }
        <${TryImages} product=${product} admin=${admin} reload=${loaded.reload} />`}
    <//>`;
}

/** Says what to do about a product. */
function advice(product) {
  const active = product.creatives.filter((creative) => !creative.paused);
  if (product.paused) return "This product is paused, so none of its creatives is shown. Resume it to go on learning.";
  if (Date.parse(product.starts_at) > Date.now()) return `This product is not shown before ${moment(product.starts_at)}.`;
  if (Date.parse(product.ends_at) <= Date.now()) return `This product has not been shown since ${moment(product.ends_at)}.`;
  if (product.creatives.length === 0) return "This product has no creatives yet. Add two or more images below.";
  if (active.length === 0) return "Every creative is paused, so there is nothing to show. Resume one.";
  if (active.length === 1) return "With one active creative there is nothing to compare. Add or resume another.";
  if (impressionsOf(product) === 0) return "No ad for this product has been seen yet. Embed it, or ask the API which creative to show.";

  const leader = leaderOf(product);
  const [name, odds] = [html`<strong>${leader.id}</strong>`, chance(leader.prob_best)];
  if (leader.prob_best >= SURE) {
    return html`${name} is the winner: it is ${odds} likely to be best, and gets ${chance(leader.share)} of the traffic. To do
      better still, add a variation on it.`;
  }
  const weakest = active.filter((c) => c.prob_best < HOPELESS && c.impressions >= ENOUGH).sort((a, b) => a.ctr_mean - b.ctr_mean)[0];
  return html`It is too early to call: ${name} leads, and is ${odds} likely to be best. Leave it running.
    ${weakest && html` <strong>${weakest.id}</strong> is very unlikely to win, so try a new idea in its place.`}`;
}

function Pause({ what, paused, route, done }) {
  async function toggle() {
    await put(route, { paused: !paused });
    toast(`${paused ? "Resumed" : "Paused"} ${what === "product" ? "the product" : what}.`);
    done();
  }
  const verb = paused ? "Resume" : "Pause";
  return html`<${Action} run=${toggle} aria-label="${verb} ${what}"><${Icon} name=${paused ? "play" : "pause"} />${verb}<//>`;
}

function Creatives({ product, admin, reload }) {
  const [all, setAll] = useState(false);
  const coloured = featured(product);
  const shown = all ? product.creatives.map((c) => coloured.find(({ id }) => id === c.id) ?? c) : coloured;
  const leader = impressionsOf(product) > 0 && product.creatives.length > 1 && leaderOf(product);
  return html`<section aria-label="Creatives" class="stack">
    <div class="creatives">
      ${shown.map(
        (creative) => html`<${Creative} key=${creative.id} creative=${creative} leads=${creative.id === leader?.id}
          control=${creative.id === product.control}>
          ${
            admin &&
            html`<${Pause} what=${creative.id} paused=${creative.paused}
              route=${path`v1/products/${product.id}/creatives/${creative.id}`} done=${reload} />`
          }
        <//>`,
      )}
    </div>
    ${
      product.creatives.length > COLOURS &&
      html`<button onClick=${() => setAll(!all)}>
        ${all ? `Show the ${COLOURS} most seen` : `Show all ${count(product.creatives.length)} creatives`}
      </button>`
    }
    ${
      product.creatives.some((creative) => isStarterScore(creative.score)) &&
      html`<p class="muted small">
        The starter VAM gives every image the same visual prior. Train one on your clicks to tell images apart before they run.
      </p>`
    }
  </section>`;
}

function Creative({ creative, leads, control, children }) {
  const { id, colour = "--muted", paused, share, prob_best, prior_ctr, score, impressions, clicks } = creative;
  return html`<article class="card creative ${paused ? "paused" : ""}">
    <div class="stage">
      <${Picture} url=${creative.image_url} />
      <div class="row">
        ${paused && html`<${Badge} tone="warn">Paused<//>`}${control && html`<${Badge}>Control<//>`}
        ${leads && html`<${Badge} tone="good">${prob_best >= SURE ? "Winner" : "Leading"}<//>`}
      </div>
    </div>
    <h2><i class="dot" style=${{ "--colour": `var(${colour})` }}></i>${id}</h2>
    <p class="share"><span class="figure">${chance(share)}</span> <span class="muted small">of the traffic</span></p>
    <${Bar} value=${share} colour=${colour} />
    <${Facts} of=${[
      ["Chance of being best", chance(prob_best)],
      ["Estimated CTR", `${rate(creative.ctr_mean)} ± ${(100 * creative.ctr_sd).toFixed(2)}`],
      prior_ctr ? ["Given prior", rate(prior_ctr)] : ["Visual prior", score ? rate(score) : "–"],
      ["Impressions", count(impressions)],
      ["Clicks", `${count(clicks)}${impressions > 0 ? ` (${rate(clicks / impressions)})` : ""}`],
    ]} />
    ${children}
  </article>`;
}

const CLICK_RATE = { format: shortPercent };

/** Returns the Beta density with a mean and a standard deviation, up to a factor, as a logarithm. */
function logDensity({ ctr_mean: mean, ctr_sd: sd }) {
  const n = Math.max((mean * (1 - mean)) / sd ** 2 - 1, 1);
  return (x) => (n * mean - 1) * Math.log(x) + (n * (1 - mean) - 1) * Math.log1p(-x);
}

function Posteriors({ product }) {
  const creatives = featured(product).filter((creative) => creative.ctr_sd > 0);
  // Each curve brings its own points, from 4 standard deviations below its mean to 4 above.
  const around = ({ ctr_mean, ctr_sd }) => Array.from({ length: 81 }, (_, i) => ctr_mean + (ctr_sd * (i - 40)) / 10);
  const x = [...new Set(creatives.flatMap(around))].filter((value) => value > 0 && value < 1).sort((a, b) => a - b);
  const series = creatives.map((creative) => {
    const logs = x.map(logDensity(creative));
    const peak = Math.max(...logs);
    return { name: creative.id, colour: creative.colour, values: logs.map((log) => Math.exp(log - peak)) };
  });
  return html`<${Card} title="Posterior" note="Where each true click rate may lie. Narrower is surer.">
    <${Chart} label="The posterior of each creative's click rate" kind="area" x=${x} xAxis=${CLICK_RATE} series=${series} />
  <//>`;
}

function Shares({ product }) {
  const [view, setView] = useState("live");
  const actions = html`<${Switch} label="Share over time" options=${{ live: "Live", daily: "By day" }} value=${view} onChange=${setView} />`;
  return html`<${Card} title="Share over time" note="Of the traffic outside the holdout." actions=${actions}>
    ${view === "live" ? html`<${ShareChart} product=${product} />` : html`<${DailyShares} product=${product} />`}
  <//>`;
}

function DailyShares({ product }) {
  const report = useLoad(() => get("v1/reports/creatives", { product_id: product.id, by_day: true }), [], 15 * LIVE);
  function draw({ rows }) {
    const days = Map.groupBy(
      rows.filter((row) => !row.retired),
      (row) => secondsOf(row.day),
    );
    const points = [...days].map(([time, rows]) => ({ time, value: new Map(rows.map((row) => [row.id, row.share])) }));
    if (points.length === 0) return html`<${NoChart}>There has been no traffic in the last 13 weeks.<//>`;
    return html`<${ShareChart} product=${product} points=${points} xAxis=${CALENDAR} />`;
  }
  return html`<${Loaded} from=${report}>${draw}<//>`;
}
