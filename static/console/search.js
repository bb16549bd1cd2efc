// Ctrl+K opens the search. The arrow keys move between its box and its hits, and Enter in the box opens the first.
document.addEventListener("keydown", (event) => {
  if (event.key === "k" && (event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    // The search would take the place of an open dialog, and what was typed there would be lost.
    if (!document.querySelector(".modal.show")) document.getElementById("open-search").click();
    return;
  }
  const search = event.target.closest?.("[data-search]");
  if (!search) return;
  const [box, first] = [search.querySelector("input"), search.querySelector("a")];
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step) {
    event.preventDefault();
    const stops = [box, ...search.querySelectorAll("a")];
    stops.at((stops.indexOf(event.target) + step) % stops.length).focus();
  } else if (event.key === "Enter" && event.target === box && first?.dataset.hitFor === box.value.trim()) {
    event.preventDefault();
    first.click();
  }
});
