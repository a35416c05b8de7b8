"use strict";
// Browsers break lines within 1e-05, after the sign in "− 3.2" and around "=" and "to", so each is kept in one piece.
{
  const number = String.raw`[-−+]?\d+(?:[.,]\d+)*(?:e[-−+]?\d+)?(?: ?%)?`;
  const lead = String.raw`(?:\b(?:p|R²|[a-zA-Z]) )?[=<>≤≥] |[-−+±] `;
  const pieces = new RegExp(`((?:${lead})?${number}(?:(?: to |–|, (?=[^ ]+[\\])]))${number})?)`);
  const walker = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
  const texts = [];
  while (walker.nextNode()) texts.push(walker.currentNode);
  const LONGEST = 30; // more would not fit on a phone's line
  const whole = (text) => Object.assign(document.createElement("span"), { className: "number", textContent: text });
  const kept = (text) => {
    if (text.length <= LONGEST) return [whole(text)];
    return text.split(/( to )/).map((end, at) => (at % 2 || end.length > LONGEST ? end : whole(end)));
  };
  for (const text of texts) {
    if (!/\d/.test(text.data) || text.parentElement.closest("svg, .answer, .detail")) continue;
    text.replaceWith(...text.data.split(pieces).flatMap((piece, at) => (at % 2 ? kept(piece) : piece)));
  }
}
