"use strict";
// How the explorer writes numbers, and the axes that lie between the data's units and its own.

const span = ([low, high]) => high - low;
const DAY = 86_400_000;
const [SECOND, MINUTE, HOUR] = [1000, 60_000, 3_600_000];
const multiples = (unit, factors) => factors.map((factor) => factor * unit);
const CLOCK_STEPS = [
  ...[1, 2, 5, 10, 20, 50, 100, 200, 500],
  ...multiples(SECOND, [1, 2, 5, 10, 15, 30]),
  ...multiples(MINUTE, [1, 2, 5, 10, 15, 30]),
  ...multiples(HOUR, [1, 2, 3, 6, 12]),
  ...multiples(DAY, [1, 2, 4, 7, 14]),
];
const MONTH_STEPS = [1, 2, 3, 6, ...multiples(12, [1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000])];
const DAYS_A_MONTH = 30.44;
const FARTHEST_PLAIN_AXIS = 1e4; // in lengths of the data from zero; beyond it, the marks would differ only in late digits

// Writes value × 10^power, which need not fit in a float.
function figure(value, power = 0, digits = 4) {
  if (!Number.isFinite(value)) return "–";
  if (value === 0) return "0";
  const [mantissa, exponent] = value.toExponential(digits - 1).split("e").map(Number);
  const size = exponent + power;
  if (size < -4 || size > 6) return `${mantissa}e${size}`.replaceAll("-", "−");
  return (value * 10 ** power).toLocaleString("en", { maximumSignificantDigits: Math.max(digits, size + 1) }).replace("-", "−");
}

function multiplesWithin([low, high], step) {
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, k) => (first + k) * step);
}

const calendar = (time, parts) => new Date(time).toLocaleDateString("en-GB", { timeZone: "UTC", ...parts });
const fullDate = (time) => calendar(time, { day: "numeric", month: "short", year: "numeric" });

// The time of day, down to the part that `step` changes.
function clock(time, step) {
  const written = new Date(time).toISOString().split("T")[1];
  if (step < SECOND) return written.slice(0, 12);
  return written.slice(0, step < MINUTE ? 8 : 5);
}

function clockMarks(range, count, write) {
  const times = multiples(DAY, range);
  const step = CLOCK_STEPS.find((size) => span(times) / size <= count) ?? CLOCK_STEPS.at(-1);
  return multiplesWithin(times, step).map((time) => ({ at: time / DAY, label: write(time, step) }));
}

function dateMarks(range, count) {
  if (span(range) / count <= CLOCK_STEPS.at(-1) / DAY) {
    return clockMarks(range, count, (time, step) => (time % DAY ? clock(time, step) : calendar(time, { day: "numeric", month: "short" })));
  }
  const months = multiples(1 / DAYS_A_MONTH, range);
  const step = MONTH_STEPS.find((size) => span(months) / size <= count) ?? MONTH_STEPS.at(-1);
  const sinceYearZero = [months[0] + 1970 * 12 - 3, months[1] + 1970 * 12 + 3]; // months differ in length
  const parts = step < 12 ? { month: "short", year: "numeric" } : { year: "numeric" };
  return multiplesWithin(sinceYearZero, step)
    .map((month) => Date.UTC(1970, month - 1970 * 12))
    .map((time) => ({ at: time / DAY, label: calendar(time, parts) }))
    .filter(({ at }) => at >= range[0] && at <= range[1]);
}

function dateAxis({ name, kind, values }) {
  const [first, last] = padded(values, 0).map((day) => Math.round(day * DAY));
  const context = [];
  if (first < last && last - first < 2 * DAY) context.push(`from ${fullDate(first)}`);
  else if (last - first < 300 * DAY) context.push([...new Set([first, last].map((time) => new Date(time).getUTCFullYear()))].join("–"));
  if (kind === "instant") context.push("UTC");
  const hasClock = values.some((day) => day % 1);
  const write = (day) => (hasClock ? `${fullDate(day * DAY)} ${clock(Math.round(day * DAY), SECOND)}` : fullDate(day * DAY));
  return { origin: 0, power: 0, title: context.length ? `${name} (${context.join(", ")})` : name, marks: dateMarks, write };
}

function timeAxis({ name }) {
  return { origin: 0, power: 0, title: name, marks: (range, count) => clockMarks(range, count, clock), write: (day) => clock(Math.round(day * DAY), SECOND) };
}

function durationAxis({ name, values }) {
  const longest = Math.max(...values.map(Math.abs)) * DAY;
  const [unit, length] = Object.entries({ days: DAY, hours: HOUR, minutes: MINUTE }).find(([, size]) => longest >= 3 * size) ?? ["seconds", SECOND];
  const each = DAY / length;
  const marks = (range, count) => numberMarks(0)(multiples(each, range), count).map(({ at, label }) => ({ at: at / each, label }));
  return { origin: 0, power: 0, title: `${name} (${unit})`, marks, write: (day) => `${figure(day * each)} ${unit}` };
}

const numberMarks = (power) => (range, count) => ticks(range, count).map((at) => ({ at, label: figure(at, power, 8) }));

function numberAxis({ name, values }) {
  const [low, high] = padded(values, 0);
  const power = Math.floor(Math.log10(high - low || Math.abs(high) || 1));
  const isFar = low < high && Math.abs(low) > FARTHEST_PLAIN_AXIS * (high - low);
  const origin = isFar ? Number(`${10 * Math.round(low / 10 ** (power + 1))}e${power}`) : 0;
  const base = figure(Math.abs(origin), 0, 15);
  const title = isFar ? `${name} ${origin > 0 ? "−" : "+"} ${base}` : name;
  const write = (own) => (isFar ? `${figure(origin, 0, 15)} + ${figure(own, power)}` : figure(own, power));
  return { origin, power, title, marks: numberMarks(power), write };
}

// The explorer counts in units of 10^power from an origin near the data, so that no square overflows or cancels.
function axisOf(variable, padding) {
  const axis = ({ date: dateAxis, instant: dateAxis, time: timeAxis, duration: durationAxis }[variable.kind] ?? numberAxis)(variable);
  const own = (value) => (value - axis.origin) / 10 ** axis.power;
  const values = variable.values.map(own);
  const range = padded(values, padding);
  const at = (share) => range[0] + share * span(range);
  const rounding = (variable.precision * Math.max(...variable.values.map(Math.abs))) / 10 ** axis.power;
  // Whatever can be moved stays in `room`, where the whole of it is seen.
  return { ...axis, name: variable.name, values, range, at, room: [at(0.05), at(0.95)], zero: own(0), rounding };
}
