import { get, path, post, put } from "../app/api.js";
import { count, lift, moment, plural, rate, sum } from "../app/format.js";
import { LIVE, useLoad } from "../app/hooks.js";
import { Markdown } from "../app/markdown.js";
import { Action, Badge, Bar, Card, Dialog, Facts, Field, Form, Heading, Loaded, toast } from "../app/parts.js";
import { html } from "../app/view.js";

const KINDS = {
  conna: { note: "Conna composes bundles for the campaigns that name it.", measures: connaMeasures, rival: "the simple rules" },
  vam: { note: "VAM predicts a click rate from an image alone.", measures: vamMeasures, rival: "a random choice" },
};

export function Models() {
  const list = useLoad(() => get("v1/models"), [], LIVE);
  const served = useLoad(() => get("v1/reports/models"), [], 3 * LIVE).data?.rows ?? [];
  return html`<${Heading} title="Models" note="Give a new version a part of the traffic first, then promote it or roll back.">
      <${Upload} done=${list.reload} />
    <//>
    <${Loaded} from=${list}>
      ${({ models }) => models.map((model) => html`<${Model} key=${model.id} model=${model} served=${served} reload=${list.reload} />`)}
    <//>`;
}

function Upload({ done }) {
  const upload =
    (close) =>
    async ({ id, archive }) => {
      await put(path`v1/models/${id}`, archive, { percent: "0" });
      close();
      toast(`Added a version of ${id}. It has no traffic yet.`);
      done();
    };
  return html`<${Dialog} button="Add a version" icon="upload" title="Add a version" primary>
    ${(close) => html`<${Form} submit=${upload(close)}>
      <${Field} label="Model" hint="The name of a model that is here, or a new one."><input name="id" required maxlength="200" /><//>
      <${Field} label="Zip archive" hint=${html`Of a folder that <code>vitrine train</code> wrote. It is checked, and stored without traffic.`}>
        <input name="archive" type="file" accept=".zip" required />
      <//>
      <button class="primary">Upload</button>
    <//>`}
  <//>`;
}

function Model({ model, served, reload }) {
  async function shift(verb, body, outcome) {
    await post(path`v1/models/${model.id}/${verb}`, body);
    toast(outcome);
    reload();
  }
  const promote = (version, percent) =>
    shift("promote", { version, percent }, `Version ${version} is promoted to ${percent}% of the traffic.`);
  const untouched = model.built_in && model.versions.length === 1;
  const inUse = model.rescoring || model.versions.some((version) => version.percent > 0);
  const actions = html`${model.built_in && html`<${Badge}>Built in<//>`}
    ${!untouched && inUse && html`<${Action} run=${() => shift("rollback", undefined, `Rolled ${model.id} back.`)}>Roll back<//>`}`;

  return html`<${Card} title=${model.id} note=${KINDS[model.kind].note} actions=${actions}>
    ${
      untouched &&
      model.kind === "vam" &&
      html`<p class="notice">This starter gives every image the same score. Train your own with <code>vitrine train vam</code>.</p>`
    }
    ${model.versions.map(
      (
        version,
      ) => html`<${Version} key=${version.version} model=${model} version=${version} promote=${(percent) => promote(version.version, percent)}
        rows=${served.filter((row) => row.id === version.version)} />`,
    )}
  <//>`;
}

function Version({ model, version: { version, added_at, percent, report, card }, rows, promote }) {
  const rescoring = model.rescoring?.version === version && model.rescoring;
  const impressions = sum(rows, (row) => row.impressions);
  const { measures, rival } = KINDS[model.kind];
  const starter = model.built_in && version === model.versions.at(-1).version;
  const facts = [["Added", starter ? "With the gateway" : moment(added_at)]];
  if (impressions > 0)
    facts.push(["Bundles seen", count(impressions)], ["Their click rate", rate(sum(rows, (row) => row.clicks) / impressions)]);

  return html`<article class="version">
    <div class="stack">
      <div class="row">
        <h3><code>${version}</code></h3>
        ${
          rescoring
            ? html`<${Badge} tone="warn">Rescoring: ${plural(rescoring.products_done, "product")} done<//>`
            : html`<${Badge} tone=${percent > 0 ? "good" : ""}>${percent > 0 ? `${percent}% of the traffic` : "No traffic"}<//>`
        }
      </div>
      <${Bar} value=${percent / 100} />
      <${Facts} of=${facts} />
      ${
        percent < 100 &&
        !rescoring &&
        html`<div class="row">
        ${
          model.kind === "conna" &&
          html`<${Form} class="inline canary" submit=${(form) => promote(Number(form.percent))}>
          <input name="percent" type="number" min="1" max="99" defaultValue="10" required aria-label="Percent of users for ${version}" />
          <button aria-label="% canary for ${version}">% canary</button>
        <//>`
        }
        <${Action} class="primary" aria-label="Promote ${version}" run=${() => promote(100)}>Promote<//>
      </div>`
      }
    </div>
    <div class="stack">
      <div class="row">
        <h3>Report</h3>
        ${
          typeof report?.better === "boolean" &&
          html`<${Badge} tone=${report.better ? "good" : "warn"}>${report.better ? "Beats" : "Not clearly better than"} ${rival}<//>`
        }
      </div>
      ${report && html`<${Facts} of=${measures(report).filter(([, value]) => value)} />`}
      ${!report && html`<p class="muted">This version came with no report.</p>`}
    </div>
    ${card && html`<details><summary>Model card</summary><${Markdown} text=${card} /></details>`}
    ${report && html`<details><summary>The whole report</summary><pre>${JSON.stringify(report, null, 2)}</pre></details>`}
  </article>`;
}

// A report comes from an uploaded archive, so any field may be missing.
const within = (value, margin) => Number.isFinite(value) && `${value.toFixed(3)} ± ${Number(margin).toFixed(3)}`;

function connaMeasures(report) {
  const hitRatio = (score) => within(score?.hit_ratio, 1.96 * score?.standard_error);
  return [
    ["Hit ratio of this version", hitRatio(report.model)],
    ["Rule: the most popular", hitRatio(report.popularity)],
    ["Rule: the shopper's history", hitRatio(report.own_history)],
    ["Tested on", report.examples && plural(report.examples, "clicked bundle")],
  ];
}

function vamMeasures({ correlation, within_products, top1_lift: top, creatives }) {
  return [
    ["Lift of its first choice", top && `${lift(top.value)} ± ${(100 * top.margin).toFixed(1)}`],
    ["Rank correlation", within(correlation?.value, correlation?.margin)],
    ["Within a product", within(within_products?.value, within_products?.margin)],
    ["Tested on", creatives && plural(creatives, "creative")],
  ];
}
