// Moves cards by dragging.
import { hold, release } from "./board.js";
import { Move } from "./moves.js";

let move = null;

const dragging = {
  animation: 150,
  forceFallback: true, // the browser's own drag image cannot be styled
  fallbackOnBody: true,
  fallbackTolerance: 4, // a click on the title still opens the panel
  delay: 200,
  delayOnTouchOnly: true, // a swipe still scrolls
  onChoose: hold,
  onUnchoose: () => queueMicrotask(release),
  onStart: ({ item }) => {
    move = new Move(item);
    document.body.classList.add("is-dragging");
  },
  onEnd: () => {
    document.body.classList.remove("is-dragging");
    move.drop();
    move = null;
  },
};

function makeDraggable() {
  const lists = {
    "#stages": { handle: ".stage-handle", direction: "horizontal" },
    "#board .jobs": { handle: ".job-handle", direction: "vertical", group: "jobs", emptyInsertThreshold: 24 },
  };
  for (const [selector, options] of Object.entries(lists)) {
    for (const list of document.querySelectorAll(selector)) {
      if (!Sortable.get(list)) Sortable.create(list, { ...dragging, ...options });
    }
  }
}

makeDraggable();
document.addEventListener("htmx:afterSwap", makeDraggable);

// A closed stage opens under a job, so that the job can be dropped in it.
document.addEventListener("pointerover", ({ target }) => {
  if (move?.card.matches(".job")) target.closest(".stage")?.querySelector("details").setAttribute("open", "");
});
