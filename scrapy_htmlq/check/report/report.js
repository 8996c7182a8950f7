"use strict";
// Text from pages reaches the document only as text nodes, and as the href of http(s) links.
const { kinds, texts } = JSON.parse(document.getElementById("data").textContent);
const search = document.getElementById("search");
const byPage = document.getElementById("by-page");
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

function badge(status) {
  return !["", "200"].includes(texts[status]) && element("span", "status", texts[status]);
}

function describePlace(line, column, note, isMarkup) {
  const position = line && `line ${line}` + (column ? `, column ${column}` : "");
  const words = shorten(texts[note] ?? "");
  return [
    position && element("span", "line", position), " ",
    words && element("span", "note", isMarkup ? `(${words})` : `\u201c${words}\u201d`),
  ];
}

function drawPlaces(places, isMarkup) {
  return list("places", places.length / PLACE, 3, index => {
    const [url, ...place] = places.slice(index * PLACE, (index + 1) * PLACE);
    const page = link(texts[url]);
    return element("li", "", !isMarkup && "on ", page, " ", ...describePlace(...place, isMarkup));
  });
}

function drawEntry([url, status, message, places], isMarkup) {
  const size = places.length / PLACE;
  return element(
    "li", "entry",
    !isMarkup && element("p", "", badge(status), " ", link(texts[url])),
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
  const body = () => list("", entries.length, 20, index => drawEntry(entries[index], true));
  return fold(`code ${code}`, [shorten(title), " ", totals], isAlone, body);
}

// A heading that opens. What is below it is drawn only then.
function fold(key, heading, isOpen, drawBody) {
  const summary = element("summary", "", ...heading);
  const details = element("details", "", summary);
  const fill = () => details.open && details.children.length === 1 && details.append(drawBody());
  details.open = isOpen || openGroups.has(key);
  fill();
  details.addEventListener("toggle", fill);
  summary.addEventListener("click", () => openGroups[details.open ? "delete" : "add"](key));
  return element("li", "", details);
}

// Each page with the findings that it causes, the page with most broken links first.
function pagesOf(shown) {
  const pages = new Map();
  for (const kind of shown) {
    for (const entry of kind.groups.flatMap(group => group.entries)) {
      const places = entry[3].length ? entry[3] : [entry[0], 0, 0, null]; // nothing links to it
      for (let at = 0; at < places.length; at += PLACE) {
        const url = places[at];
        if (!pages.has(url)) pages.set(url, { url, rows: [], broken: 0, sizes: new Map() });
        const page = pages.get(url);
        const last = page.rows.at(-1);
        const place = places.slice(at + 1, at + PLACE);
        if (kind.name !== "markup" && last?.entry === entry) {
          last.places.push(place);
          continue;
        }
        page.rows.push({ kind, entry, places: [place] });
        page.broken += kind.broken;
        page.sizes.set(kind, (page.sizes.get(kind) ?? 0) + 1);
      }
    }
  }
  return [...pages.values()].sort((a, b) => b.broken - a.broken || b.rows.length - a.rows.length);
}

function drawRow({ kind, entry: [url, status, message], places }) {
  const isMarkup = kind.name === "markup";
  const drawPlace = index => element("li", "", ...describePlace(...places[index], isMarkup));
  return element(
    "li", `entry ${kind.broken ? "bad" : "warn"}`,
    !isMarkup && element("p", "", badge(status), " ", link(texts[url])),
    element("p", "message", shorten(texts[message])),
    places.some(([line]) => line) && list("places", places.length, 3, drawPlace),
  );
}

function drawPages(shown) {
  const pages = pagesOf(shown);
  const drawPage = index => {
    const { url, rows, sizes } = pages[index];
    const totals = [...sizes].flatMap(([{ noun, broken }, size]) =>
      [" ", element("span", broken ? "count bad" : "count", count(size, noun))]);
    const body = () => {
      const rank = row => shown.indexOf(row.kind);
      rows.sort((a, b) => rank(a) - rank(b) || a.places[0][0] - b.places[0][0]);
      return list("", rows.length, 20, at => drawRow(rows[at]));
    };
    const heading = [element("span", "url", shorten(texts[url])), ...totals];
    return fold(`page ${url}`, heading, pages.length === 1, body);
  };
  const heading = element("h2", "", "Pages ", element("span", "count", figure(pages.length)));
  return element("section", "", heading, list("card", pages.length, 50, drawPage));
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
  const sections = byPage.checked && size
    ? [drawPages(shown)]
    : shown.map(kind => drawKind(kind, shown.length === 1));
  if (!size) sections.push(element("p", "empty", "No finding matches."));
  document.getElementById("findings").replaceChildren(...sections);
}

document.querySelector(".totals").addEventListener("change", draw);
search.addEventListener("input", draw);
byPage.addEventListener("change", draw);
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
