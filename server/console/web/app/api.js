// Calls to the public API. Paths are relative, so the console also works behind a proxy's prefix.

const STORED_KEY = "vitrine.key";

/** The key of this tab. It dispatches "change", whose detail says why a session was ended. */
export const session = Object.assign(new EventTarget(), {
  key: () => sessionStorage.getItem(STORED_KEY),
  begin(key) {
    sessionStorage.setItem(STORED_KEY, key);
    session.dispatchEvent(new CustomEvent("change"));
  },
  end(reason) {
    sessionStorage.removeItem(STORED_KEY);
    session.dispatchEvent(new CustomEvent("change", { detail: reason }));
  },
});

/** An error that a user can read. Its status is 0 if the gateway did not answer. */
export class Problem extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

/** A template tag that percent-encodes what is put into a path. */
export const path = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

/** Returns "?a=b" for the parameters that have a value, or "". */
export function queryString(parameters = {}) {
  const text = String(new URLSearchParams(Object.entries(parameters).filter(([, value]) => value)));
  return text && `?${text}`;
}

/** Returns the path of an image or a banner, whose URL may name another host (--public-url). */
export const local = (url) => url.slice(url.lastIndexOf("/t/") + 1);

async function send(method, target, body, query) {
  const key = session.key();
  if (!key) throw new Problem(401, "you have signed out"); // while a screen was still loading
  const headers = { Authorization: `Bearer ${key}` };
  if (body?.constructor === Object) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  const response = await fetch(target + queryString(query), { method, headers, body }).catch(() => {
    throw new Problem(0, "the gateway cannot be reached");
  });
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({ detail: `the gateway answered ${response.status}` }));
  if (response.status === 401 && key === session.key()) {
    session.end("That key is not valid. It may have been revoked, or belong to another gateway.");
  }
  throw new Problem(response.status, problem.detail);
}

// A body is a plain object, which goes as JSON, or a file or a form, which goes as it is.
export const get = async (target, query) => (await send("GET", target, undefined, query)).json();
export const post = async (target, body, query) => (await send("POST", target, body, query)).json();
export const put = async (target, body, query) => (await send("PUT", target, body, query)).json();
export const remove = (target) => send("DELETE", target);

/** Reads every page of a collection, such as "slogans". */
export async function getAll(collection) {
  const all = [];
  let after;
  do {
    const page = await get(`v1/${collection}`, { after, limit: 1000 });
    all.push(...page[collection]);
    after = page.next;
  } while (after);
  return all;
}

/** Saves a reply as a file. A plain link could not carry the key. */
export async function download(name, target, query) {
  const file = await (await send("GET", target, undefined, query)).blob();
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download: name });
  link.click();
  URL.revokeObjectURL(link.href);
}
