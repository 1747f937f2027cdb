// The list of loops. Only the rows in view and a few beyond exist as elements.

const LIST_ROW = 50; // pixels, as in page.css
const BEYOND = 15;

class LoopList {
  #box = byId("loops");
  #rows = this.#box.appendChild(html("div", { role: "presentation" }));
  #loops = [];
  #marked = null;
  #whole = (index.basis === "estimate" && index.loops[0]?.weight) || 1;

  constructor(onSelect) {
    this.#box.addEventListener("click", (event) => {
      const row = event.target.closest("[role=option]");
      if (row) onSelect(index.loops[row.dataset.number]);
    });
    this.#box.addEventListener("scroll", () => this.#render());
    new ResizeObserver(() => this.#render()).observe(this.#box);
  }

  get loops() {
    return this.#loops;
  }

  // The rows appear with the next `mark`.
  fill(loops) {
    this.#loops = loops;
    this.#rows.style.height = `${loops.length * LIST_ROW}px`;
  }

  mark(loop) {
    this.#marked = loop;
    const top = this.#loops.indexOf(loop) * LIST_ROW;
    const lowest = top + LIST_ROW - this.#box.clientHeight;
    if (top >= 0) this.#box.scrollTop = Math.max(lowest, Math.min(this.#box.scrollTop, top));
    this.#render();
    this.#box.setAttribute("aria-activedescendant", top >= 0 ? `loop-${loop.number}` : "");
  }

  #render() {
    const { scrollTop, clientHeight } = this.#box;
    const first = Math.max(Math.floor(scrollTop / LIST_ROW) - BEYOND, 0);
    const last = Math.ceil((scrollTop + clientHeight) / LIST_ROW) + BEYOND;
    const rows = this.#loops.slice(first, last).map((loop, n) => this.#row(loop, first + n));
    this.#rows.replaceChildren(...rows);
  }

  #row(loop, position) {
    const row = html(
      "div",
      {
        role: "option",
        id: `loop-${loop.number}`,
        class: loop.state,
        "data-number": loop.number,
        "aria-selected": loop === this.#marked,
        "aria-posinset": position + 1,
        "aria-setsize": this.#loops.length,
      },
      titled("function", loop.function),
      titled("amount", loop.amount, `${loop.amount} ${AMOUNT_WORDS}`),
      meter(loop.weight / this.#whole),
      titled("place", placeOf(loop).split("/").at(-1), placeOf(loop)),
      titled("state", loop.label || STATES[loop.state]),
    );
    row.style.top = `${position * LIST_ROW}px`;
    return row;
  }
}
