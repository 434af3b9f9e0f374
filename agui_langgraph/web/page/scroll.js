const NEAR_END = 24;

/** Keeps the end of growing content in sight, until the reader scrolls away from it. */
export class EndFollower {
  #scroller;
  #following = true;
  #top = 0;

  /** @param {HTMLElement} scroller */
  constructor(scroller) {
    this.#scroller = scroller;
    scroller.addEventListener("scroll", () => this.#noteScroll());
    const resizes = new ResizeObserver(() => this.follow());
    for (const element of [scroller, ...scroller.children]) resizes.observe(element);
  }

  resume() {
    this.#following = true;
    this.#top = 0;
  }

  /** Stays where it is, as when the reader is using something in sight. */
  pause() {
    this.#following = false;
  }

  follow() {
    this.#noteScroll();
    if (this.#following) this.#scroller.scrollTop = this.#scroller.scrollHeight;
    this.#top = this.#scroller.scrollTop;
    // The browser's own anchoring scrolls too, and would be taken for the reader.
    this.#scroller.style.overflowAnchor = this.#following ? "none" : "";
  }

  #noteScroll() {
    const { scrollTop, scrollHeight, clientHeight } = this.#scroller;
    if (scrollTop === this.#top) return;
    if (scrollHeight - scrollTop - clientHeight < NEAR_END) this.#following = true;
    else if (scrollTop < this.#top) this.#following = false;
    this.#top = scrollTop;
  }
}
