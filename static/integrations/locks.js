// Keeps the boxes of the lock grid's rows and columns in step with its cells.
const boxes = (scope, selector) => [...scope.querySelectorAll(selector)];
const CELLS = '[name="cell"]';

function cellsOf(box) {
  if (box.matches("[data-everything]")) return boxes(box.form, `${CELLS}, [name="period"]`);
  if (box.matches("[data-row]")) return boxes(box.closest("tr"), CELLS);
  return box.name === "period" ? boxes(box.form, `${CELLS}[value$="-${box.value}"]`) : [];
}

document.addEventListener("change", ({ target: box }) => {
  if (box.form?.id !== "lock-grid") return;
  cellsOf(box).forEach((cell) => (cell.checked = box.checked));
  // A column stands for locations on other pages too, so only a click ever ticks one.
  for (const column of boxes(box.form, '[name="period"]')) column.checked &&= cellsOf(column).every((cell) => cell.checked);
  for (const whole of boxes(box.form, "[data-row], [data-everything]")) whole.checked = cellsOf(whole).every((cell) => cell.checked);
});
