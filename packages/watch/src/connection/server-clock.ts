/** A `Date` header has whole seconds. */
const resolutionMs = 1000;

/** How far the server's clock is from this machine's. Each reply bounds that, and the bounds narrow as more come. */
export class ServerClock {
  #least = Number.NEGATIVE_INFINITY;
  #most = Number.POSITIVE_INFINITY;

  /** The server wrote `date` at some moment between these two of the local clock. */
  note(date: string | undefined, sentAt: number, receivedAt: number): void {
    const stamped = Date.parse(date ?? '');
    if (Number.isNaN(stamped)) return;
    const [least, most] = [stamped - receivedAt, stamped + resolutionMs - sentAt];
    const clockWasSet = least > this.#most || most < this.#least;
    this.#least = clockWasSet ? least : Math.max(least, this.#least);
    this.#most = clockWasSet ? most : Math.min(most, this.#most);
  }

  /** The smallest offset that the replies allow, so that a slow reply is never taken for a wrong clock. */
  get offset(): number {
    const proven = Math.min(Math.max(0, this.#least), this.#most);
    return Math.abs(proven) < resolutionMs ? 0 : Math.round(proven);
  }
}
