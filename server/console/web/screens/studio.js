import { download, get, getAll, local, path, post, put } from "../app/api.js";
import { productLink } from "../app/creatives.js";
import { Embed } from "../app/embed.js";
import { sentence } from "../app/format.js";
import { useLoad } from "../app/hooks.js";
import { Icon } from "../app/icons.js";
import { Action, Card, Dialog, Empty, Field, Form, Heading, Loaded, Picture, toast } from "../app/parts.js";
import { html, useState } from "../app/view.js";
import { ProductList } from "./studio-products.js";
import { Slogans } from "./studio-slogans.js";

const ALTERNATIVES = 4;
const SIMULATED_SHOPPER = "shopper-1";

const union = (a = [], b = []) => [...new Set([...a, ...b])];
const without = (list = [], unwanted) => list.filter((id) => !unwanted.includes(id));
const historyOf = async (user) => (await get(path`v1/users/${user}`)).history;

export function Studio({ status }) {
  const [chosen, setChosen] = useState();
  const loaded = useLoad(
    () => Promise.all([getAll("campaigns"), getAll("templates"), status.simulated ? historyOf(SIMULATED_SHOPPER) : []]),
    [],
  );
  const [campaigns = [], templates, history] = loaded.data ?? [];
  const campaign = campaigns.find(({ id }) => id === chosen) ?? campaigns[0];
  const admin = status.scope === "admin";

  function created(id) {
    setChosen(id);
    loaded.reload();
  }
  const bench = () =>
    campaign
      ? html`<${Bench} key=${campaign.id} campaign=${campaign} templates=${templates} status=${status} changed=${loaded.reload}
          shopper=${{ user: status.simulated ? SIMULATED_SHOPPER : "", history }} />`
      : html`<${Empty} icon="studio" title="No campaigns yet">
          <p class="muted">A campaign composes banners of several products and a slogan for each shopper.
            ${admin ? " Make one to begin." : " Sign in with an admin key to make one."}</p>
        <//>`;

  return html`<${Heading} title="Bundle studio" note="See what a shopper would be shown. Previews are never counted.">
      ${
        campaign &&
        html`<label class="row muted">Campaign
        <select value=${campaign.id} onChange=${(event) => setChosen(event.target.value)}>
          ${campaigns.map(({ id }) => html`<option value=${id}>${id}</option>`)}
        </select>
      </label>`
      }
      ${admin && loaded.data && html`<${NewCampaign} campaigns=${campaigns} created=${created} />`}
    <//>
    <${Loaded} from=${loaded}>${bench}<//>`;
}

function NewCampaign({ campaigns, created }) {
  const models = useLoad(() => get("v1/models"), []).data?.models.filter((model) => model.kind === "conna");
  const create =
    (close) =>
    async ({ id, model }) => {
      if (campaigns.some((campaign) => campaign.id === id)) throw new Error("there is already a campaign with this id");
      await put(path`v1/campaigns/${id}`, { model });
      close();
      created(id);
    };
  return html`<${Dialog} button="New campaign" icon="plus" title="New campaign" primary=${campaigns.length === 0}>
    ${(close) => html`<${Form} submit=${create(close)}>
      <${Field} label="Id"><input name="id" required maxlength="200" placeholder="spring-sale" /><//>
      <${Field} label="Composed by" hint="Rules need no training, and their clicks can train your first model.">
        <select name="model"><option value="">Rules</option>${models?.map(({ id }) => html`<option value=${id}>${id}</option>`)}</select>
      <//>
      <button class="primary">Make the campaign</button>
    <//>`}
  <//>`;
}

