"use strict";
// What the explorer and the game share: a straight-line fit, seeded random numbers, and a scatter plot.

const byId = (id) => document.getElementById(id);
const sum = (values) => values.reduce((total, value) => total + value, 0);
const clamp = (value, [low, high]) => Math.min(Math.max(value, low), high);
const LETTER_WIDTH = 7.5;

function leastSquares(points) {
  const n = points.length;
  const meanX = sum(points.map((p) => p.x)) / n;
  const meanY = sum(points.map((p) => p.y)) / n;
  const xx = sum(points.map((p) => (p.x - meanX) ** 2));
  const yy = sum(points.map((p) => (p.y - meanY) ** 2));
  const xy = sum(points.map((p) => (p.x - meanX) * (p.y - meanY)));
  const slope = xx ? xy / xx : 0;
  const at = (x) => meanY + slope * (x - meanX);
  const rss = sum(points.map((p) => (p.y - at(p.x)) ** 2));
  const leverage = (x) => 1 / n + (xx ? (x - meanX) ** 2 / xx : 0);
  return { n, meanX, meanY, xx, yy, slope, at, rss, leverage, sigma: Math.sqrt(rss / (n - 2)), r: xy / Math.sqrt(xx * yy) };
}

function randomNumbers(seed) {
  let state = seed >>> 0;
  const uniform = () => {
    state = (state + 0x9e3779b9) >>> 0;
    let mixed = Math.imul(state ^ (state >>> 16), 0x85ebca6b);
    mixed = Math.imul(mixed ^ (mixed >>> 13), 0xc2b2ae35);
    return (((mixed ^ (mixed >>> 16)) >>> 0) + 0.5) / 2 ** 32;
  };
  return { uniform, normal: () => Math.sqrt(-2 * Math.log(uniform())) * Math.cos(2 * Math.PI * uniform()) };
}

function padded(values, share) {
  const low = Math.min(...values);
  const high = Math.max(...values);
  const margin = (high - low || Math.abs(high) || 1) * share;
  return [low - margin, high + margin];
}

function ticks([low, high], count) {
  const power = 10 ** Math.floor(Math.log10((high - low) / count));
  const step = [1, 2, 5, 10].map((unit) => unit * power).find((size) => (high - low) / size <= count);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, k) => Number(((first + k) * step).toPrecision(12)));
}

const plainMarks = (range, count) => ticks(range, count).map((at) => ({ at, label: String(at) }));
const widest = (marks) => LETTER_WIDTH * Math.max(0, ...marks.map((mark) => mark.label.length));

// As many marks as stand side by side in `width`.
function fittingMarks(marksOf, range, width) {
  for (let count = width / 50; ; count -= 0.5) {
    const marks = marksOf(range, Math.max(count, 2));
    const gap = marks.length > 1 ? ((marks[1].at - marks[0].at) / (range[1] - range[0])) * width : width;
    if (count <= 2 || gap > widest(marks) + 10) return marks;
  }
}

function shape(parent, name, attributes = {}, text = "") {
  const element = document.createElementNS(parent.namespaceURI, name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  element.textContent = text;
  return parent.appendChild(element);
}

// Draws the axes in `svg`, at one unit to a pixel, and returns the scales and a layer that is clipped to them.
function chart(svg, { xRange, yRange, xName, yName, aspect, numbered = true, xMarks = plainMarks, yMarks = plainMarks }) {
  const width = Math.max(svg.parentElement.clientWidth, 240);
  const height = Math.round(width * aspect);
  const yTicks = numbered ? yMarks(yRange, Math.max(height / 45, 5)) : [];
  const left = 32 + widest(yTicks);
  const [right, top, bottom] = [width - 14, 8, height - (numbered ? 44 : 28)];
  const x = (value) => left + ((value - xRange[0]) / (xRange[1] - xRange[0])) * (right - left);
  const y = (value) => bottom - ((value - yRange[0]) / (yRange[1] - yRange[0])) * (bottom - top);
  svg.replaceChildren();
  svg.setAttribute("viewBox", `0 0 ${width} ${height}`);
  shape(svg, "path", { class: "axis", d: `M${left} ${top}V${bottom}H${right}` });
  for (const { at, label } of numbered ? fittingMarks(xMarks, xRange, right - left) : []) {
    const fits = x(at) + (LETTER_WIDTH * label.length) / 2 <= width;
    shape(svg, "path", { class: "axis", d: `M${x(at)} ${bottom}v4` });
    if (fits) shape(svg, "text", { class: "x-mark", x: x(at), y: bottom + 18, "text-anchor": "middle" }, label);
  }
  for (const { at, label } of yTicks) shape(svg, "text", { class: "y-mark", x: left - 6, y: y(at) + 4, "text-anchor": "end" }, label);
  shape(svg, "text", { class: "x-title", x: (left + right) / 2, y: height - 6, "text-anchor": "middle" }, xName);
  shape(svg, "text", { class: "y-title", transform: `translate(14 ${(top + bottom) / 2}) rotate(-90)`, "text-anchor": "middle" }, yName);
  shape(shape(svg, "clipPath", { id: `${svg.id}-clip` }), "rect", { x: left, y: top, width: right - left, height: bottom - top });
  const layer = shape(svg, "g", { "clip-path": `url(#${svg.id}-clip)` });
  return {
    x,
    y,
    layer,
    titleRoom: { x: right - left + 24, y: bottom - top + 12 },
    dot: (p, kind = "dot", r = 4) => shape(layer, "circle", { class: kind, cx: x(p.x), cy: y(p.y), r }),
    segment: (kind, x1, y1, x2, y2) => shape(layer, "line", { class: kind, x1: x(x1), y1: y(y1), x2: x(x2), y2: y(y2) }),
    inside: (p) => ({ x: clamp(p.x, xRange), y: clamp(p.y, yRange) }),
    valueAt(event) {
      const box = svg.getBoundingClientRect();
      const across = (((event.clientX - box.left) * width) / box.width - left) / (right - left);
      const up = (bottom - ((event.clientY - box.top) * height) / box.height) / (bottom - top);
      return this.inside({ x: xRange[0] + across * (xRange[1] - xRange[0]), y: yRange[0] + up * (yRange[1] - yRange[0]) });
    },
  };
}

// Shows the parts of the page that belong to the mode whose button was pressed.
function modes(onChange) {
  const buttons = [...document.querySelectorAll("[data-mode]")];
  const choose = (mode) => {
    for (const button of buttons) button.setAttribute("aria-pressed", button.dataset.mode === mode);
    for (const part of document.querySelectorAll("[data-in]")) part.hidden = !part.dataset.in.split(" ").includes(mode);
    onChange(mode);
  };
  for (const button of buttons) button.addEventListener("click", () => choose(button.dataset.mode));
  choose(buttons[0].dataset.mode);
}
