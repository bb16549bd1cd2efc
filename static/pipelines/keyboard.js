// Moves cards from their grips: Space or Enter picks one up and drops it, arrows move it, and Escape cancels.
import { announce } from "./board.js";
import { Move, placeOf, put, sequenceOf, stageAround } from "./moves.js";

const STEPS = { ArrowUp: -1, ArrowLeft: -1, ArrowDown: 1, ArrowRight: 1 };
let move = null;

function pickUp(card) {
  move = new Move(card);
  card.classList.add("is-lifted");
  announce(`Picked up ${card.dataset.title}, ${placeOf(card)}.`);
}

function letGo() {
  const ending = move;
  move = null;
  ending.card.classList.remove("is-lifted");
  return ending;
}

function step(card, key) {
  const stage = stageAround(card);
  if (stage && (key === "ArrowLeft" || key === "ArrowRight")) {
    const beside = key === "ArrowLeft" ? stage.previousElementSibling : stage.nextElementSibling;
    if (beside) put(card, beside.querySelector(".jobs"), sequenceOf(card));
  } else {
    put(card, card.parentElement, Math.max(1, sequenceOf(card) + STEPS[key]));
  }
  card.scrollIntoView({ block: "nearest", inline: "nearest" });
  announce(`${card.dataset.title}: ${placeOf(card)}.`);
}

// A click that comes from a key has no count.
document.addEventListener("click", ({ target, detail: clicks }) => {
  if (clicks || !target.closest(".grip")) return;
  if (move) letGo().drop();
  else pickUp(target.closest("[data-card]"));
});

document.addEventListener("keydown", (event) => {
  if (!move) return;
  if (event.key === "Escape" || event.key === "Tab") letGo().cancel();
  if (!(event.key in STEPS)) return;
  event.preventDefault();
  step(move.card, event.key);
});

document.addEventListener("pointerdown", () => move && letGo().cancel(), { capture: true });
