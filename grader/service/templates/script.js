// Every page also works without this.

for (const form of document.querySelectorAll("form.drop")) {
  const input = form.querySelector("input");
  const button = form.querySelector("button");
  const checkSize = () => {
    const isTooLarge = input.files[0]?.size > Number(form.dataset.maxBytes);
    input.setCustomValidity(isTooLarge ? form.dataset.tooLarge : "");
  };
  input.onchange = checkSize;
  form.onsubmit = () => { button.disabled = true; }; // a double click would be two attempts
  addEventListener("pageshow", () => { button.disabled = false; });
  addEventListener("dragover", (event) => event.preventDefault());
  addEventListener("drop", (event) => event.preventDefault()); // a miss must not open the file
  form.ondragover = () => form.classList.add("over");
  form.ondragleave = () => form.classList.remove("over");
  form.ondrop = (event) => {
    form.classList.remove("over");
    if (button.disabled) return;
    input.files = event.dataTransfer.files;
    checkSize();
    if (input.files.length > 1) input.setCustomValidity("Hand in one file: a notebook or a zip.");
    form.requestSubmit();
  };
}

const marking = document.querySelector("form.marking");
if (marking) {
  const card = document.getElementById(marking.dataset.card);
  if (card) scrollTo(0, card.offsetTop + Math.min(card.offsetHeight, 150) - marking.getBoundingClientRect().top + 40);
  marking.elements.points.focus({ preventScroll: true });
  marking.elements.points.select();
  addEventListener("keydown", (event) => {
    const rel = event.altKey && { ArrowUp: "prev", ArrowDown: "next" }[event.key];
    if (rel) marking.querySelector(`a[rel=${rel}]`)?.click();
    else if (event.key === "Enter" && !event.shiftKey && event.target.name === "comment") marking.requestSubmit();
    else return;
    event.preventDefault();
  });
}

async function keepUpToDate() {
  const live = document.getElementById("live");
  const isBeingRead = document.querySelector("#live details[open], #faults details[open]") || document.hidden;
  const response = isBeingRead ? null : await fetch(`?since=${live.dataset.changes}`).catch(() => null);
  if (response?.status === 200) {
    const page = new DOMParser().parseFromString(await response.text().catch(() => ""), "text/html");
    for (const part of [document.getElementById("faults"), live]) part.replaceWith(page.getElementById(part.id) ?? part);
  }
  setTimeout(keepUpToDate, 2000);
}
if (document.getElementById("live")) setTimeout(keepUpToDate, 2000);
