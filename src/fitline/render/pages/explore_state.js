"use strict";
// The explorer's points, the student's line and the repeated study, and all that changes them.

const data = JSON.parse(byId("data").textContent);
const xAxis = axisOf(data.x, 0.15);
const yAxis = axisOf(data.y, 0.2);
const random = randomNumbers(1);
const FEWEST_POINTS = 3;
const GHOST_LINES = 40;

let mode, points, chosen, handles, study;

const editing = () => mode === "points" || mode === "split";
const isEdited = () => points.length !== data.rows.length || points.some((p) => p.edited);
const withinRoom = (p) => ({ x: clamp(p.x, xAxis.room), y: clamp(p.y, yAxis.room) });
const roundingAround = (slope) => yAxis.rounding + Math.abs(slope) * xAxis.rounding;
const margin = (fit, x, own) => data.critical[fit.n - 3] * fit.sigma * Math.sqrt(fit.leverage(x) + own);
const checkedX = () => xAxis.room[0] + (byId("where").value / 100) * span(xAxis.room);

// Least squares, with whatever is only rounding set to zero. Where x does not vary there is no line.
function bestLine(shown) {
  const fit = leastSquares(shown);
  const size = (squares) => Math.sqrt(squares / fit.n);
  const total = size(fit.yy) > yAxis.rounding ? fit.yy : 0;
  if (size(fit.xx) <= xAxis.rounding) {
    return { exists: false, meanY: fit.meanY, total, slope: NaN, intercept: NaN, rss: NaN, explained: NaN, leverage: () => NaN };
  }
  const rounding = roundingAround(fit.slope);
  const isExact = size(fit.rss) <= rounding;
  const slope = Math.abs(fit.slope) * size(fit.xx) > yAxis.rounding ? fit.slope : 0;
  const intercept = fit.meanY + slope * (xAxis.zero - fit.meanX) - yAxis.zero;
  // The rounding of the points grows on the way to a distant x = 0.
  const doubt = rounding + (isExact ? 5 * fit.sigma * Math.sqrt(fit.leverage(xAxis.zero)) : 0);
  const figures = { slope, intercept: Math.abs(intercept) > doubt ? intercept : 0, rss: isExact ? 0 : fit.rss, explained: slope ** 2 * fit.xx };
  return { ...fit, ...figures, exists: true, isExact, total };
}

function ownLine() {
  const [from, to] = handles;
  const slope = (to.y - from.y) / (to.x - from.x);
  const at = (x) => from.y + slope * (x - from.x);
  const best = bestLine(points);
  if (best.exists && handles.every((p) => Math.abs(p.y - best.at(p.x)) <= span(yAxis.range) * 1e-12)) return best;
  return { slope, at, intercept: at(xAxis.zero) - yAxis.zero, rss: sum(points.map((p) => (p.y - at(p.x)) ** 2)) };
}

// Handles on the part of the line that is in view, however steep it is.
function handlesOn({ slope, at, meanX, meanY }) {
  const crossing = (y) => clamp(meanX + (y - meanY) / slope, xAxis.room);
  const seen = slope ? yAxis.room.map(crossing).sort((a, b) => a - b) : xAxis.room;
  return [0.1, 0.9].map((share) => seen[0] + share * span(seen)).map((x) => ({ x, y: at(x) }));
}

function flatten() {
  const { meanY } = leastSquares(points);
  handles = handlesOn({ slope: 0, at: () => meanY });
}

// Raises each handle by its rise, or by as much of the rises as keeps both in view.
function lift(from, rises) {
  const allowed = from.map((p, at) => (rises[at] ? (clamp(p.y + rises[at], yAxis.room) - p.y) / rises[at] : 1));
  handles = from.map((p, at) => ({ x: p.x, y: p.y + Math.min(...allowed) * rises[at] }));
}

function forgetSamples() {
  study = { lines: [], count: 0, mean: 0, fresh: 0, wrongly: 0, points, point: null };
}

function restore() {
  points = data.rows.map((row, at) => ({ x: xAxis.values[at], y: yAxis.values[at], name: `row ${row}`, edited: false }));
  chosen = 0;
  forgetSamples();
}

const canAdd = () => points.length < data.critical.length;
const canRemove = () => points.length > FEWEST_POINTS;

function add(place = { x: xAxis.at(0.93), y: yAxis.at(0.5) }) {
  if (canAdd()) chosen = points.push({ ...withinRoom(place), name: "the new point", edited: true }) - 1;
}

function remove() {
  if (canRemove()) points.splice(chosen, 1);
  chosen = Math.min(chosen, points.length - 1);
}

function move(point, place) {
  Object.assign(point, withinRoom(place), { edited: true });
}

function drawSamples(count) {
  const truth = bestLine(points);
  const observe = (x) => ({ x, y: truth.at(x) + truth.sigma * random.normal() });
  for (let k = 0; k < count; k++) {
    study.points = points.map((p) => observe(p.x));
    study.point = observe(checkedX());
    const fit = leastSquares(study.points);
    const { x, y } = study.point;
    study.lines = [...study.lines, fit.at].slice(-GHOST_LINES);
    study.count += 1;
    if (Math.abs(truth.at(x) - fit.at(x)) <= margin(fit, x, 0)) study.mean += 1;
    if (Math.abs(y - fit.at(x)) <= margin(fit, x, 1)) study.fresh += 1;
    if (Math.abs(y - fit.at(x)) <= margin(fit, x, 0)) study.wrongly += 1;
  }
}
