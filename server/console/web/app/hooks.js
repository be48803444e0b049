import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "./view.js";

/** How often live figures are read again, in milliseconds. */
export const LIVE = 2000;

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

async function untilVisible() {
  while (document.hidden) {
    await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
  }
}

/**
 * Loads something whenever its inputs change and, while the tab is visible, `every` so many
 * milliseconds after the last reply. The last data stays during a load, and after an error.
 */
export function useLoad(load, inputs, every) {
  const [turn, setTurn] = useState(0);
  const request = useMemo(() => ({}), [...inputs, turn, every]);
  const [{ data, error, answered }, setState] = useState({});

  useLayoutEffect(() => {
    let wanted = true;
    (async () => {
      while (wanted) {
        let outcome;
        try {
          outcome = { data: await load(), error: undefined };
        } catch (error) {
          outcome = { error };
        }
        if (wanted) setState((last) => ({ ...last, ...outcome, answered: request }));
        if (!every) return;
        await sleep(outcome.error ? 3 * every : every);
        await untilVisible();
      }
    })();
    return () => (wanted = false);
  }, [request]);

  return { data, error, loading: answered !== request, reload: () => setTurn((n) => n + 1) };
}

/** Listens to an event for as long as a component lives. */
export function useEvent(target, type, listener) {
  const latest = useRef();
  latest.current = listener;
  useLayoutEffect(() => {
    const listen = (event) => latest.current(event);
    target.addEventListener(type, listen);
    return () => target.removeEventListener(type, listen);
  }, [target, type]);
}

/** Returns a value once it has stopped changing, so that typing makes one request and not many. */
export function useSettled(value) {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), 200);
    return () => clearTimeout(timer);
  }, [value]);
  return settled;
}
