import { randomBytes } from 'node:crypto';
import { EventEmitter, once } from 'node:events';

/** A context for calling a step kind with no engine. It records what the step reports. */
export function stepContext(directory, overrides = {}) {
  const aborter = new AbortController();
  const events = new EventEmitter();
  const seen = { lines: [], warnings: [], checkpoints: [], unknown: [] };
  const context = {
    run: { id: 'run', name: 'test', namespace: 'default', uid: 'uid' },
    step: 'step',
    path: 'step',
    namespace: 'default',
    directory,
    signal: aborter.signal,
    secrets: {},
    attempt: 1,
    deadline: Date.now() + 600_000,
    key: randomBytes(8).toString('hex'),
    restored: undefined,
    log(text) {
      seen.lines.push(text);
      events.emit('line');
    },
    progress() {},
    warn: (message) => void seen.warnings.push(message),
    outputsUnknown: (reason) => void seen.unknown.push(reason),
    checkpoint: async (data) => void seen.checkpoints.push(data),
    ...overrides,
  };
  const logged = async (pattern) => {
    while (!seen.lines.some((line) => pattern.test(line))) await once(events, 'line');
    return seen.lines.find((line) => pattern.test(line));
  };
  return { context, seen, logged, abort: () => aborter.abort() };
}
