const [search, tables] = ["table-search", "tables"].map((id) => document.getElementById(id));

// Enter in the search box must not save the group.
search.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());

// An answer that is on its way knows nothing of this tick, and would undo it.
tables.addEventListener("change", () => tables.classList.contains("htmx-request") && htmx.trigger(tables, "reread"));
