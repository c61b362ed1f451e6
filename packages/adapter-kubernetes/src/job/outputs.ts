// Outputs leave a pod as its container's termination message, which is small. A script's wrapper writes larger ones to
// the log too: a line with their size, and then lines of base64.

import type { Outputs } from '@kubestep/base';
import { BadOutputs, decodeOutputs, outputVariable, parseOutputs } from '@kubestep/job-spec';
import { formatBytes, limits } from '@kubestep/workflow';

export const usualMessagePath = '/dev/termination-log';
/** No program writes here but through $KUBESTEP_OUTPUT, so what a failed container left here is outputs. */
export const outputsOnlyPath = '/dev/kubestep-output';

export const outputsPrefix = '::kubestep-outputs::';
const outputsLine = new RegExp(`${outputsPrefix}(?:size (\\d+)|([\\w+/=]+))$`);

export interface LoggedOutputs {
  size: number;
  parts: string[];
}

/** The kubelet shares 12 KiB among a pod's containers, and cuts a longer message without notice. */
export function terminationMessageLimit(
  pod: { containers: unknown[]; initContainers?: unknown[]; ephemeralContainers?: unknown[] },
  more = 0,
): number {
  const count = [pod.containers, pod.initContainers ?? [], pod.ephemeralContainers ?? []].flat().length + more;
  return Math.min(4096, Math.floor((12 * 1024) / count));
}

/** A line of the log without what the wrapper added. Undefined if nothing else is on it. */
export function withoutOutputs(line: string): string | undefined {
  if (!line.includes(outputsPrefix)) return line;
  // A script's last line may lack its line break.
  return line.replace(outputsLine, '') || undefined;
}

export function addLoggedLine(logged: LoggedOutputs | undefined, line: string): LoggedOutputs | undefined {
  const [, size, part] = (line.includes(outputsPrefix) && outputsLine.exec(line)) || [];
  if (size !== undefined) return { size: Number(size), parts: [] };
  const hasRoom = logged && logged.parts.join('').length < 2 * limits.outputsBytes;
  return hasRoom && part !== undefined ? { ...logged, parts: [...logged.parts, part] } : logged;
}

const bytesOf = ({ parts }: LoggedOutputs): Buffer => Buffer.from(parts.join(''), 'base64');

/** Reading the log again would add nothing. */
export const isWhole = (logged: LoggedOutputs | undefined): boolean =>
  logged !== undefined && (logged.size > limits.outputsBytes || bytesOf(logged).length === logged.size);

/** They may be all right, but did not arrive. */
export class UnreadOutputs extends Error {}

export interface OutputSources {
  message: string;
  messageLimit: number;
  /** Only a script writes its outputs to the log. */
  wrapped: boolean;
  logged: LoggedOutputs | undefined;
}

export const isCutOff = ({ message, messageLimit }: OutputSources): boolean =>
  Buffer.byteLength(message) >= messageLimit;

export function readOutputs(sources: OutputSources): Outputs {
  const { message, messageLimit, wrapped, logged } = sources;
  const file = `$${outputVariable}`;
  if (!isCutOff(sources)) {
    if (!message.includes('\uFFFD')) return parseOutputs(message);
    throw new BadOutputs(`${file} holds bytes that are not UTF-8, or the U+FFFD that Kubernetes puts in their place`);
  }
  if (logged && logged.size > limits.outputsBytes) {
    throw new BadOutputs(
      `it wrote ${logged.size} bytes to ${file}, and the limit is ${formatBytes(limits.outputsBytes)}`,
    );
  }
  if (logged && isWhole(logged)) return decodeOutputs(bytesOf(logged));
  const cut = `${file} reached the limit of ${messageLimit} bytes in this pod, so the kubelet has cut it off.`;
  if (!wrapped) throw new BadOutputs(`${cut} A "script" can give ${formatBytes(limits.outputsBytes)}.`);
  throw new UnreadOutputs(
    `${cut} The rest travels in the pod's log, where it was not found. That takes wc and base64 in the image, and the right to read logs.`,
  );
}
