// Random histories of one workflow against a model database: releases, edits, failures, kills, cancels and hints.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { body, engineWorld, step } from '../../../../test/support/engine.ts';
import { cancelRun, resolveStep } from '../index.ts';
import { readRunState } from '../storage/run-reader.ts';

const rarely = fc.nat(4).map((roll) => roll === 0);
const shape = fc.record({
  needs: fc.array(fc.nat(), { minLength: 1, maxLength: 2 }),
  readsTag: fc.boolean(),
  once: fc.constantFrom(undefined, undefined, undefined, true, '${{ params.tag }}'),
  idempotent: fc.boolean(),
  fresh: rarely,
  irreversible: fc.nat(9).map((roll) => roll === 0),
  items: rarely,
  undo: fc.boolean(),
  cleanup: rarely,
});
const event = fc.record({
  release: rarely,
  edit: fc.option(fc.nat(), { nil: undefined, freq: 2 }),
  breaks: fc.array(fc.tuple(fc.constantFrom('do', 'do', 'do', 'undo', 'cleanup', 'last'), fc.nat()), { maxLength: 2 }),
  dieAt: fc.option(fc.nat(50), { nil: undefined, freq: 2 }),
  cancel: rarely,
  command: fc.constantFrom('retry', 'retry', 'plain', 'hint', 'hint'),
  keeps: rarely,
});

/** Each effect stands on those that the steps before it had then. An undo takes back what its run did. */
class Database {
  effects = [];
  #read = 0;

  constructor(world, shapes) {
    this.world = world;
    this.shapes = shapes;
  }

  below(id) {
    const { needs } = this.shapes.find((one) => one.id === id);
    return needs.flatMap((need) => [need, ...this.below(need)]);
  }

  latest(id, item) {
    return this.effects.findLast((effect) => effect.id === id && effect.item === item && !effect.undone);
  }

  /** `mayRepeat` says which steps the command has asked to run again. */
  catchUp(mayRepeat) {
    for (const line of this.world.log.slice(this.#read).filter((entry) => entry.startsWith('end '))) {
      const [phase, id, item, inputs, tag, run] = line.slice(4).split('|');
      const own = this.effects.filter((effect) => effect.id === id && effect.item === item && !effect.undone);
      if (phase === 'undo') for (const effect of own.filter((one) => one.run === run)) effect.undone = true;
      if (phase === 'cleanup') for (const effect of own) effect.cleanedUp = true;
      if (phase !== 'do') continue;
      const { once, idempotent, fresh } = this.shapes.find((one) => one.id === id);
      const last = own.at(-1);
      const isRepeat = last?.inputs === inputs && last.tag === tag && (last.run === run || once) && !last.cleanedUp;
      if (isRepeat && !idempotent && !fresh && !mayRepeat(id) && !last.resolved) throw new Error(`${line} ran twice`);
      const basis = this.below(id).flatMap((need) => ['', 'x', 'y'].flatMap((one) => this.latest(need, one) ?? []));
      this.effects.push({ id, item, inputs, tag, run, basis });
    }
    this.#read = this.world.log.length;
  }
}

class History {
  world = engineWorld();
  tag = 1;
  /** What the user has asked to keep or to run again, in any command. */
  kept = new Set();
  rerun = new Set();
  files = new Map();
  advice = [];
  seen = { successes: 0, refusals: 0, hints: 0 };

  constructor(shapes) {
    this.shapes = shapes.map((given, position) => ({
      ...given,
      id: `s${position}`,
      revision: 0,
      readsTag: given.readsTag || typeof given.once === 'string',
      needs: position === 0 ? [] : [...new Set(given.needs.map((need) => `s${need % position}`))],
    }));
    this.database = new Database(this.world, this.shapes);
  }

  get file() {
    const steps = this.shapes.map(
      ({ id, needs, items, revision, readsTag, once, idempotent, fresh, irreversible, undo, cleanup }) => {
        const name = (phase) =>
          `${phase}|${id}|${items ? '${{ item }}' : ''}|r${revision}|${readsTag ? '${{ params.tag }}' : ''}|\${{ run.id }}`;
        const reversals = {
          undo: undo && !irreversible ? body(name('undo')) : undefined,
          cleanup: cleanup ? body(name('cleanup')) : undefined,
        };
        return step(
          id,
          { name: name('do') },
          { needs, once, idempotent, fresh, irreversible, forEach: items ? ['x', 'y'] : undefined, ...reversals },
        );
      },
    );
    return { params: { tag: {} }, steps, finally: [step('last', { name: 'last|' })] };
  }

