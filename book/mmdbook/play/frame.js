// What the figures share: controls, axes and a pen. A figure is an object with three methods.
//   layout(data)                         its HTML, made of the pieces below
//   compute(data, state)                 its numbers, for the values of the controls in `state`
//   draw(panels, numbers, state, data)   draws them, and returns a sentence that reads them out

const range = (count) => Array.from({ length: count }, (_, i) => i);
const steps = (from, to, count) => range(count).map((i) => from + ((to - from) * i) / (count - 1));
const sum = (values) => values.reduce((a, b) => a + b, 0);
const mean = (values) => sum(values) / values.length;
const clip = (value, low, high) => Math.min(Math.max(value, low), high);
const percent = (share) => `${Math.round(100 * share)}%`;
const gaussian = (x, z, sigma) => Math.exp(-((x - z) ** 2) / (2 * sigma ** 2));
const embedding = (rows, x, sigma) => mean(rows.map((row) => gaussian(row, x, sigma)));

// The pieces of a layout.

const controls = {};
const row = (...pieces) => `<div class="play-row">${pieces.join("")}</div>`;
const tightRow = (...pieces) => `<div class="play-row play-tight">${pieces.join("")}</div>`;
const column = (...pieces) => `<div>${pieces.join("")}</div>`;
const note = (text) => `<div class="play-note">${text}</div>`;
const SENTENCE = '<div class="play-says" role="status"></div>';

function nearest(values, value) {
  const distances = values.map((each) => Math.abs(each - value));
  return distances.indexOf(Math.min(...distances));
}

function slider(name, label, values, first, format = String) {
  controls[name] = { values, format };
  return `<label class="play-slider"><span><span>${label}</span><output aria-hidden="true"></output>
    </span><input type="range" name="${name}" max="${values.length - 1}"
    value="${nearest(values, first)}"></label>`;
}

function choice(name, label, values) {
  controls[name] = { values };
  const radios = values.map((value, i) =>
    `<label><input type="radio" name="${name}" value="${i}" ${i ? "" : "checked"}> ${value}</label>`);
  return `<div role="radiogroup" aria-label="${label}">${label}<div>${radios.join("")}</div></div>`;
}

function stepper(name, back, forward) {
  const button = (text, by) =>
    `<button type="button" data-moves="${name}" value="${by}">${text}</button>`;
  return `<div class="play-buttons">${button(back, -1)}${button(forward, 1)}</div>`;
}

/** A legend. Each entry is [words, colour, "solid" | "dashed" | "area"]. */
function keys(...entries) {
  const sample = (colour, style = "solid") => style === "area"
    ? `height: 10px; opacity: 0.6; background: var(--${colour})`
    : `border-top: 2.5px ${style} var(--${colour})`;
  const items = entries.map(([words, ...look]) =>
    `<span><i style="${sample(...look)}"></i>${words}</span>`);
  return `<div class="play-keys">${items.join("")}</div>`;
}

/** A plot. If it `drags` a slider, pointing at its horizontal axis sets that slider. */
function panel(name, { title = "", alt, height, legend = "", drags = "" }) {
  return `<div class="play-panel"><div class="play-title">${title}</div>${legend}
    <svg data-panel="${name}" data-drags="${drags}" class="${drags && "play-drag"}" role="img"
    aria-label="${alt}" style="--height: ${height}px"></svg></div>`;
}

// Drawing. Sizes are in screen pixels, so that labels stay legible at any width.

function scale({ from, to, log }, start, end) {
  const warp = log ? Math.log : (value) => value;
  return (value) =>
    start + ((end - start) * (warp(value) - warp(from))) / (warp(to) - warp(from));
}

class Panel {
  constructor(svg) {
    this.svg = svg;
  }

  /** Start afresh. An axis is {from, to, ticks, label, log, format}. */
  axes(x, y) {
    const { width, height } = this.svg.getBoundingClientRect();
    const [left, right] = [y.label ? 54 : y.ticks.length ? 36 : 14, width - 16];
    const [top, bottom] = [10, height - (x.label ? 40 : 22)];
    this.x = scale(x, left, right);
    this.y = scale(y, bottom, top);
    this.limits = { x, y };
    const text = (u, v, words, anchor, more = "") =>
      `<text x="${u}" y="${v}" text-anchor="${anchor}" ${more}>${words}</text>`;
    const rule = (path, colour) => `<path d="${path}" style="stroke: var(--${colour})"/>`;
    const parts = [
      ...y.ticks.map((tick) => rule(`M${left} ${this.y(tick)}H${right}`, "faint")
        + text(left - 6, this.y(tick) + 4, (y.format ?? String)(tick), "end")),
      ...x.ticks.map((tick) => rule(`M${this.x(tick)} ${bottom}v4`, "grey")
        + text(this.x(tick), bottom + 17, (x.format ?? String)(tick), "middle")),
      rule(`M${left} ${bottom}H${right}`, "grey"),
      text((left + right) / 2, height - 5, x.label ?? "", "middle"),
      text(-(top + bottom) / 2, 12, y.label ?? "", "middle", 'transform="rotate(-90)"'),
    ];
    this.svg.innerHTML = `<g class="play-axis">${parts.join("")}</g>
      <g style="clip-path: view-box polygon(${left}px ${top - 2}px, ${right}px ${top - 2}px,
        ${right}px ${bottom + 2}px, ${left}px ${bottom + 2}px)"></g><g></g>`;
    [, this.clipped, this.above] = this.svg.children;
    return this;
  }

