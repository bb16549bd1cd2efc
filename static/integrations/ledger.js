// Applies what the editor proposes for a ledger's new table: by itself the first time, in a new Standard integration.
const byId = (id) => document.getElementById(id);
let hasApplied = false;

async function apply(button) {
  hasApplied = true;
  const proposed = [...document.querySelectorAll("[data-proposed-for]")].map((it) => [it.dataset.proposedFor, it.textContent]);
  const focused = document.activeElement === button ? null : document.activeElement;
  document.querySelector('[name="loads"][value="chosen"]').checked = true;
  byId("id_columns_edited").value = "True";
  const list = byId("column-list");
  list.dataset.keepsFocus = "";
  await htmx.ajax("POST", button.dataset.url, { source: list, target: list, swap: "beforeend settle:0ms" });
  delete list.dataset.keepsFocus;
  for (const [id, name] of proposed) {
    byId(id).tomselect.addOption({ value: name, text: name });
    byId(id).tomselect.addItem(name);
  }
  if (!focused) document.querySelector('[name="destination-kind"]:checked').focus({ preventScroll: true });
}

document.addEventListener("click", ({ target }) => target.id === "use-ledger" && apply(target));
document.addEventListener("htmx:afterSettle", ({ target }) => {
  const button = target.id === "target-state" && target.querySelector("#use-ledger[data-by-default]");
  if (button && !hasApplied && "isNew" in byId("editor").dataset) apply(button);
});
