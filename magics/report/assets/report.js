// Makes a report's rows open, its columns sort and its charts zoom. It touches nothing else on the page.
(() => {
  const make = (tag, className = "", textContent = "") =>
    Object.assign(document.createElement(tag), { className, textContent });

  function button(className, text, onclick) {
    const made = Object.assign(make("button", className, text), { type: "button", onclick });
    // A notebook takes Enter and the arrows for itself, unless it is told not to. A click leaves the focus with it.
    made.setAttribute("data-lm-suppress-shortcuts", "");
    made.onmousedown = (event) => event.preventDefault();
    made.addEventListener("keydown", (event) => ["Enter", " "].includes(event.key) && event.stopPropagation());
    return made;
  }

  const depth = (row) => Number(row.dataset.depth ?? 0);
  const label = (row) => row.querySelector("pre")?.textContent ?? "";

  function showOpenRows(body) {
    let closedDepth = Infinity;
    for (const row of body.rows) {
      row.hidden = depth(row) > closedDepth;
      row.style.display = "";
      if (!row.hidden) closedDepth = "closed" in row.dataset ? depth(row) : Infinity;
      row.querySelector("button")?.setAttribute("aria-expanded", !("closed" in row.dataset));
    }
  }

  function makeRowsOpen(body) {
    for (const row of body.rows) {
      if (!row.nextElementSibling || depth(row.nextElementSibling) <= depth(row)) continue;
      const toggle = button();
      toggle.setAttribute("aria-label", label(row).trim());
      toggle.style.left = `calc(3px + ${label(row).search(/\S|$/)}ch)`;
      row.lastElementChild.prepend(toggle);
      row.classList.add("opens");
      row.onclick = (event) => {
        // Selecting text also ends in a click.
        if (event.target !== toggle && !getSelection().isCollapsed && row.contains(getSelection().anchorNode)) return;
        row.toggleAttribute("data-closed");
        showOpenRows(body);
      };
    }
    showOpenRows(body);
  }

  // Rows are reordered only within their group, so a fold still hides the last ones.
  function sortRows(body, compare) {
    const places = [...body.rows];
    const depths = places.map(depth);
    const sorted = places.filter((row) => row.dataset.keys).sort(compare);
    places.forEach((place, at) => {
      const row = place.dataset.keys ? sorted.shift() : place;
      row.dataset.depth = depths[at];
      body.append(row);
    });
    showOpenRows(body);
  }

  function makeColumnsSort(table) {
    const heads = [...table.tHead.rows[0].cells];
    heads.forEach((head, column) => {
      if (["", "Why"].includes(head.textContent)) return;
      const byName = head === heads.at(-1);
      const key = (row) => Number(row.dataset.keys.split(",")[column]);
      const compare = byName ? (a, b) => label(a).localeCompare(label(b)) : (a, b) => key(a) - key(b);
      const sort = () => {
        const now = head.getAttribute("aria-sort");
        const ascending = now ? now === "descending" : byName;
        for (const other of heads) other.removeAttribute("aria-sort");
        head.setAttribute("aria-sort", ascending ? "ascending" : "descending");
        for (const body of table.tBodies) sortRows(body, ascending ? compare : (a, b) => compare(b, a));
      };
      head.replaceChildren(button("", head.textContent, sort));
    });
  }

  function asTime(ns) {
    const [size, unit] = [[1e9, "s"], [1e6, "ms"], [1e3, "\xb5s"]].find(([size]) => ns >= size) ?? [1, "ns"];
    return `${Number((ns / size).toPrecision(3))} ${unit}`;
  }

  // As in chart.h and chart.c.
  const KINDS = ["own", "library", "call", "layer", "work", "crowd", "track"];
  const LENGTH = 1e7;
  const ROW_PIXELS = 20;

  function drawChart(chart) {
    const names = chart.dataset.names.split("\n");
    const time = (length) => asTime((length / LENGTH) * chart.dataset.ns);
    const hint = "Click or press Enter to zoom. Arrow keys move, and Escape resets.";
    const [title, plot, axis] = [make("p", "title"), make("div", "plot"), make("small", "axis")];
    const status = make("p", "footnote", hint);
    const reset = button("", "Reset zoom", () => zoom(0, LENGTH));
    const isFlame = chart.matches(".flame");
    const spans = [];

    for (const [row, start, length, kind, name] of JSON.parse(chart.dataset.spans)) {
      const isTrack = KINDS[kind] === "track";
      const node = isTrack ? make("small", "", names[name]) : button(KINDS[kind], names[name], () => zoom(start, length));
      node.style.top = `${row * ROW_PIXELS}px`;
      plot.append(node);
      if (isTrack) continue;
      node.title = `${names[name]}: ${time(length)}, ${((100 * length) / LENGTH).toFixed(1)}%`;
      node.onfocus = node.onmouseenter = () => (status.textContent = node.title);
      spans.push({ row, start, length, node });
    }
    spans.sort((a, b) => a.row - b.row || a.start - b.start);

    // One span takes the Tab key, and the arrows reach the rest.
    function choose(chosen) {
      for (const span of spans) span.node.tabIndex = span === chosen ? 0 : -1;
    }

    function zoom(from, width) {
      width = Math.max(width, 1);
      for (const { start, length, node } of spans) {
        const left = Math.max(start - from, 0) / width;
        const right = Math.min(start + length - from, width) / width;
        node.hidden = right - left < (isFlame ? 0.003 : 0) || (right - left < 2 / width && length > 2);
        node.classList.toggle("thin", right - left < 0.004);
        node.classList.toggle("mute", right - left < 0.025);
        Object.assign(node.style, { left: `${100 * left}%`, width: `${100 * (right - left)}%` });
      }
      if (isFlame) {
        // Frames too narrow for a name get one row below the last that has one. Zooming shows the rest.
        const named = spans.findLast(({ node }) => !node.hidden && !node.matches(".mute"));
        for (const { row, node } of spans) node.hidden ||= row > (named?.row ?? 0) + 1;
      }
      const shown = spans.filter((span) => !span.node.hidden);
      choose(shown.find((span) => span.node === document.activeElement) ?? shown[0]);
      if (document.activeElement === reset) shown[0]?.node.focus();
      plot.style.height = `${(((isFlame ? shown : spans).at(-1)?.row ?? 0) + 1) * ROW_PIXELS}px`;
      reset.hidden = width === LENGTH;
      axis.replaceChildren(...[0, 1, 2, 3, 4].map((tick) => make("span", "", time(from + (tick * width) / 4))));
    }

    plot.onmouseleave = () => (status.textContent = hint);
    plot.addEventListener("keydown", (event) => {
      const shown = spans.filter((span) => !span.node.hidden);
      const at = shown.findIndex((span) => span.node === event.target);
      const { row, start } = shown[at];
      const distance = (span) => Math.max(span.start - start, start + 1 - span.start - span.length, 0);
      const nearest = (side) =>
        shown
          .filter((span) => side * (span.row - row) > 0)
          .sort((a, b) => side * (a.row - b.row) || distance(a) - distance(b))[0];
      const moves = { ArrowLeft: shown[at - 1], ArrowRight: shown[at + 1], ArrowUp: nearest(-1), ArrowDown: nearest(1) };
      if (event.key === "Escape") zoom(0, LENGTH);
      else if (!(event.key in moves)) return;
      else if (moves[event.key]) {
        choose(moves[event.key]);
        moves[event.key].node.focus();
      }
      event.preventDefault();
      event.stopPropagation();
    });

    title.append(make("b", "", chart.dataset.title), make("small", "", chart.dataset.caption), reset);
    const frame = make("div", "window");
    frame.append(plot);
    chart.replaceChildren(title, frame, ...(isFlame ? [] : [axis]), status);
    zoom(0, LENGTH);
  }

  // Some front ends run a script away from its output, and some put that where the document cannot see it.
  const own = document.currentScript?.closest(".nbprof");
  for (const report of own ? [own] : document.querySelectorAll(".nbprof")) {
    if (report.nbprofIsReady) continue;
    report.nbprofIsReady = true;
    report.querySelectorAll("tbody").forEach(makeRowsOpen);
    report.querySelectorAll("table.sorts").forEach(makeColumnsSort);
    report.querySelectorAll(".chart[data-spans]").forEach(drawChart);
  }
})();
