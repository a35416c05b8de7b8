"use strict";
// The game's pictures. Each is drawn from `random` alone, so nothing that a player does can change the next one.

const POINTS = 100;
const SLICES = 5;
const FAULTS = ["nothing", "curve", "funnel", "outlier"];
// The ranges between `plain` and `absent` are wide, because pictures within them could be argued over.
const OUTLIER = { plain: 2, absent: 1.15, gap: 0.22 }; // the farthest point over the next; a gap over its slice's width
const CURVE = { plain: 4, absent: 0.3, drift: 0.4 }; // the parabola's depth, and a slice's offset, in standard deviations
const FUNNEL = { plain: 3.5, step: 1.1, widths: 1.3, spreads: 1.35, thirds: 1.15 }; // ratios of one slice to another

const sample = (make) => Array.from({ length: POINTS }, (_, at) => make(at));
const average = (values) => sum(values) / values.length;
const extent = (values) => Math.max(...values) - Math.min(...values);
const mostOverLeast = (values) => Math.max(...values) / Math.min(...values);
const heightsOf = (points) => points.map((p) => p.y);

function deviation(values) {
  const centre = average(values);
  return Math.sqrt(average(values.map((value) => (value - centre) ** 2)));
}

// The heights of the points in equally full slices, from left to right.
function sliced(points, count = SLICES) {
  const heights = heightsOf([...points].sort((a, b) => a.x - b.x));
  const edge = (k) => Math.round((k * heights.length) / count);
  return Array.from({ length: count }, (_, k) => heights.slice(edge(k), edge(k + 1)));
}

// Every game has its own stream, so that it does not depend on how long the earlier ones lasted.
function gameNumbers(seed, game) {
  const seeds = randomNumbers(seed);
  let own = seed;
  for (let earlier = 1; earlier < game; earlier++) own = Math.floor(seeds.uniform() * 2 ** 32);
  return randomNumbers(own);
}

function correlationRound(random) {
  const rho = 1.96 * random.uniform() - 0.98;
  const points = sample(() => {
    const x = random.normal();
    return { x, y: rho * x + Math.sqrt(1 - rho ** 2) * random.normal() };
  });
  return { points, answer: leastSquares(points).r };
}

function residualsWith(fault, random) {
  const sign = random.uniform() < 0.5 ? -1 : 1;
  const stray = Math.floor(POINTS * (0.1 + 0.8 * random.uniform()));
  const observed = sample((at) => {
    const x = (2 * (at + random.uniform())) / POINTS - 1; // evenly, as a thin stretch looks like a narrow one
    let y = random.normal();
    while (Math.abs(y) > 2.3) y = random.normal();
    if (fault === "curve") y += sign * 5 * x ** 2;
    if (fault === "funnel") y *= 1.15 + sign * x;
    if (fault === "outlier" && at === stray) y = 6.5 * sign;
    return { x, y };
  });
  const fit = leastSquares(observed);
  return observed.map(({ x, y }) => ({ x, y: y - fit.at(x) }));
}

// Each measure says whether its fault is `plain` or `absent`. A picture may be neither, and then is not fair.
function measureOutlier(points) {
  const [farthest, ...others] = [...points].sort((a, b) => Math.abs(b.y) - Math.abs(a.y));
  const plain = Math.abs(farthest.y) > OUTLIER.plain * Math.abs(others[0].y);
  const band = plain ? others : points;
  // A point also looks stray if there is a gap between it and its own part of the band.
  const compact = sliced(band).every((slice) => {
    const sorted = [...slice].sort((a, b) => a - b);
    return Math.max(sorted[1] - sorted[0], sorted.at(-1) - sorted.at(-2)) < OUTLIER.gap * extent(slice);
  });
  return { plain: plain && compact, absent: compact && Math.abs(farthest.y) < OUTLIER.absent * Math.abs(others[0].y), band };
}

function measureCurve(points) {
  const parabola = leastSquares(points.map(({ x, y }) => ({ x: x ** 2, y })));
  const depth = Math.abs(parabola.slope) / parabola.sigma;
  // The eye follows both the bulk of the band and the middle between its edges.
  const level = sliced(points).every((slice) => {
    const middle = (Math.max(...slice) + Math.min(...slice)) / 2;
    return Math.max(Math.abs(average(slice)), Math.abs(middle)) < CURVE.drift * deviation(slice);
  });
  const straightened = points.map(({ x, y }) => ({ x, y: y - parabola.at(x ** 2) }));
  return { plain: depth > CURVE.plain, absent: depth < CURVE.absent && level, straightened };
}

function measureFunnel(points) {
  const slices = sliced(points);
  const [widths, spreads] = [slices.map(extent), slices.map(deviation)];
  const rising = widths[0] < widths.at(-1) ? widths : [...widths].reverse();
  const steady = rising.slice(1).every((width, k) => width > FUNNEL.step * rising[k]);
  const even = mostOverLeast(widths) < FUNNEL.widths && mostOverLeast(spreads) < FUNNEL.spreads;
  return { plain: steady && mostOverLeast(widths) > FUNNEL.plain, absent: even && mostOverLeast(sliced(points, 3).map(deviation)) < FUNNEL.thirds };
}

// A plain outlier or curve is taken out before the rest is measured, as the eye does.
function showsOnly(answer, points) {
  const agrees = (fault, measure) => (fault === answer ? measure.plain : measure.absent);
  const outlier = measureOutlier(answer === "curve" ? measureCurve(points).straightened : points);
  if (!agrees("outlier", outlier)) return false;
  return agrees("funnel", measureFunnel(outlier.band)) && agrees("curve", measureCurve(answer === "curve" ? points : outlier.band));
}

function residualRound(random) {
  // The answer is kept while its picture is redrawn, so that the four stay equally likely.
  const answer = FAULTS[Math.floor(FAULTS.length * random.uniform())];
  let points;
  do points = residualsWith(answer, random);
  while (!showsOnly(answer, points));
  return { points, answer };
}

// The picture in numbers, for those who cannot see it.
function inNumbers(points, name) {
  const list = (values) => values.map((value) => (Math.round(10 * value) / 10).toFixed(1)).join(", ");
  const slices = sliced(points);
  const heights = heightsOf(points);
  return (
    `Scatter plot of ${points.length} points. In ${SLICES} groups from left to right, the mean ${name} is ${list(slices.map(average))}, ` +
    `and its standard deviation is ${list(slices.map(deviation))}. The lowest and highest are ${list([Math.min(...heights), Math.max(...heights)])}.`
  );
}
