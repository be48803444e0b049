// The parts that every screen is built from.
import { local } from "./api.js";
import { sentence } from "./format.js";
import { useEvent } from "./hooks.js";
import { Icon } from "./icons.js";
import { html, useEffect, useId, useLayoutEffect, useRef, useState } from "./view.js";

/** A screen's heading, which also names the tab. Its children are the screen's actions. */
export function Heading({ title, note, above, children }) {
  useLayoutEffect(() => void (document.title = `${title} · Vitrine`), [title]);
  return html`<header class="heading">
    <div>${above}<h1>${title}</h1>${note && html`<p class="muted">${note}</p>`}</div>
    <div class="row">${children}</div>
  </header>`;
}

export const Card = ({ title, note, actions, children }) => html`<section class="card">
  <header>
    <div><h2>${title}</h2>${note && html`<p class="muted small">${note}</p>`}</div>
    ${actions && html`<div class="row">${actions}</div>`}
  </header>
  ${children}
</section>`;

/** Its tone is "good", "warn", "bad" or none. */
export const Badge = ({ tone = "", children }) => html`<span class="badge ${tone}">${children}</span>`;

export const Empty = ({ icon, title, children }) => html`<div class="empty"><${Icon} name=${icon} /><h2>${title}</h2>${children}</div>`;

/** A list of [name, value] pairs. */
export const Facts = ({ of }) =>
  html`<dl class="facts">${of.map(([name, value]) => html`<div><dt>${name}</dt><dd>${value}</dd></div>`)}</dl>`;

/** A bar that pictures a fraction which is also written beside it. */
export const Bar = ({ value, colour }) =>
  html`<span class="bar" style=${{ "--value": value, "--colour": colour && `var(${colour})` }}></span>`;

export const Picture = ({ url, alt = "" }) =>
  url
    ? html`<img class="picture" src=${local(url)} alt=${alt} loading="lazy" decoding="async" />`
    : html`<span class="picture"><${Icon} name="image" /></span>`;

export const Field = ({ label, hint, children }) =>
  html`<label class="field"><span>${label}</span>${children}${hint && html`<small class="muted">${hint}</small>`}</label>`;

/** A table that scrolls by itself when it is too large. A column is [name, class]. */
export const Table = ({ label, columns, children }) => html`<div class="scroller" role="region" aria-label=${label} tabindex="0">
  <table>
    <thead><tr>${columns.map(([name, kind]) => html`<th scope="col" class=${kind}>${name}</th>`)}</tr></thead>
    <tbody>${children}</tbody>
  </table>
</div>`;

/** One choice among a few, given as { value: name }. */
export const Switch = ({ label, options, value, onChange }) => html`<div class="switch" role="group" aria-label=${label}>
  ${Object.entries(options).map(
    ([option, name]) => html`<button type="button" aria-pressed=${option === value} onClick=${() => onChange(option)}>${name}</button>`,
  )}
</div>`;

export const Failure = ({ error, children }) =>
  html`<div class="notice bad" role="alert"><p>${sentence(error.message)}</p>${children}</div>`;

/** Shows what useLoad has loaded, through the function that is its child, or else why it cannot. */
export function Loaded({ from: { data, error, reload }, children: show }) {
  const failure = error && html`<${Failure} error=${error}><button onClick=${reload}>Try again</button><//>`;
  if (data !== undefined) return [failure, show(data)];
  return failure || html`<div class="skeleton" role="status"><span class="unseen">Loading</span></div>`;
}

const toasts = new EventTarget();

/** Says briefly what has happened. */
export const toast = (text, tone = "") => toasts.dispatchEvent(new CustomEvent("toast", { detail: { text, tone } }));

export function Toasts() {
  const [shown, setShown] = useState();
  useEvent(toasts, "toast", (event) => setShown(event.detail));
  useEffect(() => {
    const timer = setTimeout(setShown, shown?.tone === "bad" ? 12000 : 4000);
    return () => clearTimeout(timer);
  }, [shown]);
  return html`<div class="toasts" role="status">${shown && html`<p class="toast ${shown.tone}">${shown.text}</p>`}</div>`;
}

const toastError = (error) => toast(sentence(error.message), "bad");

/** Returns [busy, run]. Only one task runs at a time, and its failure is reported. */
function useTask(report = toastError) {
  const [busy, setBusy] = useState(false);
  async function run(task) {
    if (busy) return;
    setBusy(true);
    try {
      await task();
    } catch (error) {
      report(error);
    } finally {
      setBusy(false);
    }
  }
  return [busy, run];
}

/** A button for something that takes time and can fail. It keeps the focus meanwhile. */
export function Action({ run: task, children, ...attributes }) {
  const [busy, run] = useTask();
  return html`<button type="button" aria-disabled=${busy} onClick=${() => run(task)} ...${attributes}>${children}</button>`;
}

/** A form whose `submit` gets its values by name. A failure is shown inside it. */
export function Form({ submit, children, ...attributes }) {
  const [error, setError] = useState();
  const [busy, run] = useTask(setError);
  function onSubmit(event) {
    event.preventDefault();
    const form = event.currentTarget;
    setError(undefined);
    run(() => submit(Object.fromEntries(new FormData(form)), form));
  }
  return html`<form aria-busy=${busy} onSubmit=${onSubmit} ...${attributes}>${children}${error && html`<${Failure} error=${error} />`}</form>`;
}

/** A button that opens a dialog. Its child is a function, which is given a way to close it. */
export function Dialog({ button, icon, title, primary, children: content }) {
  const [open, setOpen] = useState(false);
  const [dialog, id] = [useRef(), useId()];
  useLayoutEffect(() => dialog.current?.showModal(), [open]);
  const close = () => dialog.current?.close();
  return html`<button type="button" class=${primary && "primary"} onClick=${() => setOpen(true)}>
      ${icon && html`<${Icon} name=${icon} />`}${button}
    </button>
    ${
      open &&
      html`<dialog ref=${dialog} aria-labelledby=${id} onClose=${() => setOpen(false)}>
      <h2 id=${id}>${title}</h2>
      ${content(close)}
      <button type="button" class="quiet" aria-label="Close" onClick=${close}><${Icon} name="close" /></button>
    </dialog>`
    }`;
}

/** Takes files that are dropped on it, or chosen through it. */
export function DropZone({ label, hint, take, ...attributes }) {
  const [busy, run] = useTask();
  const [over, setOver] = useState(false);
  function onChange({ currentTarget: input }) {
    const files = [...input.files];
    input.value = ""; // so that the same file can be chosen again, once mended
    setOver(false);
    if (files.length > 0) run(() => take(files));
  }
  // The input lies unseen over the whole zone, so the browser itself handles the drop.
  return html`<label class="drop-zone ${over ? "over" : ""}" aria-busy=${busy}>
    <${Icon} name="upload" /><strong>${busy ? "Sending…" : label}</strong><small class="muted">${hint}</small>
    <input type="file" onChange=${onChange} onDragEnter=${() => setOver(true)} onDragLeave=${() => setOver(false)} ...${attributes} />
  </label>`;
}

/** Code to copy. */
export function Snippet({ label, code }) {
  const [copied, setCopied] = useState();
  const block = useRef();
  function copy() {
    getSelection().selectAllChildren(block.current); // a page served over plain HTTP has no clipboard API
    if (document.execCommand("copy")) setCopied(code);
  }
  return html`<div class="snippet">
    <pre ref=${block}>${code}</pre>
    <button type="button" aria-live="polite" onClick=${copy}>${copied === code ? "Copied" : "Copy"}<span class="unseen"> ${label}</span></button>
  </div>`;
}
