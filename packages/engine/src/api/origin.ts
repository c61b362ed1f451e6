import type { Origin } from '../ledger/outline.ts';
import { userAndHost } from '../storage/holder.ts';

/** Who starts a run here, and the page of the CI job, from the variables that CI systems document. */
export function originOf(env: NodeJS.ProcessEnv): Origin {
  const { GITHUB_SERVER_URL: server, GITHUB_REPOSITORY: repository, GITHUB_RUN_ID: run } = env;
  const onGitHub = server && repository && run ? `${server}/${repository}/actions/runs/${run}` : undefined;
  const url = onGitHub || env.CI_JOB_URL || env.BUILDKITE_BUILD_URL || env.CIRCLE_BUILD_URL || env.BUILD_URL;
  const actor = env.GITHUB_ACTOR || env.GITLAB_USER_LOGIN || env.BUILDKITE_BUILD_CREATOR || env.CIRCLE_USERNAME;
  const who = actor ? `${actor} through ${userAndHost()}` : userAndHost();
  return { who: who.slice(0, 150), url: url && /^https?:\/\/[^@\s]{1,300}$/.test(url) ? url : undefined };
}
