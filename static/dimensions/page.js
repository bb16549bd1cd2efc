// Ties a dimension's tree to the card of the selected member, and to the box that tries a function.
const tree = document.querySelector("member-tree");
const card = document.getElementById("member");
const unselected = card.innerHTML;
const box = document.querySelector("#try-function input");

// A request that the next one replaces is rejected. One that fails is reported by failures.js.
function showMember(id) {
  return htmx.ajax("GET", `${card.dataset.url}${id}/`, { source: card, target: card }).catch(() => {});
}

tree.addEventListener("member-selected", ({ target }) => showMember(target.dataset.id));
tree.addEventListener("member-chosen", async ({ target }) => {
  await showMember(target.dataset.id);
  document.getElementById("edit-member")?.focus();
});

document.addEventListener("members-changed", ({ detail }) => {
  tree.reload(detail.member, detail.path);
  if (detail.member) showMember(detail.member);
  else htmx.swap(card, unselected, { swapStyle: "innerHTML" });
});

document.getElementById("try-function").addEventListener("click", ({ target }) => {
  if (!target.dataset.function) return;
  box.value = `${target.dataset.function}(${tree.selected?.dataset.reference ?? ""})`;
  box.focus();
  box.setSelectionRange(box.value.length - 1, box.value.length - 1);
  box.dispatchEvent(new Event("input", { bubbles: true }));
});
