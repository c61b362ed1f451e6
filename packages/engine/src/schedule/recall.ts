// What a try has kept whole or has not reached has no nodes. For showing it, they are made from the ledger.
import { findStep, type ItemAccount, isDone, isUndone, resultAt } from '../ledger/ledger.ts';
import { outlineIn } from '../ledger/step-of.ts';
import { worksOf } from './scope.ts';
import type { Block, Group, Item, Step } from './state.ts';
import { keptTask, newBlock, newItem, workOf } from './tree.ts';

function recalled(step: Step, index: number, account: ItemAccount): Item {
  const item = newItem(step, index, account);
  const work = account.works.at(-1);
  const stands = work && isDone(work) && !isUndone(work) && !work.gone && (account.undoneAt ?? 0) < work.id;
  return stands && !step.outline.finally ? Object.assign(item, { task: keptTask(work) }) : item;
}

export function shownItems(step: Step): Item[] {
  const { state, items, account, block } = step;
  if (state.status !== 'pending')
    return items.map((item) => (item.task.status === 'pending' ? recalled(step, item.index, item.account) : item));
  const accounts = [...account.items.values()].filter(
    (one) => one.works.length > 0 && outlineIn(block.run.try.steps, one),
  );
  return step.outline.finally ? [] : accounts.map((one, index) => recalled(step, index, one));
}

export function shownBlock(group: Group): Block | undefined {
  if (group.block || !group.account.steps) return group.block;
  const block = newBlock(group.step.block.run, group, findStep);
  const kept = workOf(group);
  for (const step of kept ? block.steps : []) {
    const result = resultAt(step.account);
    if (!result) continue;
    const works = worksOf(step.account.ledger, result).filter((work) => work !== undefined);
    step.items = works.map((work, index) => ({ ...newItem(step, index, work.account), task: keptTask(work) }));
    const [startedAt, finishedAt = kept?.end?.at ?? 0] = [works[0]?.start.at, works.at(-1)?.end?.at];
    step.state = { status: result.status, startedAt, finishedAt };
  }
  return block;
}
