// Runs SQL on the embedded database in $DATABASE. The first row of its last result becomes the step's outputs.
import { writeFileSync } from 'node:fs';
import { PGlite } from '@electric-sql/pglite';

const database = await PGlite.create(process.env.DATABASE);
try {
  const results = await database.exec(process.argv[2]);
  for (const { rows, affectedRows } of results) {
    if (rows.length > 0) console.log(JSON.stringify(rows[0]));
    else if (affectedRows > 0) console.log(`${affectedRows} rows written`);
  }
  writeFileSync(process.env.KUBESTEP_OUTPUT, JSON.stringify(results.at(-1)?.rows[0] ?? {}));
  await database.close();
} catch (error) {
  console.error(error.message);
  process.exit(1);
}
