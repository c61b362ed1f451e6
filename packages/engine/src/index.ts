export type * from './events.ts';
export type * from './json.ts';
export type * from './plugin.ts';
export type * from './store/store.ts';
export type * from './workflow/prepared.ts';
