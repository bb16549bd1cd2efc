// Keeps the board in step with the server: reloads it after an edit, and never under a card that is being moved.
const reloader = document.getElementById("board-reload");
const problem = document.getElementById("board-problem");
const askedAfter = new WeakMap();
let changes = 0; // an answer that was asked for before the latest change would undo it
let holds = 0;
let isOutdated = false;
let arrival = null; // what to say and to focus, once the board is reloaded and no overlay covers it

export function announce(text) {
  document.getElementById("announcement").textContent = text;
}

export function hold() {
  holds += 1;
  changes += 1;
}

export function release() {
  holds -= 1;
  if (isOutdated) reload();
}

export function outdated() {
  isOutdated = true;
  changes += 1;
  reload();
}

function reload() {
  // If it fails, the console's own notice says so.
  if (!holds) htmx.ajax("GET", reloader.dataset.url, { source: reloader }).catch(() => {});
}

function arrive() {
  if (!arrival || isOutdated || document.querySelector(".modal-backdrop, .offcanvas.show")) return;
  const focused = document.getElementById(arrival.focus);
  if (focused?.closest("details")) focused.closest("details").open = true;
  focused?.focus();
  announce(arrival.say);
  arrival = null;
}

document.addEventListener("outdated", ({ detail }) => {
  problem.querySelector(".alert-text").textContent = detail.problem;
  problem.hidden = !detail.problem;
  if (detail.problem) problem.scrollIntoView({ block: "nearest" });
  if (detail.say) arrival = detail;
  outdated();
});

// A poll says what the board shows, so that the answer can leave out what has not changed.
document.addEventListener("htmx:configRequest", ({ target, detail }) => {
  if (!target.matches("#board > [data-poll]")) return;
  const board = target.parentElement;
  detail.parameters.state = board.dataset.state;
  detail.parameters.seen = [...board.querySelectorAll("[data-look]")].map((card) => card.dataset.look).join(" ");
});

document.addEventListener("htmx:beforeRequest", ({ detail }) => askedAfter.set(detail.xhr, changes));

document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (detail.target.id !== "board" || !detail.shouldSwap) return;
  if (holds || askedAfter.get(detail.xhr) !== changes) detail.shouldSwap = false;
  else isOutdated = false;
});

document.addEventListener("htmx:afterSettle", arrive);
document.addEventListener("hidden.bs.modal", arrive);
document.addEventListener("hidden.bs.offcanvas", arrive);
