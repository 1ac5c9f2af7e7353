// Players, printing and scrolling. Users' text reaches the document only through textContent.
"use strict";
const byId = (id) => document.getElementById(id);
const dataOf = (id) => JSON.parse(byId(id).textContent);
const sounds = dataOf("sound-data");
let playing = null;

function setUpSound(box) {
  const [source, picture] = sounds[box.dataset.sound];
  const audio = box.querySelector("audio");
  const image = box.querySelector("img");
  image.src = picture;
  // Browsers limit a page's players, so each gets its clip only once it can be seen.
  const list = box.closest("details");
  const load = () => {
    if ((!list || list.open) && !audio.src && !printing) audio.src = source;
  };
  list?.addEventListener("toggle", load);
  load();
  audio.addEventListener("play", () => {
    if (playing !== audio) playing?.pause();
    playing = audio;
  });
  audio.addEventListener("timeupdate", () => {
    box.querySelector("i").style.left = `${(100 * audio.currentTime) / audio.duration}%`;
  });
  image.addEventListener("click", (event) => {
    if (audio.duration) audio.currentTime = (audio.duration * event.offsetX) / image.clientWidth;
    audio.play().catch(() => {}); // Starting another clip interrupts this one.
  });
}

// Whatever is folded away opens for the printer.
let printing = null;
addEventListener("beforeprint", () => {
  printing = [...document.querySelectorAll("details:not([open])")];
  for (const list of printing) list.open = true;
});
addEventListener("afterprint", () => {
  for (const list of printing ?? []) list.open = false;
  printing = null;
});

// A table that is wider than the screen says so.
const overflows = new ResizeObserver((changes) => {
  for (const { target } of changes) {
    const box = target.closest(".scroll");
    box.classList.toggle("overflows", box.scrollWidth > box.clientWidth + 1);
  }
});
for (const part of document.querySelectorAll(".scroll, .scroll > table")) overflows.observe(part);
document.querySelectorAll("[data-sound]").forEach(setUpSound);
