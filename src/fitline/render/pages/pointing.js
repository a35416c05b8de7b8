"use strict";
// Each figure lists its points as [x, y, row, height], with x and y in thousandths of its size.
const tip = document.getElementById("tip");
const records = JSON.parse(tip.dataset.records);
const REACH = 18;

for (const figure of document.querySelectorAll("figure[data-spots]")) {
  const spots = JSON.parse(figure.dataset.spots);
  const point = (event) => {
    const box = figure.querySelector("svg").getBoundingClientRect();
    const place = ([x, y]) => [box.left + (x * box.width) / 1000, box.top + (y * box.height) / 1000];
    const distance = (spot) => Math.hypot(place(spot)[0] - event.clientX, place(spot)[1] - event.clientY);
    const nearest = spots.reduce((best, spot) => (best && distance(best) <= distance(spot) ? best : spot), null);
    tip.hidden = !nearest || distance(nearest) > REACH;
    if (tip.hidden) return;
    const [x, y] = place(nearest);
    const [, , row, height] = nearest;
    const [line, observed] = records[row];
    const parts = [line ? `Row ${row} (${line})` : `Row ${row}`, observed];
    // A plot of the fit names no quantity: its heights are adjusted for the other predictors, and are in no record.
    if (figure.dataset.quantity) parts.push(`${figure.dataset.quantity} ${height}`);
    tip.textContent = parts.join(" · ");
    tip.style.left = "0"; // or its width would depend on where it last stood
    const room = document.documentElement.clientWidth - tip.offsetWidth - 4;
    tip.style.left = `${scrollX + Math.max(4, Math.min(x - tip.offsetWidth / 2, room))}px`;
    tip.style.top = `${scrollY + y - tip.offsetHeight - 10}px`;
  };
  figure.addEventListener("pointermove", point);
  figure.addEventListener("pointerdown", point);
  figure.addEventListener("pointerleave", (event) => {
    if (event.pointerType === "mouse") tip.hidden = true;
  });
}
