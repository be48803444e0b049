import { post, queryString } from "./api.js";
import { Dialog, Field, Form, Snippet } from "./parts.js";
import { html, useState } from "./view.js";

const attribute = (text) => text.replace(/[&"<>]/g, (c) => `&#${c.charCodeAt(0)};`).replaceAll("&#38;", "&amp;");

/** Offers the iframe that serves an ad from `route`. It never holds the console's own key. */
export function Embed({ status, route, query, width, height }) {
  const [key, setKey] = useState();
  const source = `${status.public_url}/${route}${queryString({ key: key ?? "PUBLISHABLE_KEY", ...query })}`;
  const code = `<iframe src="${attribute(source)}" width="${width}" height="${height}" title="Advertisement" style="border:0"></iframe>`;

  async function makeKey({ sites }) {
    const origins = sites.split(/[\s,]+/).filter(Boolean);
    setKey((await post("v1/keys", { scope: "publishable", name: "Embed code", origins })).secret);
  }
  const withoutKey = html`<p class="muted">Put a publishable key in place of <code>PUBLISHABLE_KEY</code>.</p>
    ${
      status.scope === "admin" &&
      html`<${Form} class="inline" submit=${makeKey}>
      <${Field} label="Or make one for these sites"><input name="sites" required placeholder="https://shop.example" /><//>
      <button class="primary">Make a key</button>
    <//>`
    }`;

  return html`<${Dialog} button="Embed" icon="code" title="Embed this ad">
    ${() => html`<p class="muted">
        Each view gets a decision of its own, and its impression and clicks are counted. Add <code>&user_id=…</code> for a known shopper.
      </p>
      <${Snippet} label="the embed code" code=${code} />
      ${key ? html`<p class="notice good" role="status">The code now has a new key, which is shown only here.</p>` : withoutKey}`}
  <//>`;
}
