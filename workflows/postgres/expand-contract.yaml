# Replace a column with no downtime: add the new one, fill it, move the app over, and drop the old one.
#
#   kubestep run workflows/postgres/expand-contract.yaml -n demo     (after setup.yaml)
#
# A second run changes nothing, because `once` remembers each step that must not repeat.
version: 1
name: orders-cents
lock: orders-db
params:
  regions: { type: list, default: [eu, us] }
defaults:
  timeout: 10m
  job:
    from: deployment/orders # its image and its database credentials, but not its labels or probes
    files: { /sql: ./sql }
steps:
  - id: expand
    once: true
    job:
      script: psql -v ON_ERROR_STOP=1 --single-transaction -f /sql/expand.sql

  - id: backfill
    once: true
    forEach: ${{ params.regions }}
    maxParallel: 2
    retry: { attempts: 3, delay: 5s }
    job:
      env:
        REGION: ${{ item }}
      script: psql -v ON_ERROR_STOP=1 -v region="$REGION" -f /sql/backfill.sql

  - id: roll-out # ends once no pod that reads the old column is left
    patch:
      resource: deployment/orders
      with: # a real release would set `image` here
        spec:
          template:
            spec:
              containers:
                - name: app
                  env: [{ name: READS, value: amount_cents }]

  - id: contract
    once: true
    irreversible: true # it drops the old column
    job:
      script: psql -v ON_ERROR_STOP=1 --single-transaction -f /sql/contract.sql
