export interface Entry {
  /** RFC 3339 in UTC with nine decimals, so that times compare as text. */
  time: string;
  text: string;
}

/** A longer line comes as several entries with one time, which keeps memory bounded. */
export const longestLine = 8 << 20;

const newline = 0x0a;
const stamp = /^(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:\.(\d{1,9}))?(Z|[+-]\d\d:\d\d)$/;

export function normalTime(text: string): string | undefined {
  const [, seconds, fraction = '', zone] = stamp.exec(text) ?? [];
  if (!seconds) return undefined;
  if (zone === 'Z' && fraction.length === 9) return text;
  const utc: string | null = new Date(`${seconds}${zone}`).toJSON();
  return utc ? `${utc.slice(0, 19)}.${fraction.padEnd(9, '0')}Z` : undefined;
}

// Runtimes store a long line in parts of 8 or 16 KiB.
const storedPart = 8192;

/** Old kubelets, 1.24 among them, put a timestamp in front of every part of a long line. */
function withoutInnerStamps(text: Buffer, time: string): Buffer {
  if (text.length <= storedPart) return text;
  const parts: Buffer[] = [];
  for (let at = 0; at < text.length; ) {
    parts.push(text.subarray(at, at + storedPart));
    at += storedPart;
    const [, inner = ''] = /^(\S{19}\.\d{9}\S+) /.exec(text.toString('latin1', at, at + 36)) ?? [];
    if ((normalTime(inner) ?? '') >= time) at += inner.length + 1;
  }
  return Buffer.concat(parts);
}

/** Splits a timestamped log into entries. The result does not depend on where the chunks were cut. */
export class LineSplitter {
  /** Text with no timestamp, which is how the kubelet reports an error in the middle of a 200 reply. */
  complaint: string | undefined;
  #parts: Buffer[] = [];
  #size = 0;
  /** The time of an overlong line whose start has been given out. */
  #continued: string | undefined;

  push(chunk: Buffer): Entry[] {
    const entries: Entry[] = [];
    for (let start = 0; start < chunk.length; ) {
      const found = chunk.indexOf(newline, start);
      const end = found < 0 ? chunk.length : found;
      this.#parts.push(chunk.subarray(start, end));
      this.#size += end - start;
      while (this.#size > longestLine) this.#cut(entries);
      if (found >= 0) entries.push(...this.end());
      start = end + 1;
    }
    return entries;
  }

  /** The line in hand, for a log whose last line has no line break. */
  end(): Entry[] {
    const entry = this.#size > 0 ? this.#entry(this.#take()) : undefined;
    this.#parts = [];
    this.#continued = undefined;
    return entry ? [entry] : [];
  }

  #cut(entries: Entry[]): void {
    const bytes = this.#take();
    let at = longestLine;
    while (at > longestLine - 3 && ((bytes[at] ?? 0) & 0xc0) === 0x80) at--;
    const entry = this.#entry(bytes.subarray(0, at));
    if (entry) entries.push(entry);
    this.#continued = entry?.time;
    this.#parts = [Buffer.from(bytes.subarray(at))];
    this.#size = bytes.length - at;
  }

  #take(): Buffer {
    const bytes = this.#parts.length === 1 ? (this.#parts[0] as Buffer) : Buffer.concat(this.#parts);
    this.#size = 0;
    return bytes;
  }

  #entry(bytes: Buffer): Entry | undefined {
    if (this.#continued) return { time: this.#continued, text: bytes.toString() };
    const space = bytes.indexOf(0x20);
    const time = space > 0 && space < 40 ? normalTime(bytes.toString('latin1', 0, space)) : undefined;
    if (time) return { time, text: withoutInnerStamps(bytes.subarray(space + 1), time).toString() };
    this.complaint = bytes.toString('utf8', 0, 300);
    return undefined;
  }
}
