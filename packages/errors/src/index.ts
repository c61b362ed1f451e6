export { formatDuration, parseDuration } from './duration.ts';
export { decodeText, encodingOf } from './encoding.ts';
export { type ErrorCode, exitCodeOf, isErrorCode, KubestepError, messageOf } from './error.ts';
export { didYouMean } from './suggest.ts';
export { after, sleep } from './timer.ts';
