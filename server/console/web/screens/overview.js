import { get } from "../app/api.js";
import { CALENDAR, CLOCK, Chart, NoChart } from "../app/chart.js";
import { ShareChart, featured, impressionsOf, leaderOf, nameOf, productLink, withTrail } from "../app/creatives.js";
import { chance, compact, count, lift, plural, rate, secondsOf, shortPercent, signedCount, sum } from "../app/format.js";
import { LIVE, useLoad } from "../app/hooks.js";
import { Badge, Bar, Card, Facts, Heading, Loaded, Picture, Snippet, Switch } from "../app/parts.js";
import { extend } from "../app/trail.js";
import { html, useRef, useState } from "../app/view.js";

const PERIODS = { 1: "Today", 7: "7 days", 91: "13 weeks" };
const VERDICT_TONES = { better: "good", worse: "bad", "sample ratio mismatch": "bad" };
const REJECTIONS = { late: "Too late", bot: "Crawlers and previews", capped: "Over a visitor's daily cap", invalid: "Invalid" };

const total = ({ policy, holdout }, field) => policy[field] + holdout[field];

async function read(period) {
  // By default a report covers the 13 weeks that are kept.
  const from = period !== "91" && new Date(Date.now() - (period - 1) * 86400e3).toISOString().slice(0, 10);
  const [uplift, events, busiest] = await Promise.all([
    get("v1/reports/uplift", { from }),
    get("v1/reports/events", { from }),
    get("v1/reports/busiest", { limit: 24 }),
  ]);
  const idle = busiest.products.length === 0;
  return {
    uplift,
    trail: extend(`uplift ${from}`, uplift),
    events: events.rows,
    products: busiest.products.filter((product) => product.creatives.length > 1).map(withTrail),
    idle: idle && total(uplift, "impressions") === 0,
    first: idle && (await get("v1/products", { limit: 1 })).products[0],
  };
}

export function Overview({ status }) {
  const [period, setPeriod] = useState("91");
  const report = useLoad(() => read(period), [period], LIVE);
  const health = useLoad(() => get("v1/status"), [], LIVE);
  const note = status.simulated && "Simulated shoppers see the ads and click. The gateway is never told which creatives they prefer.";

  return html`<${Heading} title="Overview" note=${note}>
      ${report.data?.idle === false && html`<${Switch} label="Period" options=${PERIODS} value=${period} onChange=${setPeriod} />`}
    <//>
    <${Loaded} from=${report}>
      ${(
        data,
      ) => html`${data.idle ? html`<${FirstSteps} product=${data.first} status=${status} />` : html`<${Traffic} ...${data} status=${status} />`}
        <div class="columns"><${Events} days=${data.events} /><${Health} status=${health.data ?? status} unreachable=${health.error} /></div>`}
    <//>`;
}

function FirstSteps({ product, status }) {
  const body = JSON.stringify({ product_id: product?.id ?? "PRODUCT" }).replaceAll("'", "'\\''");
  const command = `curl ${status.public_url}/v1/select -H "Authorization: Bearer $VITRINE_API_KEY" \\\n  --json '${body}'`;
  return html`<${Card} title=${product ? "No ad has been seen yet" : "Welcome to Vitrine"} note="Three steps, and this screen comes alive.">
    <ol class="steps">
      <li class=${product && "done"}>
        <h3>Add products, each with a few images</h3>
        <p class="muted">Import a Google Merchant feed or a CSV file, or add one product by hand.</p>
        <a class="button ${product ? "" : "primary"}" href="#/catalogue">Open the catalogue</a>
      </li>
      <li>
        <h3>Ask which creative to show</h3>
        <p class="muted">Call the API from your server, or copy the embed code from a product's page.</p>
        <${Snippet} label="the command" code=${command} />
      </li>
      <li>
        <h3>Report impressions and clicks</h3>
        <p class="muted">Load the reply's <code>impression_url</code> and link to its <code>click_url</code>. Embedded ads do both.</p>
      </li>
    </ol>
  <//>`;
}

const Figure = ({ name, value, tone, children }) =>
  html`<div class="card"><dt>${name}</dt><dd class="figure ${tone ?? ""}">${value}</dd><dd class="muted small">${children}</dd></div>`;

function Traffic({ uplift, trail, products, status }) {
  const { policy, holdout, lift: measured } = uplift;
  const tone = VERDICT_TONES[uplift.verdict];
  const waiting = status.holdout > 0 ? "Not enough data yet" : "Needs a holdout";
  return html`<dl class="figures">
      <${Figure} name="Impressions" value=${count(total(uplift, "impressions"))}>${plural(total(uplift, "clicks"), "click")}<//>
      <${Figure} name="Click rate" value=${rate(policy.ctr)}>
        ${holdout.impressions > 0 ? `${rate(holdout.ctr)} in the holdout` : "No holdout traffic"}
      <//>
      <${Figure} name="Lift over the holdout" value=${measured ? lift(measured.estimate) : "–"} tone=${tone}>
        ${measured ? `From ${lift(measured.low)} to ${lift(measured.high)}` : waiting}
      <//>
      <${Figure} name="Clicks gained" value=${measured ? signedCount(measured.clicks_gained) : "–"} tone=${tone}>
        ${measured ? "Estimated from the lift" : waiting}
      <//>
    </dl>
    ${products.length > 0 && html`<${Races} products=${products} />`}
    <div class="columns"><${Volume} uplift=${uplift} trail=${trail} /><${Uplift} uplift=${uplift} trail=${trail} /></div>`;
}

