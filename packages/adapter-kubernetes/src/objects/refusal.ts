import type { Json } from '@kubestep/base';
import { isMap } from '@kubestep/job-spec';
import { ApiError } from '@kubestep/watch';

const quotedObject = /Invalid value: "(?:\{|map\[)(?:[^"\\]|\\.)*": /g;

function textsIn(value: Json | undefined): string[] {
  if (typeof value === 'object' && value !== null) return Object.values(value).flatMap(textsIn);
  return typeof value === 'string' || typeof value === 'number' ? [String(value)] : [];
}

/** Each value that a manifest or a patch gives to a Secret, as it is sent and decoded. */
function secretValuesIn(body: Json): string[] {
  const parts = Array.isArray(body)
    ? body.map((one) => (isMap(one) && !String(one.path).startsWith('/metadata') ? one.value : undefined))
    : isMap(body)
      ? [body.data, body.stringData]
      : [];
  // Hiding a shorter one would only ruin the sentence.
  return parts
    .flatMap(textsIn)
    .flatMap((text) => [text, Buffer.from(text, 'base64').toString()])
    .filter((text) => text.length >= 4);
}

/**
 * The server quotes the whole patched object when it cannot decode it, with every password that it held before.
 * An error is stored, so that goes. `secretBody` is what was sent to a Secret, whose values go too.
 */
export function withoutQuotedObject(error: unknown, secretBody: Json | undefined): unknown {
  if (!(error instanceof ApiError)) return error;
  const values = secretBody === undefined ? [] : secretValuesIn(secretBody).sort((a, b) => b.length - a.length);
  const clean = (text: string): string =>
    values.reduce((rest, value) => rest.replaceAll(value, '***'), text.replace(quotedObject, ''));
  return new ApiError(clean(error.message), {
    ...error,
    serverMessage: clean(error.serverMessage),
    causes: error.causes.map((cause) => ({ ...cause, message: clean(cause.message ?? '') })),
  });
}
