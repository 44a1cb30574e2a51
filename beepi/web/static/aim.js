import { shape } from "./svg.js";

const PAUSE_MS = 400, LEAST_DRAG = 0.03;
const find = (selector) => document.querySelector(selector);
const drawing = find("#drawing"), picture = find("#picture"), waiting = find("#waiting");
const { entrance, masks, tool } = find("form.card").elements;
let latest, drag;

const numbers = (text) => text.split(",").map(Number);

function draw() {
  drawing.replaceChildren();
  if (!latest) return;
  const [width, height] = latest.size;
  drawing.setAttribute("viewBox", `0 0 ${width} ${height}`);
  for (const [cx, cy, length] of latest.bees) shape(drawing, "circle", { cx, cy, r: 0.65 * length });
  for (const area of [...masks.value.split("\n").map(numbers), tool.value === "mask" && drag]) {
    if (!area || area.length < 4 || area.length % 2 || area.some(isNaN)) continue;
    const [x1, y1, x2, y2] = area;
    shape(drawing, "polygon", { points: area.length === 4 ? [x1, y1, x2, y1, x2, y2, x1, y2] : area });
  }
  const edges = { top: [0, 0, width, 0], bottom: [0, height, width, height], left: [0, 0, 0, height], right: [width, 0, width, height] };
  const line = (tool.value === "entrance" && drag) || edges[entrance.value.trim().toLowerCase()] || numbers(entrance.value);
  if (line.length === 4 && !line.some(isNaN)) shape(drawing, "line", { x1: line[0], y1: line[1], x2: line[2], y2: line[3] });
}

function place(event) {
  const box = drawing.getBoundingClientRect();
  const shares = [(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height];
  return shares.map((share, axis) => Math.round(Math.min(1, Math.max(0, share)) * latest.size[axis]));
}

drawing.onpointerdown = (event) => {
  if (!latest) return;
  drawing.setPointerCapture(event.pointerId);
  drag = [...place(event), ...place(event)];
};
drawing.onpointermove = (event) => {
  drag?.splice(2, 2, ...place(event));
  draw();
};
drawing.onpointerup = () => {
  if (drag && Math.hypot(drag[2] - drag[0], drag[3] - drag[1]) > LEAST_DRAG * latest.size[0]) {
    if (tool.value === "entrance") entrance.value = drag.join();
    else masks.value = `${masks.value}\n${drag.join()}`.trim();
  }
  drawing.onpointercancel();
};
drawing.onpointercancel = () => {
  drag = null;
  draw();
};
entrance.oninput = masks.oninput = draw;
find("#clear").onclick = () => {
  entrance.value = masks.value = "";
  draw();
};

function advise(selector, advice) {
  if (advice) Object.assign(find(selector), { className: advice[0] ? "good" : "bad", textContent: advice[1] });
}

async function refresh() {
  const answer = await fetch(find("#view").dataset.source, { method: "POST" }).then((response) => response.json()).catch(() => ({ problem: "the station does not answer" }));
  latest = answer.jpeg ? answer : null;
  [picture.hidden, waiting.hidden] = [!latest, !!latest];
  waiting.textContent = answer.problem ? `No picture: ${answer.problem}.` : "Starting the camera…";
  if (latest) picture.src = `data:image/jpeg;base64,${latest.jpeg}`;
  advise("#focus", answer.focus);
  advise("#bee-size", answer.bee_size);
  draw();
}

for (;;) {
  // The camera stops by itself once nobody asks.
  if (!document.hidden) await refresh();
  await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
}
