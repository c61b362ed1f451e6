import { expect, test } from 'vitest';
import { actionOf } from './action.ts';
import { isAlreadyExists, isConflict, isForbidden, isQuotaExceeded, isTransient, statusError } from './api-error.ts';

const predicates = { isAlreadyExists, isConflict, isForbidden, isQuotaExceeded, isTransient };
const conflict = (kind) => ({ code: 409, reason: 'Conflict', details: { kind } });
const forbidden = (why) => ({ code: 403, reason: 'Forbidden', message: `secrets "a" is forbidden: ${why}` });

test.for([
  ['POST secrets', { code: 409, reason: 'AlreadyExists' }, ['isAlreadyExists'], 'failed'],
  ['POST secrets', conflict('resourcequotas'), ['isTransient'], 'cluster'],
  ['POST secrets', conflict(), ['isTransient'], 'cluster'],
  ['PATCH secrets/a', conflict('resourcequotas'), ['isTransient'], 'cluster'],
  ['PUT secrets/a', conflict('secrets'), ['isConflict'], 'failed'],
  ['PUT resourcequotas/a', conflict('resourcequotas'), ['isConflict'], 'failed'],
  ['POST secrets', forbidden('exceeded quota: q, requested: secrets=1'), ['isQuotaExceeded'], 'failed'],
  ['POST secrets', forbidden('failed quota: q: must specify limits.cpu'), [], 'failed'],
  ['POST secrets', forbidden('status unknown for quota: q'), ['isTransient'], 'cluster'],
  ['POST secrets', forbidden('User "u" cannot create resource "secrets"'), ['isForbidden'], 'cluster'],
  ['PATCH secrets/a', { code: 500, message: 'failed to create typed patch object' }, [], 'failed'],
  ['PATCH secrets/a', { code: 500, message: 'etcdserver: request timed out' }, ['isTransient'], 'cluster'],
])('%s answered with %j', ([request, status, holding, code]) => {
  const [method, path] = request.split(' ');
  const error = statusError(actionOf(method, `/api/v1/namespaces/shop/${path}`, false), status);
  expect(Object.keys(predicates).filter((name) => predicates[name](error))).toEqual(holding);
  expect(error.code).toBe(code);
  expect(error.message.startsWith('not allowed')).toBe(isForbidden(error));
});
