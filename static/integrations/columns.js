// Adds, removes and reorders the editor's columns and their expressions. Each edit is announced as a change of the list.
const edited = () => document.getElementById("column-list").dispatchEvent(new Event("change", { bubbles: true }));

function move(grip, direction) {
  const item = grip.closest("[data-movable]");
  const neighbour = direction === "up" ? item.previousElementSibling : item.nextElementSibling;
  if (!neighbour) return;
  // The neighbour moves, so that the grip keeps the focus.
  item[direction === "up" ? "after" : "before"](neighbour);
  grip.scrollIntoView({ block: "nearest" });
  const all = [...item.parentElement.children];
  document.getElementById("moved").textContent = `Position ${all.indexOf(item) + 1} of ${all.length}.`;
  edited();
}

document.addEventListener("keydown", (event) => {
  const direction = { ArrowUp: "up", ArrowDown: "down" }[event.key];
  if (!direction || !event.target.matches("#columns .grip")) return;
  event.preventDefault();
  move(event.target, direction);
});

// Each column has a list of its own, so one becomes sortable only when a pointer nears its grips.
document.addEventListener("pointerover", ({ target }) => {
  const list = target.closest("#columns .grip")?.closest("[data-sortable]");
  if (!list || Sortable.get(list)) return;
  const handle = list.id === "column-list" ? ".column-line > .grip" : ".grip";
  Sortable.create(list, { handle, animation: 120, forceFallback: true, onUpdate: edited });
});

document.addEventListener("click", ({ target }) => {
  const expression = target.closest("[data-remove-expression]")?.closest(".expression");
  if (!expression) return;
  expression.closest(".column-row").querySelector(".grip").focus();
  htmx.swap(expression, "", { swapStyle: "delete" });
  edited();
});

document.addEventListener("change", ({ target }) => target.closest(".column-row")?.querySelector("[role=alert]")?.remove());

document.addEventListener("htmx:load", ({ target, detail }) => {
  if (!detail.elt.matches?.("#column-list .column-row, #column-list .expression")) return;
  const first = target.querySelector(".operation, .column-origin :is(.form-control, select), select");
  (first.tomselect ?? first).focus();
  edited();
});
