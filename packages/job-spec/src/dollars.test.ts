import fc from 'fast-check';
import { expect, test } from 'vitest';
import { expandDollars, joinForKubelet } from './dollars.ts';

const variables = new Map([
  ['A', 'expanded'],
  ['KUBESTEP_SECRET_PW', 'pa$$w$(A)'],
]);
const typed = (text) => ({ text, computed: false });
const computed = (text) => ({ text, computed: true });
const delivered = (...parts) => expandDollars(joinForKubelet(parts), variables);

test("typed text keeps Kubernetes' meaning beside a result that does not", () => {
  expect(delivered(typed('$(A) $$ $(B) '), computed('$(A) $$'))).toBe('expanded $ $(B) $(A) $$');
});

test('a secret travels as a reference', () => {
  const parts = [typed('user:'), { ...computed('pa$$w$(A)'), secret: 'PW' }];
  expect(joinForKubelet(parts)).toBe('user:$(KUBESTEP_SECRET_PW)');
  expect(delivered(...parts)).toBe('user:pa$$w$(A)');
});

test('a result arrives exactly, whatever is typed around it', () => {
  const text = fc.string({ unit: fc.constantFrom('$', '(', ')', 'A'), maxLength: 6 });
  fc.assert(
    fc.property(text, text, text, (before, value, after) => {
      expect(delivered(typed(before), computed(`${value}!`), typed(after))).toContain(`${value}!`);
    }),
    { seed: 1, numRuns: 3000 },
  );
});
