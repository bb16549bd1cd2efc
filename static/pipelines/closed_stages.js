// Stages that were closed stay so, and all others are open: through a reload of the board, or of the whole page.
const key = `closed stages ${location.pathname}`;
const stages = () => [...document.querySelectorAll("#board details")];

function remember() {
  sessionStorage.setItem(key, JSON.stringify(stages().flatMap((stage) => (stage.open ? [] : stage.id))));
}

function restore() {
  const closed = JSON.parse(sessionStorage.getItem(key)) ?? [];
  for (const stage of stages()) stage.open = !closed.includes(stage.id);
}

restore();
addEventListener("pagehide", remember);
document.addEventListener("htmx:beforeSwap", ({ target }) => target.id === "board" && remember());
document.addEventListener("htmx:afterSwap", ({ target }) => target.id === "board" && restore());
