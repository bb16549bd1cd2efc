// The editor's rows of dimensions and accounts, and the dialog that picks members from a tree.
let picking = null; // the picker that the dialog adds to

function removeRow(row) {
  const card = row.closest(".reference-card");
  htmx.swap(row, "", { swapStyle: "delete" });
  const add = card.querySelector("[data-add-reference-row]");
  add.focus();
  add.dispatchEvent(new Event("change", { bubbles: true }));
}

function showPicked() {
  const reference = document.querySelector("#modal member-tree").selected?.dataset.reference;
  if (!reference) return;
  const form = document.getElementById("member-pick");
  const name = document.getElementById("member-function").value;
  form.elements.expression.value = name ? `${name}(${reference})` : reference;
  document.getElementById("add-picked").disabled = false;
  form.dispatchEvent(new Event("picked"));
}

function addPicked() {
  const { value } = document.getElementById("member-pick").elements.expression;
  picking.addOption({ value, text: value });
  picking.addItem(value);
  document.dispatchEvent(new Event("dismiss"));
}

document.addEventListener("click", ({ target }) => {
  if (target.closest("[data-remove-reference-row]")) removeRow(target.closest(".reference-row"));
  if (target.closest("[data-pick-members]")) picking = target.closest(".member-picker").querySelector("select").tomselect;
  if (target.id === "add-picked") addPicked();
});
document.addEventListener("member-selected", showPicked);
document.addEventListener("member-chosen", addPicked);
document.addEventListener("change", ({ target }) => {
  if (target.id === "member-function") showPicked();
  if (target.closest(".reference-card, .destination") || ["destination-kind", "target-amounts"].includes(target.name)) {
    document.getElementById("sample").dispatchEvent(new Event("reread"));
  }
});
document.addEventListener("htmx:afterSettle", ({ target }) => {
  if (!target.matches(".reference-rows")) return;
  const first = target.lastElementChild.querySelector("select");
  (first.tomselect ?? first).focus();
});
