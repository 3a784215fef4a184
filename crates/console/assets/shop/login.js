import { call, session } from "../shared/api.js";
import { Buyer } from "./buyer.js";
import { asRefusal, PATIENCE_MS } from "./poll.js";
import { redraw } from "./redraw.js";

/** Who is signed in, if anyone. */
export class Login {
  /** @type {Buyer | null} */
  buyer = null;
  isBusy = false;
  /** @type {"expired" | "wrong" | "tooMany" | "unavailable" | null} */
  trouble = null;
  #session = session("sellout.buyer");

  constructor() {
    this.#enter();
  }

  /**
   * @param {string} username
   * @param {string} password
   */
  async signIn(username, password) {
    if (this.isBusy) return;
    this.isBusy = true;
    this.trouble = null;
    redraw();
    try {
      const options = { body: { username, password }, signal: AbortSignal.timeout(PATIENCE_MS) };
      this.#session.set((await call("POST", "/api/auth/login", options)).token);
      this.#enter();
    } catch (error) {
      const { status } = asRefusal(error);
      this.trouble = status === 429 ? "tooMany" : status >= 400 && status < 500 ? "wrong" : "unavailable";
    }
    this.isBusy = false;
    redraw();
  }

  signOut() {
    // The tab forgets the token even if the server cannot be told.
    call("POST", "/api/auth/logout", { token: this.#session.token }).catch(asRefusal);
    this.#leave(null);
  }

  #enter() {
    const { token, claims } = this.#session;
    if (token && claims) this.buyer = new Buyer(claims.sub, token, () => this.#leave("expired"));
  }

  /** @param {"expired" | null} trouble */
  #leave(trouble) {
    if (this.buyer) this.buyer.hasLeft = true;
    this.buyer = null;
    this.trouble = trouble;
    this.#session.clear();
    redraw();
  }
}
