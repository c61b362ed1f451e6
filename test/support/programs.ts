import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';

export const onPath = (program) => spawnSync('sh', ['-c', 'command -v "$0"', program]).status === 0;

/** Runs a shell script while no other test installs anything. test/cluster/cluster takes the same lock. */
function install(what, script, ...args) {
  const lock = `/var/tmp/kubestep-test-install-${process.getuid()}.lock`;
  const { status, stderr, error } = spawnSync('flock', [lock, 'sh', '-ec', script, ...args], { encoding: 'utf8' });
  if (status !== 0) throw new Error(`could not install ${what}:\n${error ?? stderr}`);
}

/** The folder of a conda-forge package such as `nodejs=20`, installed on first use. */
export function condaPackage(spec) {
  const prefix = `/var/tmp/kubestep-test-tools-${process.getuid()}/${spec.replace('=', '-')}`;
  if (existsSync(join(prefix, 'installed'))) return prefix;
  const create = 'micromamba create --yes --quiet --prefix "$0" --override-channels --channel conda-forge "$1"';
  install(spec, `[ -e "$0/installed" ] || ${create}; touch "$0/installed"`, prefix, spec);
  return prefix;
}

/** As `condaPackage`, and skips the test on a machine that cannot install it. */
export function condaPackageOrSkip(context, spec) {
  if (!onPath('micromamba') || !onPath('flock')) context.skip(`it needs micromamba and flock, to install ${spec}`);
  return condaPackage(spec);
}

/** The path of a Chromium for playwright-core's `executablePath`. As root on Debian, it installs one that is missing. */
export function chromiumOrSkip(context) {
  const names = ['chromium-headless-shell', 'chromium', 'chromium-browser'];
  if (!names.some(onPath)) {
    if (process.getuid() !== 0 || !onPath('apt-get')) context.skip('it needs chromium on PATH');
    install(names[0], 'apt-get update -qq; apt-get install -y -qq --no-install-recommends "$0"', names[0]);
  }
  return spawnSync('sh', ['-c', 'command -v "$0"', names.find(onPath)], { encoding: 'utf8' }).stdout.trim();
}

export const postgresPackage = 'postgresql=15';
export const helmPackage = 'kubernetes-helm=4';
export const fluxPackage = 'flux=2';

export function whyNoCluster() {
  if (process.platform !== 'linux') return 'the test cluster needs Linux';
  if (process.getuid() !== 0) return 'the test cluster needs root';
  if (!onPath('apt-get')) return 'the test cluster needs Debian';
  if (!onPath('micromamba')) return 'the test cluster needs micromamba';
  if (spawnSync('unshare', ['--net', '--mount', '--pid', '--fork', 'true']).status !== 0) {
    return 'the test cluster needs the right to create namespaces, which an unprivileged container lacks';
  }
  return undefined;
}
