import { get } from "../app/api.js";
import { nameOf } from "../app/creatives.js";
import { count } from "../app/format.js";
import { useLoad, useSettled } from "../app/hooks.js";
import { Icon } from "../app/icons.js";
import { Action, Failure, Field, Picture } from "../app/parts.js";
import { html, useRef, useState } from "../app/view.js";

const MOST_CHIPS = 50;

/** A list of products to add to by searching. `saved` are further ones, which the campaign holds. */
export function ProductList({ label, ids, add, remove, saved = [], removeSaved }) {
  const [typed, setTyped] = useState("");
  const q = useSettled(typed.trim());
  const found = useLoad(async () => (q ? (await get("v1/products", { q, limit: 5 })).products : null), [q]);
  const input = useRef();

  function choose(id) {
    add(id);
    setTyped("");
    input.current.focus();
  }
  const chip = (kind, onRemove) => (id) => html`<li key=${kind + id} class=${kind}>
    <span>${id}</span>
    ${onRemove && html`<${Action} class="quiet" aria-label="Remove ${id} from ${label}" run=${() => onRemove(id)}><${Icon} name="close" /><//>`}
  </li>`;

  return html`<div class="product-list">
    <${Field} label=${label}>
      <input ref=${input} type="search" placeholder="Add a product" value=${typed} onInput=${(event) => setTyped(event.target.value)} />
    <//>
    ${found.error && html`<${Failure} error=${found.error} />`}
    ${
      typed &&
      found.data &&
      html`<ul class="found" aria-label="Products found">
      ${found.data.map(
        (product) => html`<li>
        <button class="quiet" aria-label="Add ${nameOf(product)} to ${label}" onClick=${() => choose(product.id)}>
          <${Picture} url=${product.creatives[0]?.image_url} /><span>${nameOf(product)}</span>
        </button>
      </li>`,
      )}
      ${found.data.length === 0 && html`<li class="muted small">No product matches.</li>`}
    </ul>`
    }
    ${
      ids.length + saved.length > 0 &&
      html`<ul class="chips" aria-label=${label}>
      ${[...new Set(ids)].map(chip("", remove))}${saved.slice(0, MOST_CHIPS).map(chip("saved", removeSaved))}
      ${saved.length > MOST_CHIPS && html`<li><span>and ${count(saved.length - MOST_CHIPS)} more</span></li>`}
    </ul>`
    }
  </div>`;
}
