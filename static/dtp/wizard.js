// Adds and removes rows in the wizard's list of columns.
document.addEventListener("click", ({ target }) => {
  if (target.closest("#add-column")) {
    const columns = document.getElementById("columns");
    columns.append(document.getElementById("blank-column").content.cloneNode(true));
    columns.lastElementChild.querySelector("input").focus();
  }
  if (target.closest("[data-remove-column]")) {
    const row = target.closest(".wizard-column");
    (row.nextElementSibling?.querySelector("button") ?? document.getElementById("add-column")).focus();
    row.remove();
  }
});
