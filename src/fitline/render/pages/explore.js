"use strict";
// What the mouse, fingers, keys and buttons do in the explorer.

const REACH = 22; // pixels, about half a fingertip
const SLIP = 4; // pixels that a tap may move without being a drag
const DOUBLE_TAP_MILLISECONDS = 500;
const PLAY_MILLISECONDS = 1200;
const PAUSE_MILLISECONDS = 300; // a screen reader is told once changes have stopped for this long

let pressed, lastTap, playing, telling;

function update() {
  draw();
  clearTimeout(telling);
  if (!pressed && !playing) telling = setTimeout(announce, PAUSE_MILLISECONDS);
}

function stopPlaying() {
  cancelAnimationFrame(playing);
  playing = null;
}

function play() {
  const [from, target, start] = [handles, handlesOn(bestLine(points)), performance.now()];
  const isStill = matchMedia("(prefers-reduced-motion: reduce)").matches;
  const frame = () => {
    const left = isStill ? 0 : Math.max(1 - (performance.now() - start) / PLAY_MILLISECONDS, 0) ** 3;
    handles = target.map(({ x, y }, at) => ({ x: x + left * (from[at].x - x), y: y + left * (from[at].y - y) }));
    playing = left ? requestAnimationFrame(frame) : null;
    update();
  };
  frame();
}

const distance = (p, q) => Math.hypot(view.x(p.x) - view.x(q.x), view.y(p.y) - view.y(q.y));
const travel = (from, to) => Math.hypot(to.clientX - from.clientX, to.clientY - from.clientY);

function nearest(candidates, place) {
  const best = candidates.reduce((soFar, p) => (distance(p, place) < distance(soFar, place) ? p : soFar));
  return distance(best, place) <= REACH ? best : null;
}

function isOnOwnLine(place) {
  const [from, to] = handles.map((p) => ({ x: view.x(p.x) - view.x(place.x), y: view.y(p.y) - view.y(place.y) }));
  return Math.abs(from.x * to.y - from.y * to.x) / distance(...handles) <= REACH;
}

// What a drag that starts at `place` does with each later place. Where it does nothing, a finger scrolls the page.
function grab(place) {
  if (mode === "line") {
    const [from, handle] = [handles, nearest(handles, place)];
    if (!handle && !isOnOwnLine(place)) return null;
    stopPlaying();
    return (to) => lift(from, from.map((p) => (!handle || p === handle ? to.y - place.y : 0)));
  }
  const point = editing() && nearest(points, place);
  if (!point) return null;
  chosen = points.indexOf(point);
  const from = { ...point };
  return (to) => move(point, { x: from.x + to.x - place.x, y: from.y + to.y - place.y });
}

// Browsers differ in whether two taps make a dblclick event, so taps are counted here.
function tap(event) {
  const isDouble = lastTap && event.timeStamp - lastTap.timeStamp < DOUBLE_TAP_MILLISECONDS && travel(lastTap, event) < REACH;
  if (isDouble && editing()) add(view.valueAt(event));
  lastTap = isDouble ? null : event;
}

// Returns whether the key means anything in this view.
function press(key) {
  const arrow = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] }[key];
  const [right, up] = arrow ?? [0, 0];
  const step = span(yAxis.range) / 50;
  const p = points[chosen];
  const next = (by) => () => (chosen = (chosen + by + points.length) % points.length);
  const action = { n: next(1), p: next(-1), a: add, delete: remove, backspace: remove }[key.toLowerCase()];
  if (mode === "line" && arrow) lift(handles, [(up - right) * step, (up + right) * step]);
  else if (editing() && arrow) move(p, { x: p.x + (right * span(xAxis.range)) / 50, y: p.y + up * step });
  else if (editing() && action) action();
  else return false;
  return true;
}

const isPressing = (event) => event.pointerId === pressed?.start.pointerId;

plot.addEventListener("pointerdown", (event) => {
  if (pressed || !event.isPrimary || event.button !== 0) return;
  pressed = { start: event, drag: grab(view.valueAt(event)), hasMoved: false };
  plot.setPointerCapture(event.pointerId);
  update();
});
plot.addEventListener("pointermove", (event) => {
  if (!isPressing(event)) return;
  pressed.hasMoved ||= travel(pressed.start, event) > SLIP;
  if (!pressed.hasMoved || !pressed.drag) return;
  pressed.drag(view.valueAt(event));
  update();
});
for (const type of ["pointerup", "pointercancel", "lostpointercapture"]) {
  plot.addEventListener(type, (event) => {
    if (!isPressing(event)) return;
    if (type === "pointerup" && !pressed.hasMoved) tap(event);
    pressed = null;
    update();
  });
}
for (const type of ["touchstart", "touchmove"]) {
  plot.addEventListener(type, (event) => pressed?.drag && event.cancelable && event.preventDefault(), { passive: false });
}
plot.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || !press(event.key)) return;
  event.preventDefault();
  stopPlaying();
  update();
});

function reset() {
  restore();
  plot.focus({ preventScroll: true }); // the button that had the focus goes away
}

const buttons = { play, flatten, add, remove, reset, draw: () => drawSamples(1), "draw-many": () => drawSamples(100) };
for (const [id, action] of Object.entries(buttons)) {
  byId(id).addEventListener("click", () => {
    stopPlaying();
    action();
    update();
  });
}
byId("where").addEventListener("input", () => {
  forgetSamples();
  update();
});
window.addEventListener("resize", draw);

restore();
flatten();
modes((next) => {
  if (next === mode) return;
  mode = next;
  stopPlaying();
  forgetSamples();
  update();
});
