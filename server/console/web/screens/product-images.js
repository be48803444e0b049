import { path, post, put } from "../app/api.js";
import { rate, sentence } from "../app/format.js";
import { Icon } from "../app/icons.js";
import { Action, Card, DropZone, toast } from "../app/parts.js";
import { html, useEffect, useState } from "../app/view.js";

/** Whether a score is the one that the starter VAM gives to every image. */
export const isStarterScore = (score) => Math.abs(score - 0.02) < 1e-6;

const dataURL = (file) =>
  new Promise((resolve, reject) => {
    const reader = Object.assign(new FileReader(), { onload: () => resolve(reader.result), onerror: () => reject(reader.error) });
    reader.readAsDataURL(file);
  });

/** Names a creative after its file. Reusing an id would replace that creative and retire its counts. */
function freeID(product, file) {
  const stem = [...file.name.replace(/(.)\.[^.]*$/, "$1")].slice(0, 48).join("");
  let id = stem;
  for (let n = 2; product.creatives.some((creative) => creative.id === id); n++) id = `${stem}-${n}`;
  return id;
}

/** Ranks images that a user drops in, and adds them as creatives. */
export function TryImages({ product, admin, reload }) {
  const [{ images, refused }, setRanking] = useState({ images: [], refused: [] });
  const [added, setAdded] = useState([]);
  useEffect(() => () => images.forEach((image) => URL.revokeObjectURL(image.url)), [images]);

  async function rank(files) {
    const form = new FormData();
    for (const file of files) form.append("image", file);
    const { results, rejected } = await post("v1/rank", form);
    setRanking({
      images: results.map(({ index, score }) => ({ file: files[index], url: URL.createObjectURL(files[index]), score })),
      refused: rejected.map(({ index, reason }) => `${files[index].name}: ${reason}`),
    });
  }

  async function add({ file }) {
    const id = freeID({ creatives: [...product.creatives, ...added] }, file);
    await put(path`v1/products/${product.id}/creatives/${id}`, { image: await dataURL(file) });
    setAdded((before) => [...before, { id, file }]);
    toast(`Added ${id}.`);
    reload();
  }

  const ranked = !images.every((image) => isStarterScore(image.score));
  return html`<${Card} title="Try new images" note="VAM predicts each one's click rate. Nothing is kept until you add it.">
    <${DropZone} label="Drop images here, or choose files" hint="JPEG, PNG, GIF, WebP or AVIF; up to 100"
      accept="image/*" multiple take=${rank} />
    ${refused.map((reason) => html`<p class="notice bad" role="alert">${sentence(reason)}</p>`)}
    ${
      !ranked &&
      images.length > 0 &&
      html`<p class="notice warn" role="status">
        The starter VAM gives every image the same score, so this is no ranking. Add them, and clicks will decide.
      </p>`
    }
    ${
      images.length > 0 &&
      html`<ol class="candidates">
      ${images.map((image, i) => {
        const done = added.some(({ file }) => file === image.file);
        return html`<li key=${image.url}>
          <img class="picture" src=${image.url} alt="" />
          <strong>${ranked && `${i + 1}. `}${image.file.name}</strong>
          <span class="muted">${rate(image.score)} predicted</span>
          ${
            admin &&
            html`<${Action} run=${() => add(image)} disabled=${done} aria-label="${done ? "Added" : "Add"} ${image.file.name}">
            ${done ? "Added" : html`<${Icon} name="plus" />Add`}
          <//>`
          }
        </li>`;
      })}
    </ol>`
    }
  <//>`;
}
