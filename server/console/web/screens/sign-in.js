import { session } from "../app/api.js";
import { Field, Form, Heading } from "../app/parts.js";
import { html } from "../app/view.js";

export const SignIn = ({ reason }) => html`<main class="alone">
  <div class="card">
    <${Heading} title="Sign in" above=${html`<p class="brand"><img src="console/style/logo.svg" alt="" />Vitrine</p>`} />
    <${Form} submit=${({ key }) => session.begin(key.trim())}>
      <${Field} label="API key" hint="It is kept in this tab, until you close it or sign out.">
        <input name="key" type="password" autocomplete="off" required pattern="[ -~]+" autofocus />
      <//>
      ${reason && html`<p class="notice bad" role="alert">${reason}</p>`}
      <button class="primary">Sign in</button>
    <//>
    <p class="muted small">
      The first key is in the file <code>api-key</code> in the gateway's data folder, unless you set <code>VITRINE_API_KEY</code>.
      Make others with <code>vitrine keys create</code>. A serve key can look but not change.
    </p>
  </div>
</main>`;
