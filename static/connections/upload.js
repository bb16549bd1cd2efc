// Uploads files to the inbox in the order of their names: large ones one by one, and small ones many at a time.
const form = document.getElementById("upload");
const lines = form.querySelector(".uploads");
const summary = form.querySelector(".upload-summary");
const EXISTS = 409;
const SMALL_BYTES = 100_000;
const FILES_A_REQUEST = 100; // as many as Django takes
const FILES_LISTED = 10; // of a larger drop, only those that need attention get a line
const asking = new Set();
let queue = Promise.resolve();
let unfinished = 0;
let taken = 0;
let stored = 0;
let latest = null; // the path last stored, until the page has been told

function send(url, body, progress) {
  return new Promise((resolve) => {
    const request = new XMLHttpRequest();
    request.open(body ? "POST" : "GET", url);
    request.responseType = "json";
    if (body instanceof File) request.setRequestHeader("Content-Type", "application/octet-stream");
    request.setRequestHeader("X-CSRFToken", form.elements.csrfmiddlewaretoken.value);
    if (progress) request.upload.addEventListener("progress", (event) => (progress.value = event.loaded / (event.total || 1)));
    request.addEventListener("loadend", () => resolve({ status: request.status, problem: problemOf(request), files: request.response?.files }));
    request.send(body);
  });
}

function problemOf({ status, response }) {
  if (response) return response.problem;
  if (status === 0) return "It could not be sent. Check that it is a file, not a folder, and that Splitdeck is running.";
  if (status === 200) return "Your login has expired. Reload the page.";
  return `The upload failed with error ${status}.`;
}

async function sendLarge(upload, replace) {
  const url = `${form.action}?${new URLSearchParams({ path: upload.path, size: upload.file.size, replace })}`;
  report(upload, "Uploading", { busy: true });
  const answer = await send(url);
  settle(upload, answer.problem ? answer : await send(url, upload.file, upload.line.querySelector("progress")));
  sumUp();
}

async function sendSmall(uploads, replace) {
  const body = new FormData();
  body.append("replace", replace);
  for (const { path, file } of uploads) {
    body.append("path", path);
    body.append("file", file, "file");
  }
  const answer = await send(form.action, body);
  if (answer.status === 0 && uploads.length > 1) {
    for (const upload of uploads) await sendSmall([upload], replace); // one that cannot be read stops the request
  } else {
    uploads.forEach((upload, at) => settle(upload, answer.files?.[at] ?? answer));
  }
}

function settle(upload, { status, problem }) {
  if (!problem) {
    stored += 1;
    latest = upload.path;
  }
  if (status === EXISTS) asking.add(upload);
  if (problem || upload.line) report(upload, problem ?? "Uploaded", { refused: Boolean(problem) });
}

// Sizes are asked for only now, since the browser stops to look each one up.
async function sendAll(uploads, replace) {
  const small = [];
  for (const upload of uploads) {
    if (upload.file.size <= SMALL_BYTES) {
      small.push(upload);
    } else {
      if (small.length) await sendSmall(small.splice(0), replace);
      await sendLarge(upload, replace);
    }
  }
  if (small.length) await sendSmall(small, replace);
}

function enqueue(uploads, replace) {
  for (const upload of uploads) {
    asking.delete(upload);
    if (upload.line || uploads.length <= FILES_LISTED) report(upload, "Waiting");
  }
  for (let at = 0; at < uploads.length; at += FILES_A_REQUEST) {
    const step = () => sendAll(uploads.slice(at, at + FILES_A_REQUEST), replace);
    unfinished += 1;
    queue = queue.then(step).catch(console.error).then(ended).catch(console.error);
  }
  sumUp();
}

function ended() {
  unfinished -= 1;
  sumUp();
  if (!unfinished && latest) {
    document.dispatchEvent(new CustomEvent("uploaded", { detail: latest }));
    latest = null;
  }
  const { listUrl = location.href, list = "#results", also } = form.dataset;
  return unfinished || !list || htmx.ajax("GET", listUrl, { target: list, select: list, selectOOB: also, swap: "outerHTML" });
}

