// An answer that stays on the page while the graph goes on changing. It is asked for again, or marked as old.

import { button, fill, hint, html, on, problem, refill } from "./dom.js";
import { head } from "./graph.js";

const SHORTEST_REST = 500; // Milliseconds between an answer and the next question.
const REST_PER_WAIT = 4; // A question that took long is repeated this much less often.
const OLD_AFTER = 2500; // Milliseconds. A renewal that is quicker than this needs no notice.

export class LiveAnswer {
  #question = null;
  #asked = null;
  #askedOfSite = null;
  #askedAtSeq = 0;
  #restUntil = 0;
  #renewal = null;
  #ageing = null;
  #notice = html("p", { class: "warning old-notice", hidden: true });
  #body = html("div", { class: "answer" });

  /**
   * `show(answer, isFirst)` draws on the plan, and returns what goes into the panel. `hide(error)` takes the drawing
   * away, and may return more for the panel. `renews()` tells whether to ask again unbidden.
   */
  constructor(panel, { show, hide = () => {}, renews = () => true, onAge = () => {} }) {
    Object.assign(this, { show, hide, renews, onAge });
    fill(panel, this.#notice, this.#body);
    on("graph", ({ anew }) => (anew && this.#askedOfSite ? this.#replaced() : this.#outdate()));
    on("tab", () => this.#outdate());
    on("reconnected", () => this.renew());
    // An operator waits for the effect of their own correction.
    on("corrected", () => this.#question && this.#askedAtSeq !== head.seq && this.renews() && this.#ask(false));
  }

  /** `question(signal)` makes the request. */
  ask(question) {
    this.clear(hint("Working…"));
    this.#question = question;
    return this.#ask(true);
  }

  renew() {
    if (this.#question && !this.#asked && this.renews()) this.#ask(false);
  }

  clear(...instead) {
    this.#asked?.abort();
    this.#question = this.#asked = this.#askedOfSite = null;
    this.#setOld(false);
    this.hide();
    fill(this.#body, instead);
  }

  async #ask(isFirst) {
    this.#asked?.abort();
    const asked = (this.#asked = new AbortController());
    const started = performance.now();
    [this.#askedOfSite, this.#askedAtSeq] = [head.site, head.seq];
    const outcome = await this.#question(asked.signal).then(
      (answer) => ({ answer }),
      (error) => ({ error }),
    );
    if (asked !== this.#asked) return;
    this.#asked = null;
    this.#restUntil = performance.now() + Math.max(SHORTEST_REST, REST_PER_WAIT * (performance.now() - started));
    this.#setOld(false);
    if (outcome.error) refill(this.#body, problem(outcome.error), this.hide(outcome.error, isFirst));
    else refill(this.#body, this.show(outcome.answer, isFirst));
    // On a phone the form fills the panel, and the answer would come out of sight.
    if (isFirst) this.#body.firstElementChild?.scrollIntoView({ block: "nearest" });
    this.#outdate();
  }

  #outdate() {
    if (!this.#question || this.#askedAtSeq === head.seq) return;
    if (!this.renews()) return this.#asked || this.#setOld(true);
    this.#ageing ??= setTimeout(() => this.#setOld(true), OLD_AFTER);
    clearTimeout(this.#renewal);
    this.#renewal = setTimeout(() => this.renew(), this.#restUntil - performance.now());
  }

  #replaced() {
    if (this.#question) this.clear(hint("The server now has another site, so this answer was cleared."));
  }

  #setOld(isOld) {
    clearTimeout(this.#ageing);
    this.#ageing = null;
    if (isOld === !this.#notice.hidden) return;
    const again = button("Ask again", () => this.ask(this.#question), { class: "link" });
    fill(this.#notice, "The model has changed since this answer. ", again).hidden = !isOld;
    this.#body.classList.toggle("old", isOld);
    this.onAge(isOld);
  }
}
