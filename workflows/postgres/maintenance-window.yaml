# Stop the app, convert every amount to another currency, check the result, and start the app again.
#
#   kubestep run workflows/postgres/maintenance-window.yaml -n demo --set rate=110     (after setup.yaml)
#
# That rate is a slip for 1.10, so the check fails, the amounts are put back, and the app returns as it was.
version: 1
name: orders-currency
lock: orders-db
params:
  rate: { description: What each amount is multiplied by }
  largest: { type: number, default: 1000, description: No converted amount may be above this }
defaults:
  timeout: 10m
  job:
    from: deployment/orders
steps:
  - id: app
    wait:
      resource: deployment/orders
      for: ready
      outputs: { replicas: self.spec.replicas }

  - id: pause
    patch:
      resource: deployment/orders
      with: { spec: { replicas: 0 } } # the step waits until its last pod is gone
    cleanup: # at the end, however the run went
      patch:
        resource: deployment/orders
        with:
          spec:
            replicas: ${{ steps.app.outputs.replicas }}

  - id: convert
    once: true
    job:
      env:
        RATE: ${{ params.rate }}
      script: |
        psql -v ON_ERROR_STOP=1 -v rate="$RATE" <<'SQL'
        BEGIN;
        CREATE TABLE amounts_before AS SELECT id, amount FROM orders;
        UPDATE orders SET amount = amount * :'rate';
        COMMIT;
        SQL
    undo: # only if a later step fails
      job:
        script: |
          psql -v ON_ERROR_STOP=1 <<'SQL'
          BEGIN;
          UPDATE orders SET amount = earlier.amount FROM amounts_before AS earlier WHERE earlier.id = orders.id;
          DROP TABLE amounts_before;
          COMMIT;
          SQL

  - id: check
    idempotent: true
    job:
      env:
        LARGEST: ${{ params.largest }}
      script: |
        over=$(echo "SELECT count(*) FROM orders WHERE amount > :'largest'" | psql -v ON_ERROR_STOP=1 -At -v largest="$LARGEST")
        echo "$over amounts are above $LARGEST"
        test "$over" -eq 0