function Bench({ campaign, templates, shopper, status, changed }) {
  const [request, setRequest] = useState({ ...shopper, pinned: [], excluded: [], template: "" });
  const change = (fields) => setRequest((before) => ({ ...before, ...fields }));
  const { user, history, pinned, excluded, template } = request;
  const reply = useLoad(
    () =>
      post("v1/bundles", {
        campaign_id: campaign.id,
        user_id: user || undefined,
        template_id: template || undefined,
        history,
        pinned,
        excluded,
        count: ALTERNATIVES,
        preview: true,
      }),
    [request, campaign],
  );

  const admin = status.scope === "admin";
  const pin = (id) => change({ pinned: union(pinned, [id]), excluded: without(excluded, [id]) });
  const exclude = (id) => change({ excluded: union(excluded, [id]), pinned: without(pinned, [id]) });

  async function loadShopper({ user }) {
    const history = user ? await historyOf(user) : [];
    if (user && history.length === 0) toast(`No history is kept for ${user}.`);
    change({ user, history });
  }
  async function save(fields) {
    await put(path`v1/campaigns/${campaign.id}`, { ...(await get(path`v1/campaigns/${campaign.id}`)), ...fields });
    toast(`Saved to ${campaign.id}.`);
    changed();
  }
  async function saveRules() {
    await save({
      pinned: without(union(campaign.pinned, pinned), excluded),
      excluded: without(union(campaign.excluded, excluded), pinned),
    });
    change({ pinned: [], excluded: [] });
  }
  // The campaign's own rules are listed with the preview's, and removing one changes the campaign.
  const rule = (name) => ({
    ids: request[name],
    remove: (id) => change({ [name]: without(request[name], [id]) }),
    saved: campaign[name],
    removeSaved: admin && ((id) => save({ [name]: without(campaign[name], [id]) })),
  });

  const alternatives = ({ bundles, model_version, fallback_reason }) => html`<p class="muted small" role="status">
      ${model_version ? `Composed by ${campaign.model}, version ${model_version}.` : `Composed by rules. ${sentence(fallback_reason)}`}
    </p>
    <div class="alternatives" aria-busy=${reply.loading}>
      ${bundles.map(
        (bundle, i) => html`<${Alternative} bundle=${bundle} place=${i + 1} layout=${templates.find(({ id }) => id === bundle.template_id)}
          campaign=${campaign} status=${status} pinned=${union(campaign.pinned, pinned)} pin=${pin} exclude=${exclude} />`,
      )}
    </div>`;

  return html`<div class="bench">
    <div class="stack">
      <${Card} title="Shopper">
        <${Form} class="inline" submit=${loadShopper}>
          <${Field} label="User id"><input name="user" defaultValue=${shopper.user} maxlength="200" /><//><button>Load history</button>
        <//>
        <${ProductList} label="History" ids=${history} add=${(id) => change({ history: [...history, id] })}
          remove=${(id) => change({ history: without(history, [id]) })} />
      <//>
      <${Card} title="Rules">
        <${Field} label="Template">
          <select value=${template} onChange=${(event) => change({ template: event.target.value })}>
            <option value="">Best for the shopper</option>
            ${templates.map(({ id, width, height }) => html`<option value=${id}>${id}, ${width} × ${height}</option>`)}
          </select>
        <//>
        <${ProductList} label="Pinned" add=${pin} ...${rule("pinned")} />
        <${ProductList} label="Excluded" add=${exclude} ...${rule("excluded")} />
        ${
          pinned.length + excluded.length > 0 &&
          html`<p class="muted small">So far these apply only to the preview.</p>
          ${admin && html`<${Action} class="primary" run=${saveRules}>Save to the campaign<//>`}`
        }
      <//>
    </div>
    <div class="stack">
      <${Loaded} from=${reply}>${alternatives}<//>
      <${Slogans} campaign=${campaign} shown=${reply.data?.bundles.flatMap((bundle) => bundle.slogans)} admin=${admin}
        changed=${reply.reload} saveCampaign=${save} />
    </div>
  </div>`;
}

function Alternative({ bundle, place, layout, campaign, status, pinned, pin, exclude }) {
  const banner = layout && bundle.png_url && local(bundle.png_url);
  const actions =
    banner &&
    html`<${Action} run=${() => download(`${campaign.id}-${place}.png`, banner)}><${Icon} name="download" />Download<//>
      <${Embed} status=${status} route=${path`ads/campaigns/${campaign.id}`} query=${{ template_id: layout.id }} width=${layout.width}
        height=${layout.height} />`;
  return html`<article class="card alternative ${layout?.width > 2 * layout?.height ? "long" : ""}">
    <header><h2>${place === 1 ? "First choice" : `Alternative ${place}`}</h2><div class="row">${actions}</div></header>
    <div class="stage">
      ${
        banner
          ? html`<img src=${banner} width=${layout.width} height=${layout.height}
            alt="A banner: ${bundle.slogan_texts.join(" ") || "no slogan"}" />`
          : html`<p class="muted">There is no layout for this template, so no banner. ${bundle.slogan_texts.join(" ")}</p>`
      }
    </div>
    <ul>
      ${bundle.items.map(
        ({ product_id: id, title = id, image_url }) => html`<li>
        <${Picture} url=${image_url} /><a class="title" href=${productLink(id)}>${title}</a>
        <button class="quiet" title="Pin" aria-label="Pin ${title}" disabled=${pinned.includes(id)} onClick=${() => pin(id)}><${Icon}
          name="pin" /></button>
        <button class="quiet" title="Exclude" aria-label="Exclude ${title}" onClick=${() => exclude(id)}><${Icon} name="exclude" /></button>
      </li>`,
      )}
    </ul>
  </article>`;
}
