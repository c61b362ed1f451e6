export const [namespace, count] = process.argv.slice(2);

/** Prints the number of objects once all are there, and after as many changes the CPU time since this call. */
export function tally() {
  const since = process.cpuUsage();
  let [added, modified] = [0, 0];
  return {
    added() {
      if (++added === Number(count)) console.log(added);
    },
    modified() {
      if (++modified < Number(count)) return;
      const { user, system } = process.cpuUsage(since);
      process.stdout.write(`${(user + system) / 1000}\n`, () => process.exit(0));
    },
  };
}
