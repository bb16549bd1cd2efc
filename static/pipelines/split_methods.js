// Offers only the split methods that the chosen dimension allows, and a number of groups where one is needed.
const USUAL_GROUPS = 4;

function limitMethods({ method, dimension }) {
  const limits = JSON.parse(method.dataset.methodsOf);
  const allowed = Object.hasOwn(limits, dimension.value) ? limits[dimension.value] : null;
  for (const option of method.options) option.disabled = Boolean(allowed) && !allowed.includes(option.value);
  if (method.selectedOptions[0]?.disabled) method.value = allowed[0];
  const titles = [...method.options].filter((option) => !option.disabled).map((option) => option.text);
  const note = document.getElementById("allowed-methods");
  note.textContent = allowed ? `${dimension.value} can be split only by ${titles.join(" or ")}.` : "";
  note.hidden = !allowed;
}

function offerGroups({ method, groups, bounds }) {
  if (method.value === "range" && bounds.selectedOptions.length) groups.value = "";
  else if (["group", "range"].includes(method.value)) groups.value ||= USUAL_GROUPS;
}

// Before the editor hears of it, which then shows the method's sections.
document.addEventListener(
  "input",
  ({ target: field }) => {
    if (field.form?.id !== "card-form") return;
    if (field.name === "dimension") limitMethods(field.form.elements);
    if (["method", "bounds"].includes(field.name)) offerGroups(field.form.elements);
  },
  { capture: true },
);

document.addEventListener("htmx:afterSettle", ({ target }) => {
  const method = target.id === "panel" && target.querySelector("[data-methods-of]");
  if (method) limitMethods(method.form.elements);
});
