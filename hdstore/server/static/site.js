// Enhancements only: every page works without this script.

const COMPLETION_DELAY_MS = 80;
const STATUS_INTERVAL_MS = 700;

// Returns the parsed body, or null if the request fails.
async function fetchJson(url) {
  const response = await fetch(url).catch(() => null);
  return response?.ok ? response.json() : null;
}

// Implements the ARIA combobox pattern on a text input.
function attachCompletion(input, inputIndex) {
  const list = Object.assign(document.createElement("ul"), { id: `completions-${inputIndex}`, hidden: true });
  list.className = "completions";
  list.setAttribute("role", "listbox");
  input.after(list);
  input.setAttribute("role", "combobox");
  input.setAttribute("aria-autocomplete", "list");
  input.setAttribute("aria-controls", list.id);
  let selectedIndex = -1;
  let timer;

  function selectOption(index) {
    selectedIndex = index;
    [...list.children].forEach((option, i) => option.setAttribute("aria-selected", i === index));
    input.setAttribute("aria-activedescendant", list.children[index]?.id ?? "");
  }

  function showOptions(rows) {
    list.replaceChildren(...rows.map(createOption));
    list.hidden = rows.length === 0;
    input.setAttribute("aria-expanded", !list.hidden);
    selectOption(-1);
  }

  function createOption(row, index) {
    const option = Object.assign(document.createElement("li"), { id: `${list.id}-${index}` });
    option.setAttribute("role", "option");
    option.dataset.word = row.word;
    option.append(
      Object.assign(document.createElement("bdi"), { textContent: row.word }),
      Object.assign(document.createElement("small"), { textContent: row.count.toLocaleString("en") }),
    );
    option.addEventListener("mousedown", (event) => {
      event.preventDefault(); // keeps the focus in the input
      acceptOption(option);
      if (input.dataset.complete === "submit") input.form.requestSubmit();
    });
    return option;
  }

  function acceptOption(option) {
    input.value = option.dataset.word;
    showOptions([]);
  }

  async function updateOptions() {
    const prefix = input.value;
    const url = new URL(document.querySelector("main").dataset.completions, location); // has the page's subcorpus
    url.searchParams.set("prefix", prefix.trim());
    const rows = prefix.trim() ? await fetchJson(url) : [];
    if (prefix === input.value && document.activeElement === input) showOptions(rows ?? []);
  }

  input.addEventListener("input", () => {
    selectOption(-1);
    clearTimeout(timer);
    timer = setTimeout(updateOptions, COMPLETION_DELAY_MS);
  });
  input.addEventListener("blur", () => showOptions([]));
  input.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const stateCount = list.children.length + 1; // the options, and no selection
    if (step && !list.hidden) {
      event.preventDefault();
      selectOption(((selectedIndex + 1 + step + stateCount) % stateCount) - 1);
    } else if (event.key === "Enter" && selectedIndex >= 0) {
      if (input.dataset.complete !== "submit") event.preventDefault();
      acceptOption(list.children[selectedIndex]);
    } else if (event.key === "Escape") {
      showOptions([]);
    }
  });
  showOptions([]);
}

// Updates the progress bar, and reloads the page once the index is built.
async function pollBuild(panel) {
  const status = await fetchJson("/api/status");
  if (status && !status.building.includes(panel.dataset.building)) return location.reload();
  const task = status?.tasks[0];
  if (task) panel.querySelector("span").textContent = task.label;
  if (task?.fraction != null) panel.querySelector("progress").value = task.fraction;
  setTimeout(pollBuild, STATUS_INTERVAL_MS, panel);
}

// Replaces a card's link with the card of the page that it leads to. The link stays if the request fails.
async function loadCard(placeholder) {
  const progress = placeholder.querySelector("progress") ?? placeholder.appendChild(document.createElement("progress"));
  progress.ariaLabel = "Loading";
  const html = await fetch(placeholder.dataset.deferred).then((response) => response.text()).catch(() => "");
  const page = new DOMParser().parseFromString(html, "text/html");
  if (page.querySelector("[data-building]")) return setTimeout(loadCard, STATUS_INTERVAL_MS, placeholder);
  const card = page.querySelector("[data-card]");
  if (!card) return progress.replaceWith(page.querySelector("[role=alert]")?.textContent ?? "");
  card.classList.add("embedded");
  card.append(...page.querySelectorAll(".notice"));
  placeholder.replaceWith(card);
}

// A card is loaded when it nears the viewport, since the senses of a common word take seconds.
const cardObserver = new IntersectionObserver((entries) => {
  for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
    cardObserver.unobserve(target);
    loadCard(target);
  }
}, { rootMargin: "50%" });

for (const placeholder of document.querySelectorAll("[data-deferred]")) cardObserver.observe(placeholder);
document.querySelectorAll("[data-complete]").forEach(attachCompletion);
document.querySelectorAll("[data-building]").forEach(pollBuild);
for (const element of document.querySelectorAll("[data-origin]")) element.textContent = location.origin;
for (const figure of document.querySelectorAll(".tree")) {
  const [box, mark] = [figure, figure.querySelector("rect")].map((element) => element?.getBoundingClientRect());
  if (mark) figure.scrollLeft += mark.left - box.left - box.width / 2;
}
document.addEventListener("keydown", (event) => {
  if (event.key === "/" && !event.target.matches("input, textarea, select")) {
    event.preventDefault();
    document.getElementById("search")?.focus();
  } else if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && event.target.matches("textarea")) {
    event.target.form.requestSubmit();
  }
});
