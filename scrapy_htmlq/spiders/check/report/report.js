"use strict";
// Text from pages reaches the document only as text nodes, and as the href of http(s) links.
const { kinds, texts } = JSON.parse(document.getElementById("data").textContent);
const search = document.getElementById("search");
const PLACE = 4; // numbers a place: URL, line, column and note
const MAX_TEXT = 2000;
const openGroups = new Set();
let lowerTexts;

const sum = (items, size) => items.reduce((total, item) => total + size(item), 0);
const figure = number => number.toLocaleString("en");
const count = (number, noun) => `${figure(number)} ${noun}${number === 1 ? "" : "s"}`;
const shorten = text => (text.length > MAX_TEXT ? text.slice(0, MAX_TEXT) + "\u2026" : text);

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.filter(Boolean));
  return node;
}

function link(url) {
  if (!/^https?:\/\//i.test(url)) return element("span", "url", shorten(url));
  return Object.assign(element("a", "url", shorten(url)), { href: url, rel: "noreferrer" });
}

// A list that draws its first items, and more each time that it is asked.
function list(className, length, first, draw) {
  const node = element("ul", className);
  const button = element("button");
  const more = element("li", "more", button);
  let drawn = 0;
  let step = 100;
  const extend = by => {
    const items = [];
    while (drawn < length && items.length < by) items.push(draw(drawn++));
    more.remove();
    node.append(...items);
    const left = length - drawn;
    if (left) node.append(more);
    button.textContent =
      left > step ? `Show ${figure(step)} more of ${figure(left)}` : `Show ${figure(left)} more`;
    return items[0];
  };
  button.addEventListener("click", () => {
    const by = step;
    step = Math.min(step * 2, 800);
    const firstNew = extend(by);
    firstNew.tabIndex = -1;
    firstNew.focus({ preventScroll: true });
  });
  extend(length === first + 1 ? length : first);
  return node;
}

function drawPlaces(places, isMarkup) {
  return list("places", places.length / PLACE, 3, index => {
    const [url, line, column, note] = places.slice(index * PLACE, (index + 1) * PLACE);
    const position = line && `line ${line}` + (column ? `, column ${column}` : "");
    const words = shorten(texts[note]);
    return element(
      "li", "", !isMarkup && "on ", link(texts[url]), " ",
      position && element("span", "line", position), " ",
      words && element("span", "note", isMarkup ? `(${words})` : `\u201c${words}\u201d`),
    );
  });
}

function drawEntry([url, status, message, places], isMarkup) {
  const size = places.length / PLACE;
  const badge = !["", "200"].includes(texts[status]) && element("span", "status", texts[status]);
  return element(
    "li", "entry",
    !isMarkup && element("p", "", badge, " ", link(texts[url])),
    element("p", "", element("span", "message", shorten(texts[message])), " ",
      size > 1 && element("span", "count", count(size, isMarkup ? "place" : "link"))),
    size && drawPlaces(places, isMarkup),
  );
}

function drawMarkupGroup({ code, title, entries, size }, isAlone) {
  const pages = new Set();
  for (const [, , , places] of entries) {
    for (let at = 0; at < places.length; at += PLACE) pages.add(places[at]);
  }
  const totals = element("span", "count", `${figure(size)} on ${count(pages.size, "page")}`);
  const summary = element("summary", "", shorten(title), " ", totals);
  const details = element("details", "", summary);
  const fill = () => {
    if (!details.open || details.children.length > 1) return;
    details.append(list("", entries.length, 20, index => drawEntry(entries[index], true)));
  };
  details.open = isAlone || openGroups.has(code);
  fill();
  details.addEventListener("toggle", fill);
  summary.addEventListener("click", () => openGroups[details.open ? "delete" : "add"](code));
  return element("li", "", details);
}

function drawKind({ name, title, broken, groups, size }, isAlone) {
  const { entries } = groups[0];
  const body = name === "markup"
    ? list("card", groups.length, 50, index => drawMarkupGroup(groups[index], groups.length === 1))
    : list("card", entries.length, isAlone ? 100 : 10, index => drawEntry(entries[index], false));
  const heading = element("h2", "", title, " ", element("span", "count", figure(size)));
  return element("section", broken ? "bad" : "warn", heading, body);
}

// For each word of the search, which of the texts hold it.
function searchTerms() {
  const words = new Set(search.value.toLowerCase().split(/\s+/).filter(Boolean));
  if (words.size) lowerTexts ??= texts.map(text => text.toLowerCase());
  return [...words].map(word => ({ word, hits: lowerTexts.map(text => text.includes(word)) }));
}

// The entry, with only the places that hold the words which it lacks itself; or null.
function narrow(entry, terms) {
  const [url, status, message, places] = entry;
  const lacking = terms.filter(({ hits }) => !hits[url] && !hits[status] && !hits[message]);
  if (!lacking.length) return entry;
  const kept = [];
  for (let at = 0; at < places.length; at += PLACE) {
    if (lacking.every(({ hits }) => hits[places[at]] || hits[places[at + 3]])) {
      kept.push(...places.slice(at, at + PLACE));
    }
  }
  return kept.length ? [url, status, message, kept] : null;
}

function matching(kind, terms) {
  const groups = kind.groups.map(group => {
    const lacking = terms.filter(({ word }) => !group.code.toLowerCase().includes(word));
    const entries = group.entries.map(entry => narrow(entry, lacking)).filter(Boolean);
    const size = kind.name === "markup" ? sum(entries, entry => entry[3].length / PLACE) : entries.length;
    return { ...group, entries, size };
  }).filter(group => group.size);
  return { ...kind, groups, size: sum(groups, group => group.size) };
}

const total = sum(kinds, kind => matching(kind, []).size);

function draw() {
  const chosen = document.querySelector("[name=kind]:checked");
  const index = [...document.getElementsByName("kind")].indexOf(chosen);
  const terms = searchTerms();
  const shown = (index ? [kinds[index - 1]] : kinds)
    .map(kind => matching(kind, terms))
    .filter(kind => kind.size);
  const size = sum(shown, kind => kind.size);
  document.getElementById("shown").textContent =
    (size === total ? "" : `${figure(size)} of `) + count(total, "finding");
  const sections = shown.map(kind => drawKind(kind, shown.length === 1));
  if (!size) sections.push(element("p", "empty", "No finding matches."));
  document.getElementById("findings").replaceChildren(...sections);
}

document.querySelector(".totals").addEventListener("change", draw);
search.addEventListener("input", draw);
document.addEventListener("keydown", event => {
  if (event.key === "/" && event.target !== search && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    search.select();
    search.focus();
  }
});
// Going back to the report restores the filters only after this script has run.
window.addEventListener("pageshow", draw);
draw();
