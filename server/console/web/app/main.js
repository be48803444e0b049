// The frame around the screens: the key, the address and the navigation.
import { Catalogue } from "../screens/catalogue.js";
import { Models } from "../screens/models.js";
import { Overview } from "../screens/overview.js";
import { Product } from "../screens/product.js";
import { Reference } from "../screens/reference.js";
import { SignIn } from "../screens/sign-in.js";
import { Studio } from "../screens/studio.js";
import { get, session } from "./api.js";
import { useEvent, useLoad } from "./hooks.js";
import { Icon } from "./icons.js";
import { Badge, Empty, Failure, Heading, Loaded, Toasts } from "./parts.js";
import { html, render, useErrorBoundary, useLayoutEffect, useRef, useState } from "./view.js";

// By the first part of the address. With a second part, which is an id, `Item` is shown.
const SECTIONS = new Map([
  ["", { name: "Overview", icon: "overview", Screen: Overview }],
  ["catalogue", { name: "Catalogue", icon: "catalogue", Screen: Catalogue, Item: Product }],
  ["studio", { name: "Studio", icon: "studio", Screen: Studio }],
  ["models", { name: "Models", icon: "models", Screen: Models, adminOnly: true }],
  ["api", { name: "API", icon: "code", Screen: Reference }],
]);

/** Moves a key from the address, where `vitrine demo` puts it, into the session. */
function takeKey() {
  const key = location.hash.startsWith("#key=") && new URLSearchParams(location.hash.slice(1)).get("key");
  if (!key) return;
  history.replaceState(null, "", location.pathname);
  session.begin(key);
}

const Missing = () => html`<${Heading} title="Not found" />
  <${Empty} icon="catalogue" title="There is no such page for this key"><a href="#/">Go to the overview</a><//>`;

const Routed = ({ Screen = Missing, id, query, status }) =>
  html`<${Screen} id=${id && decodeURIComponent(id)} query=${new URLSearchParams(query)} status=${status} />`;

/** Keeps a screen's failure from taking the navigation with it. */
function Page(route) {
  const [error] = useErrorBoundary((error) => console.error(error));
  if (error) return html`<${Failure} error=${error}><button onClick=${() => location.reload()}>Reload</button><//>`;
  return html`<${Routed} ...${route} />`;
}

function Frame({ status }) {
  const [visit, setVisit] = useState(0);
  useEvent(window, "hashchange", () => setVisit((n) => n + 1));
  const main = useRef();
  useLayoutEffect(() => {
    if (visit > 0) main.current.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [visit]);

  const [route, query] = location.hash.split("?");
  const [, current = "", id] = route.split("/");
  const sections = new Map([...SECTIONS].filter(([, section]) => !section.adminOnly || status.scope === "admin"));
  const Screen = sections.get(current)?.[id ? "Item" : "Screen"];

  return html`<div class="frame">
    <header class="side">
      <button class="skip" onClick=${() => main.current.focus()}>Skip to the content</button>
      <a class="brand" href="#/"><img src="console/style/logo.svg" alt="" />Vitrine</a>
      ${status.simulated && html`<${Badge} tone="warn">Simulated shop<//>`}
      <nav aria-label="Screens">
        ${[...sections].map(
          ([key, { name, icon }]) => html`<a href="#/${key}" aria-current=${key === current && "page"}><${Icon} name=${icon} />${name}</a>`,
        )}
      </nav>
      <div class="account">
        <p><strong>${status.advertiser}</strong><span class="muted">${status.scope} key</span></p>
        <button class="quiet" onClick=${() => session.end()}>Sign out</button>
      </div>
    </header>
    <main ref=${main} tabindex="-1"><${Page} key=${visit} Screen=${Screen} id=${id} query=${query} status=${status} /><${Toasts} /></main>
  </div>`;
}

function SignedIn() {
  const status = useLoad(
    () =>
      get("v1/status").catch((error) => {
        if (error.status === 403) session.end("A publishable key cannot open the console. Use an admin or a serve key.");
        throw error;
      }),
    [],
  );
  if (status.data) return html`<${Frame} status=${status.data} />`;
  return html`<main class="alone"><${Loaded} from=${status} /></main>`;
}

function Console() {
  const [{ key, reason }, setSession] = useState({ key: session.key() });
  useEvent(session, "change", (event) => setSession({ key: session.key(), reason: event.detail }));
  return key ? html`<${SignedIn} key=${key} />` : html`<${SignIn} reason=${reason} />`;
}

takeKey();
addEventListener("hashchange", takeKey);
render(html`<${Console} />`, document.getElementById("console"));
