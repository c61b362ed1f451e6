import { cpus, totalmem } from 'node:os';

const rows = [];

export const rounds = Number(process.env.BENCH_ROUNDS ?? 5);

export function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[Math.floor((sorted.length - 1) / 2)] + sorted[Math.floor(sorted.length / 2)]) / 2;
}

/** Takes the contenders in turn, so that a drift of the machine falls on all. Gives each one's medians and `samples`. */
export async function inTurns(contenders, times = rounds) {
  const samples = Object.fromEntries(Object.keys(contenders).map((name) => [name, []]));
  for (let round = 0; round < times; round++) {
    for (const [name, contender] of Object.entries(contenders)) samples[name].push(await contender());
  }
  return Object.fromEntries(
    Object.entries(samples).map(([name, taken]) => [name, { ...medians(taken), samples: taken }]),
  );
}

export function medians(samples) {
  const numeric = Object.keys(samples[0]).filter((key) => typeof samples[0][key] === 'number');
  return Object.fromEntries(numeric.map((key) => [key, median(samples.map((sample) => sample[key]))]));
}

export const time = (ms) => (ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`);
export const mib = (amount) => `${Math.round(amount)} MiB`;

/** `value` is held against the target `most`. With no target the row only informs. */
export function row(work, ours, peer, value, most) {
  const shown = value === undefined ? '' : Number.isInteger(value) ? String(value) : value.toPrecision(3);
  rows.push([
    work,
    ours,
    peer,
    shown,
    most === undefined ? '' : `≤ ${most}`,
    most === undefined ? '' : value <= most ? 'met' : 'MISSED',
  ]);
}

export function printTable() {
  const all = [['Work', 'kubestep', 'Peer', 'Ratio or count', 'Target', ''], ...rows];
  const widths = all[0].map((_, column) => Math.max(3, ...all.map((cells) => cells[column].length)));
  const line = (cells) => `| ${cells.map((cell, column) => cell.padEnd(widths[column])).join(' | ')} |`;
  const machine = `${cpus().length} × ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.version}`;
  console.log(
    ['', line(all[0]), line(widths.map((width) => '-'.repeat(width))), ...rows.map(line), '', machine, ''].join('\n'),
  );
}
