// Adds, removes and reorders the editor's columns and their expressions. Each edit is announced as a change of the list.
const edited = (inside) => inside.closest(".column-list").dispatchEvent(new Event("change", { bubbles: true }));

function move(grip, direction) {
  const item = grip.closest("[data-movable]");
  const neighbour = direction === "up" ? item.previousElementSibling : item.nextElementSibling;
  if (!neighbour) return;
  // The neighbour moves, so that the grip keeps the focus.
  item[direction === "up" ? "after" : "before"](neighbour);
  grip.scrollIntoView({ block: "nearest" });
  const all = [...item.parentElement.children];
  document.getElementById("moved").textContent = `Position ${all.indexOf(item) + 1} of ${all.length}.`;
  edited(item);
}

document.addEventListener("keydown", (event) => {
  const direction = { ArrowUp: "up", ArrowDown: "down" }[event.key];
  if (!direction || !event.target.matches(".column-list .grip")) return;
  event.preventDefault();
  move(event.target, direction);
});

// Each column has a list of its own, so one becomes sortable only when a pointer nears its grips.
document.addEventListener("pointerover", ({ target }) => {
  const list = target.closest(".column-list .grip")?.closest("[data-sortable]");
  if (!list || Sortable.get(list)) return;
  const handle = list.matches(".column-list") ? ".column-line > .grip" : ".grip";
  Sortable.create(list, { handle, animation: 120, forceFallback: true, onUpdate: () => edited(list) });
});

document.addEventListener("click", ({ target }) => {
  const expression = target.closest("[data-remove-expression]")?.closest(".expression");
  if (!expression) return;
  const row = expression.closest(".column-row");
  row.querySelector(".grip").focus();
  htmx.swap(expression, "", { swapStyle: "delete" });
  edited(row);
});

document.addEventListener("change", ({ target }) => target.closest(".column-row")?.querySelector("[role=alert]")?.remove());

document.addEventListener("htmx:load", ({ target, detail }) => {
  if (!detail.elt.matches?.(".column-list .column-row, .column-list .expression")) return;
  const first = target.querySelector(".operation, .column-origin :is(.form-control, select), select");
  // A path's column comes with its name, and the next path is picked where the focus is.
  const keepsFocus = document.activeElement.closest(".path-picker, .related-record") ?? target.closest("[data-keeps-focus]");
  if (!keepsFocus) (first.tomselect ?? first).focus();
  edited(target);
});
