// The keys that the steps on objects share.

import { messageOf } from '@kubestep/base';
import { checkReadyRule, parseCondition } from '@kubestep/watch';
import { z } from 'zod';
import { isKnown } from '../findings.ts';

/** Text that `parse` accepts, with that function's own words if it does not. */
export function parsedBy(parse: (text: string) => unknown): z.ZodString {
  return z.string().superRefine((text, context) => {
    try {
      if (isKnown(text)) parse(text);
    } catch (error) {
      context.addIssue({ code: 'custom', message: messageOf(error) });
    }
  });
}

const condition = parsedBy(parseCondition);

export const conditions = z.union([condition, z.array(condition).min(1)], {
  error: 'must be a condition, or a list of them',
});

export const waitKey = z
  .union([z.boolean(), condition, z.array(condition).min(1)], {
    error: 'must be true, false, a condition, or a list of conditions',
  })
  .optional()
  .describe(
    "What to wait for after the write: a condition, `true` for the default one, or `false` for nothing. Unless given, a write to a workload's `spec` waits for `ready`.",
  );

const tests = z.union([z.string(), z.array(z.string())], { error: 'must be text, or a list of it' });

const readyRule = z
  .strictObject({
    kind: tests.describe('KIND.GROUP, or a list of them. `*.GROUP` is every kind of the group.'),
    ready: tests.describe('Met when all of these hold.'),
    pending: tests.optional().describe('Pending while one of these holds.'),
    failed: tests.optional().describe('The step fails as soon as one of these holds.'),
    when: tests.optional().describe('The rule is only for objects of which all these hold.'),
    each: z.string().optional().describe('A JSONPath to several statuses, which must all be ready.'),
    message: z.string().optional().describe("A JSONPath to the object's own explanation."),
    name: z.string().optional().describe('Shown with each verdict.'),
  })
  .superRefine((rule, context) => {
    try {
      if (isKnown(JSON.stringify(rule))) checkReadyRule(rule);
    } catch (error) {
      context.addIssue({ code: 'custom', message: messageOf(error) });
    }
  });

export const readyRulesKey = z.array(readyRule).optional().describe('What `ready` means for your own kinds.');

export const resourceKey = z.string().regex(/^[^/\s]+(\/[^/\s]+)?$/, 'must be TYPE/NAME, or TYPE with "selector"');

export const selectorKey = z
  .union(
    [z.string().trim().min(1), z.record(z.string(), z.string()).refine((labels) => Object.keys(labels).length > 0)],
    {
      error: 'must be a label selector, or a map of labels, and not empty',
    },
  )
  .optional()
  .describe('A label selector, as text or as a map.');

export const namespaceKey = z.string().min(1).optional().describe("The namespace. Unless given, the step's.");

export interface Addressed {
  resource: string;
  selector?: string | Record<string, string> | undefined;
  namespace?: string | undefined;
}

export interface Address {
  resource: string;
  name: string | undefined;
  labelSelector: string | undefined;
  namespace: string;
}

/** With neither a name nor a selector, a step would reach every object of the kind. */
export function requireNameOrSelector({ resource, selector }: Addressed, context: z.RefinementCtx): void {
  if (!isKnown(resource) || resource.includes('/') === (selector === undefined)) return;
  const message =
    selector === undefined
      ? 'must be TYPE/NAME, or go with "selector"'
      : 'must be only a TYPE when "selector" is given';
  context.addIssue({ code: 'custom', path: ['resource'], message });
}

export function addressOf({ resource, selector, namespace }: Addressed, stepNamespace: string): Address {
  const [type = '', name] = String(resource).split('/');
  const pairs =
    typeof selector === 'object' && selector !== null
      ? Object.entries(selector).map(([key, value]) => `${key}=${value}`)
      : undefined;
  return {
    resource: type,
    name,
    labelSelector: pairs?.join(',') ?? (selector as string | undefined),
    namespace: namespace ?? stepNamespace,
  };
}
