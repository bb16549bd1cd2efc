// The filter editor. The list of filters says "filterchange" when it has lost a condition.
function removeCondition(condition) {
  const filter = condition.closest(".filter");
  const list = filter.parentElement;
  const isLast = filter.querySelectorAll(".condition").length === 1;
  htmx.swap(isLast ? filter : condition, "", { swapStyle: "delete" });
  (isLast ? document.querySelector(`button[hx-target="#${list.id}"]`) : filter.querySelector(".operator"))?.focus();
  list.dispatchEvent(new Event("filterchange", { bubbles: true }));
}

document.addEventListener("click", ({ target }) => {
  if (target.closest("[data-remove-condition]")) removeCondition(target.closest(".condition"));
});

document.addEventListener("htmx:afterSettle", ({ target }) => {
  if (target.id === "filters") target.lastElementChild.querySelector("select").tomselect.focus();
  if (target.matches(".conditions")) target.lastElementChild.querySelector(".operator").focus();
});