function keep(uploads) {
  for (const upload of uploads) {
    asking.delete(upload);
    report(upload, "Not uploaded");
  }
  sumUp();
}

function sumUp() {
  const number = (count) => count.toLocaleString("en");
  const known = asking.size ? ` The inbox already has ${number(asking.size)} of the names.` : "";
  summary.hidden = taken <= FILES_LISTED && asking.size < 2;
  summary.querySelector("[role=status]").textContent = `Uploaded ${number(stored)} of ${number(taken)} files.${known}`;
  summary.querySelector(".btn-list").hidden = asking.size < 2;
  Object.assign(summary.querySelector("progress"), { max: taken, value: stored, hidden: !unfinished });
}

function report(upload, text, { busy = false, refused = false } = {}) {
  const line = (upload.line ??= newLine(upload));
  line.querySelector(".upload-state").textContent = text;
  line.querySelector("progress").hidden = !busy;
  line.querySelector(".btn-list").hidden = !asking.has(upload);
  line.classList.toggle("is-refused", refused);
}

function newLine(upload) {
  const line = form.querySelector("template").content.firstElementChild.cloneNode(true);
  line.querySelector(".upload-name").textContent = upload.path;
  line.querySelector("[data-replace]").addEventListener("click", () => enqueue([upload], true));
  line.querySelector("[data-keep]").addEventListener("click", () => keep([upload]));
  return lines.appendChild(line);
}

// `found` pairs each file with its name, which holds its folders if it came in one.
function addAll(found) {
  const panel = form.closest("[role=tabpanel][hidden]");
  if (panel && found.length) document.querySelector(`[aria-controls="${panel.id}"]`).click();
  const { replaces } = form.dataset;
  if (replaces && found.length > 1) return report({ path: replaces }, "Only one file can take its place.", { refused: true });
  const { compare } = new Intl.Collator("en", { numeric: true });
  const uploads = found
    .filter(([name]) => !name.includes("/.")) // what a system hides in a folder
    .map(([name, file]) => ({ file, path: replaces ?? [form.elements.folder.value, name].filter(Boolean).join("/") }))
    .sort((one, other) => compare(one.path, other.path));
  taken += uploads.length;
  enqueue(uploads, Boolean(replaces));
}

async function filesIn(entry) {
  if (entry.isFile) return [[entry.fullPath.slice(1), await new Promise(entry.file.bind(entry))]];
  const reader = entry.createReader();
  const found = [];
  for (let some; (some = await new Promise(reader.readEntries.bind(reader))).length; ) {
    found.push(await Promise.all(some.map(filesIn)));
  }
  return found.flat(2);
}

async function dropped({ items }) {
  const takesFolders = form.querySelector("[webkitdirectory]");
  const found = [...items]
    .filter((item) => item.kind === "file")
    .map((item) => {
      const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
      return takesFolders && entry?.isDirectory ? filesIn(entry) : [[file.name, file]];
    });
  addAll((await Promise.all(found)).flat());
}

form.addEventListener("submit", (event) => event.preventDefault());
summary.querySelector("[data-replace]").addEventListener("click", () => enqueue([...asking], true));
summary.querySelector("[data-keep]").addEventListener("click", () => keep([...asking]));
for (const chooser of form.querySelectorAll("input[type=file]")) {
  chooser.previousElementSibling.addEventListener("click", () => chooser.click());
  chooser.addEventListener("change", () => {
    addAll([...chooser.files].map((file) => [file.webkitRelativePath || file.name, file]));
    chooser.value = "";
  });
}

// The whole page takes a drop: a near miss would make the browser leave it to open the file.
// Only the form takes one that overwrites a file without asking.
document.addEventListener("dragover", (event) => {
  event.preventDefault();
  form.classList.add("is-dragged-over");
});
document.addEventListener("dragleave", () => form.classList.remove("is-dragged-over"));
document.addEventListener("drop", (event) => {
  event.preventDefault();
  form.classList.remove("is-dragged-over");
  if (!form.dataset.replaces || form.contains(event.target)) dropped(event.dataTransfer);
});
window.addEventListener("beforeunload", (event) => unfinished && event.preventDefault());