  async run(request, { dieAt, file = this.file, tag = `v${this.tag}` } = {}) {
    const options = { ...request, params: { tag }, formatCommand: JSON.stringify };
    const plan = await this.world.plan(file, options);
    const before = this.world.log.length;
    const { result, error } = await this.world.run(file, { ...options, dieAt });
    await this.world.expire();
    // A runner may be killed between storing a run, or its next try, and saying so.
    for (const run of await this.stored())
      if (this.files.get(run.id)?.try !== run.try) this.files.set(run.id, { file, tag, try: run.try });
    this.database.catchUp((id) => this.rerun.has(id));
    if (error?.message === 'killed') return 'killed';
    if (!plan.notes.some((note) => note.includes('may change this plan')))
      this.expectAgreement(plan, error, result, before);
    const commands = error?.details
      .flatMap((line) => /: (\{"verb".*)$/.exec(line)?.slice(1) ?? [])
      .map((text) => JSON.parse(text));
    this.advice = commands ?? result.advice?.flatMap(({ command }) => command ?? []) ?? [];
    this.last = { request, file, tag };
    if (error) this.seen.refusals++;
    if (result?.status !== 'succeeded') return error ? 'refused' : 'failed';
    if (JSON.stringify(file) !== JSON.stringify(this.file) || tag !== `v${this.tag}`) return 'other';
    this.expectReleaseInPlace();
    return 'succeeded';
  }

  async stored() {
    const heads = await this.world.store.list({ kind: 'run' });
    return Promise.all(heads.map(({ name }) => readRunState(this.world.session().records, 'orders', name.key)));
  }

  expectAgreement({ refusals, steps, reported }, error, result, before) {
    expect(refusals[0]?.code, error?.message).toBe(error?.code);
    if (reported) expect(result.status).not.toBe('succeeded');
    const started = new Set(
      this.world.log.slice(before).flatMap((line) => /^start do\|(\w+)/.exec(line)?.slice(1) ?? []),
    );
    for (const { step: id, action } of steps.filter((row) => row.step !== 'last')) {
      if (error || action === 'done' || action === 'skip')
        expect(started, `${id} was planned as ${action}`).not.toContain(id);
      if (action === 'run' && result?.status === 'succeeded') expect(started, `${id} was planned to run`).toContain(id);
    }
  }

  expectReleaseInPlace() {
    this.seen.successes++;
    for (const { id, items, revision, readsTag, once } of this.shapes.filter((one) => !this.kept.has(one.id))) {
      for (const item of items ? ['x', 'y'] : ['']) {
        const effect = this.database.latest(id, item);
        expect(effect, `${id} is not in place`).toBeDefined();
        expect(
          effect.basis.filter(({ undone }) => undone),
          `${id} stands on what was undone`,
        ).toEqual([]);
        if (!once) expect(effect.inputs, id).toBe(`r${revision}`);
        if (readsTag && once !== true) expect(effect.tag, id).toBe(`v${this.tag}`);
      }
    }
  }

  /** Does what the last message said, as someone would who looks at the database first. */
  async followHint(keeps, more) {
    const [first] = this.advice;
    if (!first) return this.run({ retryFailed: true }, more);
    this.seen.hints++;
    if (first.verb === 'resolve') {
      const effect = this.database.latest(first.step, first.item ?? '');
      const holds = effect !== undefined && !effect.basis.some(({ undone }) => undone);
      if (effect && !holds) effect.resolved = true;
      await resolveStep(this.world.session(), 'orders', {
        ...first,
        as: holds || first.cleanup ? 'succeeded' : 'failed',
      });
      this.advice = this.advice.filter(
        (other) => other.verb !== 'resolve' || other.step !== first.step || other.item !== first.item,
      );
      return 'resolved';
    }
    const {
      stored,
      runId,
      retryFailed,
      rerun = [],
      keep = [],
    } = (keeps && this.advice.find((way) => way.keep?.length)) || first;
    for (const path of rerun) this.rerun.add(path.replace(/\[.*/, ''));
    for (const path of keep) this.kept.add(path.replace(/\[.*/, ''));
    const request = {
      runId: runId === undefined ? this.last.request.runId : (runId ?? undefined),
      retryFailed,
      rerun,
      keep,
    };
    return this.run(request, { ...more, ...(stored ? this.files.get(runId) : this.last) });
  }

  async play({ release, edit, breaks, dieAt, cancel, command, keeps }) {
    const pick = (number) => this.shapes[number % this.shapes.length];
    if (command !== 'hint' && release) this.tag++;
    if (command !== 'hint' && edit !== undefined) pick(edit).revision++;
    this.world.broken.clear();
    for (const [phase, number] of breaks)
      this.world.broken.add(phase === 'last' ? 'last|' : `${phase}|${pick(number).id}|`);
    const ending = await (command === 'hint'
      ? this.followHint(keeps, { dieAt })
      : this.run({ retryFailed: command === 'retry' }, { dieAt }));
    if (ending !== 'killed') return;
    this.advice = [];
    if (cancel) await cancelRun('orders', { plugins: this.world.plugins() });
  }

  /** With nothing broken any more, the advice leads to the present release. */
  async finish() {
    this.world.broken.clear();
    this.advice = [];
    for (let moves = 0; moves < 25; moves++) if ((await this.followHint(false)) === 'succeeded') return;
    throw new Error(`the advice leads nowhere: ${JSON.stringify(this.advice)}`);
  }
}

test('after any history, exit 0 means that the release is in place, and the advice leads there', async () => {
  const seen = { successes: 0, refusals: 0, hints: 0 };
  const property = fc.asyncProperty(
    fc.array(shape, { minLength: 2, maxLength: 4 }),
    fc.array(event, { minLength: 1, maxLength: 6 }),
    async (shapes, events) => {
      const history = new History(shapes);
      for (const one of events) await history.play(one);
      await history.finish();
      for (const key of Object.keys(seen)) seen[key] += history.seen[key];
    },
  );
  await fc.assert(property, {
    seed: Number(process.env.SEED ?? 10),
    numRuns: Number(process.env.RUNS ?? 80),
    endOnFailure: !!process.env.SEED,
  });
  expect(Math.min(...Object.values(seen))).toBeGreaterThan(15);
});
