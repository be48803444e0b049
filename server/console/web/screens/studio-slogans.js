import { getAll, path, put } from "../app/api.js";
import { useLoad } from "../app/hooks.js";
import { Action, Badge, Card, Field, Form, Loaded, toast } from "../app/parts.js";
import { html, useState } from "../app/view.js";

const MOST_SLOGANS = 200; // that a campaign can use

/** Edits the slogans that a campaign can use. `shown` are the ids of those in the banners above. */
export function Slogans({ campaign, shown = [], admin, changed, saveCampaign }) {
  const saved = useLoad(() => getAll("slogans"), []);

  async function save(slogan) {
    const { missing_glyphs: missing } = await put(path`v1/slogans/${slogan.id}`, slogan);
    if (missing?.length > 0) toast(`Saved, but no font can draw ${missing.join(" ")}. Add a font that can.`, "bad");
    else toast("Saved the slogan.");
    saved.reload();
    changed();
  }
  async function add({ text }, form) {
    const id = `slogan-${Date.now().toString(36)}`;
    await save({ id, text });
    if (campaign.slogans) await saveCampaign({ slogans: [...campaign.slogans, id] });
    form.reset();
  }

  function list(all) {
    const ids = [...new Set([...(campaign.slogans ?? all.slice(0, MOST_SLOGANS).map(({ id }) => id)), ...shown])];
    const slogans = ids.map((id) => all.find((slogan) => slogan.id === id) ?? { id, text: id }); // an unsaved one's text is its id
    return html`<div class="slogans">
        ${slogans.map(
          (slogan) => html`<${Slogan} key=${slogan.id} slogan=${slogan} shown=${shown.includes(slogan.id)}
          save=${admin && save} />`,
        )}
      </div>
      ${ids.length === 0 && html`<p class="muted">There are no slogans yet, so banners show products alone.</p>`}
      ${
        admin &&
        html`<${Form} class="inline" submit=${add}>
        <${Field} label="New slogan"><input name="text" required maxlength="300" /><//><button>Add the slogan</button>
      <//>`
      }
      ${
        admin &&
        campaign.model &&
        !campaign.slogans &&
        ids.length > 0 &&
        html`<div class="row spread">
        <p class="muted small">The model chooses only among the slogans that it was trained on.</p>
        <${Action} run=${() => saveCampaign({ slogans: ids })}>Offer it all of these<//>
      </div>`
      }`;
  }
  return html`<${Card} title="Slogans" note="Campaigns share them, and a change reaches live ads at once."><${Loaded}
    from=${saved}>${list}<//><//>`;
}

function Slogan({ slogan, shown, save }) {
  const [text, setText] = useState(slogan.text);
  const mark = slogan.paused ? html`<${Badge} tone="warn">Paused<//>` : shown && html`<${Badge} tone="good">Shown<//>`;
  return html`<${Form} class="inline" submit=${() => save && save({ ...slogan, text })}>
    <input aria-label="Slogan ${slogan.id}" required maxlength="300" readonly=${!save} value=${text}
      onInput=${(event) => setText(event.target.value)} />
    ${text === slogan.text ? mark : html`<button class="primary">Save</button>`}
  <//>`;
}
