// How a `script` runs in its container.

import { type Container, escapeDollars, interpreterOf, type JobSpec, outputVariable } from '@kubestep/job-spec';
import { limits } from '@kubestep/workflow';
import { outputsPrefix, terminationMessageLimit, usualMessagePath } from './outputs.ts';

const scriptMark = 'kubestep/script';
const scriptVolume = 'kubestep-script';
const scriptFolder = '/.kubestep';
/** A service mesh adds an init container and a proxy, and each takes a share of the termination messages. */
const injectedContainers = 2;

/**
 * A shell as PID 1 ignores SIGTERM, and a script may answer it by exiting 0. This passes the signal to the script
 * and its children, lets them end, and exits 143. So exit 0 proves that the script ran to its end.
 * An image may name another stop signal, as PostgreSQL's does.
 *
 * Outputs of `messageLimit` bytes or more would be cut off, so it also writes them to the log. So it does with a
 * failed program's termination message, where the outputs have taken its place.
 */
const wrapper = (messageLimit: number): string => `logOutputs() {
  [ -s "$${outputVariable}" ] && size=$(wc -c <"$${outputVariable}") && [ $size -ge ${messageLimit} ] || return
  echo ${outputsPrefix}size $size
  [ $size -le ${limits.outputsBytes} ] || return
  for part in $(base64 -w 4000 <"$${outputVariable}"); do echo "${outputsPrefix}$part"; done
}
stop() {
  trap '' TERM
  kill -TERM 0
  wait
  while [ $$ = 1 ] && kill -0 -1 2>/dev/null; do sleep 0.1 || break; done
  logOutputs
  exit 143
}
trap stop TERM INT QUIT
"$@" &
wait $!
set -- $?
trap '' TERM INT QUIT
[ $1 = 0 ] || [ "$${outputVariable}" = ${usualMessagePath} ] || cat ${usualMessagePath} 2>/dev/null
logOutputs
exit $1`;

export function setScript(script: string, container: Container, template: JobSpec['template']): void {
  const { argv, isShell } = interpreterOf(script);
  const program = isShell
    ? [...argv, '-c', '--', script, 'script']
    : [...argv, mountScript(script, container, template)];
  const limit = terminationMessageLimit(template.spec, injectedContainers);
  container.command = ['sh', '-c', wrapper(limit), 'kubestep', ...program].map(escapeDollars);
  delete container.args;
}

/** Only a file suits every interpreter. One made from an annotation needs no writable folder, and no ConfigMap. */
function mountScript(script: string, container: Container, template: JobSpec['template']): string {
  const items = [{ path: 'script', fieldRef: { fieldPath: `metadata.annotations['${scriptMark}']` } }];
  template.metadata = {
    ...template.metadata,
    annotations: { ...template.metadata?.annotations, [scriptMark]: script },
  };
  template.spec.volumes = [...(template.spec.volumes ?? []), { name: scriptVolume, downwardAPI: { items } }];
  container.volumeMounts = [
    ...(container.volumeMounts ?? []),
    { name: scriptVolume, mountPath: scriptFolder, readOnly: true },
  ];
  return `${scriptFolder}/script`;
}