  add(layer, shape) {
    layer.insertAdjacentHTML("beforeend", shape);
    return this;
  }

  path(points) {
    return "M" + points.map(([u, v]) => `${this.x(u).toFixed(1)} ${this.y(v).toFixed(1)}`).join("L");
  }

  line(points, colour, { width = 2.2, dashed = false, opacity = 1 } = {}) {
    return this.add(this.clipped, `<path d="${this.path(points)}" fill="none" opacity="${opacity}"
      stroke-width="${width}" stroke-linejoin="round" stroke-dasharray="${dashed ? "5 4" : "none"}"
      style="stroke: var(--${colour})"/>`);
  }

  upright(u, colour = "grey", look = { width: 1 }) {
    return this.line([[u, this.limits.y.from], [u, this.limits.y.to]], colour, look);
  }

  area(points, colour, opacity = 0.2) {
    return this.add(this.clipped,
      `<path d="${this.path(points)}Z" opacity="${opacity}" style="fill: var(--${colour})"/>`);
  }

  box([u, v], [U, V], colour, opacity) {
    return this.area([[u, v], [U, v], [U, V], [u, V]], colour, opacity);
  }

  dots(points, colour, { radius = 5, opacity = 1, hollow = false } = {}) {
    const within = (value, axis) => value === clip(value, axis.from, axis.to);
    const circles = points
      .filter(([u, v]) => within(u, this.limits.x) && within(v, this.limits.y))
      .map(([u, v]) => `<circle cx="${this.x(u)}" cy="${this.y(v)}" r="${radius}"/>`);
    const paint = `${hollow ? "fill: none; stroke-width: 2; stroke" : "fill"}: var(--${colour})`;
    return this.add(this.above, `<g fill-opacity="${opacity}" style="${paint}">${circles.join("")}</g>`);
  }

  label([u, v], words, { anchor = "start", right = 0, down = 0 } = {}) {
    return this.add(this.above, `<text x="${this.x(u) + right}" y="${this.y(v) + down}"
      text-anchor="${anchor}">${words}</text>`);
  }
}

/** Bring to life each copy of the figure on the page that is still waiting. */
function start(name, figure, data) {
  for (const root of document.querySelectorAll(`.play[data-figure="${name}"]:not(:has(form))`)) {
    root.innerHTML = `<form autocomplete="off">${figure.layout(data)}</form>`;
    const form = root.firstChild;
    const svgs = [...form.querySelectorAll("svg")];
    const panels = Object.fromEntries(svgs.map((svg) => [svg.dataset.panel, new Panel(svg)]));

    const update = () => {
      if (!root.clientWidth) return;
      const state = {};
      for (const [key, { values, format }] of Object.entries(controls)) {
        const input = form.elements[key];
        state[key] = values[input.value];
        if (!format) continue;
        input.setAttribute("aria-valuetext", format(state[key]));
        input.parentNode.querySelector("output").textContent = format(state[key]);
      }
      for (const button of form.querySelectorAll("button")) {
        const { value, max } = form.elements[button.dataset.moves];
        const next = Number(value) + Number(button.value);
        button.setAttribute("aria-disabled", next !== clip(next, 0, max));
      }
      const numbers = figure.compute(data, state);
      form.querySelector(".play-says").innerHTML = figure.draw(panels, numbers, state, data);
      root.shown = { state, numbers }; // for the tests, and for anyone curious
    };
    const move = (key, position) => {
      form.elements[key].value = position;
      update();
    };

    form.addEventListener("input", update);
    // JupyterLab would otherwise take the arrow keys for itself.
    for (const control of form.elements) control.dataset.lmSuppressShortcuts = "true";
    form.addEventListener("submit", (event) => event.preventDefault());
    for (const button of form.querySelectorAll("button")) {
      const key = button.dataset.moves;
      button.onclick = () => move(key, Number(form.elements[key].value) + Number(button.value));
    }
    for (const { svg } of Object.values(panels).filter(({ svg }) => svg.dataset.drags)) {
      const follow = (event) => {
        const places = controls[svg.dataset.drags].values.map(panels[svg.dataset.panel].x);
        move(svg.dataset.drags, nearest(places, event.clientX - svg.getBoundingClientRect().left));
      };
      // A finger may be about to scroll the page, so only its tap or sideways move counts.
      // Once the page scrolls, the browser cancels the pointer, and no "up" follows.
      let down, isDragging;
      svg.onpointerdown = (event) => {
        svg.setPointerCapture(event.pointerId);
        [down, isDragging] = [event, event.pointerType === "mouse"];
      };
      svg.onpointermove = (event) => {
        if (!svg.hasPointerCapture(event.pointerId)) return;
        const [across, along] = [event.screenX - down.screenX, event.screenY - down.screenY];
        isDragging ||= Math.abs(across) > Math.max(10, 2 * Math.abs(along));
        if (isDragging) follow(event);
      };
      svg.onpointerup = follow;
    }
    let width;
    new ResizeObserver(() => width !== (width = root.clientWidth) && update()).observe(root);
  }
}
