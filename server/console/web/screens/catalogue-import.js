import { get, path, post, remove } from "../app/api.js";
import { count, moment, percent, plural, sentence } from "../app/format.js";
import { useLoad } from "../app/hooks.js";
import { Action, Badge, Card, DropZone, Loaded, Table } from "../app/parts.js";
import { html, useEffect, useState } from "../app/view.js";

/** Checks a feed with a dry run, and imports it on request. It opens on the latest import, which may still be running. */
export function Importer({ changed }) {
  const [sent, setSent] = useState(); // { id, file }
  const [running, setRunning] = useState(false);
  const read = async () =>
    sent ? get(path`v1/imports/${sent.id}`) : ((await get("v1/imports")).imports.find((job) => !job.dry_run) ?? null);
  const latest = useLoad(read, [sent], running && 500);
  const job = latest.data;
  useEffect(() => {
    setRunning(job?.state === "running");
    if (job && job.state !== "running" && !job.dry_run) changed();
  }, [job?.id, job?.state]);

  const send = async (file, dryRun) => setSent({ file, id: (await post("v1/imports", file, { dry_run: dryRun })).id });
  const file = job?.id === sent?.id && sent?.file;

  return html`<${Card} title="Import a feed" note="A dry run checks every row first. Nothing changes until you say so.">
    <${DropZone} label="Drop a feed here, or choose a file"
      hint="Products or past counts: Google Merchant text or XML, CSV, JSON or JSON Lines, plain or gzipped"
      take=${([file]) => send(file, true)} />
    <${Loaded} from=${latest}>
      ${() =>
        job &&
        html`<${Job} job=${job} name=${file ? file.name : `Import of ${moment(job.started_at)}`}>
        ${job.state === "running" && html`<${Action} run=${() => remove(path`v1/imports/${job.id}`)}>Stop<//>`}
        ${
          file &&
          job.dry_run &&
          job.state === "done" &&
          job.rows > job.rejected &&
          html`<${Action} class="primary" run=${() => send(file, false)}>Import ${plural(job.rows - job.rejected, "row")}<//>`
        }
      <//>`}
    <//>
  <//>`;
}

function stateOf({ state, dry_run }) {
  if (state === "failed") return ["bad", "Failed"];
  if (state === "running") return ["", dry_run ? "Checking" : "Importing"];
  return dry_run ? ["warn", "Dry run: nothing changed"] : ["good", "Imported"];
}

function Job({ job, name, children }) {
  const [tone, state] = stateOf(job);
  const progress = job.bytes_read / Math.max(job.bytes, 1);
  const tallies = { Rows: job.rows, New: job.created, Changed: job.updated, Unchanged: job.unchanged, Rejected: job.rejected };
  return html`<div class="stack">
    <div class="row spread"><div class="row" role="status"><h3>${name}</h3><${Badge} tone=${tone}>${state}<//></div>${children}</div>
    ${job.state === "running" && html`<div class="row"><progress aria-label="Progress" value=${progress}></progress>${percent(progress)}</div>`}
    ${job.failure && html`<p class="notice bad" role="alert">${sentence(job.failure)}</p>`}
    <dl class="tallies">${Object.entries(tallies).map(([what, n]) => html`<div><dt>${what}</dt><dd>${count(n)}</dd></div>`)}</dl>
    ${
      job.errors.length > 0 &&
      html`<div class="short">
      <${Table} label="Rejected rows" columns=${[["Line", "number"], ["Id"], ["Why it was rejected"]]}>
        ${job.errors.map((error) => html`<tr><td class="number">${error.line}</td><td>${error.id}</td><td>${error.reason}</td></tr>`)}
      <//>
    </div>`
    }
    ${job.rejected > job.errors.length && html`<p class="muted small">These are the first ${count(job.errors.length)}.</p>`}
  </div>`;
}
