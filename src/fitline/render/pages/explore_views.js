"use strict";
// Draws the explorer's four views, and writes their numbers for the eye and for a screen reader.

const plot = byId("plot");
const SLOPE_POWER = yAxis.power - xAxis.power;
const SQUARES_POWER = 2 * yAxis.power;
const FEWEST_LETTERS = 6;

let view;

function show(values, power = 0) {
  for (const [id, value] of Object.entries(values)) {
    const isNumber = typeof value === "number";
    byId(id).textContent = isNumber ? figure(value, power) : value;
    byId(id).dataset.value = isNumber ? value * 10 ** power : value;
  }
}

function equation({ intercept, slope }) {
  return `${yAxis.name} = ${figure(intercept, yAxis.power)} ${slope < 0 ? "−" : "+"} ${figure(Math.abs(slope), SLOPE_POWER)} × ${xAxis.name}`;
}

// Cuts the middle out of a long name. What follows the name in the title says how to read the marks, so it stays.
function fitTitle(element, { name, title }, room) {
  const letters = [...name];
  let kept = letters.length;
  while (kept > FEWEST_LETTERS && element.getComputedTextLength() > room) {
    kept = Math.max(Math.min(kept - 1, Math.floor((kept * room) / element.getComputedTextLength())), FEWEST_LETTERS);
    const [start, end] = [letters.slice(0, Math.ceil(kept / 2)), letters.slice(-Math.floor(kept / 2))];
    element.textContent = `${start.join("")}…${end.join("")}${title.slice(name.length)}`;
  }
}

function drawLine(kind, at) {
  const [left, right] = xAxis.range;
  view.segment(kind, left, at(left), right, at(right));
}

function drawPoints(shown, onChart, radius) {
  shown.forEach((p, at) => {
    const isChosen = editing() && at === chosen;
    const dot = onChart.dot(p, "dot", isChosen ? radius * 1.75 : radius);
    dot.classList.toggle("chosen", isChosen);
    dot.classList.toggle("edited", Boolean(p.edited));
  });
}

function drawOwnLine(fit) {
  const own = ownLine();
  for (const p of points) {
    const [from, to] = [view.y(p.y), view.y(own.at(p.x))];
    const side = Math.abs(to - from);
    shape(view.layer, "rect", { class: "square", x: view.x(p.x), y: Math.min(from, to), width: side, height: side });
    view.segment("residual", p.x, p.y, p.x, own.at(p.x));
  }
  drawLine("own", own.at);
  drawPoints(points, view, 4);
  for (const handle of handles) view.dot(handle, "handle", 10);
  show({ equation: equation(own) });
  show({ "own-rss": own.rss, "least-rss": fit.exists ? fit.rss : fit.total }, SQUARES_POWER);
  drawResiduals(points, own);
}

function drawFit(shown, fit) {
  if (fit.exists) drawLine("best", fit.at);
  drawPoints(shown, view, 4);
  drawResiduals(shown, fit);
}

function drawLeverage(fit) {
  drawFit(points, fit);
  show({ slope: fit.slope }, SLOPE_POWER);
  show({ intercept: fit.intercept }, yAxis.power);
  show({ count: points.length, chosen: `Leverage of ${points[chosen].name}`, leverage: fit.leverage(points[chosen].x) });
}

function drawSplit(fit) {
  for (const p of fit.exists ? points : []) {
    view.segment("explained", p.x, fit.meanY, p.x, fit.at(p.x)).setAttribute("transform", "translate(-2 0)");
    view.segment("residual", p.x, fit.at(p.x), p.x, p.y);
  }
  drawLine("guide", () => fit.meanY);
  drawFit(points, fit);
  const share = fit.total ? fit.explained / fit.total : NaN;
  byId("share").style.width = `${100 * share}%`;
  byId("share").parentElement.style.visibility = Number.isFinite(share) ? "visible" : "hidden";
  show({ explained: fit.explained, rss: fit.rss, total: fit.total }, SQUARES_POWER);
  show({ "r-squared": share });
}

