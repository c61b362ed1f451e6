import { EventEmitter, once } from 'node:events';

/** Subscribes until the test ends. `until` waits for a value, and `done` gives the error or undefined. */
export function record(context, observable) {
  const news = new EventEmitter().setMaxListeners(0);
  const values = [];
  let ending;
  const end = (error) => {
    ending = { error };
    news.emit('change');
  };
  const next = (value) => {
    values.push(value);
    news.emit('change');
  };
  const subscription = observable.subscribe({ next, error: end, complete: end });
  context.onTestFinished(() => subscription.unsubscribe());
  return {
    values,
    subscription,
    async until(matches) {
      for (;;) {
        const found = values.find(matches);
        if (found !== undefined) return found;
        if (ending) throw ending.error ?? new Error(`completed without ${matches}: ${JSON.stringify(values)}`);
        await once(news, 'change');
      }
    },
    async done() {
      while (!ending) await once(news, 'change');
      return ending.error;
    },
  };
}
