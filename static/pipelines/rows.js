// Adds and removes the rows of a pipelines.row_fields.Rows widget.
let added = 0;

document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-add-field-row], [data-remove-field-row]");
  if (!button) return;
  const widget = button.closest("[data-field-rows]");
  const list = widget.querySelector(".field-rows");
  if ("addFieldRow" in button.dataset) {
    const row = widget.querySelector("template").innerHTML.replaceAll("__new__", `new${++added}`);
    htmx.swap(list, row, { swapStyle: "beforeend" }); // which also brings its pickers to life
    list.lastElementChild.querySelector("input:not([type=hidden])").focus();
  } else {
    htmx.swap(button.closest(".field-row"), "", { swapStyle: "outerHTML" });
    widget.querySelector("[data-add-field-row]").focus();
    widget.dispatchEvent(new Event("input", { bubbles: true }));
  }
});