function drawStudy(truth) {
  const share = (count) => (study.count ? `${Math.round((100 * count) / study.count)}%` : "–");
  show({ samples: study.count, "held-mean": share(study.mean), "held-new": share(study.fresh), "held-wrongly": share(study.wrongly) });
  byId("where").setAttribute("aria-valuetext", `${xAxis.name} ${xAxis.write(checkedX())}`);
  if (!canRepeat(truth)) return drawFit(points, truth);
  const fit = { ...leastSquares(study.points), exists: true };
  const xs = Array.from({ length: 41 }, (_, k) => xAxis.at(k / 40));
  for (const own of [0, 1]) {
    const edge = (sign) => xs.map((x) => `${view.x(x)},${view.y(fit.at(x) + sign * margin(fit, x, own))}`);
    shape(view.layer, "polygon", { class: "band", points: [...edge(1), ...edge(-1).reverse()].join(" ") });
  }
  for (const line of study.lines) drawLine("ghost", line);
  drawLine("guide", truth.at);
  const [low, high] = studyRange(truth);
  view.segment("guide", checkedX(), low, checkedX(), high);
  drawFit(study.points, fit);
  if (study.point) view.dot(study.point, "fresh", 7);
}

const canRepeat = (fit) => fit.exists && !fit.isExact;

// Wide enough for nearly every sample, so that the axis stands still, and wider for the rare one beyond that.
function studyRange(truth) {
  const likely = xAxis.room.flatMap((x) => [truth.at(x) - 3.5 * truth.sigma, truth.at(x) + 3.5 * truth.sigma]);
  const drawn = study.point ? [...study.points, study.point] : study.points;
  return padded([...likely, ...drawn.map((p) => p.y)], 0.05);
}

function drawResiduals(shown, line) {
  byId("residuals").parentElement.hidden = !line.at;
  if (!line.at) return;
  const residuals = shown.map((p) => ({ ...p, y: line.isExact ? 0 : p.y - line.at(p.x) }));
  const reach = (Math.max(...residuals.map((p) => Math.abs(p.y))) || span(yAxis.range) / 10) * 1.15;
  const yName = data.y.kind === "number" ? "Residual" : "Residual (days)";
  const axes = { xRange: xAxis.range, xName: xAxis.title, xMarks: xAxis.marks, yRange: [-reach, reach], yName, yMarks: numberMarks(yAxis.power) };
  const small = chart(byId("residuals"), { ...axes, aspect: 0.62 });
  fitTitle(byId("residuals").querySelector(".x-title"), xAxis, small.titleRoom.x);
  small.segment("guide", xAxis.range[0], 0, xAxis.range[1], 0);
  drawPoints(residuals, small, 3);
}

function obstacle(fit) {
  if (!fit.exists) return `No line can be fitted: every point has the same ${xAxis.name}.`;
  if (mode === "samples" && fit.isExact) return "The points lie exactly on a line, so all samples would be alike. Move a point first.";
  if (mode === "split" && !fit.total) return `Every point has the same ${yAxis.name}, so there is nothing to explain.`;
  return "";
}

function draw() {
  const fit = bestLine(points);
  const yRange = mode === "samples" && canRepeat(fit) ? studyRange(fit) : yAxis.range;
  const { clientWidth, clientHeight } = plot.parentElement;
  const axes = { xRange: xAxis.range, xName: xAxis.title, xMarks: xAxis.marks, yRange, yName: yAxis.title, yMarks: yAxis.marks };
  view = chart(plot, { ...axes, aspect: clientHeight / clientWidth });
  fitTitle(plot.querySelector(".x-title"), xAxis, view.titleRoom.x);
  fitTitle(plot.querySelector(".y-title"), yAxis, view.titleRoom.y);
  ({ line: drawOwnLine, points: drawLeverage, split: drawSplit, samples: drawStudy })[mode](fit);
  show({ obstacle: obstacle(fit) });
  byId("edited").hidden = !isEdited();
  const enabled = { play: fit.exists, add: canAdd(), remove: canRemove(), draw: canRepeat(fit), "draw-many": canRepeat(fit), where: canRepeat(fit) };
  for (const [id, isEnabled] of Object.entries(enabled)) byId(id).disabled = !isEnabled;
}

// Tells a screen reader all that the view's panel says, and where the chosen point is.
function announce() {
  const panel = document.querySelector("#numbers > :not([hidden])");
  const spoken = (text) => (text === "–" ? "none" : text);
  const sentences = [...panel.querySelectorAll("dt")].map((term) => `${term.textContent}: ${spoken(term.nextElementSibling.textContent)}.`);
  const p = points[chosen];
  if (editing()) sentences.push(`Chosen: ${p.name}, at ${xAxis.name} ${xAxis.write(p.x)}, ${yAxis.name} ${yAxis.write(p.y)}.`);
  if (isEdited()) sentences.push(byId("edited").firstElementChild.textContent);
  if (byId("sampled")) sentences.push(`${byId("sampled").textContent}.`);
  const text = [byId("obstacle").textContent, ...sentences].join(" ").trim();
  if (text !== byId("spoken").textContent) byId("spoken").textContent = text;
}
