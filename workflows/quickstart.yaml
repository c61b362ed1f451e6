# A schema migration and a data check on PGlite, a PostgreSQL that runs inside Node. `npm start` runs it:
#
#   kubestep run workflows/quickstart.yaml --local
#
# With --local each job is a process on this machine. The workflows in postgres/ run as Jobs on a cluster.
version: 1
name: quickstart
defaults:
  timeout: 5m
  job:
    image: node:24
    env:
      DATABASE: .kubestep/quickstart-database
steps:
  - id: create
    job:
      command: [node, pglite.mjs]
      args:
        - |
          CREATE TABLE customers (id integer PRIMARY KEY, name text NOT NULL);
          INSERT INTO customers SELECT n, format('First%s Last%s', n, n) FROM generate_series(1, 1000) AS n;
          SELECT count(*) AS customers FROM customers;
    cleanup: # runs at the end, whatever happened
      job:
        command: [node, -e, "fs.rmSync(process.env.DATABASE, {recursive: true, force: true})"]

  - id: migrate
    job:
      command: [node, pglite.mjs]
      args:
        - |
          ALTER TABLE customers ADD COLUMN first_name text, ADD COLUMN last_name text;
          UPDATE customers SET first_name = split_part(name, ' ', 1), last_name = split_part(name, ' ', 2);

  - id: count
    job:
      command: [node, pglite.mjs]
      args: ["SELECT count(*) AS split FROM customers WHERE first_name || ' ' || last_name = name"]

  - id: verify
    job:
      env:
        BEFORE: ${{ steps.create.outputs.customers }}
        AFTER: ${{ steps.count.outputs.split }}
      script: |
        echo "$AFTER of $BEFORE customers have a first and a last name"
        test "$AFTER" -eq "$BEFORE"
