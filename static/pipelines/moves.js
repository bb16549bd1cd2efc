// One move of a card, whether by pointer or by keyboard. The page moves the card; this saves where it ends up.
import { announce, hold, outdated, release } from "./board.js";

let saved = Promise.resolve(); // moves reach the server in the order in which they were made

export const cardsIn = (list) => [...list.querySelectorAll(":scope > [data-card]")];
export const sequenceOf = (card) => cardsIn(card.parentElement).indexOf(card) + 1;
export const stageAround = (card) => card.parentElement.closest(".stage");

export function placeOf(card) {
  const place = `${sequenceOf(card)} of ${cardsIn(card.parentElement).length}`;
  return stageAround(card) ? `job ${place} in ${stageAround(card).dataset.title}` : `stage ${place}`;
}

export function put(card, list, sequence) {
  const focused = document.activeElement;
  const others = cardsIn(list).filter((other) => other !== card);
  list.closest("details")?.setAttribute("open", "");
  list.insertBefore(card, others[sequence - 1] ?? null);
  if (card.contains(focused)) focused.focus();
  renumber();
}

function renumber() {
  for (const list of document.querySelectorAll(".stages, .jobs")) {
    cardsIn(list).forEach((card, index) => (card.querySelector(".sequence").textContent = index + 1));
  }
}

export class Move {
  constructor(card) {
    Object.assign(this, { card, list: card.parentElement, sequence: sequenceOf(card) });
    hold();
  }

  get hasMoved() {
    return this.card.parentElement !== this.list || sequenceOf(this.card) !== this.sequence;
  }

  cancel() {
    this.#putBack();
    announce(`${this.card.dataset.title} stays ${placeOf(this.card)}.`);
    release();
  }

  drop() {
    if (!this.hasMoved) return this.cancel();
    const { card } = this;
    const values = { sequence: sequenceOf(card), stage: stageAround(card)?.dataset.name ?? "" };
    renumber();
    announce(`Moved ${card.dataset.title}: it is now ${placeOf(card)}.`);
    saved = saved
      .then(() => htmx.ajax("POST", card.dataset.move, { source: document.body, swap: "none", values }))
      .then(outdated, () => this.#putBack()) // the reload also undoes a move that the server failed to save
      .finally(release);
  }

  #putBack() {
    if (this.hasMoved) put(this.card, this.list, this.sequence);
  }
}
