// Numbers and times as people read them. The console's words are English, so its numbers are too.

const formatter = (options) => new Intl.NumberFormat("en", options).format;
const percentTo = (digits, options) =>
  formatter({ style: "percent", minimumFractionDigits: digits, maximumFractionDigits: digits, ...options });

export const count = formatter({ maximumFractionDigits: 0 });
export const signedCount = formatter({ maximumFractionDigits: 0, signDisplay: "exceptZero" });
export const compact = formatter({ notation: "compact", maximumFractionDigits: 1 });
export const percent = percentTo(0);
export const shortPercent = formatter({ style: "percent", maximumFractionDigits: 2 });
export const rate = percentTo(2);
export const lift = percentTo(1, { signDisplay: "exceptZero" });

/** A probability or a share, never rounded to certainty. */
export function chance(p) {
  if (p > 0 && p < 0.01) return "<1%";
  return p > 0.99 && p < 1 ? ">99%" : percent(p);
}

export const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;

export const sum = (list, of) => list.reduce((total, item) => total + of(item), 0);

/** The API's price: a number, or a string such as "19.99 USD". */
export function price(value) {
  const [amount, currency] = String(value).split(" ");
  return formatter(currency ? { style: "currency", currency } : { minimumFractionDigits: 2 })(amount);
}

/** An error's text as a sentence. One that opens with a field's name keeps its spelling. */
export const sentence = (text) => text.replace(/^[a-z](?=[a-z]* )/, (c) => c.toUpperCase()).replace(/[^.]$/, "$&.");

const clock = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium" });
const calendar = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short", timeZone: "UTC" });
const both = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "short" });

export const timeOfDay = (seconds) => clock.format(seconds * 1000);
export const day = (seconds) => calendar.format(seconds * 1000);
export const moment = (text) => both.format(new Date(text));
export const secondsOf = (date) => Date.parse(date) / 1000;
