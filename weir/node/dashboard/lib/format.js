// Numbers and times as people read them. Times are in UTC, as event time is.

const whole = new Intl.NumberFormat("en");
const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const threeDigits = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

/** What stands for a value that is not known. */
export const absent = "–";

/** @param {number} value */
export const count = (value) => whole.format(value);

/** @param {number} value */
export const compact = (value) => short.format(value);

/** @param {number} value */
export const rate = (value) => `${compact(value)}/s`;

/** @param {number} share */
export const percent = (share) => `${Math.round(share * 100)}%`;

/** @param {number} value @param {string} noun */
export const counted = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

/** @param {number} value */
export function bytes(value) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(value, 1)) / 10), units.length - 1);
  return `${threeDigits.format(value / 1024 ** power)} ${units[power]}`;
}

/** @param {number} millis */
export function duration(millis) {
  if (millis < 1000) return `${threeDigits.format(millis)} ms`;
  if (millis < 60_000) return `${Math.floor(millis / 100) / 10} s`;
  const minutes = Math.floor(millis / 60_000);
  const hours = Math.floor(minutes / 60);
  if (hours === 0) return `${minutes} min ${Math.floor(millis / 1000) % 60} s`;
  return hours < 24 ? `${hours} h ${minutes % 60} min` : `${count(Math.floor(hours / 24))} d ${hours % 24} h`;
}

/** A watermark can be any number, and a Date cannot. @param {number} millis */
export const dateTime = (millis) => new Date(millis).toJSON()?.slice(0, -5).replace("T", " ") ?? `${millis}`;

/** @param {number} millis */
export const clock = (millis) => dateTime(millis).slice(-8);

/** Without the date if that is today's. @param {number} millis */
export const moment = (millis) =>
  dateTime(millis).slice(0, 10) === dateTime(Date.now()).slice(0, 10) ? clock(millis) : dateTime(millis);

/** @param {string} text */
export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);
