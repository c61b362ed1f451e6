/** How the side watches of a wait report back to it. */
export interface Listener {
  changed(): void;
  warn(message: string): void;
  fail(error: unknown): void;
}
