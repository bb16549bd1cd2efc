// Adds a column for each picked path, and keeps each related table's columns and preview in step with its fields.
const reread = (element) => element.dispatchEvent(new Event("reread"));

function addPath(select) {
  const list = select.closest(".column-rows").querySelector(".column-list");
  list.querySelectorAll(".path-problem").forEach((problem) => problem.remove());
  htmx.ajax("POST", select.dataset.columnsUrl, { source: select, target: list, swap: "beforeend", values: { [select.name]: select.value } });
  select.tomselect.clear(true);
}

document.addEventListener("change", ({ target: field }) => {
  if (field.closest(".ts-wrapper")) return; // only the search text of a picker
  if (field.dataset.columnsUrl) return field.value && addPath(field);
  const table = field.closest(".related-table");
  if (table && field.closest(".related-record")) reread(table.querySelector(".column-list"));
  if (table) reread(table.querySelector(".related-sample"));
  if (field.closest("#source, #pov")) document.querySelectorAll(".related-sample").forEach(reread);
});

document.addEventListener("click", ({ target }) => {
  const table = target.closest("[data-remove-related]")?.closest(".related-table");
  if (!table) return;
  const add = document.getElementById("add-related");
  htmx.swap(table, "", { swapStyle: "delete" });
  add.focus();
  add.dispatchEvent(new Event("change", { bubbles: true }));
});

document.addEventListener("htmx:afterSettle", ({ target }) => {
  if (target.id === "related-tables") target.lastElementChild.querySelector("select").tomselect.focus();
  const chosen = target.id === "file-layout" && target.querySelector(".xml-tree label:has(:checked)");
  if (chosen) chosen.parentElement.scrollTop = chosen.offsetTop - chosen.parentElement.clientHeight / 2;
});
