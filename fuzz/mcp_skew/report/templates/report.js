// Filters only hide what is already on the page; nothing here writes markup.
"use strict";

const form = document.getElementById("filters");
const articles = [...document.querySelectorAll("article")];
const texts = new Map(articles.map((article) => [article, article.textContent.toLowerCase()]));

function matches(article, name, value) {
  if (name !== "text") return !value || (article.dataset[name] ?? "").split(" ").includes(value);
  return value.toLowerCase().split(/\s+/).every((word) => texts.get(article).includes(word));
}

function apply() {
  const wanted = [...new FormData(form)];
  const kept = articles.filter((article) => wanted.every(([name, value]) => matches(article, name, value)));
  const numbers = new Set(kept.map((article) => article.dataset.entry));
  for (const element of document.querySelectorAll("[data-entry]")) {
    element.hidden = !numbers.has(element.dataset.entry);
  }
  for (const section of document.querySelectorAll(".grid tbody")) {
    section.hidden = !section.querySelector("[data-entry]:not([hidden])");
  }
  document.getElementById("nothing").hidden = kept.length > 0;
  form.elements.shown.value = `${kept.length} of ${articles.length} shown`;
}

if (form) {
  form.addEventListener("input", apply);
  form.addEventListener("submit", (event) => event.preventDefault());
  // The event comes before the fields are cleared.
  form.addEventListener("reset", () => setTimeout(apply));
  form.hidden = false;
  apply();
}
