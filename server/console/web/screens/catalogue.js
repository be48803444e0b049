import { download, get, path, put, queryString } from "../app/api.js";
import { impressionsOf, leaderOf, nameOf, productLink } from "../app/creatives.js";
import { chance, count, price, rate, sum } from "../app/format.js";
import { useLoad, useSettled } from "../app/hooks.js";
import { Icon } from "../app/icons.js";
import { Action, Badge, Dialog, Empty, Field, Form, Heading, Loaded, Picture, Table } from "../app/parts.js";
import { html, useEffect, useState } from "../app/view.js";
import { Importer } from "./catalogue-import.js";

const PAGE = 25;
const THUMBNAILS = 4;
const COLUMNS = [
  ["Product"],
  ["Creatives", "wide"],
  ["Price", "number wide"],
  ["Impressions", "number"],
  ["Click rate", "number wide"],
  ["Leader", "wide"],
];

export function Catalogue({ query, status }) {
  const [typed, setTyped] = useState(query.get("q") ?? "");
  const q = useSettled(typed.trim());
  // The API pages forwards only, so the way back is the list of the cursors that led here.
  const [paging, setPaging] = useState({ q, cursors: history.state?.cursors ?? [] });
  const cursors = paging.q === q ? paging.cursors : [];
  const after = cursors.at(-1);
  const page = useLoad(async () => ({ q, ...(await get("v1/products", { q, after, limit: PAGE })) }), [q, after]);
  useEffect(() => history.replaceState({ cursors }, "", `#/catalogue${queryString({ q })}`), [q, after]);

  const admin = status.scope === "admin";
  const empty = page.data?.products.length === 0 && !page.data.q && !after;
  const [importing, setImporting] = useState(false);
  useEffect(() => void (empty && setImporting(true)), [empty]);

  function turn(to) {
    setPaging({ q, cursors: to });
    scrollTo(0, 0);
  }

  function list({ products, next, q: found }) {
    if (empty) {
      return html`<${Empty} icon="catalogue" title="No products yet">
        <p class="muted">${admin ? "Import a feed above, or add a product and drop images on it." : "Sign in with an admin key to add some."}</p>
      <//>`;
    }
    return html`<section class="card" aria-label="Products" aria-busy=${page.loading}>
      <input type="search" aria-label="Search products" placeholder="Search by id, title or category" value=${typed}
        onInput=${(event) => setTyped(event.target.value)} />
      ${
        products.length > 0
          ? html`<${Table} label="Table of products" columns=${COLUMNS}>${products.map(
              (product) => html`<${Row} key=${product.id}
            product=${product} />`,
            )}<//>`
          : html`<${Empty} icon="catalogue" title="No product matches"><p class="muted">Nothing has all the words of “${found}”.</p><//>`
      }
      ${
        (next || after) &&
        html`<nav class="row pager" aria-label="Pages">
        <span class="muted" role="status">Page ${cursors.length + 1}</span>
        <button disabled=${!after} onClick=${() => turn(cursors.slice(0, -1))}>Previous</button>
        <button disabled=${!next} onClick=${() => page.loading || turn([...cursors, next])}>Next</button>
      </nav>`
      }
    </section>`;
  }

  return html`<${Heading} title="Catalogue">
      ${
        admin &&
        html`${
          !empty &&
          html`<${Action} run=${() => download("catalogue.csv", "v1/export", { format: "csv" })}><${Icon}
          name="download" />Export<//>`
        }
        <${NewProduct} />
        <button class="primary" aria-expanded=${importing} onClick=${() => setImporting(!importing)}><${Icon} name="upload" />Import</button>`
      }
    <//>
    ${admin && importing && html`<${Importer} changed=${page.reload} />`}
    <${Loaded} from=${page}>${list}<//>`;
}

function Row({ product }) {
  const { creatives } = product;
  const impressions = impressionsOf(product);
  const leader = impressions > 0 && creatives.length > 1 && leaderOf(product);
  const cost = product.sale_price || product.price;
  return html`<tr>
    <td>
      <a class="title" href=${productLink(product.id)}>${nameOf(product)}</a>
      ${product.paused && html`<${Badge} tone="warn">Paused<//>`}
      ${product.availability === "out_of_stock" && html`<${Badge}>Out of stock<//>`}
      <p class="muted small">${[product.id, product.category].filter(Boolean).join(" · ")}</p>
    </td>
    <td class="wide">
      <div class="thumbnails">
        ${creatives.slice(0, THUMBNAILS).map((creative) => html`<${Picture} url=${creative.image_url} alt=${creative.id} />`)}
        <span class="muted small">${creatives.length === 0 ? "None" : creatives.length > THUMBNAILS && `+${creatives.length - THUMBNAILS}`}</span>
      </div>
    </td>
    <td class="number wide">${cost ? price(cost) : "–"}</td>
    <td class="number">${count(impressions)}</td>
    <td class="number wide">${impressions > 0 ? rate(sum(creatives, (creative) => creative.clicks) / impressions) : "–"}</td>
    <td class="wide">${leader ? html`${leader.id}<p class="muted small">${chance(leader.prob_best)} likely to be best</p>` : "–"}</td>
  </tr>`;
}

function NewProduct() {
  async function create({ id, ...fields }) {
    await put(path`v1/products/${id}`, Object.fromEntries(Object.entries(fields).filter(([, value]) => value)));
    location.hash = productLink(id);
  }
  return html`<${Dialog} button="Add a product" icon="plus" title="Add a product">
    ${() => html`<${Form} submit=${create}>
      <${Field} label="Id" hint="As your shop knows it. If it is here already, that product is updated.">
        <input name="id" required maxlength="200" />
      <//>
      <${Field} label="Title"><input name="title" maxlength="500" /><//>
      <${Field} label="Link" hint="Where a click leads."><input name="link" type="url" placeholder="https://shop.example/boots" /><//>
      <button class="primary">Add and open</button>
    <//>`}
  <//>`;
}
