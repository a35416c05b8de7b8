"use strict";
const LIVES = 3;
const BONUS_STREAK = 3;
const DOUBLE_TAP_MS = 500;
// Correlations are scored in whole thousandths, as they are shown, so that no hidden digit decides a prize.
const PRIZES = [
  { within: 50, coins: 5, lives: 1 },
  { within: 100, coins: 1, lives: 0 },
  { within: Infinity, coins: 0, lives: -1 },
];
const EXPLANATIONS = {
  nothing: "Nothing is wrong: the band is level and even.",
  curve: "It is a curve: the residuals bend, so a straight line is the wrong shape.",
  funnel: "It is a funnel: the spread changes along the line.",
  outlier: "It is an outlier: one point lies far from the rest.",
};
const MODES = {
  correlation: { makeRound: correlationRound, xName: "x", yName: "y" },
  residuals: { makeRound: residualRound, xName: "Fitted value", yName: "Residual" },
};

const games = {};
const faultButtons = [...document.querySelectorAll("[data-fault]")];
let mode, shownAt;

const thousandths = (value) => Math.sign(value) * Math.round(1000 * Math.abs(value));
const figure = (count) => (count / 1000).toFixed(3);
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

function startGame(number) {
  const random = gameNumbers(Number(byId("plot").dataset.seed), number);
  games[mode] = { number, random, lives: LIVES, coins: 0, streak: 0, errors: [] };
  startRound(games[mode]);
}

function startRound(game) {
  game.round = { ...MODES[mode].makeRound(game.random), number: game.errors.length + 1, guess: "", outcome: null };
}

function draw() {
  const { points } = games[mode].round;
  const { xName, yName } = MODES[mode];
  const residual = mode === "residuals";
  const [xs, ys] = [points.map((p) => p.x), heightsOf(points)];
  const yRange = padded(residual ? [...ys, ...ys.map((y) => -y)] : ys, 0.06);
  const frame = byId("plot").parentElement;
  const aspect = frame.clientHeight / frame.clientWidth;
  const view = chart(byId("plot"), { xRange: padded(xs, 0.06), yRange, xName, yName, aspect, numbered: false });
  if (residual) view.segment("guide", -2, 0, 2, 0);
  for (const p of points) view.dot(p);
  byId("plot").setAttribute("aria-label", inNumbers(points, yName.toLowerCase()));
}

function ending({ lives, coins, errors }) {
  if (lives) return "";
  const [rounds, total] = [errors.length, sum(errors)];
  const record = mode === "residuals" ? `You named ${rounds - total} rightly.` : `Your mean error was ${figure(Math.round(total / rounds))}.`;
  return `Game over, with ${counted(coins, "coin")} from ${rounds} rounds. ${record}`;
}

function show() {
  const game = games[mode];
  const { number, guess, outcome } = game.round;
  const place = `Game ${game.number}, round ${number}`;
  byId("place").textContent = place;
  for (const name of ["lives", "coins", "streak"]) byId(name).textContent = game[name];
  byId("guess").value = guess;
  byId("slider").value = guess || 0;
  byId("answers").hidden = byId("answers").disabled = Boolean(outcome);
  byId("outcome").hidden = !outcome;
  byId("outcome").classList.toggle("concern", Boolean(outcome?.lost));
  byId("verdict").textContent = outcome?.words ?? "";
  byId("end").textContent = ending(game);
  byId("next").textContent = game.lives ? "Next" : "Play again";
  draw();
  const standing = `Lives ${game.lives}, coins ${game.coins}, streak ${game.streak}.`;
  const news = outcome ? [outcome.words, standing, ending(game)] : [`${place}.`, standing, byId("plot").getAttribute("aria-label")];
  byId("spoken").textContent = news.join(" ").trim();
  shownAt = performance.now();
}

function prizeWords({ coins, lives }, bonus) {
  if (lives < 0) return "That costs a life.";
  const life = lives ? "a life and " : "";
  const streak = bonus ? `, and ${bonus} for the streak` : "";
  return `You earn ${life}${counted(coins, "coin")}${streak}.`;
}

function score(error, prize, words) {
  const game = games[mode];
  game.errors.push(error);
  game.streak = prize.coins ? game.streak + 1 : 0;
  const bonus = game.streak >= BONUS_STREAK ? game.streak : 0;
  game.coins += prize.coins + bonus;
  game.lives += prize.lives;
  game.round.outcome = { words: `${words} ${prizeWords(prize, bonus)}`, lost: prize.lives < 0 };
  show();
  byId("next").focus();
}

for (const button of faultButtons) {
  button.addEventListener("click", () => {
    const { answer } = games[mode].round;
    if (button.dataset.fault === answer) score(0, { coins: 5, lives: 0 }, `Right. ${EXPLANATIONS[answer]}`);
    else score(1, { coins: 0, lives: -1 }, `No. ${EXPLANATIONS[answer]}`);
  });
}
byId("form").addEventListener("submit", (event) => {
  event.preventDefault();
  const [guess, r] = [byId("guess").valueAsNumber, games[mode].round.answer].map(thousandths);
  const error = Math.abs(guess - r);
  const prize = PRIZES.find(({ within }) => error <= within);
  score(error, prize, `r is ${figure(r)} and you said ${figure(guess)}, so you were off by ${figure(error)}.`);
});
byId("slider").addEventListener("input", () => (games[mode].round.guess = byId("guess").value = byId("slider").value));
byId("guess").addEventListener("input", () => {
  games[mode].round.guess = byId("guess").value;
  byId("slider").value = byId("guess").value || 0;
});
byId("next").addEventListener("click", (event) => {
  const game = games[mode];
  if (game.lives) startRound(game);
  else startGame(game.number + 1);
  show();
  // No answer takes the focus, or a second Enter would give it. After a touch, the keyboard would hide the plot.
  const typing = mode === "correlation" && event.pointerType !== "touch";
  byId(typing ? "guess" : "answers").focus();
});

// What appears under a finger, or a key that is on its way down, has not been read yet.
function ignoreIfHasty(event) {
  const pointed = event.detail > 0;
  if ((pointed || faultButtons.includes(event.target)) && performance.now() - shownAt < DOUBLE_TAP_MS) {
    event.preventDefault();
    event.stopPropagation();
  }
}
for (const type of ["mousedown", "click"]) byId("turn").addEventListener(type, ignoreIfHasty, { capture: true });

addEventListener("keydown", (event) => {
  // Shift is not counted, as French keyboards need it for digits.
  const unmeant = event.repeat || event.ctrlKey || event.altKey || event.metaKey;
  if (unmeant && ["Enter", " "].includes(event.key) && byId("turn").contains(event.target)) event.preventDefault();
  if (!unmeant && mode === "residuals" && !games[mode].round.outcome) faultButtons[event.key - 1]?.click();
});
addEventListener("resize", draw);

modes((chosen) => {
  mode = chosen;
  if (!games[mode]) startGame(1);
  show();
});
