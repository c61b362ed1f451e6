// Plays the first commands of a history with an older kubestep, and the rest with this build on the same records.
import { defer, mergeMap } from 'rxjs';
import { releasedPackage } from '../released.ts';
import { stepsIn } from './file.ts';
import { generate } from './generator.ts';
import { Player } from './player.ts';
import { thisBuild } from './runner.ts';
import { Fault } from './story.ts';

/** The library of a release. This build stands in for what only its command could do. */
export async function releasedEngine(version) {
  const { runWorkflow, ...library } = await import(`${releasedPackage(version)}/dist/library/index.js`);
  const withPath = (method) => (given, context) => {
    const path = context.step + (context.item === undefined ? '' : `[${context.item}]`);
    return method(given, Object.assign(Object.create(context), context.path === undefined && { path }));
  };
  const adapted = ({ steps: { act }, ...plugin }) => ({
    ...plugin,
    steps: { act: Object.fromEntries(Object.entries(act).map(([name, method]) => [name, withPath(method)])) },
  });
  return {
    ...{ ...thisBuild, ...library, version },
    planRun: () => undefined,
    prepareWorkflow: (workflow, options) => ({ workflow, ...options }),
    runPrepared: (prepare, options) =>
      defer(prepare).pipe(
        mergeMap(({ workflow, plugins, params, env }) => {
          Object.assign(process.env, env);
          return runWorkflow(workflow, { ...options, plugins: plugins.map(adapted), params });
        }),
      ),
  };
}

const newerThan = {
  '0.2.0': ['movedFrom'],
  '0.1.0': ['movedFrom', 'waves', 'maxFailures', 'independent', 'idempotent', 'fresh', 'irreversible', 'rounds'],
};

/** A generated history, without the keys that the release did not have. Undefined if too little would be left. */
export function historyFor(version, seed, number) {
  const { events } = generate(seed, number);
  const steps = events.flatMap(({ file }) => stepsIn(file));
  if (steps.some((step) => step.wasMoved || (version === '0.1.0' && (step.steps || step.gate)))) return undefined;
  for (const step of steps) {
    for (const key of newerThan[version]) step[key] = undefined;
    if (version === '0.1.0') step.undo &&= {};
  }
  return events.map((event) => ({
    ...event,
    afterKill: version === '0.1.0' && event.afterKill === 'pause' ? 'leave' : event.afterKill,
    // Neither release knew of the outputs of failed work, or of unknown ones.
    troubles: event.troubles.map((one) => (/fail-late|unread/.test(one.how) ? { ...one, how: 'fail' } : one)),
  }));
}

/**
 * `older` gives the first `commands`. What the oracle finds in those is not this build's doing, and ends the history.
 * `atSwitch` gets the player, and the outcome of the last of them.
 */
export async function playAcross(older, commands, events, atSwitch) {
  const player = new Player();
  const { runner, story } = player;
  const [plan, give] = [runner.plan.bind(runner), runner.give.bind(runner)];
  let last;
  const switchOver = async () => {
    if (runner.engine === thisBuild) return;
    story.check();
    runner.engine = thisBuild;
    story.tell('-- this build from here on');
    await atSwitch(player, last);
  };
  Object.assign(runner, {
    engine: older,
    async plan(command) {
      if (command.number > commands) await switchOver();
      return plan(command);
    },
    async give(command, ...rest) {
      if (command.number > commands) await switchOver();
      last = await give(command, ...rest);
      return last;
    },
  });
  try {
    for (const event of events) await player.play(event);
    await switchOver();
    await player.finish();
    return { player };
  } catch (error) {
    if (runner.engine === older && error instanceof Fault) return { player, olderFault: error };
    return { player, fault: error instanceof Fault ? error : new Fault('crash', error.stack) };
  }
}
