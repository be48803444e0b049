import { html } from "./view.js";

const OUTLINES = {
  overview: "M3 16l5-5 4 3 8-8M15 6h5v5M3 20h18",
  catalogue: "M4 4h6v6H4zM14 4h6v6h-6zM4 14h6v6H4zM14 14h6v6h-6z",
  studio: "M3 5h18v14H3zM3 10h18M9 10v9M15 10v9",
  models: "M12 3l9 5-9 5-9-5zM3 12.5l9 5 9-5M3 17l9 5 9-5",
  code: "M8 7l-5 5 5 5M16 7l5 5-5 5M13.5 5l-3 14",
  upload: "M12 16V4M7 9l5-5 5 5M4 15v5h16v-5",
  download: "M12 4v12M7 11l5 5 5-5M4 15v5h16v-5",
  image: "M3 4h18v16H3zM3 17l6-6 5 5 3-3 4 4M16 8.5h.01",
  pin: "M8 3h8M10 3v6l-4 5h12l-4-5V3M12 14v7",
  exclude: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18zM5.6 5.6l12.8 12.8",
  close: "M6 6l12 12M18 6L6 18",
  plus: "M12 5v14M5 12h14",
  pause: "M9 5v14M15 5v14",
  play: "M7 5l12 7-12 7z",
  advice: "M9 18h6M10 21h4M9 15c0-2-3-3-3-6a6 6 0 0 1 12 0c0 3-3 4-3 6z",
};

/** A decoration: the control around it carries the name. */
export const Icon = ({ name }) => html`<svg class="icon" viewBox="0 0 24 24" aria-hidden="true"><path d=${OUTLINES[name]} /></svg>`;
