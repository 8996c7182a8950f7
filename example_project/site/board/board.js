customElements.define("wait-time", class extends HTMLElement {
  connectedCallback() {
    this.attachShadow({mode: "open"}).innerHTML = `<b>${Number(this.dataset.minutes)}</b> min`;
  }
});

const add = (parent, name) => parent.appendChild(document.createElement(name));
const floors = await (await fetch("counters.json")).json();
const shown = Number(new URLSearchParams(location.search).get("floor"));

document.querySelector("h1").textContent = floors[shown].name;
floors.forEach((floor, number) => {
  const link = add(add(document.querySelector("nav"), "p"), "a");
  link.href = number ? `?floor=${number}` : "./";
  link.textContent = floor.name;
});
for (const [counter, minutes] of Object.entries(floors[shown].minutes)) {
  const row = add(document.querySelector("#queues"), "tr");
  add(row, "th").textContent = counter;
  add(row, "td").innerHTML = `<wait-time data-minutes="${minutes}"></wait-time>`;
}
