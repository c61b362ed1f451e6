// Lets a later runner tell whether a secret is still the one that a stored marker stands for. Anyone who can read the
// record can try guesses against it, so a check is salted and slow, and too short to prove one.
import { randomBytes, scryptSync } from 'node:crypto';

const checkBytes = 3;

export class SecretChecks {
  readonly #salt = randomBytes(8).toString('hex');
  readonly #made = new Map<string, string>();

  of(text: string, salt = this.#salt): string {
    const key = `${salt}.${text}`;
    const check = this.#made.get(key) ?? `${salt}.${scryptSync(text, salt, checkBytes).toString('hex')}`;
    this.#made.set(key, check);
    return check;
  }

  fits(check: string, text: string): boolean {
    return this.of(text, check.split('.')[0]) === check;
  }
}