/** Shows the three busiest products, then the busiest that have no clear leader. Each keeps its place. */
function Races({ products }) {
  const placed = useRef([]);
  const kept = placed.current.flatMap(({ id }) => products.find((product) => product.id === id) ?? []);
  const open = products.filter((product) => leaderOf(product)?.prob_best < 0.75);
  placed.current = [...new Set([...kept, ...products.slice(0, 3), ...open, ...products])].slice(0, 6);
  const note = "Each creative's share of the traffic now, and its click rate. The strip shows the shares since you opened the console.";
  return html`<${Card} title="Traffic moves to the better creatives" note=${note}>
    <div class="races">${placed.current.map((product) => html`<${Race} key=${product.id} product=${product} />`)}</div>
  <//>`;
}

const Race = ({ product }) => html`<a class="race" href=${productLink(product.id)}>
  <header><h3>${nameOf(product)}</h3><span class="muted small">${compact(impressionsOf(product))} seen</span></header>
  <ul>
    ${featured(product, 4).map(
      (creative) => html`<li key=${creative.id}>
        <${Picture} url=${creative.image_url} alt=${creative.id} />
        <${Bar} value=${creative.share} colour=${creative.colour} />
        <strong>${creative.paused ? "Paused" : chance(creative.share)}</strong>
        <span class="muted">${creative.impressions > 0 ? rate(creative.clicks / creative.impressions) : "–"} CTR</span>
      </li>`,
    )}
  </ul>
  <${ShareChart} product=${product} bare />
</a>`;

/** A card that shows either what the page has gathered or the report's days. */
function OverTime({ title, note, live, daily }) {
  const [view, setView] = useState("live");
  const actions = html`<${Switch} label=${title} options=${{ live: "Live", daily: "By day" }} value=${view} onChange=${setView} />`;
  return html`<${Card} title=${title} note=${note} actions=${actions}>${view === "live" ? live : daily}<//>`;
}

function Volume({ uplift: { days }, trail }) {
  const perSecond = (field) =>
    trail.slice(1).map(({ time, value }, i) => (total(value, field) - total(trail[i].value, field)) / (time - trail[i].time));
  const series = (unit, values) => [
    { name: `Impressions a ${unit}`, colour: "--accent", values: values("impressions") },
    { name: `Clicks a ${unit}`, colour: "--series-2", values: values("clicks") },
  ];
  const live =
    trail.length > 1
      ? html`<${Chart} label="Impressions and clicks a second" kind="area" format=${compact}
          x=${trail.slice(1).map((point) => point.time)} xAxis=${CLOCK} series=${series("second", perSecond)} />`
      : html`<${NoChart}>Measuring…<//>`;
  const daily = html`<${Chart} label="Impressions and clicks by day" kind="area" format=${compact}
    x=${days.map(({ day }) => secondsOf(day))} xAxis=${CALENDAR} series=${series("day", (field) => days.map((day) => total(day, field)))} />`;
  return html`<${OverTime} title="Traffic" note="Each creative in a bundle is one impression." live=${live} daily=${daily} />`;
}

function Uplift({ uplift: { days, summary }, trail }) {
  const points = trail.filter((point) => point.value.lift);
  const lifts = (field) => points.map((point) => point.value.lift[field]);
  const live =
    points.length > 0
      ? html`<${Chart} label="The lift and its interval" format=${shortPercent} x=${points.map((point) => point.time)} xAxis=${CLOCK}
          series=${[{ name: "Lift so far, in its interval", colour: "--accent", values: lifts("estimate") }]}
          band=${{ colour: "--accent", low: lifts("low"), high: lifts("high") }} />`
      : html`<${NoChart}>The lift appears once the holdout has had enough clicks.<//>`;
  const rates = (arm) => days.map((day) => (day[arm].impressions > 0 ? day[arm].ctr : null));
  const daily = html`<${Chart} label="Click rates by day" format=${shortPercent} x=${days.map(({ day }) => secondsOf(day))} xAxis=${CALENDAR}
    series=${[
      { name: "Click rate", colour: "--accent", values: rates("policy") },
      { name: "In the holdout", colour: "--muted", values: rates("holdout") },
    ]} />`;
  return html`<${OverTime} title="Against the holdout" note=${summary} live=${live} daily=${daily} />`;
}

function Events({ days }) {
  const tally = (fate) => sum(days, (day) => day[fate]);
  const rejected = sum(Object.keys(REJECTIONS), tally);
  const fates = Object.entries({ accepted: "Counted", duplicate: "Repeats, counted once", ...REJECTIONS });
  return html`<${Card} title="Events" actions=${html`<${Badge} tone=${rejected > 0 ? "warn" : ""}>${count(rejected)} rejected<//>`}>
    <${Facts} of=${fates.map(([fate, name]) => [name, count(tally(fate))])} />
  <//>`;
}

function Health({ status, unreachable }) {
  const trouble = unreachable ? "Not answering" : !status.store_ok && "The store is down";
  return html`<${Card} title="Health" actions=${html`<${Badge} tone=${trouble ? "bad" : "good"}>${trouble || "Healthy"}<//>`}>
    <${Facts} of=${[
      ["Store", status.store],
      ["Models run on", status.provider],
      ["Policy", status.policy],
      ["Holdout", `${shortPercent(status.holdout)} of users`],
      ["Public URL", status.public_url],
      ["Version", status.version],
    ]} />
  <//>`;
}
