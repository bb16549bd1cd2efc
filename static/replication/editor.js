// Keeps the editor's previews in step with its fields.
const reread = (id) => document.getElementById(id).dispatchEvent(new Event("reread"));

document.addEventListener("change", ({ target: field }) => {
  if (field.closest(".ts-wrapper")) return; // only the search text of a picker
  if (field.name === "ranges_column") document.getElementById("id_ranges_bounds").tomselect.clear(true);
  if (field.closest("#source, #filters, #bounds, #id_ranges_column")) reread("preview");
  if (field.closest("#target")) reread("target-state");
});

document.addEventListener("filterchange", () => reread("preview"));
document.addEventListener("htmx:afterSettle", ({ target }) => target.id === "bounds" && reread("preview"));
