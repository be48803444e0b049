// The gateway keeps counts by day. Anything finer is gathered here, while the console is open.
import { session } from "./api.js";

const SECONDS_KEPT = 600;
const trails = new Map();
session.addEventListener("change", () => trails.clear());

/** Adds a reading to a named trail, and returns the trail: [{ time, value }], oldest first. */
export function extend(name, value) {
  const time = Date.now() / 1000;
  for (const [other, trail] of trails) {
    if (trail.at(-1).time < time - SECONDS_KEPT) trails.delete(other);
  }
  const trail = [...(trails.get(name) ?? []).filter((point) => point.time > time - SECONDS_KEPT), { time, value }];
  trails.set(name, trail);
  return trail;
}
