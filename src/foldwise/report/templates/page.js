// Fits each chart to its box and draws it, and works the sliders and the pickers.
(() => {
  "use strict";
  // Vega keys plain objects by label, so a label such as "constructor" gets an invisible last letter.
  const harmless = (_, value) => (typeof value === "string" && value in {} ? `${value}\u200b` : value);
  const charts = JSON.parse(document.getElementById("charts").textContent, harmless);
  const all = (selector, within = document) => [...within.querySelectorAll(selector)];
  const LETTER = 6.4; // pixels, at the size of a label
  const SOFT = "#525e6b";
  const CONFIG = {
    font: getComputedStyle(document.body).fontFamily,
    aria: false, // the box as a whole has a label
    view: { stroke: null },
    axis: {
      labelFontSize: 12, labelColor: SOFT, titleFontSize: 12, titleFontWeight: 600, titleColor: "#3b4652",
      titlePadding: 8, gridColor: "#edf0f3", domainColor: "#aab3bd", tickColor: "#aab3bd",
    },
    axisQuantitative: { tickCount: 5, labelOverlap: "greedy", labelSeparation: 6 },
    axisTemporal: { tickCount: 4, labelOverlap: "greedy", labelSeparation: 6 },
    legend: {
      orient: "bottom", labelFontSize: 12, labelColor: SOFT, titleFontSize: 12, titleColor: "#3b4652",
      symbolDirection: "vertical", symbolOpacity: 1, gradientThickness: 10, gradientLength: 160, offset: 10,
    },
  };

  // How many letters to cut so as to lose `wanted`: whole words only, and only those that all names start with.
  function sharedStart(names, wanted) {
    let cut = 0;
    for (let at = 0; cut < wanted && names.every((name) => at < name.length - 1 && name[at] === names[0][at]); at++) {
      if (!/[\p{L}\p{N}]/u.test(names[0][at])) cut = at + 1;
    }
    return cut > 2 ? cut : 0;
  }

  // Names that are too long lose the words that they all share, and then their middle.
  function shortened(names, pixels) {
    const most = Math.max(8, Math.floor(pixels / LETTER));
    let letters = names.map((name) => [...String(name)]);
    for (const _ of ["start", "end"]) {
      const excess = Math.max(...letters.map((name) => name.length)) - most;
      const cut = letters.length > 1 && excess > 0 ? sharedStart(letters, excess + 1) : 0;
      letters = letters.map((name) => (cut ? ["…", ...name.slice(cut)] : name).reverse());
    }
    const head = Math.floor(most / 2);
    return letters.map((name) =>
      (name.length > most ? [...name.slice(0, head), "…", ...name.slice(head + 1 - most)] : name).join(""));
  }

  function inTwoLines(name, pixels) {
    const letters = [...name], most = Math.floor(pixels / LETTER);
    if (letters.length <= most) return ["", name];
    const gap = letters.findLastIndex((letter, at) => at < most && /[ _]/.test(letter)) + 1;
    const end = letters.length - gap <= most ? gap : most;
    return [letters.slice(0, end).join(""), letters.slice(end).join("")];
  }

  function wrapped(text, pixels) {
    const most = Math.floor(pixels / 7.3);
    const lines = text.match(new RegExp(`\\S.{0,${most - 1}}(?=\\s|$)|\\S{${most}}`, "gu")) ?? [text];
    return lines.length > 2 ? [`${lines[0]}…`, `…${[...text].slice(1 - most).join("")}`] : lines;
  }
  const widest = (names) => LETTER * Math.max(...names.map((name) => String(name).length));
  const namesOf = (channel) => (channel?.type === "nominal" ? channel.scale?.domain : undefined);

  function fit(spec, width) {
    spec.params ??= [];
    // Labels reach the expression as values, so that no name is ever read as code.
    function labelled(names, labels) {
      const name = `labels${spec.params.length}`;
      spec.params.push({ name, value: { names, labels } });
      return { labelLimit: 0, labelExpr: `${name}.labels[indexof(${name}.names, datum.value)]` };
    }
    const layers = spec.layer.map((layer) => layer.encoding ?? {});
    const [across, down] = ["x", "y"].map((side) => layers.map((layer) => namesOf(layer[side])).find(Boolean));
    const axes = { x: {}, y: {} };
    let beside = 60;
    if (across && down) {
      const labels = shortened(down, Math.min(0.3 * width, 200));
      beside = widest(labels) + 45;
      const side = Math.max(Math.min(width - beside, Math.max(spec.width, 260)), 9 * across.length);
      const labelFontSize = Math.min(12, Math.floor(side / across.length));
      [width, spec.height] = [side + beside, Math.max(Math.min(side, spec.height), 9 * down.length)];
      axes.y = { ...labelled(down, labels), labelFontSize };
      axes.x = { labelFontSize };
    } else if (down && widest(down) > 0.36 * width) {
      // Names that would squeeze the bars go above them.
      const twice = widest(down) > width - 30;
      const labels = twice ? shortened(down, 2 * (width - 40)).map((name) => inTwoLines(name, width - 35)) : down;
      const above = { labelAlign: "left", labelBaseline: "bottom", labelPadding: 0, labelOffset: twice ? -23 : -9 };
      const plain = { grid: true, gridColor: "#dde2e8", ticks: false, domain: false, labelColor: "#17212b" };
      axes.y = { ...labelled(down, labels), ...above, ...plain };
      [beside, spec.height] = [20, (twice ? 52 : 38) * down.length];
    } else if (down) {
      [beside, spec.height] = [widest(down) + 20, Math.max(26 * down.length, Math.min(40 * down.length, 280))];
    }
    if (across) {
      const step = (width - beside) / across.length;
      const labels = shortened(across, Math.max(step - 8, 120));
      const labelAngle = widest(labels) + 6 < step ? 0 : step < 22 ? -90 : -45;
      axes.x = { ...axes.x, ...labelled(across, labels), labelAngle };
    }
    const room = { x: width - beside, y: spec.height };
    for (const layer of layers) {
      for (const side of ["x", "y"].filter((side) => layer[side]?.field)) {
        const { title, axis } = layer[side];
        layer[side].axis = { ...axis, ...axes[side], ...(title && { title: wrapped(title, room[side]) }) };
      }
      if (layer.fill?.legend) Object.assign(layer.fill.legend, { titleOrient: "top", titleLimit: width - beside });
    }
    const keyed = layers.flatMap((layer) => [layer.color, layer.strokeDash]).filter(namesOf);
    if (keyed.length) {
      const labels = shortened(namesOf(keyed[0]), width - 95);
      const columns = Math.min(4, Math.max(1, Math.floor((width - 60) / (widest(labels) + 36))));
      const legend = { ...labelled(namesOf(keyed[0]), labels), columns };
      for (const channel of keyed) channel.legend = { ...channel.legend, ...legend };
    }
    Object.assign(spec, { width, autosize: { type: "fit-x", contains: "padding" } });
  }

  // A column of text comes as its different words, and the place of each cell among them.
  const cellsOf = (column) => (column.words ? column.places.map((place) => column.words[place]) : column);
  function asRows(packed) {
    const columns = Object.entries(packed).map(([name, column]) => [name, cellsOf(column)]);
    return (columns[0]?.[1] ?? []).map((_, at) =>
      Object.fromEntries(columns.map(([name, cells]) => [name, cells[at]])));
  }

  async function draw(box) {
    const room = box.clientWidth;
    if (!room || box.drawnAt === room) return;
    box.drawnAt = room;
    const { spec, data, least, follows } = structuredClone(charts[box.dataset.chart]);
    spec.datasets = Object.fromEntries(Object.entries(data).map(([name, columns]) => [name, asRows(columns)]));
    // A chart that is laid out in pixels is scaled as a picture.
    const fixed = spec.layer.some((layer) => layer.encoding?.x?.scale === null);
    if (!fixed) fit(spec, Math.max(room, least));
    if (follows) {
      const mark = { type: "point", size: 220, strokeWidth: 2.5, color: "#D55E00", opacity: 1 };
      const encoding = { x: { field: "x", type: "quantitative" }, y: { field: "y", type: "quantitative" } };
      spec.datasets.ring = [{ x: 0, y: 0 }];
      spec.layer.push({ data: { name: "ring" }, mark, encoding });
    }
    const holder = document.createElement("div");
    const { view } = await vegaEmbed(holder, spec, { mode: "vega-lite", renderer: "svg", actions: false, config: CONFIG });
    if (box.drawnAt !== room) return view.finalize();
    box.view?.finalize();
    box.view = view;
    holder.style.display = "block";
    box.replaceChildren(holder);
    box.classList.toggle("fixed", fixed);
    if (fixed) box.querySelector("svg").style.minWidth = `${least}px`;
    if (box.classList.toggle("scrolls", box.scrollWidth > room + 1)) box.tabIndex = 0;
    await moveRing(box);
  }

  function moveRing(box) {
    const { follows } = charts[box.dataset.chart];
    const shares = box.closest(".blocks").querySelector(":scope > .slider")?.shares;
    if (!follows || !shares || !box.view) return;
    const [x, y] = follows.map((name) => shares[name]);
    return box.view.data("ring", Number.isNaN(x + y) ? [] : [{ x, y }]).runAsync();
  }

  let queue = Promise.resolve();
  function drawVisible() {
    document.body.dataset.drawn = "no";
    for (const box of all(".chart")) {
      queue = queue.then(() => draw(box)).catch((error) => {
        box.textContent = "This chart could not be drawn.";
        console.error(error);
      });
    }
    const last = (queue = queue.then(() => last === queue && (document.body.dataset.drawn = "yes")));
  }

  const number = (value) => value.toLocaleString("en", { maximumFractionDigits: Math.abs(value) < 100 ? 2 : 0 });
  function percent(share) {
    if (Number.isNaN(share)) return "n/a";
    const gap = Math.min(share, 1 - share);
    return `${(100 * share).toFixed(!gap || gap >= 0.05 ? 0 : Math.max(1, Math.ceil(-Math.log10(100 * gap))))}%`;
  }

  for (const panel of all(".slider")) {
    const { thresholds, start, outcomes, ratios } = JSON.parse(panel.dataset.slider);
    const range = panel.querySelector("[type=range]");
    const costAt = (at) => all("[data-outcome]", panel).reduce(
      (total, price) => total + Math.max(+price.value, 0) * outcomes[price.dataset.outcome].counts[at], 0);
    const update = () => {
      const at = +range.value;
      const sum = (places) => places.reduce((total, place) => total + outcomes[place].counts[at], 0);
      const threshold = `${+(100 * thresholds[at]).toPrecision(3)}%`;
      panel.querySelector(".at").textContent = threshold;
      range.setAttribute("aria-valuetext", threshold);
      all(".count", panel).forEach((cell, place) => (cell.textContent = number(sum([place]))));
      panel.shares = Object.fromEntries(
        Object.entries(ratios).map(([name, { part, whole }]) => [name, sum(part) / sum(whole)]));
      for (const cell of all("[data-ratio]", panel)) cell.textContent = percent(panel.shares[cell.dataset.ratio]);
      panel.querySelector(".cost").textContent = number(costAt(at));
      all(".chart", panel.parentNode).forEach(moveRing);
    };
    const moveTo = (at) => { range.value = at; update(); };
    panel.addEventListener("input", update);
    panel.querySelector(".reset").onclick = () => moveTo(start);
    panel.querySelector(".cheapest").onclick = () =>
      moveTo(thresholds.reduce((best, _, at) => (costAt(at) < costAt(best) ? at : best), start));
    update();
  }

  for (const picker of all(".picker")) {
    const menu = picker.querySelector("select");
    menu.onchange = () => {
      const top = menu.getBoundingClientRect().top;
      for (const each of picker.matches(".linked") ? all(".picker.linked") : [picker]) {
        each.querySelector("select").selectedIndex = menu.selectedIndex;
        all(":scope > .blocks", each).forEach((part, at) => (part.hidden = at !== menu.selectedIndex));
      }
      drawVisible();
      // Sections above may have changed their height, and the menu should stay under the hand.
      queue.then(() => scrollBy(0, menu.getBoundingClientRect().top - top));
    };
  }

  let folded = [], resizing;
  addEventListener("beforeprint", () => {
    folded = all("details:not([open])").filter((each) => all("tr", each).length <= 40);
    folded.forEach((each) => (each.open = true));
  });
  addEventListener("afterprint", () => folded.forEach((each) => (each.open = false)));
  addEventListener("resize", () => { clearTimeout(resizing); resizing = setTimeout(drawVisible, 150); });
  drawVisible();
})();
